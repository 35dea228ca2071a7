"""Takes requests for boarding quotes, and waits for a pricer to answer each."""

import logging
import os
import uuid

import redis

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s %(message)s")
log = logging.getLogger("desk")
broker = redis.Redis(
    host=os.environ["BROKER_HOST"],
    port=int(os.environ.get("VALKEY_PORT", "6379")),
    password=os.environ["BROKER_PASSWORD"],
    socket_connect_timeout=2,
    socket_timeout=4,
    retry=None,
)


def route(path):
    if path == "/healthz":
        return "200 OK", b"ok"
    job = uuid.uuid4().hex
    broker.xadd("quotes", {"job": job, "nights": 3}, maxlen=1000)
    reply = broker.blpop(f"reply:{job}", timeout=1)
    if reply is None:
        log.error("no reply to job %s within 1s", job)
        return "504 Gateway Timeout", b"no quote"
    return "200 OK", reply[1]


def app(environ, start_response):
    try:
        status, body = route(environ["PATH_INFO"])
    except redis.RedisError:
        log.exception("Exception on %s", environ["PATH_INFO"])
        status, body = "500 Internal Server Error", b"internal error"
    start_response(status, [("Content-Type", "text/plain")])
    return [body]
