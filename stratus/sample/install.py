"""Deploy and remove sample objects as an ordinary deploy would: outside any transaction, and leaving no witness."""

from collections.abc import Sequence

from stratus.tools.errors import StratusError
from stratus.tools.kube import objects, workloads
from stratus.tools.kube.connection import Connection
from stratus.tools.kube.failures import ApiError
from stratus.tools.kube.objects import Json, Ref
from stratus.tools.kube.reader import Reader
from stratus.tools.waiting import wait_until

FIELD_MANAGER = "sample-deploy"


def apply(connection: Connection, manifests: Sequence[Json]) -> None:
    """Create or update the objects in order, by server-side apply."""
    reader = Reader(connection)
    query = {"fieldManager": FIELD_MANAGER, "force": "true"}
    for manifest in manifests:
        connection.call("PATCH", reader.path(Ref.of(manifest)), manifest, query, "application/apply-patch+yaml")


def remove(connection: Connection, manifests: Sequence[Json]) -> None:
    """Delete those of the objects that exist, last first. Does not wait for pods or a Namespace to go."""
    reader = Reader(connection)
    for manifest in reversed(manifests):
        delete(connection, reader.path(Ref.of(manifest)))


def delete(connection: Connection, path: str) -> None:
    """Delete what is at an API path, if anything is."""
    try:
        connection.call("DELETE", path, {"propagationPolicy": "Background"})
    except ApiError as error:
        if error.status != 404:
            raise


def wait_ready(connection: Connection, namespace: str, timeout: float = 120) -> None:
    """Wait until every Deployment in the namespace has rolled out."""
    reader = Reader(connection)
    reader.require_namespace(namespace)
    waiting: list[Json] = []

    def ready() -> bool:
        waiting[:] = [each for each in reader.each("Deployment", namespace) if not workloads.rolled_out(each)]
        return not waiting

    if not wait_until(ready, timeout):
        pods = list(reader.each("Pod", namespace))
        reasons = "; ".join(_why_waiting(deployment, pods).rstrip(".") for deployment in waiting)
        remedy = f"`kubectl -n {namespace} describe pods` and `kubectl -n {namespace} logs POD` say more."
        raise StratusError(f"Namespace {namespace} is not ready after {timeout:g} s: {reasons}.", remedy)


def _why_waiting(deployment: Json, pods: list[Json]) -> str:
    for pod in pods:
        own = objects.selects(deployment["spec"]["selector"], objects.labels_of(pod))
        if own and not objects.is_terminating(pod) and not workloads.is_ready(pod):
            return f"pod {objects.name_of(pod)} {_why_unready(pod)}"
    refusal = objects.condition(deployment, "ReplicaFailure").get("message")
    state = f"cannot create its pod: {refusal}" if refusal else "has not finished rolling out"
    return f"Deployment {objects.name_of(deployment)} {state}"


def _why_unready(pod: Json) -> str:
    scheduled = objects.condition(pod, "PodScheduled")
    if scheduled.get("status") != "True":
        return f"is not scheduled: {scheduled.get('message', 'the scheduler has not seen it')}"
    statuses = workloads.container_statuses(pod)
    for status in (each for each in statuses if not each["ready"]):
        if ended := status["state"].get("terminated") or status.get("lastState", {}).get("terminated"):
            return f"exited with code {ended['exitCode']} ({ended.get('reason', 'no reason given')})"
        if waiting := status["state"].get("waiting"):
            return "is in " + ": ".join(filter(None, [waiting.get("reason"), waiting.get("message")]))
    return "runs, but fails its readiness probe" if statuses else "has not started"
