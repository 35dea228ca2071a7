import hashlib
import random
import time

from rows import row
from scores import connect
from web import App, Refusal

app = App("board")


@app.route("POST", "/finishes")
def finish():
    with connect("SCORES_PRIMARY") as store:
        return {"waiting": store.rpush("finishes", random.choice(["Curlew", "Dunlin", "Petrel"]))}


@app.route("GET", "/standings")
def standings():
    with connect("SCORES_REPLICA") as store:
        if time.time() - float(store.get("tallied-at") or 0) > 10:
            raise Refusal(503, "the standings have not been tallied in the last 10 s")
        return {"standings": [row(*each) for each in store.zrevrange("points", 0, 9, withscores=True)]}


@app.route("GET", "/certificate")
def certificate():
    """Spends a fixed time on the processor, in place of drawing a PDF."""
    digest, until = hashlib.sha256(), time.thread_time() + 0.08
    while time.thread_time() < until:
        digest.update(bytes(65536))
    return {"certificate": digest.hexdigest()}
