"""What only a pod holds, and so goes with it. No undo brings that back, so it is named before and after."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator

from stratus.tools.actions import Evict
from stratus.tools.fields import lookup
from stratus.tools.kube.managed_fields import MANAGER
from stratus.tools.kube.objects import (
    Json,
    Ref,
    controller_of,
    is_terminating,
    name_of,
    parse_time,
    turned_at,
)
from stratus.tools.kube.snapshot import Snapshot
from stratus.tools.kube.workloads import (
    ConfigUse,
    adapter_of,
    config_keys,
    config_uses,
    container_statuses,
    desired_replicas,
    has_ended,
    is_ready,
    is_workload,
    pod_spec,
    updates_on_delete,
)
from stratus.tools.telemetry.known_errors import system_of
from stratus.tools.transaction.api import Api
from stratus.tools.transaction.pods import uid_of
from stratus.tools.transaction.stack import Loss, Stack
from stratus.tools.transaction.step import Write
from stratus.tools.waiting import wait_until

MOST_NAMED = 3
SCALE_DOWN = 10  # seconds that a controller may take to delete its surplus pods

_DISKS = frozenset({"persistentVolumeClaim", "hostPath", "nfs"})
_VALUES = ("f:data", "f:binaryData", "f:stringData")


def held_by(pods: Iterable[Json], snapshot: Snapshot, witnessed: Collection[Ref] = ()) -> tuple[Loss, ...]:
    """What would go with these pods. What we took out of the `witnessed` objects is safe in the witness."""
    return tuple(dict.fromkeys(loss for pod in pods if has_run(pod) for loss in _held(pod, snapshot, witnessed)))


def by_eviction(write: Write) -> tuple[Loss, ...]:
    """The pod itself, so that no undo of the cordon is taken to have brought it back."""
    if not (isinstance(write.action, Evict) and write.before):
        return ()
    node = pod_spec(write.before).get("nodeName")
    what = f"the pods evicted from Node/{node}" if node else "the evicted pods"
    return (Loss(pod=write.target, uid=uid_of(write.before), kind="eviction", what=what),)


def describe(losses: Iterable[Loss]) -> list[str]:
    """One phrase for each thing that is lost, such as `the files in the emptyDir volume data (Pod/web-0)`."""
    pods: dict[str, list[str]] = defaultdict(list)
    for loss in dict.fromkeys(losses):
        pods[loss.what].append(str(loss.pod))
    return [
        f"{what} ({', '.join(names[:MOST_NAMED])}"
        + (f" and {len(names) - MOST_NAMED} more)" if names[MOST_NAMED:] else ")")
        for what, names in pods.items()
    ]


def put_at_risk(stack: Stack, pods: Iterable[Json], snapshot: Snapshot) -> bool:
    """Note what these pods hold. Returns whether any of it is news."""
    known = set(stack.at_risk)
    new = [loss for loss in held_by(pods, snapshot, stack.histories().keys()) if loss not in known]
    stack.at_risk += new
    return bool(new)


def count(api: Api, stack: Stack) -> None:
    """What was at risk is lost if its pod has gone."""
    if not stack.at_risk:
        return
    holders, staying = {loss.uid for loss in stack.at_risk}, set[str]()

    def look() -> bool:
        snapshot = api.persistently(lambda: Snapshot.take(api.reader, stack.namespace))
        pods = [pod for pod in snapshot.all("Pod") if not is_terminating(pod)]
        staying.clear()
        staying.update(map(uid_of, pods))
        watched = {snapshot.owner_of(pod) for pod in pods if uid_of(pod) in holders}
        return not any(_is_shrinking(owner, snapshot) for owner in watched)

    wait_until(look, SCALE_DOWN)
    stack.lost = list(dict.fromkeys([*stack.lost, *(loss for loss in stack.at_risk if loss.uid not in staying)]))
    stack.at_risk = []


def has_run(pod: Json) -> bool:
    """Whether a container has ever started in it, and it has not ended since."""
    if has_ended(pod):
        return False
    states = [status.get(when) or {} for status in container_statuses(pod) for when in ("state", "lastState")]
    endings = [state["terminated"].get("reason") for state in states if "terminated" in state]
    if is_ready(pod) or any("running" in state for state in states) or set(endings) - {"StartError"}:
        return True
    # Only the last two tries are on record, but a pod that turned unready must have been ready.
    turned, began = turned_at(pod, "Ready"), lookup(pod, ("status", "startTime"))
    return bool(endings and began and turned > parse_time(began) + 1)


def _held(pod: Json, snapshot: Snapshot, witnessed: Collection[Ref]) -> Iterator[Loss]:
    ref, uid = snapshot.ref("Pod", name_of(pod)), pod["metadata"].get("uid", "")
    volumes = pod_spec(pod).get("volumes") or []
    for volume in volumes:
        for kind in {"emptyDir", "ephemeral"} & volume.keys():
            yield Loss(pod=ref, uid=uid, kind="volume", what=f"the files in the {kind} volume {volume['name']}")
    if is_ready(pod) and all(map(_DISKS.isdisjoint, volumes)) and (system := system_of(pod)):
        yield Loss(pod=ref, uid=uid, kind="state", what=f"the data that {system} keeps with no persistent volume")
    for source in _outlived(pod, snapshot, witnessed):
        yield Loss(pod=ref, uid=uid, kind="value", what=f"the last copy of what {source} used to hold")
    owner = snapshot.owner_of(pod)
    if adapter_of(owner).has_ordinals and updates_on_delete(snapshot.find(owner) or {}):
        yield Loss(pod=ref, uid=uid, kind="state", what=f"the running state that {owner} guards with OnDelete")


def _outlived(pod: Json, snapshot: Snapshot, witnessed: Collection[Ref]) -> Iterator[Ref]:
    """The ConfigMaps and Secrets that no longer hold what the pod has from them."""
    starts = [lookup(status, ("state", "running", "startedAt")) for status in container_statuses(pod)]
    since = min(map(parse_time, filter(None, starts)), default=math.inf)
    # Every start reads the configuration afresh. Between two runs, only a volume can keep a source that has gone.
    for use in config_uses(pod if any(starts) else {"spec": {"volumes": pod_spec(pod).get("volumes")}}):
        if use.kind in snapshot.forbidden or use.name == "kube-root-ca.crt":
            continue
        ref, source = snapshot.ref(use.kind, use.name), snapshot.get(use.kind, use.name)
        is_missing = source is None or (use.key and use.key not in config_keys(source))
        if (is_missing and not use.optional and ref not in witnessed) or _edited_at(source, use) > since:
            yield ref


def _edited_at(source: Json | None, use: ConfigUse) -> float:
    """When somebody else last wrote what is used. The server keeps one time for all that a manager has written."""

    def holds_it(entry: Json) -> bool:
        parts = [keys for part, keys in (entry.get("fieldsV1") or {}).items() if part in _VALUES]
        return any(not use.key or f"f:{use.key}" in keys for keys in parts)

    entries = [e for e in lookup(source, ("metadata", "managedFields")) or [] if e.get("manager") != MANAGER]
    return max((parse_time(entry["time"]) for entry in entries if "time" in entry and holds_it(entry)), default=0)


def _is_shrinking(owner: Ref, snapshot: Snapshot) -> bool:
    """Whether some of its pods are about to be deleted."""
    if not (is_workload(owner) or owner.kind == "ReplicaSet"):
        return False
    if snapshot.find(owner) is None:
        return True
    sizes: dict[tuple[str, str], int] = defaultdict(int)
    for pod in snapshot.pods_of(owner):
        if (controller := controller_of(pod)) and not is_terminating(pod):
            sizes[controller["kind"], controller["name"]] += 1
    return any(size > desired_replicas(found) for name, size in sizes.items() if (found := snapshot.get(*name)))
