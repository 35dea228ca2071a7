import logging
import time

import redis
from scores import connect

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s tally: %(message)s")
logging.info("started")
while True:
    try:
        with connect("SCORES_PRIMARY") as store:
            while boat := store.lpop("finishes"):
                store.zincrby("points", 1, boat)
            store.set("tallied-at", time.time())
    except redis.RedisError as error:
        logging.error("%s: %s", type(error).__name__, error)
    time.sleep(1)
