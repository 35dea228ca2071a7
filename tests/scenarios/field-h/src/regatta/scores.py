import os

import redis
from redis.backoff import NoBackoff
from redis.retry import Retry


def connect(variable):
    return redis.Redis(
        os.environ[variable],
        password=os.environ["SCORES_PASSWORD"],
        socket_timeout=2,
        socket_connect_timeout=2,
        retry=Retry(NoBackoff(), 0),
        decode_responses=True,
    )
