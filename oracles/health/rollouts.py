"""Whether a workload has the pods that it wants, and if not, whether it is still on its way there.

Only pods of the current template can show that it has failed. Just after a fix, the broken old ones are still there.
"""

import math
from collections.abc import Callable
from dataclasses import replace

from stratus.oracles.health.evictions import evictions
from stratus.oracles.health.lookups import Lookups
from stratus.oracles.health.pods import (
    LEAST_ALLOWANCE,
    Trouble,
    running_since,
    startup_allowance,
    time_to_crash,
    time_to_ready,
    trouble_of,
)
from stratus.oracles.health.scale_up import awaits_node
from stratus.oracles.health.stalls import why_stalled
from stratus.oracles.health.startup import misdirected
from stratus.oracles.reading import Symptom
from stratus.oracles.services import Services
from stratus.tools.kube.objects import (
    Json,
    Ref,
    condition,
    created_at,
    is_terminating,
    labels_of,
    name_of,
    parse_time,
    turned_at,
)
from stratus.tools.kube.snapshot import Snapshot
from stratus.tools.kube.workloads import (
    ADAPTERS,
    adapter_of,
    desired_replicas,
    is_live,
    is_ready,
    rolled_out,
)

STUCK_ROLLOUT = 0.25  # the size of a rollout that has got nowhere while old pods serve in full
MOST_LEARNT_ALLOWANCE = 180.0
EVICTION_LAG = 60.0  # the kubelet measures volumes about once in this time
PROGRESS_DEADLINE = 600.0  # a Deployment's default; the other kinds have none

Warnings = Callable[[Json], list[Json]]


def workload_symptom(workload: Json, snapshot: Snapshot, services: Services, lookups: Lookups) -> Symptom | None:
    """For a workload that wants at least one pod."""
    symptom = _shortfall(workload, snapshot, services, lookups)
    return symptom if symptom and not symptom.pending else _evicted(workload, snapshot, lookups) or symptom


def _evicted(workload: Json, snapshot: Snapshot, lookups: Lookups) -> Symptom | None:
    """Like a crash loop, it counts until a pod has outlived the last one."""
    ref, now = Ref.of(workload), snapshot.taken_at
    if not (found := evictions(snapshot.pods_of(ref), now, lookups.warnings)):
        return None
    is_current = _current(workload, snapshot)
    found = [each for each in found if is_current(each.pod)]
    if not found or now - (last := found[-1]).at > 1.25 * max(each.ran for each in found) + EVICTION_LAG:
        return None
    return Symptom(
        oracle="health",
        subject=str(ref),
        size=1,
        detail=f"a pod was evicted after {last.ran:.0f} s: {last.message}"[:400],
        about=(ref,),
        since=last.at,
        pending=len(found) == 1,
        pause=max(each.ran for each in found),
    )


def _shortfall(workload: Json, snapshot: Snapshot, services: Services, lookups: Lookups) -> Symptom | None:
    ref, wanted, now = Ref.of(workload), desired_replicas(workload), snapshot.taken_at
    pods = [pod for pod in snapshot.pods_of(ref) if is_live(pod)]
    serving = [pod for pod in pods if is_ready(pod) and not trouble_of(pod, now, 0)]
    if len(serving) >= max(wanted, len(pods)) and rolled_out(workload):
        return None
    is_current = _current(workload, snapshot)
    updated = sum(map(is_current, serving))
    if updated >= wanted and all(map(is_current, pods)):
        return None  # what is left is on its way out, or the status lags

    trouble = _trouble(workload, snapshot, serving, services, lookups)
    missing = max(0, 1 - len(serving) / wanted)
    state = (
        f"{len(serving)} of {wanted} pods are healthy" if missing else "old pods serve, but the rollout is unfinished"
    )
    return Symptom(
        oracle="health",
        subject=str(ref),
        size=max(missing, STUCK_ROLLOUT * max(1, wanted - updated) / wanted),
        detail=f"{state}: {trouble.reason}"[:400],
        about=(ref,),
        since=trouble.since,
        pending=trouble.pending,
        pause=max(time_to_crash(snapshot, ref), 1) if trouble.died else 0,
        recurring=trouble.recurring,
        awaits_node=trouble.pending and trouble.kind == "unschedulable",
    )


def _trouble(workload: Json, snapshot: Snapshot, serving: list[Json], services: Services, lookups: Lookups) -> Trouble:
    now, everything, warnings = snapshot.taken_at, snapshot.pods_of(Ref.of(workload)), lookups.warnings
    is_current, live = _current(workload, snapshot), list(filter(is_live, everything))
    allowance = max(startup_allowance(workload), _learnt_allowance(everything))
    leaving = any(is_terminating(pod) and now < _deadline(pod) + LEAST_ALLOWANCE for pod in everything)
    unhurried = bool(serving) and _is_within_deadline(workload, live, now)

    def judged(pod: Json) -> Trouble | None:
        trouble = trouble_of(pod, now, allowance, [] if is_ready(pod) else warnings(pod))
        if not trouble or trouble.pending:
            return trouble
        if trouble.kind == "unschedulable":  # a pod that is leaving may hold the room, or the host port
            return replace(trouble, pending=leaving or awaits_node(pod, now, lookups))
        if trouble.kind == "slow" and unhurried and is_current(pod):
            old = next((each for each in serving if _revision(each) != _revision(pod)), None)
            stall = why_stalled(pod, old, snapshot, services, lookups) if old else ""
            return replace(
                trouble, reason=stall or "a pod is starting, within the progress deadline", pending=not stall
            )
        return trouble

    def troubles(current: bool) -> list[Trouble]:
        found = filter(None, (judged(pod) for pod in live if is_current(pod) == current))
        # The newest speaks, or a pod that has long been ill would make an outage look chronic.
        return sorted(found, key=lambda trouble: (trouble.pending, trouble.recurring, -(trouble.since or 0)))

    own = troubles(current=True)
    if own and not own[0].pending:
        return own[0]
    if own and (wrong := _misdirected_probe(workload, snapshot, is_current, warnings)):
        return wrong
    if failure := _controller_failure(workload, snapshot, warnings):
        return Trouble(failure)
    failed = [pod for pod in everything if pod.get("status", {}).get("phase") == "Failed" and not is_terminating(pod)]
    if len(recent := [pod for pod in failed if is_current(pod) and now - created_at(pod) < 300]) > 1:
        return Trouble(f"its pods keep failing ({recent[0]['status'].get('reason', 'Error')})")
    if own:
        return own[0]
    moved = _last_move(workload, everything)
    if (
        leaving
        or not adapter_of(workload).is_observed(workload)
        or now - moved <= LEAST_ALLOWANCE + workload["spec"].get("minReadySeconds", 0)
    ):
        return Trouble("its controller is at work", pending=True, since=moved)
    old = troubles(current=False)
    return Trouble(old[0].reason if old else "its controller makes no progress", since=moved)


