"""Keeps watch after a commit, and undoes it if harm follows.

All oracles are read for as long as the change could take to do harm, and for longer than the symptoms that it cured
have ever paused. The same watch tells whether symptoms that went by themselves stay away.
"""

import math
from collections.abc import Callable, Iterable, Sequence
from typing import Literal, TypeVar

from stratus.agents.detection.incident import subjects
from stratus.agents.probation.held import held_against
from stratus.agents.probation.stored import OnProbation
from stratus.agents.runner.attempt import Attempt, overwritten
from stratus.agents.settings import AgentSettings
from stratus.agents.undo.agent import Confirm, Undoer, UndoFailed
from stratus.oracles.panel import Observation
from stratus.oracles.reading import OWN_EVIDENCE, Symptom, severity
from stratus.oracles.verdict.criteria import Criteria
from stratus.oracles.verdict.judge import Judge, listed
from stratus.oracles.verdict.observer import Observer
from stratus.oracles.verdict.reference import Reference, revisions_in
from stratus.oracles.verdict.timing import MARGIN, SCRAPES
from stratus.tools.errors import StratusError
from stratus.tools.journal import Recorder
from stratus.tools.schema import Model
from stratus.tools.transaction.api import is_passing
from stratus.tools.transaction.errors import Busy, LockLost

PROGRESS = 30.0
ALERT_LAG = 600.0  # an older symptom's alerts would have been pending before the change
CLEARLY_WORSE = 1.25
QUIET_PACE = 3  # intervals between readings while nothing is in doubt, to spare the API server and the app

T = TypeVar("T")
State = Literal["passed", "harm", "relapse", "unknown", "overwritten", "unconfirmed"]


class Result(Model):
    state: State
    reason: str
    seconds: float = 0
    symptoms: tuple[Symptom, ...] = ()  # the harm, or what has come back

    @property
    def is_slowness(self) -> bool:
        """A rise in load would explain that as well."""
        return bool(self.symptoms) and all(symptom.is_slowness for symptom in self.symptoms)

    @property
    def calls_for_undo(self) -> bool:
        return self.state in ("harm", "relapse", "unknown")


