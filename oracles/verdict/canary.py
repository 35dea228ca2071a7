"""Follows the one changed pod of a workload, from its start until it has been compared with the others."""

import math
from collections.abc import Callable
from functools import partial
from itertools import cycle
from typing import Literal, NamedTuple

from stratus.oracles.health.lookups import Lookups
from stratus.oracles.health.pods import trouble_of
from stratus.oracles.health.rollouts import workload_symptom
from stratus.oracles.panel import Observation, Panel
from stratus.oracles.pool import in_parallel
from stratus.oracles.reading import Symptom, subject_of
from stratus.oracles.requests.direct import DirectProbe, direct_probes
from stratus.oracles.requests.error_log import without_name
from stratus.oracles.requests.pace import may_be_shedding
from stratus.oracles.requests.probing import Failure, Success, tally
from stratus.oracles.requests.traffic import WINDOW
from stratus.oracles.services import Services
from stratus.oracles.settings import OracleSettings
from stratus.oracles.verdict import groups
from stratus.oracles.verdict.groups import Finding, Log, Pairs
from stratus.tools.errors import StratusError
from stratus.tools.kube.objects import Json, Ref, condition, created_at, name_of
from stratus.tools.kube.snapshot import Snapshot
from stratus.tools.kube.workloads import adapter_of, container_statuses, containers_of, is_live, is_ready
from stratus.tools.telemetry.http import ProxyForbidden, Unreachable
from stratus.tools.telemetry.logs import entries

CONTROL_LOGS = 3
LOG_LINES = 300


class Start(NamedTuple):
    """`no_room`: there is no changed pod to compare, and a wider rollout may make room for one."""

    state: Literal["starting", "serving", "failed", "no_room"]
    symptom: Symptom | None = None


