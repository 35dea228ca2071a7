import os
import time

import psycopg
from web import App

app = App("bookings")


def connect():
    return psycopg.connect(
        host=os.environ["DB_HOST"],
        dbname=os.environ["DB_NAME"],
        user=os.environ["DB_USER"],
        password=os.environ["DB_PASSWORD"],
        connect_timeout=2,
    )


@app.route("GET", "/machines")
def machines():
    with connect() as db:
        return {"machines": db.execute("SELECT id, serial FROM machines ORDER BY id").fetchall()}


@app.route("POST", "/slots")
def book():
    with connect() as db:
        return {"slot": db.execute("INSERT INTO slots (machine) VALUES (1) RETURNING id").fetchone()[0]}


def migrate():
    with connect() as db:
        db.execute("SELECT pg_advisory_xact_lock(1)")
        db.execute(
            "CREATE TABLE IF NOT EXISTS machines AS"
            " SELECT id, gen_random_uuid()::text AS serial FROM generate_series(1, 6) id"
        )
        db.execute("CREATE TABLE IF NOT EXISTS slots (id bigserial PRIMARY KEY, machine int)")


if __name__ == "__main__":
    for _ in range(20):
        try:
            migrate()
            break
        except psycopg.OperationalError as error:
            app.log.error("cannot migrate: %s", error)
            time.sleep(1)
    else:
        raise SystemExit(1)
