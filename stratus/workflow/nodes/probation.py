"""The nodes that decide how far a commit is believed. Nothing is resolved without them."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from stratus.agents.diagnosis.analysis.facts import RECENT_SECONDS
from stratus.agents.mitigation.attribution import RESTART, Attribution
from stratus.agents.probation.probation import Result
from stratus.agents.runner.attempt import Attempt
from stratus.incidents.state import REOPENED, IncidentState
from stratus.oracles.health.pods import time_to_crash
from stratus.oracles.verdict.judge import listed
from stratus.oracles.verdict.observer import FAINT
from stratus.oracles.verdict.timing import MARGIN
from stratus.workflow.nodes.investigation import seeing
from stratus.workflow.round import Round

NO_BETTER = 0.9


def follow_up(incident: IncidentState, round: Round) -> tuple[Literal["diagnose", "probation"], IncidentState]:
    detector, is_new = round.agents.detector(incident.focus), round.repairs.has_new_commit
    incident = seeing((detector.after_commit if is_new else detector.follow_up)(round.left), incident, round)
    if _undone_by_a_person(round):
        return "probation", incident
    incident = _give_up_lapsed(incident, round)
    is_quiet = round.left.is_fading or (is_new and _may_be_echoes(round))
    return "probation" if is_quiet else "diagnose", incident


def probation(incident: IncidentState, round: Round) -> tuple[Literal["diagnose", "probation", "close"], IncidentState]:
    left, repairs, panel = round.left, round.repairs, round.agents.observer.panel
    if _undone_by_a_person(round):
        return "close", _reopened(incident, round)
    if not (repairs.has_new_commit or left.is_fading):
        return "close", incident
    commits, cured, began = repairs.standing, _cured(incident, round), panel.now()
    incident = round.agents.tracker.save(with_probation(incident, round))
    onset = max(_time_to_recur(round), (incident.may_recur_until - began) / MARGIN)
    round.result = result = round.probation.serve(commits, cured, _least_probation(incident, round), onset)
    repairs.watched |= {commit.transaction for commit in commits}
    if _undone_by_a_person(round):
        return "close", _reopened(incident, round)
    if result.state == "unconfirmed":
        return "close", incident.but(may_recur_until=onset and began + MARGIN * min(onset, RECENT_SECONDS))
    served = with_probation(incident, round).probation if result.state == "passed" else None
    incident = incident.but(probation=served and served.model_copy(update={"owed": 0}))
    if result.state == "passed":
        round.mitigator.believe(attempt for _, attempt in repairs.cures)
    before = incident
    if result.calls_for_undo and commits:
        incident = _enforce(commits, result, incident, round)
    is_undone = incident is not before

    everything, detector = replace(left, symptoms=incident.symptoms), round.agents.detector(incident.focus)
    incident = seeing(detector.follow_up(everything, users_since=(began + panel.now()) / 2), incident, round)
    if _undone_by_a_person(round):
        return "close", _reopened(incident, round)
    if result.state == "relapse" and not round.left.symptoms:  # it has paused again
        round.left = replace(round.left, symptoms=tuple(s for s in result.symptoms if s.key in cured))
    if result.state == "passed":
        incident = _give_up_lapsed(incident, round)
    if result.state == "passed" and not round.left.symptoms and incident.symptom_keys - cured:
        repairs.watched.clear()  # what went only during this probation was not watched by it, and may have paused
        return "probation", incident
    if result.state == "passed" and (doubt := detector.doubt(round.left, incident.symptoms)):
        round.left = replace(round.left, doubt=doubt)
        round.result = Result(state="unconfirmed", reason=f"{doubt.reason}, which may be what is left of the fault")
        return "close", incident.but(may_recur_until=panel.now())  # so that `watch` takes it up if it returns
    if round.awaiting or round.left.lost:
        return "close", incident
    if is_undone and repairs.cures and round.left.only_lags:  # it may be the echo of what was undone
        return "probation", incident
    if round.left.is_fading:
        return "probation" if is_undone else "close", incident
    round.tier = 0
    return "diagnose", incident


def with_probation(incident: IncidentState, round: Round) -> IncidentState:
    """With the terms on which `watch` goes on, should this process end first. What is no cure needs none."""
    if not round.repairs.cures:
        return incident.but(probation=None) if round.mitigator.history else incident
    terms = round.probation.terms(round.repairs.standing, _cured(incident, round), _least_probation(incident, round))
    return incident.but(probation=terms)


def _undone_by_a_person(round: Round) -> list[Attempt]:
    """Asked after each reading: a fault that such an undo brings back is no relapse."""
    return [commit for commit in round.repairs.standing if not round.agents.undoer().stands(commit.transaction)]


def _reopened(incident: IncidentState, round: Round) -> IncidentState:
    for commit in _undone_by_a_person(round):
        round.mitigator.taken_back(commit, "a person took it back", harmed=False)
        incident = incident.having_undone(commit.transaction, round.agents.tracker.now(), by_person=True)
    round.result, round.stopped, round.is_reopened = None, REOPENED, True
    left = round.agents.detector(incident.focus).follow_up(replace(round.left, symptoms=incident.symptoms))
    return seeing(left, incident.but(probation=None, retries=0), round)


def _may_be_echoes(round: Round) -> bool:
    """Whether all that is left may yet clear. What outlasts a cured alert will not, if that cause has a twin."""
    done = {idea.cause.culprit for idea, _ in round.repairs.cures}
    has_twin = any(
        other.rule == idea.cause.rule and other.confidence >= idea.cause.confidence and other.culprit not in done
        for idea, commit in round.repairs.cures
        if commit.criteria.lagging
        for other in round.causes
    )
    return round.left.is_fading or (round.left.only_lags and not has_twin)


def _cured(incident: IncidentState, round: Round) -> frozenset[str]:
    return incident.symptom_keys - {symptom.key for symptom in round.left.symptoms if not _may_be_echoes(round)}


def _least_probation(incident: IncidentState, round: Round) -> float:
    """A fresh process proves nothing until it is as old as the last one was when it failed."""
    settle = round.agents.config.settle
    onsets = [*(onset for each in _restarts(round) for onset in each.onsets), _time_between_crashes(round)]
    onsets.append((incident.may_recur_until - round.agents.observer.panel.now()) / MARGIN)  # from an earlier round
    least = 0 if round.repairs.standing else settle.probation
    return max([least, *(MARGIN * onset for onset in onsets if onset <= settle.longest_probation)])


def _time_to_recur(round: Round) -> float:
    """How long the fault may stay away, where there is a reason to expect it back."""
    onsets = (onset for each in _restarts(round) if each.follows_change for onset in each.onsets)
    return max([_time_between_crashes(round), *onsets])


def _restarts(round: Round) -> list[Attribution]:
    return [idea.attribution for idea, _ in round.repairs.cures if idea.cause.rule == RESTART]


def _time_between_crashes(round: Round) -> float:
    """Symptoms also go when the kubelet restarts a container, or a stopgap replaces it."""
    if not (found := round.found) or round.repairs.kind == "fix":
        return 0
    return max((time_to_crash(found.observation.snapshot, ref, restarts=2) for ref in found.scope), default=0)


def _give_up_lapsed(incident: IncidentState, round: Round) -> IncidentState:
    """A commit has cured nothing if all that it was credited with is back."""
    now = {symptom.key: symptom for symptom in round.left.symptoms}
    for _, commit in reversed(round.repairs.cures):
        credited = [s for s in commit.verdict.better if not s.lags] if commit.verdict else []
        was_cure = bool(commit.verdict and not commit.verdict.severity_after)
        if was_cure and any(s.key in now for s in credited):
            round.repairs.reproduced.discard(commit.transaction)  # it comes back without the change too
        # A reading may straddle the return. To give up a restart undoes nothing, so that takes less.
        share = FAINT if was_cure and commit.only_restarts else NO_BETTER
        if credited and all(s.key in now and now[s.key].size >= share * s.size for s in credited):
            back = tuple(now[symptom.key] for symptom in credited)
            relief = round.left.observation.at - commit.reference.at if commit.reference else 0
            for symptom in back:  # what is tried next must outlast that
                round.agents.observer.note_pause(symptom.key, relief)
            result = Result(state="relapse", reason=f"back again: {listed(list(back))}", symptoms=back)
            incident = _enforce([commit], result, incident, round)
    return incident


def _enforce(commits: Sequence[Attempt], result: Result, incident: IncidentState, round: Round) -> IncidentState:
    """Give up the commit that is to blame. If it has to be kept, the incident is returned as it was."""
    if result.state == "relapse" and commits[-1].only_restarts:  # to undo it would only be to restart again
        round.repairs.lapsed.add(commits[-1].transaction)
    elif undone := round.probation.enforce(commits, result):
        reason, slowed = f"on probation, {result.reason}", result.is_slowness
        round.mitigator.taken_back(undone, reason, harmed=result.state == "harm", only_slowed=slowed)
        incident = incident.having_undone(undone.transaction, round.agents.tracker.now(), only_slowed=slowed)
    else:
        return incident
    round.repairs.watched.clear()
    return incident.but(probation=None)
