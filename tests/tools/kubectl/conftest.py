"""A real `Reader` over a few canned objects, for the tests that need no cluster."""

import json
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pytest

from stratus.tools.actions import Plan
from stratus.tools.kube.connection import Response
from stratus.tools.kube.failures import ApiError
from stratus.tools.kube.kinds import BUILT_IN
from stratus.tools.kube.objects import Json
from stratus.tools.kube.reader import Reader
from stratus.tools.kubectl import translate


def _object(kind: str, name: str, **body: Any) -> Json:
    metadata = {"name": name, "namespace": "shop", "uid": name, "resourceVersion": "7", "labels": {"app": name}}
    return {"apiVersion": BUILT_IN[kind].api_version, "kind": kind, "metadata": metadata, **body}


def _deployment(name: str) -> Json:
    container = {"name": "app", "image": "app:1", "env": [{"name": "A", "value": "1"}]}
    spec = {
        "replicas": 2,
        "selector": {"matchLabels": {"app": name}},
        "template": {"spec": {"containers": [container]}},
    }
    return _object("Deployment", name, spec=spec)


class CannedConnection:
    server, context = "canned", "lab"

    def __init__(self) -> None:
        objects = [_deployment("api"), _deployment("db"), _object("ConfigMap", "settings", data={"a": "1"})]
        self._replies: dict[str, Json] = {"/apis": {"groups": []}}
        for resource in BUILT_IN.values():
            items = [obj for obj in objects if obj["kind"] == resource.kind]
            self._replies[resource.path("shop")] = {"metadata": {}, "items": items}
            self._replies |= {resource.path("shop", obj["metadata"]["name"]): obj for obj in items}

    def call(self, method: str, path: str, query: object = None) -> Json:
        assert method == "GET"
        if path not in self._replies:
            raise ApiError(404, "NotFound", "not found")
        return self._replies[path]

    def send(self, method: str, path: str, query: object = None) -> Response:
        return Response(200, json.dumps(self.call(method, path)).encode(), {})


@pytest.fixture(scope="session")
def plan() -> Callable[..., Plan]:
    """Translates in the namespace `shop`, which holds the Deployments `api` and `db` and the ConfigMap `settings`."""
    connection: Any = CannedConnection()

    def run(*commands: str, files: Sequence[Path] = (), allow_files: bool = True) -> Plan:
        return translate(commands, files, Reader(connection), "shop", allow_files=allow_files)

    return run
