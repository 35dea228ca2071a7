"""Refreshes the brewers' charts, each over a connection of its own."""

import logging
import os
import signal
import sys
import time

import psycopg

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(message)s")
log = logging.getLogger("dashboard")
signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
pool = []
while True:
    try:
        while len(pool) < int(os.environ["POOL_SIZE"]):
            pool.append(psycopg.connect(autocommit=True, connect_timeout=3, application_name="dashboard"))
            log.info("opened connection %d", len(pool))
        for connection in pool:
            connection.execute("SELECT count(*) FROM readings")
    except psycopg.Error as error:
        log.warning("refresh failed: %s", error)
    pool = [connection for connection in pool if not connection.closed]
    time.sleep(3)
