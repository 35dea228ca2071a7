"""Gates queue scans of ski passes in Valkey, and a worker answers them."""

import json
import logging
import os
import signal
import sys
import time
import uuid

import redis

QUEUE = os.environ["QUEUE_NAME"]
store = redis.Redis(
    os.environ["STORE_HOST"], int(os.environ.get("STORE_PORT", "6379")), socket_timeout=4, decode_responses=True
)


def app(environ, start_response):
    status, body = "200 OK", {}
    if environ["PATH_INFO"] == "/scan":
        scan = uuid.uuid4().hex
        store.hincrby("rides", "summit", 1)
        store.rpush(QUEUE, json.dumps({"id": scan, "pass": 1042}))
        if answer := store.blpop(f"answer:{scan}", 2):
            body = {"gate": answer[1]}
        else:
            logging.error("scan %s got no answer within 2s", scan)
            status = "504 Gateway Timeout"
    elif environ["PATH_INFO"] == "/season":
        store.set("season", uuid.uuid4().hex, nx=True)
        body = {"season": store.get("season")}
    elif environ["PATH_INFO"] != "/healthz":
        status = "404 Not Found"
    start_response(status, [("Content-Type", "application/json")])
    return [json.dumps(body).encode()]


def work():
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
    logging.info("consuming %s", QUEUE)
    while True:
        try:
            # A scan leaves the queue only once it is answered.
            if raw := store.blmove(QUEUE, QUEUE, 1, "LEFT", "LEFT"):
                scan = json.loads(raw)
                store.rpush(f"answer:{scan['id']}", "open" if int(scan["pass"]) > 0 else "shut")
                store.expire(f"answer:{scan['id']}", 30)
                store.lrem(QUEUE, 1, raw)
        except redis.RedisError:
            logging.exception("could not process the queue")
            store.connection_pool.disconnect()
            time.sleep(1)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    work()
