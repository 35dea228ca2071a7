"""The benchmark's own hands in one namespace: plain writes, outside any transaction."""

from collections.abc import Callable, Iterator

from stratus.lab import Lab
from stratus.lab.audit import Audit
from stratus.sample import install
from stratus.tools.errors import StratusError
from stratus.tools.kube.connection import Connection
from stratus.tools.kube.objects import Json, Ref
from stratus.tools.kube.reader import Reader
from stratus.tools.waiting import wait_until

INJECTOR = "OpenAPI-Generator"  # the field manager of Python's Kubernetes client, which both originals inject with
PATIENCE = 240


class Cluster:
    def __init__(self, lab: Lab, namespace: str, poll_seconds: float = 1) -> None:
        self.lab = lab
        self.namespace = namespace
        self.connection = Connection(lab.kubeconfig)
        self.reader = Reader(self.connection)
        self._poll_seconds = poll_seconds

    def create_namespace(self) -> None:
        """Returns once it can take pods."""
        self.create(named("Namespace", self.namespace))
        self.wait("a service account", lambda: self.find("ServiceAccount", "default"))

    def path(self, kind: str, name: str | None = None) -> str:
        return self.reader.resource(kind).path(self.namespace, name)

    def find(self, kind: str, name: str) -> Json | None:
        return self.reader.get(Ref(kind, name, self.namespace))

    def get(self, kind: str, name: str) -> Json:
        if (found := self.find(kind, name)) is None:
            raise StratusError(f"The app has no {kind} {name!r}.", "Check the names in the scenario.")
        return found

    def all(self, kind: str, labels: dict[str, str] | None = None) -> list[Json]:
        return list(self.each(kind, labels))

    def each(self, kind: str, labels: dict[str, str] | None = None) -> Iterator[Json]:
        selector = ",".join(f"{key}={value}" for key, value in (labels or {}).items())
        return self.reader.each(kind, self.namespace, labels=selector or None)

    def pods(self, workload: Json) -> list[Json]:
        return self.all("Pod", workload["spec"]["selector"].get("matchLabels"))

    def create(self, manifest: Json, manager: str = INJECTOR) -> None:
        resource = self.reader.resource(manifest["kind"], manifest.get("apiVersion", ""))
        body = {"apiVersion": resource.api_version, **manifest}
        self.connection.call("POST", resource.path(self.namespace), body, {"fieldManager": manager})

    def patch(self, kind: str, name: str, patch: Json, manager: str = INJECTOR, style: str = "strategic-merge") -> None:
        path = self.reader.path(Ref(kind, name, self.namespace))
        self.connection.call("PATCH", path, patch, {"fieldManager": manager}, f"application/{style}-patch+json")

    def delete(self, kind: str, name: str | None = None) -> None:
        """One object if it exists, or with no name all of a kind. Does not wait."""
        install.delete(self.connection, self.path(kind, name))

    def audit(self) -> Audit:
        return Audit(self.lab.audit_log, self.namespace)

    def kubectl(self, *arguments: str, check: bool = True) -> str:
        return self.lab.kubectl(f"--namespace={self.namespace}", *arguments, check=check)

    def wait(self, subject: str, holds: Callable[[], object], timeout: float = PATIENCE) -> None:
        if not wait_until(holds, timeout, self._poll_seconds):
            raise StratusError(f"Waited {timeout:g} s in vain for {subject}.", "The machine may be overloaded.")


def named(kind: str, name: str, **body: object) -> Json:
    return {"kind": kind, "metadata": {"name": name}, **body}


def workload(kind: str, name: str, pod: Json, **spec: object) -> Json:
    labels = {"app.kubernetes.io/name": name}
    template = {"metadata": {"labels": labels}, "spec": {"terminationGracePeriodSeconds": 0, **pod}}
    return named(kind, name, spec={"selector": {"matchLabels": labels}, "template": template, **spec})


def shell(script: str, **fields: object) -> Json:
    return {"name": "worker", "image": "busybox:1.36", "command": ["/bin/sh", "-c", script], **fields}
