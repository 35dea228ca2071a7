"""One look at one namespace, which tells the graph what has become of each incident there.

An incident that a round could not end stays *standing* for as long as any of its symptoms lasts, and whatever turns up
beside those symptoms joins it. That makes a storm one incident, and keeps a known fault from paging again.
"""

import contextlib
import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from stratus.agents.detection.agent import Detector
from stratus.agents.detection.incident import Incident
from stratus.agents.detection.known_good import keep_baseline
from stratus.config import Config
from stratus.incidents.settings import as_seen
from stratus.incidents.state import IncidentState
from stratus.incidents.store import STANDING_SECONDS, IncidentStore
from stratus.incidents.tracker import NotPending
from stratus.oracles.reading import Symptom
from stratus.oracles.verdict.criteria import Criteria
from stratus.oracles.verdict.judge import listed
from stratus.oracles.verdict.reference import Reference
from stratus.oracles.verdict.timing import MARGIN
from stratus.report import Outcome
from stratus.tools.errors import Refused, StratusError
from stratus.tools.kube.objects import Ref
from stratus.tools.kube.reader import Reader
from stratus.tools.transaction.errors import Busy
from stratus.tools.transaction.hold import held_until
from stratus.watch.brakes import PASSING, Brakes
from stratus.watch.deploys import Deploys, held_to, on_probation, reference_of
from stratus.watch.probation import go_on
from stratus.watch.recovery import CUT_SHORT, recover
from stratus.workflow.agents import Agents
from stratus.workflow.graph import run_round
from stratus.workflow.nodes.pause import RETRIED
from stratus.workflow.round import Round
from stratus.workflow.signals import Expired, Gone, Harmed, Retry, Signal

Finding = Literal["quiet", "unsettled"]  # an unsettled namespace is soon looked at again

