"""Turn a topology into the Kubernetes objects that a team would have written for that app."""

import base64
import copy
import json
from typing import Any

from stratus.sample import archive, stores
from stratus.sample.topology import Service, Topology
from stratus.tools.kube.objects import Json

IMAGE = "python:3.12-slim"
_ARCHIVE = "app.pyz"
_FLAG_SCHEMA = "https://flagd.dev/schema/v0/flags.json"


def manifests(topology: Topology, namespace: str, image: str = IMAGE) -> list[Json]:
    """The app's objects, in the order in which to create them. The Namespace is not among them."""
    program = f"{topology.name}-program"
    objects = [_object("ConfigMap", program, binaryData={_ARCHIVE: _base64(archive.build(topology))})]
    for name, service in topology.services.items():
        labels = {topology.label: name}
        pod, own = _pod(name, service, image, program)
        if service.volume:
            own += _storage(name, namespace)
        if service.has_service:
            own.append(_object("Service", name, spec={"selector": dict(labels), "ports": _ports(service)}))
        for version in service.versions or [""]:
            own.append(_deployment(name, version, service, labels, copy.deepcopy(pod)))
        for each in own:
            each["metadata"]["labels"] = dict(labels)
        objects += own
    for each in objects:
        if each["kind"] != "PersistentVolume":
            each["metadata"]["namespace"] = namespace
    return objects


def _ports(service: Service) -> list[Json]:
    ports: dict[str, int] = {"http" if service.runs == "program" else service.runs: service.port}
    if service.runs == "jaeger":
        ports = {"zipkin": service.port, "query": stores.JAEGER_QUERY_PORT}
    return [{"name": name, "port": port, "targetPort": port} for name, port in ports.items()]


def _storage(name: str, namespace: str) -> list[Json]:
    """A claim, and a volume on the node that outlives it. Cluster-wide names carry the namespace."""
    shared = {"accessModes": ["ReadWriteOnce"], "storageClassName": f"{name}-storage-{namespace}"}
    size, folder = {"storage": "1Gi"}, {"path": f"/mnt/{namespace}/{name}", "type": "DirectoryOrCreate"}
    return [
        _object("PersistentVolume", f"{name}-pv-{namespace}", spec=shared | {"capacity": size, "hostPath": folder}),
        _object("PersistentVolumeClaim", f"{name}-pvc", spec=shared | {"resources": {"requests": size}}),
    ]


def _object(kind: str, name: str, api_version: str = "v1", **body: Any) -> Json:
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name}, **body}


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _settings_objects(name: str, service: Service) -> list[Json]:
    settings = service.settings
    objects = []
    if settings.config_map:
        objects.append(_object("ConfigMap", f"{name}-env", data=dict(settings.config_map)))
    files = {}
    if settings.file:
        files[f"{name}.conf"] = "".join(f"{key}={value}\n" for key, value in settings.file.items())
    if service.serves_flags:
        flags = {
            flag: {"state": "ENABLED", "variants": variants, "defaultVariant": "off"}
            for flag, variants in service.serves_flags.items()
        }
        files[f"demo.{name}.json"] = json.dumps({"$schema": _FLAG_SCHEMA, "flags": flags}, indent=2)
    if files:
        objects.append(_object("ConfigMap", f"{name}-config", data=files))
    if settings.secret:
        data = {key: _base64(value.encode()) for key, value in settings.secret.items()}
        objects.append(_object("Secret", service.secret_name or f"{name}-secret", data=data))
    return objects


def _deployment(name: str, version: str, service: Service, labels: dict[str, str], pod: Json) -> Json:
    labels = labels | ({"version": version} if version else {})
    metadata = {"labels": dict(labels)}
    if service.metrics and service.runs == "program":
        metadata["annotations"] = {"metrics/service": name, "metrics/port": str(service.port)}
    spec = {
        "replicas": service.replicas,
        "selector": {"matchLabels": labels},
        "template": {"metadata": metadata, "spec": pod},
    }
    if service.volume:
        spec["strategy"] = {"type": "Recreate"}
    return _object("Deployment", f"{name}-{version}" if version else name, "apps/v1", spec=spec)


def _pod(name: str, service: Service, image: str, program: str) -> tuple[Json, list[Json]]:
    """The pod's spec, and the objects that it reads."""
    is_program = service.runs == "program"
    own, volumes, objects = _program(name, service, image, program) if is_program else stores.parts(name, service)
    ports = [{"name": port["name"], "containerPort": port["port"]} for port in _ports(service)]
    container = {"name": service.container or name, **own, "ports": ports, "resources": service.resources.model_dump()}
    if service.volume:
        volumes.append({"name": "data", "persistentVolumeClaim": {"claimName": f"{name}-pvc"}})
        container.setdefault("volumeMounts", []).append({"name": "data", "mountPath": stores.DATA})
    if service.drain_seconds:  # Keep serving until kube-proxy has stopped sending requests here.
        container["lifecycle"] = {"preStop": {"sleep": {"seconds": service.drain_seconds}}}
    if service.readiness_probe:
        target = {"port": service.port}
        check = {"httpGet": {"path": "/healthz", **target}} if is_program else {"tcpSocket": target}
        container["readinessProbe"] = {**check, "periodSeconds": 1, "timeoutSeconds": 3}
    pod = {"automountServiceAccountToken": False, "terminationGracePeriodSeconds": 5, "containers": [container]}
    if is_program:
        confined = {"runAsNonRoot": True, "runAsUser": 65534, "seccompProfile": {"type": "RuntimeDefault"}}
        pod["securityContext"] = confined
    return pod | ({"volumes": volumes} if volumes else {}), objects


def _program(name: str, service: Service, image: str, program: str) -> tuple[Json, list[Json], list[Json]]:
    mounts = [("program", program, "/app")]
    if service.settings.file or service.serves_flags:
        mounts.append(("config", f"{name}-config", f"/etc/{name}"))
    container = {
        "image": image,
        "command": ["python", f"/app/{_ARCHIVE}", name],
        "volumeMounts": [{"name": volume, "mountPath": path, "readOnly": True} for volume, _, path in mounts],
        "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
    }
    if variables := _variables(name, service):
        container["env"] = variables
    volumes = [{"name": volume, "configMap": {"name": source}} for volume, source, _ in mounts]
    return container, volumes, _settings_objects(name, service)


def _variables(name: str, service: Service) -> list[Json]:
    settings = service.settings
    variables: list[Json] = [{"name": key, "value": value} for key, value in settings.env.items()]
    for reference, source, keys in (
        ("configMapKeyRef", f"{name}-env", settings.config_map),
        ("secretKeyRef", service.secret_name or f"{name}-secret", settings.secret),
    ):
        variables += [{"name": key, "valueFrom": {reference: {"name": source, "key": key}}} for key in keys]
    if settings.file:
        variables.append({"name": "CONFIG_FILE", "value": f"/etc/{name}/{name}.conf"})
    if service.serves_flags:
        variables.append({"name": "FLAGS_FILE", "value": f"/etc/{name}/demo.{name}.json"})
    return variables
