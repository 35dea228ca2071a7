"""Prices the stays that the desk puts on a stream."""

import logging
import os
import signal
import socket
import sys
import time

import redis

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
log = logging.getLogger("pricer")
signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
PREFIX = os.environ.get("REPLY_PREFIX", "reply")
rates = bytes([28]) * (48 << 20)
broker = redis.Redis(host=os.environ["BROKER_HOST"], password=os.environ["BROKER_PASSWORD"], socket_connect_timeout=2)

while True:
    try:
        broker.xgroup_create("quotes", "pricers", mkstream=True)
        break
    except redis.RedisError as error:
        if "BUSYGROUP" in str(error):
            break
        log.warning("waiting for the broker: %s", error)
        time.sleep(1)

log.info("consuming quotes from %s", os.environ["BROKER_HOST"])
while True:
    try:
        batch = broker.xreadgroup("pricers", socket.gethostname(), {"quotes": ">"}, count=1, block=2000, noack=True)
        for _, entries in batch:
            for _, fields in entries:
                job, nights = fields[b"job"].decode(), int(fields[b"nights"])
                key = f"{PREFIX}:{job}"
                broker.pipeline().rpush(key, nights * rates[nights]).expire(key, 60).execute()
                log.info("priced job %s", job)
    except redis.RedisError as error:
        log.error("%s: %s", type(error).__name__, error)
        time.sleep(2)
