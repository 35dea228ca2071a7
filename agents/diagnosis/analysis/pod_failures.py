"""Why a workload's pods do not run, in Kubernetes' own words."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from stratus.oracles.health.evictions import evictions
from stratus.oracles.health.pods import lacks_memory, startup_allowance
from stratus.tools.kube.objects import Json, Ref, condition, created_at, name_of, parse_time, turned_at
from stratus.tools.kube.snapshot import Snapshot
from stratus.tools.kube.workloads import container_statuses, desired_replicas, is_live, is_ready

# From the most specific to the least. Only the last three can be the doing of a dependency.
Kind = Literal[
    "node",
    "admission",
    "scheduling",
    "image",
    "reference",
    "user",
    "memory",
    "storage",
    "start",
    "probe",
    "crash",
    "stuck",
]

READ_ONLY = r"(?i)read-only file system|EROFS"
STARTING_SECONDS = 60
RECENT_EXIT_SECONDS = 120
TIMED_OUT = re.compile(r"deadline exceeded|[Tt]imeout|timed out")
_IMAGE_REASONS = ("ErrImagePull", "ImagePullBackOff", "InvalidImageName", "ErrImageNeverPull", "ImageInspectError")


@dataclass(frozen=True)
class PodFailure:
    kind: Kind
    detail: str
    container: str = ""
    pod: Json | None = None

    @property
    def may_be_inherited(self) -> bool:
        return self.kind in ("probe", "crash", "stuck")


def pod_failures(
    snapshot: Snapshot, workloads: Iterable[Json], unhealthy: Collection[Ref], starting: Collection[Ref]
) -> dict[Ref, PodFailure]:
    """The most specific failure of each workload.

    A young pod is given time unless its workload is `unhealthy`, and any pod while its workload is `starting`.
    """
    warnings: dict[str, list[Json]] = defaultdict(list)
    for event in sorted(snapshot.all("Event"), key=_event_time, reverse=True):
        warnings[event["involvedObject"].get("uid", "")].append(event)
    result = {}
    for workload in workloads:
        ref = Ref.of(workload)
        found = list(_refusals(snapshot, workload, warnings))
        for pod in sorted(snapshot.pods_of(ref), key=lambda pod: (-created_at(pod), name_of(pod))):
            if is_live(pod):
                allowed = max(STARTING_SECONDS, startup_allowance(workload))
                overdue = ref in unhealthy or (ref not in starting and snapshot.taken_at - created_at(pod) > allowed)
                found += _of_pod(snapshot, pod, warnings[pod["metadata"].get("uid", "")], overdue)
        if ref in unhealthy and ref.kind == "DaemonSet" and not desired_replicas(workload):
            found.append(PodFailure("scheduling", "Its node affinity/selector leaves it no node."))
        if ref in unhealthy:
            gone = evictions(snapshot.pods_of(ref), snapshot.taken_at, lambda pod: warnings[pod["metadata"]["uid"]])
            found += [
                PodFailure("storage", f"Pod {name_of(e.pod)} was evicted: {e.message}", "", e.pod) for e in gone[-1:]
            ]
        found = [failure for failure in found if failure.kind != "scheduling" or ref not in starting]
        if found:
            result[ref] = min(found, key=lambda failure: get_args(Kind).index(failure.kind))
    return result


def is_backing_off(pod: Json) -> bool:
    """Whether the kubelet will wait before it next tries to start the pod, or to mount its volumes."""
    statuses = [status for status in container_statuses(pod) if not status["ready"]]
    if not is_live(pod):
        return False
    unmounted = condition(pod, "PodReadyToStartContainers").get("status") == "False" and bool(statuses)
    return unmounted or any(s.get("restartCount") and "running" not in s.get("state", {}) for s in statuses)


def was_ready(pod: Json) -> bool:
    """A pod that never was has been unready since its start."""
    since, started = turned_at(pod, "Ready"), pod.get("status", {}).get("startTime")
    return is_ready(pod) or bool(since and started and since - parse_time(started) > 2)


def started_at(pod: Json, status: Json) -> float:
    """When a container read its environment variables."""
    started = status.get("state", {}).get("running", {}).get("startedAt")
    return parse_time(started) if started else created_at(pod)


def probe_timeouts(snapshot: Snapshot) -> Iterator[tuple[Json, str]]:
    """The pods that are unready, and whose probes have just gone unanswered, each with the kubelet's words."""
    for event in snapshot.all("Event"):
        said = event.get("message", "")
        if event.get("reason") == "Unhealthy" and TIMED_OUT.search(said) and _is_fresh(event, snapshot.taken_at):
            pod = snapshot.get("Pod", event["involvedObject"].get("name", ""))
            if pod and is_live(pod) and not is_ready(pod):
                yield pod, f"Pod {name_of(pod)} fails a probe: {said}"


