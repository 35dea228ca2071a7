import time

from web import App

app = App("catalogue")

# A block of memory and a sleep, in place of building a search index.
app.log.info("building the index")
INDEX = b"x" * (72 << 20)
time.sleep(10)
app.log.info("the index is ready")


@app.route("GET", "/exhibits")
def exhibits():
    return {"exhibits": ["astrolabe", "loom", "sextant"]}
