"""Gathers seed counts from the shelves, whose map it reads from the Kubernetes API."""

import hmac
import json
import logging
import os
import ssl
import urllib.request
from pathlib import Path

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s %(message)s")
log = logging.getLogger("finder")
ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
API = f"https://{os.environ['KUBERNETES_SERVICE_HOST']}:{os.environ['KUBERNETES_SERVICE_PORT']}"
SIGNATURE = hmac.new(os.environ["SIGNING_KEY"].encode(), b"/count", "sha256").hexdigest()


def get(url, headers, context=None):
    try:
        with urllib.request.urlopen(urllib.request.Request(url, headers=headers), timeout=2, context=context) as reply:
            return json.load(reply)
    except urllib.error.HTTPError as error:
        raise OSError(f"GET {url}: {error}: {error.read().decode().strip()}") from None
    except OSError as error:
        raise OSError(f"GET {url}: {error}") from None


def shelves():
    url = f"{API}/api/v1/namespaces/{(ACCOUNT / 'namespace').read_text()}/configmaps/shelf-map"
    headers = {"Authorization": f"Bearer {(ACCOUNT / 'token').read_text()}"}
    found = get(url, headers, ssl.create_default_context(cafile=ACCOUNT / "ca.crt"))
    return json.loads(found["data"]["shelves.json"])


def app(environ, start_response):
    status, body = "200 OK", "ok"
    if environ["PATH_INFO"] != "/healthz":
        try:
            body = {name: get(f"http://{host}/count", {"X-Signature": SIGNATURE}) for name, host in shelves().items()}
        except (OSError, ValueError):
            log.exception("Exception on %s", environ["PATH_INFO"])
            status, body = "500 Internal Server Error", "internal error"
    start_response(status, [("Content-Type", "application/json")])
    return [json.dumps(body).encode()]
