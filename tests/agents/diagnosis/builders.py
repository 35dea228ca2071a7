"""Builds the objects of a small namespace as the API server would return them."""

import copy
import json
from typing import Any

from stratus.agents.diagnosis import Evidence, diagnose
from stratus.agents.diagnosis.cause import Cause
from stratus.agents.diagnosis.evidence.recording import ContainerLog
from stratus.oracles.reading import OracleName, Symptom
from stratus.tools.actions import Edit, Plan
from stratus.tools.fields import apply
from stratus.tools.kube.objects import LAST_APPLIED, REVISION, Json, Ref, format_time
from stratus.tools.kube.snapshot import Snapshot
from stratus.tools.telemetry.logs import digest

NOW = 1_800_000_000.0
NAMESPACE = "blog"
LEFTOVER = 0.05  # what a fallback scores at most
LONG_AGO = 30 * 86400

CRASHING = {"state": {"waiting": {"reason": "CrashLoopBackOff"}}, "lastState": {"terminated": {"exitCode": 1}}}
OUT_OF_MEMORY = {"state": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}}
NO_IMAGE = {"state": {"waiting": {"reason": "ImagePullBackOff"}}}
UNREADY: Json = {"state": {"running": {}}}


def ref(name: str, kind: str = "Deployment") -> Ref:
    return Ref(kind, name, NAMESPACE)


def template(name: str, env: dict[str, str] | None = None, pod: Json | None = None, **container: Any) -> Json:
    usual = {
        "name": "main",
        "image": "registry.example/blog:1.4",
        "command": ["serve", name],
        "ports": [{"containerPort": 7000}],
        "resources": {"requests": {"cpu": "100m", "memory": "64Mi"}, "limits": {"cpu": "1", "memory": "256Mi"}},
        "env": [{"name": key, "value": value} for key, value in (env or {}).items()],
    }
    containers = [{key: value for key, value in (usual | container).items() if value}]
    return {"metadata": {"labels": {"role": name, "team": "blog"}}, "spec": {"containers": containers, **(pod or {})}}


def main(workload: Json) -> Json:
    return workload["spec"]["template"]["spec"]["containers"][0]


def mounting(config: str) -> Json:
    return {"volumes": [{"name": "files", "configMap": {"name": config}}]}


def patched(obj: Json, fields: Json) -> Json:
    """As after `kubectl patch`, with no earlier copy."""
    obj["metadata"]["managedFields"] = [{"manager": "kubectl-patch", "time": format_time(NOW - 60), "fieldsV1": fields}]
    return obj