class Canary:
    def __init__(
        self, ref: Ref, unlimited: Callable[[Json], Json], before: Snapshot, panel: Panel, settings: OracleSettings
    ) -> None:
        """`unlimited` shows the workload without the limit on its rollout, which would pass for a slow start."""
        self.ref = ref
        self.pod: Json = {}
        self.control: list[Json] = []
        self.pairs: dict[str, Pairs] = {}
        self.serving_since = math.inf
        self.has_answered = False
        self._unlimited = unlimited
        self._panel = panel
        self._settings = settings
        self._earlier = {pod["metadata"]["uid"]: _restarts(pod) for pod in before.pods_of(ref) if is_live(pod)}
        self._probes: list[DirectProbe] | None = None
        self._turns = 0

    def look(self, observation: Observation) -> Start:
        snapshot = observation.namespaces.holding(self.ref)
        if (found := snapshot.find(self.ref)) is None:
            return Start("no_room")
        workload, adapter = self._unlimited(found), adapter_of(found)
        live = sorted(filter(is_live, snapshot.pods_of(self.ref)), key=created_at)
        is_current = adapter.current(workload, snapshot.revisions_of(self.ref))
        self.control = [pod for pod in live if not is_current(pod)]
        self.pod = next(filter(is_current, live), {})
        if not self.control or adapter.held_back(found) >= adapter.size(found):  # as after a scale-down
            return Start("no_room")
        if self.pod and is_ready(self.pod) and not trouble_of(self.pod, snapshot.taken_at, 0):
            if self._probes is None:
                self.serving_since = observation.at
                pods = [self.pod, *self.control]
                direct = direct_probes(self._settings, self._panel.namespace, snapshot, pods)
                self._probes = [] if self._panel.pace.eased else list(direct)  # one pod could take them even less
            return Start("serving")
        if condition(self.pod, "PodScheduled").get("reason") == "Unschedulable" and adapter.surges(workload):
            return Start("no_room")
        services = Services(snapshot, observation.namespaces.local(snapshot.namespace))
        symptom = workload_symptom(workload, snapshot, services, Lookups(snapshot, self._panel.reader))
        if not symptom or symptom.pending:
            return Start("starting", symptom)
        if not self.pod and "exceeded quota" in symptom.detail:
            return Start("no_room")
        return Start("failed", symptom.model_copy(update={"subject": subject_of(self.ref, self._panel.namespace)}))

    @property
    def is_control_whole(self) -> bool:
        """Whether every earlier pod is still there, and has not restarted."""
        return {pod["metadata"]["uid"]: _restarts(pod) for pod in self.control} == self._earlier

    @property
    def is_control_well(self) -> bool:
        restarted = any(_restarts(pod) > self._earlier.get(pod["metadata"]["uid"], 0) for pod in self.control)
        return not restarted and all(map(is_ready, self.control))

    @property
    def is_warm(self) -> bool:
        """A pod with no readiness probe counts as ready before it listens."""
        return self.has_answered or self.has_readiness_probe

    @property
    def has_readiness_probe(self) -> bool:
        return any("readinessProbe" in container for container in containers_of(self.pod))

    @property
    def probed(self) -> set[str]:
        return {each.probe.subject for each in self._probes or ()}

    def probe(self, patience: float) -> None:
        """One round of each probe. Until it is warm, the changed pod has `patience` to begin listening."""
        ready, now = list(filter(is_ready, self.control)), self._panel.now()
        if not (ready and self._probes):
            self._probes = []
            return
        samples, turn = self._settings.probe_samples, self._turns % len(ready)
        self._turns += samples
        pods = [
            pod for _, other in zip(range(samples), cycle(ready[turn:] + ready[:turn])) for pod in (self.pod, other)
        ]
        probes = list(self._probes)
        sends = [partial(each.send, self._panel.reader, pod) for each in probes for pod in pods]
        results = iter(in_parallel(sends, max(len(pods), 16)))
        for each in probes:
            self._count(each, [next(results) for _ in pods], now, now - self.serving_since < patience)

    def read_logs(self) -> list[Finding]:
        since, now = self.serving_since, self._panel.now()
        pods = [self.pod, *[pod for pod in self.control if is_ready(pod)][:CONTROL_LOGS]]
        own, *others = in_parallel(partial(self._log, pod, since - WINDOW, now) for pod in pods)
        theirs = [log for log in others if not isinstance(log, StratusError)]
        if isinstance(own, StratusError) or not theirs:
            return []
        control = [line for log in theirs for line in log]
        findings = (
            groups.failed_requests(self.ref, own, control, since),
            groups.new_error(self.ref, Ref.of(self.pod), own, control, since, now),
        )
        return list(filter(None, findings))

    def describe(self) -> str:
        sent = sum(pairs.sent for pairs in self.pairs.values())
        evidence = f"{sent} requests to each side, logs and restarts" if sent else "logs and restarts"
        return f"Pod/{name_of(self.pod)} is no worse than the unchanged pods of {self.ref}, by {evidence}"

    def _count(self, probe: DirectProbe, results: list[Success | StratusError], at: float, may_be_cold: bool) -> None:
        subject = probe.probe.subject
        pairs = [
            (changed, control)
            for changed, control in zip(results[::2], results[1::2], strict=True)
            if isinstance(changed, Success | Failure) and isinstance(control, Success | Failure)
        ]
        is_silent = [isinstance(result, Unreachable | ProxyForbidden) for result in results]
        is_shut_out = subject not in self.pairs and (all(is_silent) or not pairs)  # the API server has no way in
        found = tally(probe.probe, [changed for changed, _ in pairs], self.ref.namespace)
        # It gets all of the requests that the unchanged pods share.
        is_swamped = subject in self.pairs and not self.pairs[subject].failed and may_be_shedding(found)
        if is_shut_out or is_swamped:
            self._probes = [each for each in self._probes or () if each is not probe]
            return
        self.has_answered |= not all(is_silent[::2])
        counted = self.pairs.setdefault(subject, Pairs(subject, (self.ref,)))
        if self.is_warm or not may_be_cold:
            counted.add(at, pairs)

    def _log(self, pod: Json, since: float, now: float) -> Log:
        running = [status["name"] for status in container_statuses(pod) if "running" in status.get("state", {})]
        texts = (self._panel.reader.log_since(Ref.of(pod), name, since, LOG_LINES) for name in running)
        return sorted(entry for text in texts for entry in entries(without_name(text, Ref.of(pod)), now))


def _restarts(pod: Json) -> int:
    return sum(status.get("restartCount", 0) for status in container_statuses(pod))