SILENCE = 300  # beyond its own waits, how long a person's command may store nothing before it counts as dead
BASELINE_AGE = 900
HEARINGS = 3  # harm that only a deploy's probation sees is reported once it has been found this often in a row

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Reconciler:
    config: Config  # the namespace's own
    namespace: str
    store: IncidentStore
    agents_for: Callable[[str], Agents]  # that record on the incident with this id, or on a new one
    replica: str
    duty: Callable[[str], contextlib.AbstractContextManager[None]]  # raises `Busy` if another replica has it in hand
    deploys: Deploys = field(default_factory=Deploys)
    cache: Reader | None = None  # for what only looks; a round reads the cluster itself
    turn: contextlib.AbstractContextManager[None] = field(default_factory=contextlib.nullcontext)  # for a repair

    def look(self) -> Finding:
        """Raises `StratusError` if something could not be read or done, after doing what could be."""
        if self.recover():
            return "unsettled"
        agents = self._looking()
        if reference := self.deploys.reference:  # else every look would overload the app to learn its pace
            agents.observer.panel.pace.keep_to(reference.eased)
        has_repair = self._go_on_with_probation(agents)
        seen = self._glance(agents)
        changed = self.deploys.since(self.deploys.judged_until, seen.observation)
        if changed and not (seen.symptoms or seen.lost):
            self._judge(changed, seen, agents)
            return "unsettled"
        seen = self._learn_from(seen, agents, may_be_new=bool(changed))
        troubled = bool(seen.symptoms or self._standing(agents))
        if troubled:
            self._takes_up(seen, agents)
        if lost := seen.observation.lost:
            raise StratusError(f"The {lost.oracle} oracle cannot be read: {lost.note}")
        return "unsettled" if troubled or has_repair or any(symptom.pending for symptom in seen.others) else "quiet"

    def recover(self) -> bool:
        return self._mode != "observe" and recover(self.store, self.agents_for)

    @property
    def _mode(self) -> str:
        return self.config.watch.mode_of(self.namespace)

    def _go_on_with_probation(self, agents: Agents) -> bool:
        """With the last repair's: after it, harm is no longer an earlier one's alone."""
        recent = self._recent(agents, self.config.watch.probation + 86400, lambda each: bool(each.probation))
        if self._mode == "observe" or not recent:
            return False
        with contextlib.suppress(Busy, NotPending), self.duty(self.namespace):
            if any(map(self._is_under_way, self._standing(agents))):
                return True
            self._close_abandoned(agents)
            recent.sort(key=lambda each: -each.probation.since if each.probation else 0)
            for earlier in recent[1:]:
                self.store.update(earlier, lambda stored: stored.but(probation=None))
            incident = self.store.get(recent[0].id)
            assert incident
            own = self.agents_for(incident.id)
            outcome = go_on(incident, self.store, own, self.deploys)
            if isinstance(outcome, Harmed):
                self._run(incident, own, outcome)
            return outcome is True
        return True

    def _looking(self) -> Agents:
        agents = self.agents_for("")
        return replace(agents, reader=self.cache) if self.cache else agents

    def _glance(self, agents: Agents, *, thorough: bool = False) -> Incident:
        """Detection that does not wait for rollouts, which would tie up a worker. A round detects again, and waits."""
        hasty = self.config.settle.model_copy(update={"rollout_wait": 0, "progress_wait": 0})
        return Detector(replace(agents.observer, settings=hasty), self.config).detect(thorough=thorough)

    def _learn_from(self, seen: Incident, agents: Agents, *, may_be_new: bool) -> Incident:
        """Keep what is well as the baseline, and as the next deploy's reference. Returns the latest that was seen.

        The few requests of a glance can miss a small share of failures, so once an interval the probes get enough.
        """
        deploys, began = self.deploys, seen.observation.at
        deploys.judged_until = began
        is_due = not seen.symptoms and began - deploys.sampled_at >= 0.9 * self.config.watch.interval
        if is_due and any(probe.source == "probe" for probe in seen.probes):
            seen = self._glance(agents, thorough=True)
        if may_be_new or deploys.since(began, seen.observation):  # what has just changed has not been seen to work
            return seen
        if is_due and not seen.symptoms:
            deploys.sampled_at = seen.observation.at
            if not (seen.lost or seen.starting):
                deploys.reference = reference_of(seen, agents.observer)
        self._keep_baseline(seen, agents)
        return seen

    def _keep_baseline(self, seen: Incident, agents: Agents) -> None:
        """It is a third of the cost of a look, and has little to learn while no object and no symptom changes."""
        now, (state_then, then) = seen.observation, self.deploys.baseline_of
        versions = (obj["metadata"].get("resourceVersion") for obj in now.snapshot.all())
        state = hash((*versions, *(symptom.key for symptom in now.symptoms), now.lost is None))
        try:
            if (state != state_then or now.at - then > BASELINE_AGE) and agents.baseline:
                keep_baseline(agents.baseline, agents.reader, seen, self.config)
                self.deploys.baseline_of = state, now.at
        except StratusError as error:  # a repair can do without it
            log.warning("The baseline was not recorded: %s", error, extra={"namespace": self.namespace})

    def _judge(self, changed: list[Ref], first: Incident, agents: Agents) -> None:
        """Put somebody's deploy on probation. Harm that detection can see too is an incident like any other."""
        deploys, names = self.deploys, ", ".join(map(str, changed[:5]))
        reference = deploys.reference or reference_of(first, agents.observer)
        agents.observer.panel.pace.hold(deploys.reference.eased if deploys.reference else None)
        deploys.judged_until, deploys.sampled_at, deploys.baseline_of = first.observation.at, -math.inf, (0, 0)
        for hearing in range(HEARINGS):
            result, observation = on_probation(changed, reference, agents, alarms=not hearing)
            if not (harm := result.symptoms):
                log.info("After the change to %s, %s.", names, result.reason, extra={"namespace": self.namespace})
                if self._standing(agents):  # where deploys never pause, no other look would get to them
                    self._takes_up(self._glance(agents), agents)
                return
            is_outage = not hearing and all(symptom.source == "probe" and symptom.size == 1 for symptom in harm)
            seen = Incident(observation, harm) if is_outage else self._glance(agents, thorough=True)
            if seen.symptoms and self._takes_up(seen, agents):
                return
        deploys.reference = None  # or each later deploy would be blamed for this one's harm
        with contextlib.suppress(Busy, NotPending), self.duty(self.namespace):
            if not any(each.before_deploy and any(map(each.has, harm)) for each in self._standing(agents)):
                summary = f"Harm has followed the change to {names}: {listed(list(harm))}"
                self._report(summary, harm, reference, agents.observer.panel.pace.held_at)

    def _report(self, summary: str, harm: tuple[Symptom, ...], reference: Reference, eased: int | None) -> None:
        """If no probe can be made to fail by it, no repair could be judged either, and people are only told."""
        agents = self.agents_for("")
        agents.config = held_to(reference, harm, agents.config)
        incident = IncidentState(id=agents.recorder.incident, namespace=self.namespace, command="watch")
        incident = incident.but(before_deploy=reference, eased=eased)
        self._run(incident, agents)
        if not agents.tracker.last:
            incident = incident.with_symptoms(harm).but(cluster=agents.cluster)
            incident = agents.tracker.open(incident, summary, symptoms=harm, replica=self.replica)
            outcome: Outcome = "incident" if self._mode == "observe" else "escalated"
            agents.tracker.close(incident, outcome, f"{summary}.", "If that was not meant, roll the change back.")

    def _takes_up(self, seen: Incident, agents: Agents) -> bool:
        """Whether the symptoms now have an incident, in whoever's hands. A closer look may have found them gone."""
        with contextlib.suppress(Busy, NotPending), self.duty(self.namespace):
            return self._respond(seen, agents)
        return True

    def _respond(self, seen: Incident, agents: Agents) -> bool:
        if any(map(self._is_under_way, self._standing(agents))):
            return True
        self._close_abandoned(agents)
        same = None
        for incident in self._standing(agents):
            if incident.outcome == "open":  # a person has just stepped in
                return True
            # What detection sees is worse than what only a comparison did, and must not hide behind it.
            if same is None and not incident.before_deploy and any(map(incident.has, seen.symptoms)):
                same = incident
            elif incident.is_gone(seen.observation) and self._stays_gone(incident, seen):
                self._round(incident, Gone(seen.observation.readings, seen.observation.at))
            else:
                self._expire(incident)
        if same:
            self._follow(same, seen)
        return bool(same or (seen.symptoms and self._begin(seen, agents.observer.panel.pace.held_at)))

    def _begin(self, seen: Incident, eased: int | None) -> bool:
        """A fault that cannot even be worked on, as with Prometheus down, is still one that people must hear of."""
        agents = self.agents_for("")
        incident = IncidentState(id=agents.recorder.incident, namespace=self.namespace, command="watch", eased=eased)
        try:
            self._run(incident, agents)
        except StratusError as error:
            if not agents.tracker.last:
                incident = incident.with_symptoms(seen.symptoms).but(cluster=agents.cluster)
                incident = agents.tracker.open(incident, seen.summary, symptoms=seen.symptoms, replica=self.replica)
                agents.tracker.close(incident, "error", error.message, error.remedy, retry=True)
            raise
        return agents.tracker.last is not None

    def _follow(self, incident: IncidentState, seen: Incident) -> None:
        if new := [symptom for symptom in seen.symptoms if not incident.has(symptom)]:
            if not (joined := self.store.update(incident, lambda stored: stored.with_symptoms(new))):
                return
            also = ", ".join(symptom.subject for symptom in new[:5])
            self.agents_for(incident.id).recorder.record("joined", f"Also: {also}", symptoms=new)
            incident = joined
        # Alerts trail the fault that is already known, so only the other oracles can bring news.
        if any(symptom.oracle != "alerts" for symptom in new) or self._is_due(incident):
            self._round(incident, Retry())
        else:
            self._expire(incident)

    def _stays_gone(self, incident: IncidentState, seen: Incident) -> bool:
        """One quiet look may be the good half of a flap."""
        if seen.observation.at < incident.may_recur_until:
            return False
        agents, settle = _as_strict(incident, self._looking()), self.config.settle
        agents.observer.panel.pace.hold(incident.eased)
        if before := incident.before_deploy:  # a comparison takes many requests, so it is made once an interval
            is_due = self.deploys.sampled_at == seen.observation.at
            return is_due and on_probation((), before, agents)[0].state == "passed"
        if agents.detector(incident.focus).doubt(seen, incident.symptoms):
            return False
        pause = max((symptom.pause for symptom in incident.symptoms), default=0)
        length = min(max(settle.probation, MARGIN * pause), settle.longest_probation)
        reference, _ = agents.observer.reference()
        criteria = Criteria(cured=incident.symptom_keys, reach=frozenset(), troubled=None)
        return agents.probation().watch(reference, criteria, length, since=reference.at).state == "passed"

    def _is_due(self, incident: IncidentState) -> bool:
        """Whether its fault is back, or a round was cut short, braked until now, or told only to a terminal."""
        if incident.may_recur_until or (incident.command == "run" and not incident.round):
            return True
        if incident.wants_retry or incident.outcome in RETRIED:
            return self.store.now() >= incident.closed_at + (incident.retries - 1) * self.config.watch.interval
        is_braked = incident.pending and incident.pending.brake in PASSING
        return bool(is_braked) and not self._brakes(self.agents_for(incident.id)).passing()

    def _expire(self, incident: IncidentState) -> None:
        if incident.pending and self.store.now() >= incident.pending.expires_at:
            self._round(incident, Expired())

    def _round(self, incident: IncidentState, signal: Signal) -> None:
        self._run(incident, _as_strict(incident, self.agents_for(incident.id)), signal)

    def _run(self, incident: IncidentState, agents: Agents, signal: Signal | None = None) -> None:
        round = Round(agents, only_reads=self._mode == "observe", replica=self.replica)
        if self._mode == "auto":
            round.approver = self._brakes(agents, _why_to_ask(incident))
        if not signal:
            agents.check()
        is_repair = signal is None or isinstance(signal, Retry)  # an undo waits for nobody
        with self.turn if is_repair else contextlib.nullcontext():
            run_round(incident, round, signal)

    def _close_abandoned(self, agents: Agents) -> None:
        for incident in self._standing(agents):
            if incident.outcome == "open" and not self._is_under_way(incident):
                self.agents_for(incident.id).tracker.abandon(incident, "escalated", CUT_SHORT)

    def _is_under_way(self, incident: IncidentState) -> bool:
        """We hold the duty, so no replica's own round is running. A person's may be, in any process."""
        settle = self.config.settle
        waits = settle.alert_wait, 2 * settle.longest_probation, settle.rollout_wait, self.config.policy.window
        is_recent = self.store.now() - incident.updated_at < SILENCE + max(waits)
        return incident.outcome == "open" and not incident.replica and is_recent

    def _standing(self, agents: Agents) -> list[IncidentState]:
        return self._recent(agents, STANDING_SECONDS, lambda incident: incident.is_standing)

    def _recent(self, agents: Agents, seconds: float, wanted: Callable[[IncidentState], bool]) -> list[IncidentState]:
        """Those of this cluster, newest first."""
        found = filter(wanted, self.store.recent(self.namespace, self.store.now() - seconds))
        return [incident for incident in found if agents.cluster.includes(incident.cluster)]

    def _brakes(self, agents: Agents, asks: str = "") -> Brakes:
        settings = self.config.watch.brakes
        longest = max(settings.repeat_window, settings.manual_window, settings.cooldown, 3600) + SILENCE
        return Brakes(
            settings,
            self.config.policy,
            agents.recorder.incident,
            lambda: self._recent(agents, longest, lambda _: True),
            self.store.now,
            held=bool(held_until(agents.reader, self.namespace)),
            asks=asks,
        )


def _as_strict(incident: IncidentState, agents: Agents) -> Agents:
    """What a person's `run` found failing has not passed by a laxer limit. Their other probes may be out of reach."""
    own = agents.config
    with contextlib.suppress(Refused):
        seen = as_seen(incident, own) if incident.command == "run" else own
        subjects = {each.subject for each in own.probes} | {each.subject for each in own.objectives}
        limits = {
            "probes": tuple(each for each in seen.probes if each.subject in subjects),
            "objectives": tuple(each for each in seen.objectives if each.subject in subjects),
            "tolerated_failures": seen.tolerated_failures,
        }
        agents.config = own.model_copy(update=limits)
    return agents


def _why_to_ask(incident: IncidentState) -> str:
    if incident.before_deploy:
        return "Only a comparison with the time before the deploy shows harm, and that may have been accepted."
    return "A person's `stratus run` has had this incident in hand." if incident.command == "run" else ""