class World:
    """`web` calls `api`, which calls `db`. Nothing calls `mailer`. Requests to `web` fail."""

    def __init__(self) -> None:
        self.objects: dict[tuple[str, str], Json] = {}
        self.logs: list[ContainerLog] = []
        self.symptoms: list[Symptom] = []
        self.more: dict[str, Any] = {}  # other fields of the evidence
        self.symptom("requests", ref("web", "Service"))
        for name, env in {"web": {"API_URL": "http://api:7000"}, "api": {"DB_ADDR": "db:7000"}}.items():
            self.deploy(name, template(name, env))
        for name in ("db", "mailer"):
            self.deploy(name, template(name))
        for name in ("web", "api", "db", "mailer"):
            self.add("Service", name, spec={"selector": {"role": name}, "ports": [{"port": 7000, "targetPort": 7000}]})

    def __getitem__(self, key: str) -> Json:
        kind, name = key.split("/")
        return self.objects[kind, name]

    def add(self, kind: str, name: str, age: float = LONG_AGO, owner: Json | None = None, **body: Any) -> Json:
        metadata = {"name": name, "namespace": NAMESPACE, "uid": name, "creationTimestamp": format_time(NOW - age)}
        obj: Json = {"apiVersion": ref(name, kind).api_version, "kind": kind, "metadata": metadata, **body}
        if owner:
            above = {"apiVersion": owner["apiVersion"], "kind": owner["kind"], "name": owner["metadata"]["name"]}
            obj["metadata"]["ownerReferences"] = [above | {"controller": True}]
        self.objects[kind, name] = obj
        return obj

    def deploy(self, name: str, *templates: Json, kind: str = "Deployment", age: float = 60) -> Json:
        """Replace the workload by one with these revisions, of which all but the first are about `age` old."""
        for key in [key for key in self.objects if key[1].partition("-")[0] == name and key[0] != "Service"]:
            del self.objects[key]
        spec = {"replicas": 1, "selector": {"matchLabels": {"role": name}}, "template": copy.deepcopy(templates[-1])}
        counts = ("replicas", "updatedReplicas", "availableReplicas", "desiredNumberScheduled")
        workload = owner = self.add(kind, name, spec=spec, status=dict.fromkeys(counts, 1))
        for number, each in enumerate(templates, 1):
            born, revision = LONG_AGO if number == 1 else age + len(templates) - number, f"{name}-{number}"
            if kind == "Deployment":
                owner = self.add("ReplicaSet", revision, born, workload, spec={"template": each})
                owner["metadata"]["annotations"] = {REVISION: str(number)}
            else:
                data = {"spec": {"template": each | {"$patch": "replace"}}}
                self.add("ControllerRevision", revision, born, workload, revision=number, data=data)
        status = {
            "phase": "Running",
            "conditions": [{"type": "Ready", "status": "True"}],
            "containerStatuses": [{"name": "main", "ready": True, "state": {"running": {}}}],
        }
        pod = self.add("Pod", f"{name}-pod", born, owner, spec=templates[-1]["spec"], status=status)
        pod["metadata"]["labels"] = templates[-1]["metadata"]["labels"]
        return workload

    def fail(self, name: str, container: Json, kind: str = "Deployment", event: str = "") -> None:
        pod = self[f"Pod/{name}-pod"]
        pod["status"]["conditions"] = [{"type": "Ready", "status": "False"}]
        pod["status"]["containerStatuses"] = [{"name": "main", "ready": False, **container}]
        self[f"{kind}/{name}"]["status"]["availableReplicas"] = 0
        self.symptom("health", ref(name, kind))
        if event:
            about = {"uid": pod["metadata"]["uid"], "fieldPath": "spec.containers{main}"}
            self.add("Event", f"{name}-event", reason="Unhealthy", message=event, involvedObject=about)

    def leave_unscheduled(self, name: str, why: str) -> None:
        self.fail(name, {})
        condition = {"type": "PodScheduled", "status": "False", "message": f"0/1 nodes are available: {why}."}
        self[f"Pod/{name}-pod"]["status"] = {"phase": "Pending", "conditions": [condition]}
        node = self.add("Node", "n1", status={"allocatable": {"cpu": "4", "memory": "8Gi"}})
        node["metadata"]["labels"] = {"zone": "a"}

    def edit_after_apply(self, obj: Json, **body: Any) -> None:
        obj["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(obj)}
        self.edit(obj, **body)

    def edit(self, obj: Json, **body: Any) -> None:
        write = {"manager": "kubectl-edit", "time": format_time(NOW - 60), "fieldsV1": {f"f:{k}": {} for k in body}}
        obj["metadata"]["managedFields"] = [write]
        obj.update(body)

    def log(self, name: str, line: str, ended: float = 0) -> None:
        text = "\n".join(f"{format_time(NOW - ended - n)} {line}" for n in (3, 2, 1))
        self.logs.append(ContainerLog(workload=ref(name), pod=name, container="main", errors=digest(text, NOW)))

    def symptom(self, oracle: OracleName, *about: Ref) -> None:
        self.symptoms.append(Symptom(oracle=oracle, subject=str(about), size=1, detail="fails", about=about))

    def refuse(self, name: str, message: str) -> None:
        del self.objects["Pod", f"{name}-pod"]
        self[f"Deployment/{name}"]["status"] = {"conditions": [{"type": "ReplicaFailure", "message": message}]}
        self.symptom("health", ref(name))

    def snapshot(self, age: float = 0) -> Snapshot:
        return Snapshot(NAMESPACE, copy.deepcopy(list(self.objects.values())), NOW - age)

    def evidence(self) -> Evidence:
        return Evidence(self.snapshot(), (), tuple(self.symptoms), tuple(self.logs), **self.more)

    def causes(self) -> list[Cause]:
        """Without what is only there for when these have failed, which must come after their first plan."""
        everything = diagnose(self.evidence())
        causes = [cause for cause in everything if not cause.stopgap and cause.confidence > LEFTOVER]
        planned = [cause for cause in everything if cause.remedies]
        assert not any(cause.remedies for cause in causes) or not planned[0].stopgap, planned[0].summary
        return causes

    def stopgaps(self) -> list[Cause]:
        return [cause for cause in diagnose(self.evidence()) if cause.stopgap]

    def after(self, plan: Plan) -> Json:
        """The object that the plan edits, as the plan would leave it."""
        edit = plan.actions[0]
        assert isinstance(edit, Edit)
        return apply(self[str(edit.target)], edit.changes)

    def repaired(self) -> Json:
        return self.after(self.causes()[0].remedies[0])