class Probation:
    def __init__(
        self, observer: Observer, settings: AgentSettings, recorder: Recorder, undoer: Undoer, confirm: Confirm
    ) -> None:
        self._observer = observer
        self._settings = settings
        self._recorder = recorder
        self._undoer = undoer
        self._confirm = confirm

    def terms(self, commits: Sequence[Attempt], cured: Iterable[str] = (), at_least: float = 0) -> OnProbation:
        """`cured` are the keys of the symptoms that must go, and stay away."""
        observer, keys, last = self._observer, frozenset(cured), commits[-1] if commits else None
        needed = max(at_least, observer.longest_pause(keys) * MARGIN, *(commit.probation for commit in commits), 0)
        reference = next(filter(None, (commit.reference for commit in commits)), None) or observer.reference()[0]
        return OnProbation(
            transaction=last.transaction if last else "",
            verdict=last.verdict if last else None,
            reference=reference.model_copy(update={"eased": max(reference.eased, observer.panel.pace.eased)}),
            criteria=_joint(commits, keys),
            since=observer.last.at,
            owed=min(needed, observer.settings.longest_probation),
            revisions=revisions_in(observer.last.snapshot),
        )

    def serve(
        self, commits: Sequence[Attempt], cured: Iterable[str] = (), at_least: float = 0, onset: float = 0
    ) -> Result:
        """It ends as `unconfirmed` on Ctrl-C, or if the fault may yet return. `onset` is how long that took."""
        observer, settings, keys = self._observer, self._settings.settle, frozenset(cured)
        started, pause = observer.now(), observer.longest_pause(keys)
        try:
            terms = self.terms(commits, keys, at_least)
            result = self.watch(terms.reference, terms.criteria, terms.owed, terms.transaction)
            if result.state != "unknown" and (gone := self._overwritten(commits)):
                result = Result(state="overwritten", reason=f"somebody else has since overwritten {gone}")
            elif result.state == "passed" and pause > max(terms.owed, settings.max_hold):
                reason = f"the symptoms have stayed away for {pause:.0f} s before, and then come back"
                result = Result(state="unconfirmed", reason=reason)
            elif result.state == "passed" and MARGIN * onset > settings.longest_probation:
                reason = f"the fault may take {onset / 60:.0f} minutes to return, as it did to begin"
                result = Result(state="unconfirmed", reason=reason)
            elif result.state == "passed" and keys and (held := self._held_against(commits)):
                result = Result(state="unconfirmed", reason=held)
        except KeyboardInterrupt:
            result = Result(state="unconfirmed", reason="Stratus was interrupted")
        result = result.model_copy(update={"seconds": round(observer.now() - started)})
        if result.state == "relapse":
            since_change = [observer.last.at - each.reference.at for each in commits[-1:] if each.reference]
            for key in keys:
                observer.note_pause(key, max([result.seconds + settings.min_hold, *since_change]))
        message = f"{result.state.capitalize()} after {result.seconds:.0f} s: {result.reason}."
        self._recorder.record("probation", message, *(c.transaction for c in commits[-1:]), **dict(result))
        return result

    def watch(
        self, reference: Reference, criteria: Criteria, length: float, transaction: str = "", *, since: float = 0
    ) -> Result:
        """Only reads. Time in which an oracle is lost does not count, and doubt makes it last longer."""
        observer, settings = self._observer, self._settings.settle
        observer.panel.include(reference.namespaces)  # another process may have made the commit
        observer.panel.pace.keep_to(reference.eased)
        judge, watched, blind, last, told = None, 0.0, 0.0, observer.now(), -math.inf
        for observation in observer.observations(math.inf):
            judge = judge or Judge(reference, criteria, observation, since=since)
            judge.add(observation)
            step, last = observer.now() - last, observer.now()
            watched, blind = (watched, blind + step) if observation.lost else (watched + step, 0)
            alerts = _new_alerts(observation, judge)
            due = [s for s in alerts if not s.pending and (watched >= min(length, SCRAPES) or _is_prompt(s, judge))]
            if harm := [*judge.harm, *_deaths(observation, judge), *due]:
                return _harmful(harm, criteria)
            if observation.lost and blind >= max(length, settings.patience):
                lost = observation.lost
                return Result(state="unknown", reason=f"the {lost.oracle} oracle cannot be read ({lost.note})")
            doubts = [*judge.doubts, *alerts]
            awaited = _awaited(observation, judge) if watched < settings.alert_wait else []
            if watched >= length and not observation.lost:
                if not (doubts or awaited):
                    return Result(state="passed", reason="no harm was seen")
                firm = [doubt for doubt in doubts if doubt.source not in OWN_EVIDENCE]
                if not (firm or awaited) and watched >= 2 * length:  # a few failures, and too few requests since
                    return Result(state="passed", reason="no harm was shown")
                if firm and watched >= max(settings.longest_probation, length + SCRAPES):
                    return _harmful(firm, criteria, "harm is not ruled out")
                observer.ask_more(judge, settings.min_hold + settings.interval)
            elif not (doubts or observation.lost or judge.may_be_worse):
                observer.panel.clock.sleep(min(QUIET_PACE * settings.interval, length - watched))
            if last - told >= PROGRESS and not since:
                told, left = last, length - watched
                why = (
                    f"{left:.0f} s to go" if left > 0 else f"waiting on {listed([*doubts, *awaited]) or 'the oracles'}"
                )
                self._recorder.record("watching", f"On probation: {why}.", transaction, remaining=max(left, 0))
        raise AssertionError("the observations never end")

    def enforce(self, commits: Sequence[Attempt], result: Result) -> Attempt | None:
        """Undo the commit that is to blame, and return it; or put on record why it is kept."""
        commit = _likeliest(commits, result.symptoms)
        try:
            if self._persistently(lambda: self._brings_worse_back(commit, result)):
                question = f"{result.reason.capitalize()}. Undo {commit.transaction}? That brings a worse outage back."
                if not self._confirm(question):
                    raise StratusError("the undo would bring a worse outage back")
            self._persistently(
                lambda: self._undoer.take_back(commit.transaction, lambda: True, own=True, reason=result.reason)
            )
        except UndoFailed:
            raise
        except StratusError as error:
            self._recorder.record("kept", f"Kept: {str(error).rstrip('.')}.", commit.transaction)
            return None
        return commit

    def _persistently(self, attempt: Callable[[], T]) -> T:
        """Outlast an API server that is away, or another writer, which cannot have the lock beyond its window."""
        observer = self._observer
        deadline = observer.now() + self._settings.policy.window
        while True:
            try:
                return attempt()
            except StratusError as error:
                if not (isinstance(error, Busy | LockLost) or is_passing(error)) or observer.now() >= deadline:
                    raise
                observer.panel.clock.sleep(1)

    def _brings_worse_back(self, commit: Attempt, result: Result) -> bool:
        cures = commit.verdict.better if commit.verdict else ()
        if not commit.reference or not any(
            s.oracle == "requests" or (s.oracle, s.size) == ("health", 1) for s in cures
        ):
            return False
        if result.state == "relapse" and any(
            s.oracle == "health" and commit.criteria.touches(s) for s in result.symptoms
        ):
            return False  # what it changed fails as it did before, so that outage is on its way back anyway
        observer = self._observer
        before, *now = (
            severity(symptom for symptom in symptoms if commit.criteria.lagging or not symptom.lags)
            for symptoms in (commit.reference.symptoms.values(), observer.last.symptoms, observer.sample().symptoms)
        )
        return before > CLEARLY_WORSE * max(now)

    def _held_against(self, commits: Sequence[Attempt]) -> str:
        held = held_against({ref for commit in commits for ref in commit.written}, self._observer.last)
        return "; ".join(f"a change to {ref} waits in a held rollout, and may not fit {other}" for ref, other in held)

    def _overwritten(self, commits: Sequence[Attempt]) -> str:
        """A later commit of ours may rightly have replaced what an earlier one wrote."""
        written = {ref: changes for commit in commits for ref, changes in commit.written.items()}
        return ", ".join(map(str, overwritten(written, self._observer.panel.reader)))


