import json
from pathlib import Path

from web import App

app = App("passes")
TERMS = json.loads(Path("/etc/passes/terms.json").read_text())


@app.route("GET", "/check")
def check():
    return {"minutes": TERMS["visit_minutes"]}
