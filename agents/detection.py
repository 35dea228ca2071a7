"""The detection agent: turns oracle readings into an incident, or says that all is well.

Real namespaces are never clean. So an incident is only the symptoms that triggered it and those that the dependency
graph ties to them; the rest is reported, and neither opens it nor keeps it from being resolved.
"""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from stratus.agents.context import Context
from stratus.agents.diagnosis.copies import BASELINE_KINDS
from stratus.oracles.panel import Observation
from stratus.oracles.reading import Symptom
from stratus.oracles.severity import Sample
from stratus.tools.errors import StratusError
from stratus.tools.graph import Graph
from stratus.tools.kube.objects import BOOKKEEPING, Ref, essence
from stratus.tools.kube.workloads import WORKLOAD_KINDS, desired_replicas, rolled_out
from stratus.tools.transaction.witness import STATE

_SERVING_KINDS = (*WORKLOAD_KINDS, "Service")
CLEAN_TRIALS = 60  # a probe that fails one request in ten passes this many once in 500 times
SEARCH_SECONDS = 5


@dataclass(frozen=True)
class Focus:
    """The alert or workload that a person, or a webhook, is asking about."""

    alert: str | None = None
    workload: str | None = None

    def __bool__(self) -> bool:
        return bool(self.alert or self.workload)


@dataclass(frozen=True)
class Incident:
    observation: Observation
    symptoms: tuple[Symptom, ...] = ()  # none if all is well
    others: tuple[Symptom, ...] = ()
    scope: frozenset[Ref] = frozenset()

    @property
    def summary(self) -> str:
        first = self.symptoms[0]
        more = f" (and {len(self.symptoms) - 1} more)" if len(self.symptoms) > 1 else ""
        return f"{first.subject}: {first.detail}{more}"

    @property
    def only_alerts(self) -> bool:
        return all(symptom.oracle == "alerts" for symptom in self.symptoms)

    @property
    def is_explained(self) -> bool:
        return any(symptom.oracle == "health" for symptom in self.symptoms)

    @property
    def is_moving(self) -> bool:
        """Whether pods that it depends on are still starting, and nothing has clearly failed."""
        starting = (symptom for symptom in self.others if symptom.pending and symptom.oracle == "health")
        return not self.is_explained and any(not self.scope.isdisjoint(symptom.about) for symptom in starting)