def _joint(commits: Sequence[Attempt], cured: frozenset[str]) -> Criteria:
    criteria = [commit.criteria for commit in commits] or [Criteria(reach=frozenset(), troubled=None)]
    reaches = [each.reach for each in criteria if each.reach is not None]
    return criteria[0].model_copy(
        update={
            "cured": cured,
            "changed": frozenset().union(*(each.changed for each in criteria)),
            "reach": frozenset().union(*reaches) if len(reaches) == len(criteria) else None,
            "removals": frozenset().union(*(each.removals for each in criteria)),
            "interrupts": any(each.interrupts for each in criteria),
        }
    )


def _harmful(symptoms: list[Symptom], criteria: Criteria, lead: str = "new or worse") -> Result:
    if back := [symptom for symptom in symptoms if symptom.key in criteria.cured]:
        return Result(state="relapse", reason=f"back again: {listed(back)}", symptoms=tuple(symptoms))
    return Result(state="harm", reason=f"{lead}: {listed(symptoms)}", symptoms=tuple(symptoms))


def _deaths(observation: Observation, judge: Judge) -> list[Symptom]:
    """A first crash is forgiven while a pod starts. By now it has started."""
    died = [s for s in observation.symptoms if s.oracle == "health" and s.pause and (s.since or 0) >= judge.since - 1]
    return [
        s
        for s in died
        if judge.concerns(s) and (s.key in judge.criteria.cured or s.key not in judge.reference.symptoms)
    ]


def _new_alerts(observation: Observation, judge: Judge) -> list[Symptom]:
    alerts = [s for s in observation.symptoms if s.oracle == "alerts" and not s.fading and judge.concerns(s)]
    old = judge.reference.symptoms.keys() | judge.criteria.cured
    return [alert for alert in alerts if alert.key not in old and not _is_echo(alert, judge)]


def _is_echo(alert: Symptom, judge: Judge) -> bool:
    """Whether it may be the late news of how its subject was. It must still clear before the incident is resolved."""
    reference, cured = judge.reference, judge.criteria.cured
    earlier = (s for s in reference.symptoms.values() if not s.pending)
    news = (s for s in earlier if s.key in cured or reference.at - (s.since or reference.at) < ALERT_LAG)
    return not subjects(news).isdisjoint(alert.about)


def _is_prompt(alert: Symptom, judge: Judge) -> bool:
    """Whether it cannot be about the rollout, or about an outage before it, which would take a while to pass."""
    was_quiet = not (
        judge.criteria.interrupts or any(s.oracle == "requests" for s in judge.reference.symptoms.values())
    )
    return was_quiet and (alert.since or 0) > judge.since


def _awaited(observation: Observation, judge: Judge) -> list[Symptom]:
    """The incident's slow symptoms, which have yet to clear."""
    cured = judge.criteria.cured
    echoes = [s for s in observation.symptoms if s.oracle == "alerts" and s.key not in judge.reference.symptoms]
    return [
        symptom
        for symptom in observation.symptoms
        if symptom.lags and (symptom.key in cured or (cured and symptom in echoes and _is_echo(symptom, judge)))
    ]


def _likeliest(commits: Sequence[Attempt], symptoms: Sequence[Symptom]) -> Attempt:
    """The one that cured what is back, or changed what fails; among equals, the latest."""

    def blame(commit: Attempt) -> tuple[bool, ...]:
        cures = {symptom.key for symptom in commit.verdict.better} if commit.verdict else set()
        tests = (lambda s: s.key in cures, commit.criteria.touches, commit.criteria.reaches)
        return tuple(any(map(test, symptoms)) for test in tests)

    return max(reversed(commits), key=blame)
