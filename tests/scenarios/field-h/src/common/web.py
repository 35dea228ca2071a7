"""The little of a web framework that the apps need."""

import json
import logging
from http import HTTPStatus

logging.basicConfig(level=logging.INFO, format="%(asctime)s %(levelname)s %(name)s: %(message)s")


class Refusal(Exception):
    def __init__(self, status, reason):
        super().__init__(reason)
        self.status = status


class App:
    def __init__(self, name):
        self.log = logging.getLogger(name)
        self.routes = {("GET", "/healthz"): lambda: {"ok": True}}

    def route(self, method, path):
        return lambda view: self.routes.setdefault((method, path), view)

    def __call__(self, environ, start_response):
        method, path = environ["REQUEST_METHOD"], environ["PATH_INFO"]
        try:
            if (method, path) not in self.routes:
                raise Refusal(404, "no such route")
            status, body = 200, self.routes[method, path]()
        except Refusal as refusal:
            self.log.warning("%s %s -> %d: %s", method, path, refusal.status, refusal)
            status, body = refusal.status, {"error": str(refusal)}
        except Exception:
            self.log.exception("%s %s -> 500", method, path)
            status, body = 500, {"error": "internal error"}
        start_response(f"{status} {HTTPStatus(status).phrase}", [("Content-Type", "application/json")])
        return [json.dumps(body).encode()]
