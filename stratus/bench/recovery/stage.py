"""One namespace of the lab with a proxy before it. It is emptied between runs, which is cheaper than a new one."""

import json
import secrets
import tempfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stratus.bench.proxy import Proxy
from stratus.config import Config
from stratus.lab import Lab
from stratus.tools.errors import StratusError
from stratus.tools.kube.connection import Connection
from stratus.tools.kube.kinds import BUILT_IN
from stratus.tools.kube.objects import Json
from stratus.tools.waiting import wait_until

PATIENCE = 180  # for a busy machine

_SETTINGS = {
    "derive_probes": False,
    "settle": {"min_hold": 0, "patience": 1},
}
_WORKLOADS = ("Deployment", "StatefulSet")
_MADE_BY_WORKLOADS = ("ReplicaSet", "ControllerRevision", "Pod")


@dataclass
class Stage:
    lab: Lab
    cluster: Connection  # not through the proxy
    namespace: str
    proxy: Proxy
    folder: Path
    kinds: set[str] = field(default_factory=set)  # those that are in use
    _audit_start: int = 0

    @classmethod
    @contextmanager
    def on(cls, lab: Lab) -> Iterator["Stage"]:
        cluster, name = Connection(lab.kubeconfig), f"bench-recovery-{secrets.token_hex(4)}"
        cluster.call("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        try:
            with tempfile.TemporaryDirectory() as folder, Proxy(cluster, Path(folder, "kubeconfig")).serving() as proxy:
                stage = cls(lab, cluster, name, proxy, Path(folder))
                _require(lambda: stage.objects("ServiceAccount"), f"{name} got no ServiceAccount")
                yield stage
        finally:
            cluster.call("DELETE", f"/api/v1/namespaces/{name}")

    @property
    def journal(self) -> Path:
        return self.folder / "journal.db"

    def config(self, **settings: Any) -> Config:
        place = {"namespace": self.namespace, "kubeconfig": self.folder / "kubeconfig", "journal": str(self.journal)}
        return Config.model_validate(_SETTINGS | place | settings)

    def path(self, kind: str, name: str | None = None) -> str:
        return BUILT_IN[kind].path(self.namespace, name)

    def patch(self, kind: str, name: str, patch: Json) -> None:
        self.cluster.call("PATCH", self.path(kind, name), patch, content_type="application/merge-patch+json")

    def reset(self, manifests: Iterable[Json]) -> None:
        """Leave these objects, settled, and nothing of an earlier run."""
        for kind in self._filled():
            self._empty(kind)
        self.kinds = {"ConfigMap", "Secret"}
        for manifest in manifests:
            self.cluster.call("POST", self.path(manifest["kind"]), manifest)
            self.kinds.add(manifest["kind"])
        # Most of a run's requests list kinds that are not here at all, so the server is asked for each only once.
        unused = [self.path(k) for k in BUILT_IN.keys() - {*self._filled(), "Event"} if BUILT_IN[k].namespaced]
        self.proxy.unused = {path: self.proxy.unused.get(path) for path in unused}
        _require(self.is_settled, f"The workloads in {self.namespace} did not start")
        self.begin()

    def begin(self) -> None:
        """Forget what has happened so far."""
        for file in self.folder.glob("journal.db*"):
            file.unlink()
        self.proxy.meddler, self.proxy.forwarded = self.proxy.forward, []
        self._audit_start = self.lab.audit_log.stat().st_size

    def is_settled(self) -> bool:
        workloads = [workload for kind in self.kinds.intersection(_WORKLOADS) for workload in self.objects(kind)]
        return all(
            w["status"].get("observedGeneration") == w["metadata"]["generation"]
            and {w["status"].get(count, 0) for count in ("replicas", "updatedReplicas", "readyReplicas")}
            == {w["spec"]["replicas"]}
            for w in workloads
        )

    def audited(self) -> list[Json]:
        """The real writes here that the API server has accepted since `begin`."""
        with self.lab.audit_log.open("rb") as log:
            log.seek(self._audit_start)
            lines = [json.loads(line) for line in log if self.namespace.encode() in line and line.endswith(b"\n")]
        return [e for e in lines if "dryRun" not in e["requestURI"] and e["responseStatus"]["code"] < 300]

    def objects(self, kind: str) -> list[Json]:
        found = self.cluster.call("GET", self.path(kind))["items"]
        return [obj for obj in found if obj["metadata"]["name"] != "kube-root-ca.crt"]

    def _filled(self) -> list[str]:
        return [*self.kinds, *(_MADE_BY_WORKLOADS if self.kinds.intersection(_WORKLOADS) else ()), "Lease"]

    def _empty(self, kind: str) -> None:
        def is_empty() -> bool:
            query = {"fieldSelector": "metadata.name!=kube-root-ca.crt"}
            deleted = self.cluster.call("DELETE", self.path(kind), query=query).get("items")
            return not deleted or kind not in _MADE_BY_WORKLOADS  # a controller may be making one more

        _require(is_empty, f"The {kind} objects in {self.namespace} did not go")


def _require(holds: Callable[[], object], problem: str) -> None:
    if not wait_until(holds, PATIENCE):
        raise StratusError(f"{problem} within {PATIENCE} s.", "Check `stratus lab status`, then run this again.")