class Detector:
    def __init__(self, context: Context, focus: Focus | None = None) -> None:
        self._context = context
        self._focus = focus or Focus()

    def detect(self, *, thorough: bool = True) -> Incident:
        """Also keeps the baseline fresh. A caller that looks again and again need not be `thorough`."""
        incident = self._when_steady(self._first_sight, wait_if_well=True)
        if thorough and self._overlooks_failures(incident):
            incident = self._when_steady(self._first_sight, wait_if_well=True, seen=True)
        try:
            self._keep_baseline(incident)
        except StratusError as error:  # a repair can do without it
            logging.getLogger(__name__).warning("The baseline was not recorded: %s", error)
        return incident

    def follow_up(self, incident: Incident, *, seen: bool = False) -> Incident:
        """What is left of an incident, or has come up within it."""
        keys = {symptom.key for symptom in incident.symptoms}

        def select(observation: Observation, found: list[Symptom]) -> Incident:
            # A request that has begun to fail would have been a trigger, had it failed a moment sooner.
            felt = [
                s for s in found if s.oracle == "requests" and not (self._focus or self._is_noise(s, observation.at))
            ]
            scope = incident.scope | _tied_to((ref for symptom in felt for ref in symptom.about), observation.graph)
            return self._around(observation, found, [s for s in found if s.key in keys or s in felt], scope)

        return self._when_steady(select, seen=seen)

    def after_commit(self, incident: Incident) -> Incident:
        """The fault that was fixed may have drowned out one that fails only some requests."""
        left = self.follow_up(incident)
        return self.follow_up(left, seen=True) if self._overlooks_failures(left) else left

    def after_undo(self, incident: Incident) -> Incident:
        """An alert that the undone change had cleared takes a while to return, and has not gone by itself meanwhile."""
        watch = self._context.watch
        alerts, started = {s.key for s in incident.symptoms if s.oracle == "alerts"}, watch.clock()
        while not (left := self.follow_up(incident)).symptoms and alerts:
            returning = any(symptom.key in alerts for symptom in left.others)
            if watch.clock() - started >= (watch.settings.alert_wait if returning else watch.settings.alert_watch):
                break
            watch.sleep(watch.settings.interval)
        return left

    def widen(self, incident: Incident, graph: Graph) -> Incident:
        """Logs and traces may show calls that no object does, and so tie more symptoms to the incident."""
        scope = incident.scope | _tied_to((ref for symptom in incident.symptoms for ref in symptom.about), graph)
        return self._around(
            incident.observation, [*incident.symptoms, *incident.others], list(incident.symptoms), scope
        )

    def _keep_baseline(self, incident: Incident) -> None:
        context, seen = self._context, incident.observation.snapshot
        if not (healthy := self._healthy(incident)) or not context.baseline:
            return
        in_progress = f"{BOOKKEEPING}=witness,{STATE} in (open,undo_failed)"
        if "Secret" not in seen.forbidden and any(context.reader.each("Secret", context.namespace, labels=in_progress)):
            return
        # What was observed may have been an attempt that is undone by now, so only what is still so counts.
        now = seen.renewed(context.reader).including(context.reader, BASELINE_KINDS)
        kinds = (*_SERVING_KINDS, "ConfigMap", "Secret")
        before, after = ({Ref.of(obj): essence(obj) for obj in each.all(*kinds)} for each in (seen, now))
        moved = {ref for ref in before.keys() | after.keys() if before.get(ref) != after.get(ref)}
        graph = incident.observation.graph
        steady = [ref for ref in healthy if moved.isdisjoint([ref, *graph.uses(ref), *graph.users(ref)])]
        context.baseline.record(now, steady)

    def _healthy(self, incident: Incident) -> list[Ref]:
        """None while requests fail, since the graph may not show all that a request reaches."""
        observation, symptoms = incident.observation, (*incident.symptoms, *incident.others)
        lost = any(reading.state == "unknown" for reading in observation.readings)
        if lost or any(symptom.oracle == "requests" for symptom in symptoms):
            return []
        live = [symptom for symptom in symptoms if symptom.pending or not self._is_noise(symptom, observation.at)]
        if not all(symptom.about for symptom in live):
            return []
        tainted = incident.scope | _tied_to((ref for symptom in live for ref in symptom.about), observation.graph)
        tainted |= {ref for symptom in symptoms if symptom.oracle == "health" for ref in symptom.about}
        sound = (w for w in observation.snapshot.workloads if desired_replicas(w) and rolled_out(w))
        return [ref for ref in map(Ref.of, sound) if tainted.isdisjoint([ref, *observation.graph.users(ref)])]

    def _when_steady(
        self, select: Callable[[Observation, list[Symptom]], Incident], wait_if_well: bool = False, seen: bool = False
    ) -> Incident:
        """A rollout that is under way may be the whole explanation, or may be about to fail. So let it end first.

        `seen` says that requests have been seen to fail, which one reading is too little to disprove.
        """
        watch = self._context.watch
        deadline = watch.clock() + watch.settings.rollout_wait
        while True:
            sample = Sample(watch.observe().readings)
            if sample.failed_probes and not (wait_if_well and self._is_beyond_doubt(sample)):
                sample += [watch.panel.probe()]
            if seen or sample.is_flaky:
                sample = watch.extend(sample, CLEAN_TRIALS, self._is_beyond_doubt)
            incident = select(watch.last, self._present(sample))
            moving = incident.is_moving
            if wait_if_well and not incident.symptoms:
                moving = any(symptom.pending and symptom.oracle == "health" for symptom in incident.others)
            # Requests fail for a moment as a pod is replaced, and may be the first thing that a reading sees of it.
            unconfirmed = wait_if_well and not seen and {s.oracle for s in incident.symptoms} == {"requests"}
            if incident.is_explained or not (moving or unconfirmed) or watch.clock() >= deadline:
                return incident
            seen = bool(incident.symptoms) and not moving
            watch.sleep(watch.settings.interval)

    def _overlooks_failures(self, incident: Incident) -> bool:
        """The few requests of one reading can miss a fault that fails only some."""
        watch = self._context.watch
        if not self._context.settings.probes or any(_urgency(symptom) <= 1 for symptom in incident.symptoms):
            return False
        ends = watch.clock() + SEARCH_SECONDS
        first = Sample((watch.panel.probe(),))
        sample = watch.extend(first, CLEAN_TRIALS, lambda so_far: bool(so_far.failed_probes) or watch.clock() > ends)
        return bool(sample.failed_probes)

    def _is_beyond_doubt(self, sample: Sample) -> bool:
        """Whether requests fail more than is tolerated. How much more matters only just before a write."""
        tolerated = self._context.settings.tolerated_failures
        return any(sample.level(symptom).surely_exceeds(tolerated) for symptom in sample.failed_probes)

    def _present(self, sample: Sample) -> list[Symptom]:
        """Requests first, with their sizes taken over the whole sample."""
        measured = [
            symptom.model_copy(update={"size": round(level.mean, 2)})
            for symptom in sample.failed_probes
            if (level := sample.level(symptom)).mean > self._context.settings.tolerated_failures
        ]
        latest = [s for oracle in ("health", "alerts") for s in sample.latest[oracle].symptoms]
        return measured + latest

    def _first_sight(self, observation: Observation, found: list[Symptom]) -> Incident:
        if self._focus:
            triggers = self._asked_about(observation, [symptom for symptom in found if not symptom.pending])
        else:
            fresh = [symptom for symptom in found if not self._is_noise(symptom, observation.at)]
            urgency = min(map(_urgency, fresh), default=None)
            triggers = [symptom for symptom in fresh if _urgency(symptom) == urgency]
        about = {ref for symptom in triggers for ref in symptom.about}
        if any(not symptom.about for symptom in triggers):  # nothing says where it comes from
            about |= {Ref.of(obj) for obj in observation.snapshot.all(*_SERVING_KINDS)}
        return self._around(observation, found, triggers, _tied_to(about, observation.graph))

    def _asked_about(self, observation: Observation, found: list[Symptom]) -> list[Symptom]:
        triggers = [s for s in found if s.oracle == "alerts" and self._focus.alert in s.names]
        if name := self._focus.workload:
            named = {Ref.of(w) for w in observation.snapshot.workloads if Ref.of(w).name == name.rpartition("/")[2]}
            if not named:
                problem = f"There is no workload {name!r} in {self._context.namespace}."
                raise StratusError(problem, "`kubectl get deploy,sts,ds` lists them.")
            graph = observation.graph
            near = named | {
                ref for workload in named for ref in graph.dependencies(workload) | graph.dependants(workload)
            }
            triggers += [s for s in found if not near.isdisjoint(s.about) or (s.oracle == "requests" and not s.about)]
        return triggers

    def _around(
        self, observation: Observation, found: list[Symptom], triggers: list[Symptom], scope: frozenset[Ref]
    ) -> Incident:
        def belongs(symptom: Symptom) -> bool:
            if symptom in triggers:
                return not symptom.pending
            return not scope.isdisjoint(symptom.about) and not self._is_noise(symptom, observation.at)

        own = tuple(filter(belongs, found))
        return Incident(observation, own, tuple(s for s in found if s not in own), scope)

    def _is_noise(self, symptom: Symptom, now: float) -> bool:
        settings = self._context.settings
        chronic = symptom.oracle != "requests" and now - (symptom.since or now) > settings.chronic_after
        return symptom.pending or chronic or any(issue.covers(symptom, now) for issue in settings.known_issues)


def _urgency(symptom: Symptom) -> int:
    """What users feel comes first, then what serves them, then alerts, and last jobs and stray pods."""
    if symptom.oracle == "health":
        return 1 if any(ref.kind in _SERVING_KINDS for ref in symptom.about) else 3
    return 0 if symptom.oracle == "requests" else 2


def _tied_to(refs: Iterable[Ref], graph: Graph) -> frozenset[Ref]:
    """What these depend on, and whoever else suffers when one of those fails."""
    below = {found for ref in refs for found in (ref, *graph.dependencies(ref))}
    return frozenset(below.union(*(graph.dependants(ref) for ref in below if ref.kind in _SERVING_KINDS)))
