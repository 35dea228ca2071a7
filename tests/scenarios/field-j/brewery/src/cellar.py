"""Serves a brewery's batches and records their temperatures."""

import json
import logging
import os

import psycopg

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s %(message)s")
log = logging.getLogger("cellar")
COLUMNS = "id, style, ibu" if os.environ.get("SHOW_BITTERNESS") == "true" else "id, style"


def route(path):
    if path == "/healthz":
        return "200 OK", "ok"
    with psycopg.connect(connect_timeout=3, application_name="cellar") as db:
        if path == "/readings":
            db.execute("INSERT INTO readings (batch, celsius) VALUES (1, 18.5)")
            return "200 OK", "recorded"
        return "200 OK", db.execute(f"SELECT {COLUMNS} FROM batches ORDER BY id").fetchall()


def app(environ, start_response):
    try:
        status, body = route(environ["PATH_INFO"])
    except psycopg.Error:
        log.exception("Exception on %s", environ["PATH_INFO"])
        status, body = "500 Internal Server Error", "internal error"
    start_response(status, [("Content-Type", "application/json")])
    return [json.dumps(body).encode()]
