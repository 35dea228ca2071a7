"""Tells a pod that is still starting from one that has failed."""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Literal

from stratus.tools.kube.objects import Json, Ref, condition, created_at, parse_time, turned_at
from stratus.tools.kube.snapshot import Snapshot
from stratus.tools.kube.workloads import container_statuses, containers_of, is_ready, pod_spec

LEAST_ALLOWANCE = 30.0
PREPARATION = 90.0  # on top, until the containers run: volumes, image pulls and init containers
FIRST_RESTART = 20.0
SHORT_RUN = 600.0  # after a longer run the kubelet too forgets that a container crashed
LONG_RUN = 3600.0  # two crashes that are further apart than this are no crash loop

_STILL_STARTING = ("ContainerCreating", "PodInitializing", None)
_ENDLESS = re.compile(r"\bsleep (inf|\d{4,}|\d+[hd]\b)|\btail -f |\bwhile (true|:|True|\[ 1 \])\s*[;:\n]")
_STOPPED = re.compile(r"exited with (0|137|143) \((?!OOM)")  # as when the kubelet stops it
_WAY_OUT = re.compile(r"\b(break|exit|return|timeout|until|if)\b|\|\|")


@dataclass(frozen=True)
class Trouble:
    reason: str
    pending: bool = False
    since: float | None = None
    kind: Literal["failed", "slow", "unschedulable"] = "failed"  # `slow`: it has shown no fault but its lateness
    died: bool = False  # a container has, at `since`
    recurring: bool = False  # and not for the first time, after a long run


def patience(probe: Json | None) -> float:
    """How long after a container's start the probe has made up its mind."""
    if not probe:
        return 0
    tries = max(probe.get("failureThreshold", 3), probe.get("successThreshold", 1))
    return float(probe.get("initialDelaySeconds", 0) + probe.get("periodSeconds", 10) * tries)


def startup_allowance(workload: Json) -> float:
    """How long a pod of this workload may take from its containers' start to being available."""

    def needed(container: Json) -> float:
        grace = container.get("livenessProbe", {}).get("initialDelaySeconds", 0)  # often the only hint of a slow start
        return patience(container.get("startupProbe")) + max(patience(container.get("readinessProbe")), float(grace))

    longest = max([LEAST_ALLOWANCE, *map(needed, containers_of(workload))])
    return longest + float(workload["spec"].get("minReadySeconds", 0))


def time_to_crash(snapshot: Snapshot, ref: Ref, restarts: int = 0) -> float:
    """How long the workload's containers with that many restarts last ran before dying, or 0 if none died lately."""
    statuses = [s for pod in snapshot.pods_of(ref) for s in _unfinished_containers(pod) if not _never_started(pod, s)]
    now = snapshot.taken_at
    deaths = [(s, death) for s in statuses if s.get("restartCount", 0) >= restarts and (death := _last_run(s))]
    return max(
        (max(ran, 1) for s, (ran, at, _) in deaths if now - at < SHORT_RUN or _container_trouble(s, now)), default=0
    )


def last_death(snapshot: Snapshot) -> float:
    """When a container of a pod that is ready again last died, or minus infinity."""
    statuses = (s for pod in snapshot.all("Pod") if is_ready(pod) for s in _unfinished_containers(pod))
    return max((at for _, at, _ in filter(None, map(_last_run, statuses))), default=-math.inf)


def trouble_of(pod: Json, now: float, allowance: float, warnings: Iterable[Json] = ()) -> Trouble | None:
    """What keeps a pod from serving, if anything. `warnings` are its Warning events."""
    status = pod.get("status", {})
    if status.get("phase") == "Failed":
        return Trouble(f"a pod failed ({status.get('reason', 'Error')})")
    crashes = [crash for container in _unfinished_containers(pod) if (crash := _container_trouble(container, now))]
    crash = min(crashes, key=lambda trouble: trouble.pending, default=None)
    if is_ready(pod) or (crash and not (crash.pending and running_since(pod))):
        return crash
    return replace(_why_unready(pod, now, allowance, warnings), since=turned_at(pod, "Ready") or created_at(pod))


def lacks_memory(event: Json) -> bool:
    """Whether it says that a pod's memory limit is too low even to set the pod up."""
    said = re.search(r"OOM-killed|memory limit|cannot allocate memory", event.get("message", ""))
    return event.get("reason") == "FailedCreatePodSandBox" and bool(said)


def running_since(pod: Json) -> float | None:
    """When the last of its containers started, if they all run."""
    states = [status.get("state", {}) for status in pod.get("status", {}).get("containerStatuses", [])]
    starts = [state.get("running", {}).get("startedAt") for state in states]
    return max(map(parse_time, starts)) if starts and all(starts) else None


def time_to_ready(pod: Json) -> float:
    """How long after its containers' start a ready pod last became so."""
    since, started = turned_at(pod, "Ready"), running_since(pod)
    return since - started if since and started else 0