def _is_within_deadline(workload: Json, pods: list[Json], now: float) -> bool:
    """Whether a rollout is under way, and has made progress lately: a pod was created, or became ready."""
    status = workload.get("status", {})
    is_rolling = (
        len(set(map(_revision, pods))) > 1
        or condition(workload, "Progressing").get("reason") == "ReplicaSetUpdated"
        or status.get("currentRevision") != status.get("updateRevision")
    )
    newest = _revision(max(pods, key=created_at))
    ready = [turned_at(pod, "Ready") for pod in pods if is_ready(pod) and _revision(pod) == newest]
    progress = max([*map(created_at, pods), *ready])
    return is_rolling and now - progress <= float(workload["spec"].get("progressDeadlineSeconds", PROGRESS_DEADLINE))


def _revision(pod: Json) -> str | None:
    return next(filter(None, (labels_of(pod).get(adapter.revision_label) for adapter in ADAPTERS.values())), None)


def _misdirected_probe(
    workload: Json, snapshot: Snapshot, is_current: Callable[[Json], bool], warnings: Warnings
) -> Trouble | None:
    pods, history = snapshot.pods_of(Ref.of(workload)), snapshot.revisions_of(Ref.of(workload))
    new, wait = [pod for pod in pods if is_live(pod) and is_current(pod)], _learnt_allowance(pods)
    found = (misdirected(pod, history, snapshot.taken_at, wait, warnings(pod)) for pod in new)
    return None if any(map(is_ready, new)) else next(filter(None, found), None)


def _current(workload: Json, snapshot: Snapshot) -> Callable[[Json], bool]:
    """A test for the pods that need no replacing."""
    adapter = adapter_of(workload)
    if adapter.held_back(workload) == math.inf:
        return lambda _: True
    return adapter.current(workload, snapshot.revisions_of(Ref.of(workload)))


def _controller_failure(workload: Json, snapshot: Snapshot, warnings: Warnings) -> str:
    adapter = adapter_of(workload)
    if adapter.is_observed(workload) and (failure := adapter.failure(workload)):
        return failure
    if adapter.revision_kind != "ReplicaSet":  # the others report a refused pod only in an event
        pods = snapshot.pods_of(Ref.of(workload))
        if len(pods) >= desired_replicas(workload):
            return ""
        since = max([_last_edit(workload), *map(created_at, pods)])
        refusals = [event for event in warnings(workload) if event.get("reason") == "FailedCreate"]
        recent = [event for event in refusals if parse_time(event.get("lastTimestamp") or "2000-01-01") >= since]
        return str(recent[-1].get("message", "FailedCreate")) if recent else ""
    history = snapshot.revisions_of(Ref.of(workload))
    replica_set = next(filter(adapter.current(workload, history), history), None)
    if not replica_set or not adapter.is_observed(workload):
        return ""
    if (refusal := condition(replica_set, "ReplicaFailure")).get("status") == "True":
        return str(refusal.get("message", "FailedCreate"))
    progress = condition(workload, "Progressing")
    late = progress.get("reason") == "ProgressDeadlineExceeded" and name_of(replica_set) in progress.get("message", "")
    is_current = turned_at(workload, "Progressing") >= _last_edit(workload)
    return "it is past its progress deadline" if late and is_current else ""


def _learnt_allowance(pods: list[Json]) -> float:
    """Probes often understate a slow start, so a pod also gets twice the time that its quickest sibling took."""
    took = [time_to_ready(pod) for pod in pods if is_ready(pod) and running_since(pod)]
    return min(2 * min(took, default=0), MOST_LEARNT_ALLOWANCE)


def _last_move(workload: Json, pods: list[Json]) -> float:
    became_ready = [turned_at(pod, "Ready") for pod in pods if is_ready(pod)]
    written = [
        parse_time(entry["time"]) for entry in workload["metadata"].get("managedFields") or [] if "time" in entry
    ]
    return max([created_at(workload), *written, *map(created_at, pods), *became_ready])


def _last_edit(workload: Json) -> float:
    entries = workload["metadata"].get("managedFields") or []
    edits = [entry["time"] for entry in entries if entry.get("time") and entry.get("subresource") != "status"]
    return max([created_at(workload), *map(parse_time, edits)])


def _deadline(pod: Json) -> float:
    return parse_time(pod["metadata"]["deletionTimestamp"])
