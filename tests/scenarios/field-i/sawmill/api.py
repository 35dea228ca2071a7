"""Timber stock and orders, kept in PostgreSQL."""

import json
import os

import psycopg

QUERIES = {
    "/stock": "SELECT species, length_mm, batch::text FROM stock ORDER BY species",
    "/orders": "INSERT INTO orders (species) VALUES ('oak') RETURNING id",
}


def app(environ, start_response):
    path, rows = environ["PATH_INFO"], []
    if path in QUERIES:
        with psycopg.connect(connect_timeout=3, options="-c statement_timeout=4s") as db:
            rows = db.execute(QUERIES[path]).fetchall()
    status = "200 OK" if path in QUERIES or path == "/healthz" else "404 Not Found"
    start_response(status, [("Content-Type", "application/json"), ("Content-Security-Policy", os.environ["CSP"])])
    return [json.dumps({"rows": rows}).encode()]