def _why_unready(pod: Json, now: float, allowance: float, warnings: Iterable[Json]) -> Trouble:
    if (started := running_since(pod)) is not None:
        in_time = now - started <= allowance
        reason = "a pod is starting" if in_time else "a pod runs but is not ready"
        return Trouble(reason, in_time, kind="slow" if _is_first_start(pod, started) else "failed")
    if name := _endless_init(pod):
        return Trouble(f"the init container {name} runs a command that does not end")
    scheduled = condition(pod, "PodScheduled")
    placed = scheduled.get("status") == "True" and turned_at(pod, "PodScheduled")
    in_time = now - (placed or created_at(pod)) <= allowance + PREPARATION
    if pod_spec(pod).get("schedulingGates"):
        return Trouble("a pod is held by a scheduling gate", True)
    if scheduled.get("reason") == "Unschedulable":
        message = scheduled.get("message", "")
        on_its_way = "unbound immediate" in message or "nominatedNodeName" in pod["status"]
        reason = f"a pod is unschedulable: {message.partition(' preemption:')[0]}"
        return Trouble(reason, in_time and on_its_way, kind="unschedulable")
    mounted = condition(pod, "PodReadyToStartContainers").get("status") == "True"
    for event in warnings:
        if not mounted and event.get("reason") == "FailedMount" and "not found" in event.get("message", ""):
            return Trouble(event["message"])
        if lacks_memory(event):
            return Trouble(event["message"])
    return Trouble("a pod is starting" if in_time else "a pod's containers have not started", in_time, kind="slow")


def _is_first_start(pod: Json, started: float) -> bool:
    """A pod that has never been ready has been unready since before its containers ran."""
    restarted = any(status.get("restartCount") for status in pod["status"]["containerStatuses"])
    return not restarted and turned_at(pod, "Ready") <= started + 1


def _endless_init(pod: Json) -> str | None:
    running = {status["name"] for status in container_statuses(pod) if "running" in status.get("state", {})}
    for container in pod_spec(pod).get("initContainers") or []:
        command = " ".join([*(container.get("command") or []), *(container.get("args") or [])])
        must_end = container["name"] in running and container.get("restartPolicy") != "Always"
        if must_end and _ENDLESS.search(command) and not _WAY_OUT.search(command):
            return str(container["name"])
    return None


def _unfinished_containers(pod: Json) -> Iterator[Json]:
    """All but those that were meant to end, and did so well."""
    spec = pod_spec(pod)
    ending = {c["name"] for c in spec.get("initContainers") or [] if c.get("restartPolicy") != "Always"}
    for status in container_statuses(pod):
        may_end = status["name"] in ending or spec.get("restartPolicy", "Always") != "Always"
        if not (may_end and status.get("state", {}).get("terminated", {}).get("exitCode") == 0):
            yield status


def _never_started(pod: Json, status: Json) -> bool:
    """Whether its startup probe ended its last run. That cannot happen again once the probe has passed."""
    probe = next((c.get("startupProbe") for c in containers_of(pod) if c["name"] == status["name"]), None)
    if not probe or status.get("started") or not (death := _last_run(status)):
        return False
    ran, _, how = death
    slack, grace = probe.get("periodSeconds", 10) + 2, pod_spec(pod).get("terminationGracePeriodSeconds", 30)
    return bool(_STOPPED.match(how)) and -slack <= ran - patience(probe) <= slack + grace


def _container_trouble(status: Json, now: float) -> Trouble | None:
    name, state, death = status["name"], status.get("state", {}), _last_run(status)
    waiting = state.get("waiting", {}).get("reason")
    if waiting not in _STILL_STARTING and not (death and waiting == "CrashLoopBackOff"):
        return Trouble(f"container {name} is in {waiting}")
    if not death:
        return None
    ran, at, how = death
    if "running" not in state:
        # A first death is judged by the next run, however slow a busy kubelet is to start it.
        restarting = not status.get("restartCount") and now - at <= FIRST_RESTART
        recurring = ran >= SHORT_RUN and bool(status.get("restartCount"))
        return Trouble(f"container {name} {how}", restarting, at, died=True, recurring=recurring)
    uptime = now - parse_time(state["running"]["startedAt"])
    looping = status.get("restartCount", 0) > 1
    is_short = ran < (LONG_RUN if looping and not how.startswith("exited with 0") else SHORT_RUN)
    if is_short and uptime <= ran * 1.25 + 2:  # runs vary, and these times are whole seconds
        reason = f"container {name} {how} after {ran:.0f} s, and has not yet run longer"
        return Trouble(reason, not looping, at, died=True, recurring=ran >= SHORT_RUN)
    return None


def _last_run(status: Json) -> tuple[float, float, str] | None:
    """How long the container's last run was, when it ended, and how."""
    ended = status.get("state", {}).get("terminated") or status.get("lastState", {}).get("terminated")
    if not ended or not ended.get("finishedAt") or ended.get("reason") == "Unknown":  # the last: its node rebooted
        return None
    at, started = parse_time(ended["finishedAt"]), parse_time(ended.get("startedAt") or ended["finishedAt"])
    ran = at - started if started > 0 else 0  # one that could not be started has the epoch here
    return ran, at, f"exited with {ended.get('exitCode')} ({ended.get('reason', 'Error')})"
