"""The planner reads its targets from the Kubernetes API, and asks the ephemeris for their altitudes."""

import json
import os
import ssl
from pathlib import Path
from urllib.request import Request, urlopen

ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


def get(url, token, context=None):
    with urlopen(Request(url, headers={"Authorization": f"Bearer {token}"}), timeout=3, context=context) as reply:
        return json.load(reply)


def answer(start_response, status, body):
    start_response(status, [("Content-Type", "application/json")])
    return [json.dumps(body).encode()]


def planner(environ, start_response):
    if environ["PATH_INFO"] == "/healthz":
        return answer(start_response, "200 OK", {})
    api = f"https://{os.environ['KUBERNETES_SERVICE_HOST']}:{os.environ['KUBERNETES_SERVICE_PORT']}"
    url = f"{api}/api/v1/namespaces/{(ACCOUNT / 'namespace').read_text()}/configmaps/targets"
    found = get(url, (ACCOUNT / "token").read_text(), ssl.create_default_context(cafile=ACCOUNT / "ca.crt"))
    targets = json.loads(found["data"]["targets.json"])
    altitudes = get(os.environ["EPHEMERIS_URL"], os.environ["API_TOKEN"])
    return answer(start_response, "200 OK", {name: altitudes.get(name) for name in targets})


def ephemeris(environ, start_response):
    if environ["PATH_INFO"] == "/healthz":
        return answer(start_response, "200 OK", {})
    if environ.get("HTTP_AUTHORIZATION") != f"Bearer {os.environ['API_TOKEN']}":
        return answer(start_response, "401 Unauthorized", {"error": "invalid token"})
    cache = Path("/cache/altitudes.json")
    if not cache.exists():
        fresh = cache.with_suffix(f".{os.getpid()}")
        fresh.write_text(json.dumps({"vega": 90 - abs(float(os.environ["LATITUDE"]) - 38.8), "deneb": 73.5}))
        fresh.rename(cache)
    return answer(start_response, "200 OK", json.loads(cache.read_text()))