def _is_fresh(event: Json, now: float) -> bool:
    return now - parse_time(_event_time(event) or "2000-01-01") < RECENT_EXIT_SECONDS


def _event_time(event: Json) -> str:
    return str(event.get("lastTimestamp") or event.get("eventTime") or "")


def _refusals(snapshot: Snapshot, workload: Json, warnings: dict[str, list[Json]]) -> Iterator[PodFailure]:
    messages = [condition(workload, "ReplicaFailure").get("message")]
    status = workload.get("status", {})
    wanted = status.get("desiredNumberScheduled", workload["spec"].get("replicas", 1))
    if len(snapshot.pods_of(Ref.of(workload))) < wanted:  # only Deployments have the condition
        events = warnings[workload["metadata"].get("uid", "")]
        messages += [event.get("message") for event in events if event.get("reason") == "FailedCreate"]
    if message := next(filter(None, messages), None):
        yield PodFailure("admission", f"Pods cannot be created: {message}")


def _of_pod(snapshot: Snapshot, pod: Json, warnings: list[Json], overdue: bool) -> Iterator[PodFailure]:
    def failure(kind: Kind, detail: str, container: str = "") -> PodFailure:
        where = f"Pod {name_of(pod)}" + (f", container {container}," if container else "")
        return PodFailure(kind, f"{where} {detail}".strip(), container, pod)

    node = snapshot.get("Node", pod["spec"].get("nodeName", ""))
    if node and condition(node, "Ready").get("status") != "True":
        yield failure("node", f"is on node {name_of(node)}, which is not ready.")
    if (scheduled := condition(pod, "PodScheduled")).get("status") == "False":
        yield failure("scheduling", f"cannot be scheduled: {scheduled.get('message', scheduled.get('reason'))}")
    for status in container_statuses(pod):
        name = status["name"]
        found = _of_container(status, snapshot.taken_at)
        if found:
            yield failure(*found, name)
        for event in warnings:
            if not _is_failed_probe(event, name):
                continue
            kills = not event["message"].startswith("Readiness")
            # A container that exits by itself fails its readiness probe too, and that says nothing.
            waits = not found and overdue and not status["ready"]
            if (found and kills) or waits or _is_doomed(event, snapshot.taken_at):
                yield failure("probe", f"fails a probe: {event['message']}", name)
    if is_ready(pod):
        return
    if pod.get("status", {}).get("phase") == "Pending":
        yield from (failure("memory", f"cannot start: {event['message']}") for event in filter(lacks_memory, warnings))
        yield from (
            failure("reference", f"cannot start: {event['message']}")
            for event in warnings
            if event.get("reason") == "FailedMount" and (overdue or "not found" in event["message"])
        )
    if overdue:
        waiting = next((status for status in container_statuses(pod) if not status["ready"]), {})
        state = "runs but does not become ready" if "running" in waiting.get("state", {}) else "has not started"
        yield failure("stuck", f"{state}.", waiting.get("name", ""))


def _is_failed_probe(event: Json, container: str) -> bool:
    about = event["involvedObject"].get("fieldPath", "")
    return event.get("reason") == "Unhealthy" and bool(about.endswith(f"{{{container}}}"))


def _is_doomed(probe: Json, now: float) -> bool:
    """A liveness probe that asks for a path which is not served will kill a container that still looks well."""
    unserved = re.match(r"Liveness.*statuscode: 40[45]", probe["message"])
    return bool(unserved) and _is_fresh(probe, now)


def _of_container(status: Json, now: float) -> tuple[Kind, str] | None:
    state = status.get("state", {})
    waiting = state.get("waiting", {})
    said = ": ".join(filter(None, [waiting.get("reason"), waiting.get("message")]))
    if waiting.get("reason") in _IMAGE_REASONS:
        return "image", f"is in {said}"
    if waiting.get("reason") == "CreateContainerConfigError":
        return "user" if "non-root" in said or "runAsNonRoot" in said else "reference", f"is in {said}"
    ended = state.get("terminated") or status.get("lastState", {}).get("terminated") or {}
    if ended and status["ready"]:
        finished = parse_time(ended["finishedAt"]) if ended.get("finishedAt") else 0
        if "terminated" in state or now - finished > RECENT_EXIT_SECONDS:
            return None
    if ended:
        said = f"{ended.get('reason', 'no reason given')}, exit code {ended.get('exitCode')}"
        said = ": ".join(filter(None, [said, ended.get("message", "")[:300]]))
    if any(sign in said for sign in ("OOMKilled", "OOM-killed", "memory limit", "cannot allocate memory")):
        return "memory", f"runs out of memory ({said})"
    if any(sign in said for sign in ("StartError", "ContainerCannotRun", "RunContainerError", "CreateContainerError")):
        return "start", f"cannot be started ({said})"
    return ("crash", f"exits ({said}); restarts so far: {status.get('restartCount', 0)}") if ended else None
