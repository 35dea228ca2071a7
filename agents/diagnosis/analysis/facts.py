"""The evidence as typed facts: what has changed (`Update`), fails (`PodFailure`), is said to have failed
(`ObservedError`) or is saturated (`Strain`), indexed by the questions that rules ask.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

from stratus.agents.diagnosis.analysis.pod_failures import Kind, PodFailure, is_backing_off, pod_failures
from stratus.agents.diagnosis.evidence import history
from stratus.agents.diagnosis.evidence.copies import Copy
from stratus.agents.diagnosis.evidence.recording import ContainerLog, Evidence
from stratus.agents.diagnosis.evidence.scope import distances, unplaced
from stratus.agents.diagnosis.evidence.stores import is_queue, servers_of, state_of
from stratus.agents.diagnosis.evidence.telemetry import Strain, Trace
from stratus.tools.graph import Call
from stratus.tools.graph.scalers import autoscaler_of, sole_scaler
from stratus.tools.kube.objects import Json, Ref, created_at, name_of, turned_at
from stratus.tools.kube.workloads import desired_replicas, is_ready, is_workload, rolled_out
from stratus.tools.kube.workloads.generic import STAND_IN
from stratus.tools.telemetry.known_errors import KnownError, known_error, system_of
from stratus.tools.telemetry.logs import LogError, kind_of

QUOTED = 3
RECENT_SECONDS = 86400
PERSISTENT = 3  # a call fails now and then in any cluster
DOMINANT = 1 / 3  # of the count of a workload's commonest error
NEGATIVE_CACHE_SECONDS = 35  # CoreDNS may go on denying a new name for 30 s
ENDPOINT_LAG = 3  # from a pod's being ready to its getting calls
TRACED_SECONDS = 60  # how old the last traced call may be, and still show how calls go


@dataclass(frozen=True)
class ObservedError:
    """An error that a workload is logging, and the Service that it names, if any."""

    source: Ref
    error: LogError
    service: Ref | None = None
    port: int | None = None
    traced: bool = False
    pod: str = ""

    @property
    def names_nobody(self) -> bool:
        """Whether it is of a failed call, and does not say to whom."""
        return not (self.service or self.error.addresses) and self.error.kind not in ("other", "memory")


def quote(errors: Iterable[ObservedError]) -> list[str]:
    """The most frequent ones, as lines of evidence."""
    lines: dict[tuple[str, str], int] = {}
    for observed in sorted(errors, key=lambda each: -each.error.count):
        who = f"Traces of {observed.source} show" if observed.traced else f"{observed.source} logs"
        lines.setdefault((who, observed.error.line), observed.error.count)
    quoted = [f"{who}{f' ({n} times)' if n > 1 else ''}: {line}" for (who, line), n in lines.items()]
    return quoted[:QUOTED]


class Facts:
    def __init__(self, evidence: Evidence) -> None:
        self.snapshot, self.graph, self.symptoms = evidence.snapshot, evidence.graph, evidence.symptoms
        self.evidence = evidence
        self.now = self.snapshot.taken_at
        self.scope = distances(self.snapshot, self.graph, self.symptoms)
        self.custom = {Ref.of(obj): obj for obj in evidence.custom if not is_workload(obj)}
        self._from: dict[Ref, list[ObservedError]] = defaultdict(list)
        self._about: dict[Ref, list[ObservedError]] = defaultdict(list)
        self._calls: dict[Ref, list[Call]] = defaultdict(list)
        self._copies: dict[Ref, list[Copy]] = defaultdict(list)
        self._updates: dict[Ref, list[history.Update]] = {}
        for copy in sorted(evidence.copies, key=lambda copy: -(copy.healthy_at or copy.since)):
            self._copies[Ref.of(copy.object)].append(copy)
        for call in self.graph.calls:
            self._calls[call.service].append(call)
        for log in evidence.logs:
            for error in (error for error in log.errors if log.died or self._goes_on(error)):
                named = dict(evidence.services_in(error)) or self._mentioned(log.workload, error)
                others = {ref: port for ref, port in named.items() if log.workload not in self.graph.uses(ref)}
                made = [
                    ObservedError(log.workload, error, service, port, pod=log.pod) for service, port in others.items()
                ]
                for observed in made or [ObservedError(log.workload, error, pod=log.pod)]:
                    if log.died or not self._was_starting(observed):
                        self._file(observed)
        for trace in evidence.traces:
            if trace.call.error and self.now - trace.call.last <= TRACED_SECONDS:
                self._file(_error_in(trace))

    def get(self, ref: Ref) -> Json | None:
        """`None` also for an owner of pods whose fields Stratus does not know."""
        found = self.snapshot.find(ref) or self.custom.get(ref)
        return None if found and STAND_IN in found else found

    def objects(self, refs: Iterable[Ref], *kinds: str) -> list[Json]:
        """Those that exist, and are of these kinds or any."""
        return [obj for ref in refs if (not kinds or ref.kind in kinds) and (obj := self.get(ref))]

    def in_scope(self, *kinds: str) -> list[Json]:
        return self.objects(sorted(self.scope), *kinds)

    def copies(self, ref: Ref) -> list[Copy]:
        """Newest first."""
        return self._copies.get(ref, [])

    def updates(self, obj: Json) -> list[history.Update]:
        if (ref := Ref.of(obj)) not in self._updates:
            self._updates[ref] = history.updates_of(self.snapshot, obj, self.copies(ref))
        return self._updates[ref]

    def recent_updates(self, obj: Json) -> list[history.Update]:
        return [update for update in self.updates(obj) if self.onset - update.at <= RECENT_SECONDS]

    def failures(self, *kinds: Kind) -> Iterator[tuple[Json, Ref, PodFailure]]:
        """The workloads whose pods fail in one of these ways, or in any."""
        for ref, workload in self.workloads.items():
            if (failure := self.pod_failures.get(ref)) and (not kinds or failure.kind in kinds):
                yield workload, ref, failure

    def signs(self, ref: Ref) -> set[str]:
        """How it fails, in the words of all the sources: kinds and meanings of errors, of failures and of strains."""
        found: set[str] = {each.error.kind for each in (*self.errors_around(ref), *self.errors_near(ref))}
        found |= {error.meaning for _, error in self.known_errors(ref)} | {each.resource for each in self.strains(ref)}
        found |= {"timeout" for symptom in self.symptoms if symptom.timed_out}
        return found | {self.pod_failures[ref].kind} if ref in self.pod_failures else found

    def backends_of(self, service: Ref) -> list[Json]:
        return self.objects(self.graph.uses(service))

    def fed_by(self, worker: Json) -> list[Ref]:
        """The workloads in scope that may need its work: it calls them, or they share a store or claim with it."""
        called, left = servers_of(self.snapshot, self.graph, worker), state_of(self.snapshot, self.graph, worker)
        return [
            ref
            for ref, each in self.workloads.items()
            if each is not worker
            if called.keys() & self.graph.users(ref) or left.keys() & state_of(self.snapshot, self.graph, each)
        ]

    def queues_of(self, workload: Ref) -> list[Ref]:
        """Those that it may work off, if nothing calls it."""
        stores = {} if self.graph.users(workload) else state_of(self.snapshot, self.graph, self.workloads[workload])
        return [store for store, system in stores.items() if is_queue(system)]

    def autoscaler_of(self, workload: Ref) -> Json | None:
        return autoscaler_of(workload, self.snapshot.all("HorizontalPodAutoscaler"))

    def sole_scaler(self, workload: Ref) -> Ref | None:
        """No plan may scale the workload against this."""
        return sole_scaler(workload, self.snapshot.all("HorizontalPodAutoscaler"))

    def strains(self, workload: Ref) -> list[Strain]:
        return [strain for strain in self.evidence.strains if strain.workload == workload]

    def waiting_pods(self, workload: Ref, *also: Kind) -> list[Json]:
        """Those in back-off for something that may be another object's fault, or for the failures in `also`."""
        failure = self.pod_failures.get(workload)
        if failure is None or not (failure.may_be_inherited or failure.kind in ("reference", *also)):
            return []
        return sorted(filter(is_backing_off, self.snapshot.pods_of(workload)), key=Ref.of)

    def is_unresolved(self, observed: ObservedError) -> bool:
        """Whether it is of a name that should resolve. That says nothing about the pods behind the name."""
        service = self.get(observed.service) if observed.service and observed.error.kind == "dns" else None
        if service is None or service["spec"].get("clusterIP") == "None" or "externalName" in service["spec"]:
            return False
        return observed.error.last > created_at(service) + NEGATIVE_CACHE_SECONDS

    def ready_times(self, workload: Ref) -> list[float]:
        """When each of its ready pods became so."""
        return [at for pod in self.snapshot.pods_of(workload) if is_ready(pod) and (at := turned_at(pod, "Ready"))]

    def errors_of(self, workload: Ref) -> list[ObservedError]:
        return self._from.get(workload, [])

    def errors_about(self, ref: Ref) -> list[ObservedError]:
        """What callers log about a Service, or about the Services in front of a workload."""
        return self._about.get(ref, [])

    def errors_around(self, workload: Ref) -> list[ObservedError]:
        """Its own, and those about it."""
        return [*self.errors_of(workload), *self.errors_about(workload)]

    def said_around(self, workload: Ref) -> str:
        return " ".join(each.error.line for each in self.errors_around(workload))

    def errors_of_callers(self, ref: Ref) -> list[ObservedError]:
        """Of those that call a Service or workload, whatever the errors are about."""
        services = [ref] if ref.kind == "Service" else self.graph.users(ref)
        callers = {caller for service in services for caller in self.graph.users(service)}
        return [observed for caller in sorted(callers - {ref}) for observed in self.errors_of(caller)]

    def errors_near(self, ref: Ref) -> list[ObservedError]:
        """Failed calls that the callers of a Service or workload log without saying whom they called."""
        return [each for each in self.errors_of_callers(ref) if each.names_nobody]

    def known_errors(self, workload: Ref) -> list[tuple[ObservedError, KnownError]]:
        """Those of its errors whose meaning is known, unless they are a small part of what it logs. Commonest first."""
        errors = sorted(self.errors_of(workload), key=lambda each: -each.error.count)
        known = [(each, found) for each in errors if (found := known_error(each.error.line))]
        count = sum(each.error.count for each, _ in known)
        is_persistent = count >= PERSISTENT or workload in self.pod_failures
        return known if known and is_persistent and count >= DOMINANT * errors[0].error.count else []

    def server_in(self, observed: ObservedError, known: KnownError) -> Ref | None:
        """The workload that the error is about, or the Service if that lies in another namespace."""
        client = self.get(observed.source)
        if client is None or known.is_local:
            return observed.source
        servers = servers_of(self.snapshot, self.graph, client)
        fitting = [server for server, system in servers.items() if known.system and system == known.system]
        service = observed.service or (fitting[0] if len(fitting) == 1 else None)
        if not service:  # a client may run the server's image for its tools, so that counts only now
            return observed.source if known.system and system_of(client) == known.system else None
        return next(iter(self.graph.uses(service)), service)

    def logs_of(self, pod: Json) -> list[ContainerLog]:
        """None if they were not read."""
        return [log for log in self.evidence.logs if log.pod == name_of(pod)]

    def remarks(self, workload: Ref) -> list[str]:
        """What is no error in a log, but may tell a person something: failed replies, and warnings that repeat."""
        near = {workload, *self.graph.dependants(workload)}
        replies = [f"{s.subject} answers: {s.reply}" for s in self.symptoms if s.reply and near & set(s.about)]
        warnings = [line for log in self.evidence.logs if log.workload == workload for line in log.warnings]
        return [*replies[:1], *(f"{workload} keeps warning: {line}" for line in warnings[:2])]

    def is_subject(self, ref: Ref) -> bool:
        return self.scope.get(ref) == 0

    def is_failing(self, ref: Ref) -> bool:
        """Whether anything observed points at it, beyond its being in scope."""
        return self.is_subject(ref) or ref in self.pod_failures or bool(self.errors_of(ref) or self.errors_about(ref))

    def may_fail_unseen(self, service: Ref) -> bool:
        """Whether calls to it could be failing although no error names it."""
        return not self.has_trail or bool(self.errors_near(service)) or service in self._beyond_the_trail

    def is_slow(self, workload: Ref) -> bool:
        """Whether calls to it time out, or nothing else explains the symptoms."""
        return not self.has_trail or any(each.error.kind == "timeout" for each in self.errors_about(workload))

    def calls_to(self, service: Ref) -> list[Call]:
        return self._calls.get(service, [])

    @cached_property
    def workloads(self) -> dict[Ref, Json]:
        """Those in scope."""
        return {ref: obj for ref in sorted(self.scope) if is_workload(ref) and (obj := self.get(ref))}

    @cached_property
    def all_known_errors(self) -> list[tuple[ObservedError, KnownError]]:
        return [each for ref in self.workloads for each in self.known_errors(ref)]

    @cached_property
    def has_trail(self) -> bool:
        """Whether errors name something in scope. If they do, what they do not name is less suspect."""
        return any(ref in self.scope for ref in self._about)

    @cached_property
    def has_timeouts(self) -> bool:
        logged = (each.error.kind == "timeout" for ref in self.scope for each in self.errors_of(ref))
        return any(symptom.timed_out or "status 504" in symptom.detail for symptom in self.symptoms) or any(logged)

    @cached_property
    def silent_scope(self) -> set[Ref]:
        """What failing requests and alerts can reach, for use when there are no errors to follow."""
        felt = [symptom for symptom in self.symptoms if symptom.oracle != "health"]
        return set() if self.has_trail else set(distances(self.snapshot, self.graph, felt))

    @cached_property
    def sound_workloads(self) -> list[Json]:
        """Those that are up as specified, and so can serve as examples."""
        return [w for w in sorted(self.snapshot.workloads, key=Ref.of) if desired_replicas(w) and rolled_out(w)]

    @cached_property
    def pod_failures(self) -> dict[Ref, PodFailure]:
        seen = [*self.symptoms, *(symptom for reading in self.evidence.readings for symptom in reading.symptoms)]
        unhealthy = {ref for s in seen if s.oracle == "health" and not s.pending for ref in s.about}
        starting = {ref for s in seen if s.oracle == "health" and s.pending for ref in s.about} - unhealthy
        return pod_failures(self.snapshot, self.workloads.values(), unhealthy, starting)

    @cached_property
    def onset(self) -> float:
        """When the incident began, as far as is known."""
        return min((symptom.since for symptom in self.symptoms if symptom.since), default=self.now)

    def failing_callees(self, workload: Ref) -> set[Ref]:
        """The Services and workloads that are reached by following errors from caller to callee."""
        found: set[Ref] = set()
        pending = [workload]
        while pending:
            for service in {c.service for c in self.errors_of(pending.pop()) if not self.is_unresolved(c)} - found:
                if service:
                    pending += set(self.graph.uses(service)) - found
                    found |= {service, *self.graph.uses(service)}
        return found - {workload}

    def path(self, culprit: Ref) -> tuple[Ref, ...]:
        """From the culprit to the symptom that users feel most: a request, else an alert, else health."""
        affected = self.graph.dependants(culprit) | {culprit}
        for oracle in ("requests", "alerts", "health"):
            victims = {ref for s in self.symptoms if s.oracle == oracle for ref in s.about} & affected
            if victims:
                return max((self.graph.path(culprit, victim) for victim in sorted(victims)), key=len)
        reporters = sorted(ref for ref in affected if self.errors_of(ref))
        return max((self.graph.path(culprit, victim) for victim in reporters), key=len, default=(culprit,))

    def _file(self, observed: ObservedError) -> None:
        self._from[observed.source].append(observed)
        if service := observed.service:
            for callees in (service, *(() if self.is_unresolved(observed) else self.graph.uses(service))):
                self._about[callees].append(observed)

    def _goes_on(self, error: LogError) -> bool:
        """An error has stopped once it has missed its own rhythm a few times."""
        rhythm = (error.last - error.first) / (error.count - 1) if error.count > 1 else 10
        return self.now - error.last <= min(max(3 * rhythm, 10), 300)

    def _was_starting(self, observed: ObservedError) -> bool:
        """Whether it is of a call that found nobody there, and the callee's pods have all become ready since."""
        backends = self.graph.uses(observed.service) if observed.service and observed.error.kind == "refused" else ()
        pods = [pod for backend in backends for pod in self.snapshot.pods_of(backend)]
        times = [is_ready(pod) and turned_at(pod, "Ready") for pod in pods]
        return bool(times) and all(at and observed.error.last < at + ENDPOINT_LAG < self.now - 2 for at in times)

    def _mentioned(self, workload: Ref, error: LogError) -> dict[Ref, int | None]:
        """For an error with no address: the known callees that it names, or else the possible ones."""
        services = [ref for ref in self.graph.uses(workload) if ref.kind == "Service"]
        known = [ref for ref in services if re.search(rf"(?<![\w/-]){re.escape(ref.name)}\b", error.line)]
        return dict.fromkeys(known or _named_in(error.line, self._unplaced))

    @cached_property
    def _beyond_the_trail(self) -> set[Ref]:
        """What lies behind the workloads that answer with errors and do not say why."""
        answering = [ref for ref, said in self._about.items() if any(c.error.kind == "status" for c in said)]
        ends = [ref for ref in answering if ref.kind != "Service" and not self.errors_of(ref)]
        return {ref for end in ends for ref in self.graph.dependencies(end)}

    @cached_property
    def _unplaced(self) -> list[Ref]:
        return unplaced(self.snapshot, self.graph, self.symptoms)


def _named_in(line: str, services: list[Ref]) -> list[Ref]:
    """A registry's name for a Service often has a prefix or a suffix. A path is the caller's own."""
    by_name = {ref.name: ref for ref in sorted(services, key=lambda ref: -len(ref.name))}
    found = re.findall(rf"(?<![a-z0-9/])({'|'.join(map(re.escape, by_name))})(?![a-z0-9])", line) if by_name else []
    return [by_name[name] for name in found]


def _error_in(trace: Trace) -> ObservedError:
    call = trace.call
    kind = kind_of(call.error) or "other"
    error = LogError(
        kind="status" if kind == "other" else kind,
        line=f"calls to {trace.service.name} end in: {call.error}",
        count=call.failed,
        first=call.first_failed,
        last=call.last,
    )
    return ObservedError(trace.caller, error, trace.service, traced=True)
