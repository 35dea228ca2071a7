"""Decides which symptoms make an incident, and what is left of one."""

import logging
import math
from collections.abc import Collection, Iterator
from dataclasses import replace

from stratus.agents.detection.doubts import odd_answers, slow_answers
from stratus.agents.detection.incident import Doubt, Focus, Incident, is_noise, is_serving, subjects, tied_to
from stratus.agents.detection.known_good import keep_baseline
from stratus.agents.diagnosis.evidence.baseline import Baseline
from stratus.agents.settings import AgentSettings
from stratus.oracles.health.pods import last_death
from stratus.oracles.panel import Observation
from stratus.oracles.reading import OWN_EVIDENCE, Symptom
from stratus.oracles.verdict.observer import Observer
from stratus.oracles.verdict.sample import Sample
from stratus.tools.errors import StratusError
from stratus.tools.graph import Graph
from stratus.tools.kube.objects import Ref
from stratus.tools.kube.workloads import runs_pods

QUIET_LOOKS = 4  # intervals between looks while nothing fails


class Detector:
    def __init__(
        self, observer: Observer, settings: AgentSettings, baseline: Baseline | None = None, focus: Focus | None = None
    ) -> None:
        self._observer = observer
        self._settings = settings
        self._baseline = baseline
        self._focus = focus or Focus()

    def detect(self, *, thorough: bool = True) -> Incident:
        """Also keeps the baseline fresh. A caller that looks again and again need not be `thorough`."""
        incident = self._when_steady(thorough=False)
        if thorough:
            watched = _rollouts(incident) if self._observer.settings.progress_wait else set()
            incident = self._after_warnings(self._after_progress(incident, watched))
            if self._may_overlook_failures(incident):
                incident = self._when_steady(thorough=True)
            incident = self._after_doubts(incident)
            if stalled := _named(watched & _rollouts(incident)):
                advice = "Look at its new pods. If it is meant to be this slow, raise settle.progress_wait."
                doubt = Doubt(f"The rollout of {stalled} has not advanced", advice, of_answers=False)
                incident = replace(incident, doubt=incident.doubt or doubt)
        try:
            if self._baseline:
                keep_baseline(self._baseline, self._observer.panel.reader, incident, self._settings)
        except StratusError as error:  # a repair can do without it
            logging.getLogger(__name__).warning("The baseline was not recorded: %s", error)
        return incident

    def follow_up(self, incident: Incident, *, thorough: bool = False, users_since: float = math.inf) -> Incident:
        """What is left of an incident, or has come up within it, as have users' failures since that time."""
        for _ in self._looks():
            left = self._left_of(incident, self._observer.sample(thorough=thorough), users_since)
            if not (left.is_moving or left.observation.lost):
                break
        return left

    def after_commit(self, incident: Incident) -> Incident:
        """The fault that was fixed may have drowned out one that fails only some requests."""
        left = self.follow_up(incident)
        return self.follow_up(left, thorough=True) if self._may_overlook_failures(left) else left

    def doubt(self, incident: Incident, gone: Collection[Symptom] = ()) -> Doubt | None:
        """What is left to doubt in the probes' answers, where nothing fails. `gone` is what did."""
        if incident.symptoms or incident.lost:
            return None
        return odd_answers(incident, gone, self._observer.tolerated) or self._slowness(incident)

    def widen(self, incident: Incident, graph: Graph) -> Incident:
        """Logs and traces may show calls that no object does, and so tie more symptoms to the incident."""
        scope = incident.scope | tied_to(subjects(incident.symptoms), graph)
        found = [*incident.symptoms, *incident.others]
        wider = self._around(incident.observation, found, list(incident.symptoms), scope)
        return replace(wider, lost=incident.lost, probes=incident.probes)

    def _looks(self) -> Iterator[float]:
        """One turn at once, and more while a rollout or a lost oracle is waited for, with the time so far."""
        observer = self._observer
        started = observer.now()
        yield 0
        while observer.now() - started < observer.settings.rollout_wait:
            observer.panel.clock.sleep(observer.settings.interval)
            yield observer.now() - started

    def _when_steady(self, *, thorough: bool) -> Incident:
        """A rollout that is under way may be the whole explanation, or may be about to fail. So let it end first."""
        observer = self._observer
        for waited in self._looks():
            sample = observer.sample(thorough=thorough)
            incident = self._first_sight(sample.observation, sample.symptoms)
            moving = incident.is_moving if incident.symptoms else bool(incident.starting)
            # What the app has counted may be over by now, and a lost oracle may be back in a moment.
            counted = bool(incident.symptoms) and all(symptom.last_seen for symptom in incident.symptoms)
            is_unsure = (counted or (sample.lost and not incident.symptoms)) and waited < observer.settings.patience
            if not (moving or is_unsure):
                break
        return replace(incident, lost=sample.lost, probes=tuple(sample.probes))

    def _after_progress(self, incident: Incident, stalled: set[tuple[str, float]]) -> Incident:
        """Old pods can serve while a rollout gets nowhere. It is not well until it advances, nor ill until overdue."""
        observer = self._observer
        until = observer.now() + observer.settings.progress_wait

        def is_undecided() -> bool:
            is_quiet = not (incident.symptoms or incident.lost)
            return is_quiet and observer.now() < until and not stalled.isdisjoint(_rollouts(incident))

        if is_undecided():
            names = _named(stalled)
            logging.getLogger(__name__).warning("Waiting for the rollout of %s to advance or become overdue.", names)
        while is_undecided():
            observer.panel.clock.sleep(QUIET_LOOKS * observer.settings.interval)
            incident = self._when_steady(thorough=False)
        return incident

    def _after_warnings(self, incident: Incident) -> Incident:
        """One death, or an alert that is still pending, is no incident. But it may be how one begins."""
        now = incident.observation.at
        firm = (s.model_copy(update={"pending": False}) for s in incident.others if s.oracle == "alerts" and s.pending)
        began = (alert.since or 0 for alert in firm if not (self._focus or self._is_noise(alert, now)))
        latest = max([last_death(incident.observation.snapshot), *began])
        return self._watched(incident, latest + 2 * self._observer.settings.probation)

    def _after_doubts(self, incident: Incident) -> Incident:
        """Slow answers may turn into failures."""
        if slow_answers(incident, self._settings):
            later = self._watched(incident, incident.observation.at + self._observer.settings.probation)
            if later.symptoms or later.lost:
                return later
        return replace(incident, doubt=self.doubt(incident))

    def _slowness(self, incident: Incident) -> Doubt | None:
        """Requests that are sent together may only wait for one another."""
        if not (slow := slow_answers(incident, self._settings)):
            return None
        with self._observer.panel.pace.one_at_a_time():
            alone = self._observer.sample()
        if alone.lost or any(map(alone.fails, alone.probes)):
            return slow
        return slow_answers(replace(incident, probes=tuple(alone.probes)), self._settings)

    def _watched(self, incident: Incident, until: float) -> Incident:
        observer = self._observer
        while not (incident.symptoms or incident.lost) and incident.observation.at < until:
            observer.panel.clock.sleep(QUIET_LOOKS * observer.settings.interval)
            incident = self._when_steady(thorough=False)
        return incident

    def _may_overlook_failures(self, incident: Incident) -> bool:
        """The few requests of one reading can miss a fault that fails only some."""
        is_probed = any(tally.source == "probe" for tally in incident.probes)
        return is_probed and not any(_urgency(symptom) <= 1 for symptom in incident.symptoms)

    def _left_of(self, incident: Incident, sample: Sample, users_since: float) -> Incident:
        observation, found, keys = sample.observation, sample.symptoms, {s.key for s in incident.symptoms}
        # A request that has begun to fail would have been a trigger, had it failed a moment sooner.
        felt = [s for s in found if _urgency(s) == 0 or (s.source != "error_log" and (s.last_seen or 0) > users_since)]
        felt = [symptom for symptom in felt if not (self._focus or self._is_noise(symptom, observation.at))]
        unproven = [s for s in incident.symptoms if not _is_covered(s, sample) and s.key not in {f.key for f in found}]
        scope = incident.scope | tied_to(subjects(felt), observation.graph)
        triggers = [*(s for s in found if s.key in keys or s in felt), *unproven]
        left = self._around(observation, [*found, *unproven], triggers, scope)
        return replace(left, lost=sample.lost, probes=tuple(sample.probes))

    def _first_sight(self, observation: Observation, found: list[Symptom]) -> Incident:
        if self._focus:
            ours = ("", *self._settings.other_namespaces)
            triggers = self._asked_about(observation, [s for s in found if not s.pending and s.namespace in ours])
        else:
            fresh = [symptom for symptom in found if not self._is_noise(symptom, observation.at)]
            urgency = min(map(_urgency, fresh), default=None)
            triggers = [symptom for symptom in fresh if _urgency(symptom) == urgency]
        about = subjects(triggers)
        if any(not symptom.about for symptom in triggers):  # nothing says where it comes from
            about |= set(map(Ref.of, [*observation.snapshot.workloads, *observation.snapshot.all("Service")]))
        return self._around(observation, found, triggers, tied_to(about, observation.graph))

    def _asked_about(self, observation: Observation, found: list[Symptom]) -> list[Symptom]:
        triggers = [s for s in found if s.oracle == "alerts" and self._focus.alert in s.names]
        if name := self._focus.workload:
            named = set(observation.snapshot.workloads_named(name.rpartition("/")[2]))
            if not named:
                problem = f"There is no workload {name!r} in {observation.snapshot.namespace}."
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
            # The app's own evidence repeats one failure for every workload on its path, and trails the others.
            is_tied = not scope.isdisjoint(symptom.about) and symptom.source not in OWN_EVIDENCE
            return is_tied and not self._is_noise(symptom, observation.at)

        own = tuple(filter(belongs, found))
        return Incident(observation, own, tuple(s for s in found if s not in own), scope)

    def _is_noise(self, symptom: Symptom, now: float) -> bool:
        return is_noise(symptom, now, self._settings)


def _rollouts(incident: Incident) -> set[tuple[str, float]]:
    """The namespace's workloads whose pods are still starting, each with how much of it is missing."""
    starting = (s for s in incident.starting if not (s.pause or s.namespace) and any(map(runs_pods, s.about)))
    return {(symptom.subject, symptom.size) for symptom in starting}


def _named(rollouts: set[tuple[str, float]]) -> str:
    return ", ".join(sorted(subject for subject, _ in rollouts))


def _is_covered(symptom: Symptom, sample: Sample) -> bool:
    """A symptom stands for as long as its oracle cannot be read, or no longer looks at its subject."""
    is_lost = sample.lost is not None and sample.lost.oracle == symptom.oracle
    return not is_lost and any(reading.covers(symptom) for reading in sample.observation.readings)


def _urgency(symptom: Symptom) -> int:
    """Failing probes come first, then what serves users, then what lags, and last jobs and stray pods."""
    if symptom.oracle == "health":
        return 1 if is_serving(symptom) else 4
    if symptom.oracle == "alerts":
        return 5 if symptom.fading else 2
    return 3 if symptom.source == "error_log" else 2 if symptom.source in OWN_EVIDENCE else 0
