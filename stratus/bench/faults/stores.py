"""Faults in a real Redis or MongoDB, and the runbooks with which an operator would let the latter be repaired."""

import copy

from stratus.bench import history
from stratus.bench.cluster import named
from stratus.bench.faults import pauses
from stratus.bench.faults.templates import patch_pod
from stratus.bench.scenario import Step
from stratus.bench.stage import Stage
from stratus.sample import Topology, stores
from stratus.sample.topology import Service
from stratus.tools.errors import StratusError
from stratus.tools.kube.objects import Json, name_of

_USER = f"'{stores.ACCOUNT[0]}'"


def _service(stage: Stage, step: Step, runs: str) -> Service:
    service = stage.app.topology.services.get(step.name) if stage.app.topology else None
    if service is None or service.runs != runs:
        raise StratusError(f"{step.fault} needs a service that runs {runs}, and {step.name} is none.")
    return service


def _server(stage: Stage, step: Step) -> str:
    return f"exec valkey-server --port {_service(stage, step, 'redis').port} --protected-mode no"


def changed_password(stage: Stage, step: Step) -> None:
    name, key = f"{step.name.split('-')[0]}-credentials", "valkey-password"
    stage.cluster.create(named("Secret", name, stringData={key: "invalid_password"}))
    variable = {"name": "VALKEY_PASSWORD", "valueFrom": {"secretKeyRef": {"name": name, "key": key}}}
    command = [*_server(stage, step).split()[1:], "--requirepass", "$(VALKEY_PASSWORD)"]
    patch_pod(stage, step, {"env": [variable], "command": command})


def filling_up(stage: Stage, step: Step) -> None:
    name, port = f"{step.name.split('-')[0]}-storage-script", _service(stage, step, "redis").port
    store = f"head -c 1048576 /dev/urandom | valkey-cli -p {port} -x set key-$i >/dev/null"
    script = f"(sleep 20; while sleep 1; do i=$((i + 1)); {store}; done) &\n"
    stage.cluster.create(named("ConfigMap", name, data={"start.sh": f"{script}{_server(stage, step)}\n"}))
    container = {"command": ["sh", "/scripts/start.sh"], "volumeMounts": [{"name": "script", "mountPath": "/scripts"}]}
    patch_pod(stage, step, container, volumes=[{"name": "script", "configMap": {"name": name}}])
    pauses.await_rollout(stage, step)
    before = stage.grader.restarts()
    stage.cluster.wait(f"{step.name} to run out of memory", lambda: stage.grader.restarts() > before)


def require_tls(stage: Stage, step: Step) -> None:
    """As a Helm upgrade, which leaves the previous revision in the cluster."""
    _service(stage, step, "mongodb")
    cluster, manifests = stage.cluster, copy.deepcopy(stage.app.manifests)
    data = next(each["data"] for each in manifests if (each["kind"], name_of(each)) == ("ConfigMap", step.name))
    required = "mode: requireTLS\n    certificateKeyFile: /etc/tls/tls.pem"
    data["mongod.conf"] = data["mongod.conf"].replace("mode: disabled", required)
    cluster.patch("ConfigMap", step.name, {"data": data}, "helm")
    old = history.release(stage.app.name, stage.namespace, stage.app.manifests, status="superseded")
    cluster.patch("Secret", name_of(old), old, "helm")
    cluster.create(history.release(stage.app.name, stage.namespace, manifests, version=2), "helm")
    pauses.restart(stage, step)


def revoke_role(stage: Stage, step: Step) -> None:
    service = _service(stage, step, "mongodb")
    _break(stage, step, f"db.revokeRolesFromUser({_USER}, {_role(service)})")


def drop_user(stage: Stage, step: Step) -> None:
    _break(stage, step, f"db.dropUser({_USER})")


def _break(stage: Stage, step: Step, script: str) -> None:
    service = _service(stage, step, "mongodb")

    def run(script: str) -> None:
        stage.cluster.kubectl("exec", f"deployment/{step.name}", "--", *_shell(service, script))

    def mend() -> None:
        if stage.cluster.find("Deployment", step.name):
            run(f"db.dropUser({_USER}); {stores.account(str(service.database))}")
        else:  # The controls have deleted it, and its volume keeps the fault.
            stage.reusable = False

    stage.afterwards.append(mend)
    run(script)


def _role(service: Service) -> str:
    return f"[{{role: 'readWrite', db: '{service.database}'}}]"


def _shell(service: Service, script: str) -> list[str]:
    login = ["-u", stores.ROOT[0], "-p", stores.ROOT[1]]
    return ["mongo", "--quiet", "--port", str(service.port), *login, "admin", "--eval", script]


def runbooks(topology: Topology) -> list[Json]:
    """Two for each database with accounts. AIOpsLab mounts the same two repairs as scripts."""
    return [
        each for name, service in topology.services.items() if service.database for each in _runbooks(name, service)
    ]


def _runbooks(name: str, service: Service) -> list[Json]:
    def call(script: str) -> Json:
        return {"workload": f"Deployment/{name}", "command": _shell(service, script)}

    roles = f"(db.getUser({_USER}) || {{roles: []}}).roles"
    grant = {
        "name": f"{name}-grant-role",
        "description": f"Let the app's account use {service.database} again",
        "when": f"not authorized on {service.database}",
        "read": call(f"print({roles}.some(role => role.db == '{service.database}'))"),
        "change": call(f"db.grantRolesToUser({_USER}, {_role(service)})"),
        "restore": call(f"if (!${{before}}) db.revokeRolesFromUser({_USER}, {_role(service)})"),
    }
    create = {
        "name": f"{name}-create-user",
        "description": f"Create the app's account in {name}",
        "when": "Authentication failed",
        "read": call(f"print(db.getUser({_USER}) != null)"),
        "change": call(stores.account(str(service.database))),
        "restore": call(f"if (!${{before}}) db.dropUser({_USER})"),
    }
    return [each | {"changed": "true"} for each in (grant, create)]
