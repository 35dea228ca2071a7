"""The nodes that choose a plan and try it.

Execute, verify and commit or undo are one node, the runner's, so that no path through the graph can leave a
transaction open.
"""

import contextlib
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Literal

from stratus.agents.diagnosis.cause import Cause
from stratus.agents.mitigation.agent import Idea, Proposal, ideas_of
from stratus.agents.mitigation.attribution import CERTAIN, RESTART
from stratus.agents.mitigation.tried import Fault, Tried
from stratus.agents.reasoning import rules
from stratus.agents.runner.attempt import Attempt
from stratus.agents.runner.terms import Aim
from stratus.incidents.state import IncidentState, PendingPlan
from stratus.oracles.reading import Symptom
from stratus.oracles.verdict.judge import Verdict
from stratus.oracles.verdict.observer import FAINT
from stratus.oracles.verdict.timing import MARGIN
from stratus.report import described
from stratus.tools.errors import StratusError
from stratus.tools.transaction.admission.controllers import as_command
from stratus.tools.transaction.step import Approval
from stratus.workflow.approvers import Answer, Braked
from stratus.workflow.nodes.probation import with_probation
from stratus.workflow.round import Round

FEW_FAILURES, MANY_FAILURES = 8, 25
VOID = "The approval is void, because its targets or the cause have changed."


def plan(incident: IncidentState, round: Round) -> tuple[Literal["approve", "diagnose", "probation"], IncidentState]:
    mitigator = round.mitigator
    if not mitigator.has_budget:
        return "probation", incident
    approved = _approved_idea(round.granted[0], round) if round.granted else None
    # A plan is weighed on the evidence of its own namespace, so the namespaces take turns, the likeliest first.
    ranked = [approved.cause, *round.causes] if approved else round.causes
    for place in dict.fromkeys([*(_place(cause, round) for cause in ranked), ""]):
        causes = [cause for cause in round.causes if _place(cause, round) == place]
        if proposal := mitigator.propose(causes, round.elsewhere.get(place, round.evidence), approved):
            round.proposal = proposal
            _record_plan(proposal, round)
            return "approve", incident
    external = any(cause.external for cause in round.causes)
    if round.tier + 1 < len(round.reasoners) and not (mitigator.withheld or external):
        round.tier += 1
        return "diagnose", incident
    return "probation", incident


def approve(incident: IncidentState, round: Round) -> tuple[Literal["attempt", "plan", "probation"], IncidentState]:
    assert round.proposal
    proposal, answer = round.proposal, _answer(round.proposal, round)
    if isinstance(answer, Approval):
        round.approval = answer
        return "attempt", incident
    if answer == "wait" or isinstance(answer, Braked):
        round.awaiting, round.braked = proposal, answer if isinstance(answer, Braked) else None
        return "probation", incident
    round.mitigator.rule_out(proposal.idea)
    if answer == "needs_person":
        round.mitigator.withheld.append(proposal)
    classes = ", ".join(sorted(proposal.preview.classes - round.agents.config.policy.allow))
    round.mitigator.decline("Skipped." if answer == "skip" else f"Held back: the class {classes} needs a person.")
    return "plan", incident


def attempt(
    incident: IncidentState, round: Round
) -> tuple[Literal["confirm", "follow_up", "reflect", "plan"], IncidentState]:
    assert round.proposal and round.approval and round.evidence
    agents, idea, round.meanwhile = round.agents, round.proposal.idea, []

    def look_again(verdict: Verdict) -> None:
        """While the change is still in place, a fault that the first one was hiding can be seen."""
        telling = verdict.finding == "unchanged" or (verdict.finding == "worse" and idea.cause.confidence >= CERTAIN)
        if telling and agents.config.reasoner != "model":
            with contextlib.suppress(StratusError):
                round.meanwhile = rules(agents.diagnoser.gather(round.left.symptoms), ())

    planned_at, aim = agents.recorder.events[-1].seq, Aim(_goal(idea.cause, round))
    incident, tried = _carry_out(incident, round, round.proposal, round.approval, aim, look_again)
    round.mitigator.note(idea, tried)
    if tried.outcome == "committed":
        round.result, incident = None, agents.tracker.save(with_probation(incident, round))
    if tried.verdict and not _place(idea.cause, round):  # only now, so that no write waits for it
        agents.recordings.of_incident(round.evidence, planned_at)
    if tried.halt:
        raise StratusError(f"Stopped: {tried.reason.rstrip('.')}.")
    if tried.outcome == "rolled_back":
        return "reflect", incident
    round.tier = 0
    if tried.outcome == "committed":
        return "confirm" if round.repairs.in_doubt else "follow_up", incident
    round.mitigator.decline(f"Not carried out: {tried.reason.rstrip('.')}.")
    return "plan" if tried.outcome == "refused" else "follow_up", incident


def confirm(incident: IncidentState, round: Round) -> tuple[Literal["follow_up"], IncidentState]:
    for idea, revert in round.repairs.in_doubt:
        incident = _put_back(idea, revert, incident, round)
    return "follow_up", incident


def _put_back(idea: Idea, revert: Attempt, incident: IncidentState, round: Round) -> IncidentState:
    """Make a reverted change again. If the fault returns, that attempt is undone like any harmful one."""
    repairs, record = round.repairs, round.agents.recorder.record
    hold, proposal = _time_to_return(idea, revert, incident, round), round.mitigator.put_back(idea, revert)
    approval = None
    if proposal and hold <= round.agents.config.settle.longest_probation:
        _record_plan(proposal, round)
        approval = _answer(proposal, round)
    if not (proposal and revert.verdict and isinstance(approval, Approval)):
        repairs.offers[revert.transaction] = offer = _offer(idea, revert, proposal, incident.namespace)
        record("skipped", f"Not put back. {offer}")
        return incident
    cured = frozenset(symptom.key for symptom in revert.verdict.better if symptom.source != "probe")
    incident, tried = _carry_out(incident, round, proposal, approval, Aim(cured=cured, hold=hold))
    round.mitigator.note(proposal.idea, replace(tried, probation=0))  # it has been held for as long
    if tried.halt:
        raise StratusError(f"Stopped: {tried.reason.rstrip('.')}.")
    repairs.put_backs[revert.transaction] = tried.transaction
    repairs.offers.pop(revert.transaction, None)
    worse = tried.verdict.worse if tried.verdict else ()
    returned = [each for each in worse if incident.has(each) and not each.is_slowness]
    if tried.outcome == "committed":
        record("exonerated", f"The change to {idea.cause.culprit} is back, and does no harm.", revert.transaction)
    elif returned and not round.runner.regression(tried) and round.agents.observer.outlast(returned):
        repairs.reproduced.add(revert.transaction)
        if revert.reference and tried.reference:  # it may have come back by itself, so probation must outlast that
            for symptom in returned:
                round.agents.observer.note_pause(symptom.key, tried.reference.at + tried.lasted - revert.reference.at)
        record("reproduced", "The fault came back with the change, and went with it again.", revert.transaction)
    else:
        repairs.offers[revert.transaction] = _offer(idea, revert, proposal, incident.namespace)
    return with_probation(incident, round)


def reflect(incident: IncidentState, round: Round) -> tuple[Literal["follow_up"], IncidentState]:
    if regression := round.runner.regression(round.mitigator.attempts[-1]):
        raise StratusError(
            f"Stopped, because things are not back as they were although the change is undone: {regression}."
        )
    round.agents.recorder.record("reflected", round.mitigator.reflect(round.causes, round.meanwhile))
    return "follow_up", incident


def _place(cause: Cause, round: Round) -> str:
    """The other namespace in which it was found, if any."""
    return cause.culprit.namespace if cause.culprit.namespace in round.elsewhere else ""


def _approved_idea(pending: PendingPlan, round: Round) -> Idea | None:
    """A model is not asked again. What the rules had found, they must find still."""
    stored, ideas = pending.plan, list(ideas_of(round.causes))
    if stored is None:
        return None
    if idea := next((idea for idea in ideas if idea.plan.digest == stored.digest), None):
        return idea
    if not (stored.by_model or Fault.of(pending.cause) in map(Fault.of, round.causes)):
        return None
    restored = stored.restored(round.agents.writers.admission().survey(), [idea.plan for idea in ideas])
    return Idea(pending.cause, restored, pending.cause.confidence) if restored else None


def _answer(proposal: Proposal, round: Round) -> Answer:
    """A person's approval is good for one plan, once. Whatever else comes up is proposed in its turn."""
    preview, fault, record = proposal.preview, Fault.of(proposal.idea.cause), round.agents.recorder.record
    if round.granted:
        (pending, by), round.granted = round.granted, None
        if (preview.digest, fault) == (pending.digest, Fault.of(pending.cause)):
            return Approval(by, preview.digest, preview.classes, by_person=True)
        record("voided", VOID)
        return Braked("", VOID)
    answer = round.approver.approve(preview, fault)
    if isinstance(answer, Braked):
        record("braked", answer.reason, brake=answer.name)
    return answer


def _carry_out(
    incident: IncidentState,
    round: Round,
    proposal: Proposal,
    approval: Approval,
    aim: Aim,
    before_undo: Callable[[Verdict], None] = lambda _: None,
) -> tuple[IncidentState, Attempt]:
    tracker, preview = round.agents.tracker, proposal.preview
    tried = Tried.of(proposal.idea.plan, preview, approval, tracker.now(), Fault.of(proposal.idea.cause))
    return tracker.attempting(
        incident, tried, approval, lambda: round.runner.attempt(preview, approval, aim, before_undo)
    )


def _goal(cause: Cause, round: Round) -> Sequence[Symptom]:
    """If only alerts show a sure cause, the verdict must wait for them. Another subject's alert earns no credit."""
    assert round.evidence
    affected = {cause.culprit, *cause.path, *round.evidence.graph.dependants(cause.culprit)}
    own = [s for s in round.left.symptoms if not s.about or not affected.isdisjoint(s.about)]
    only_alerts = {symptom.oracle for symptom in own} == {"alerts"}
    is_alone = all(symptom.oracle == "alerts" for symptom in round.left.symptoms)
    return own if only_alerts and (is_alone or cause.confidence >= CERTAIN) else round.left.symptoms


def _record_plan(proposal: Proposal, round: Round) -> None:
    cause = described([proposal.idea.cause])[0]
    data = proposal.preview.describe() | {"repair": "stopgap" if proposal.idea.attribution.is_stopgap else "fix"}
    round.agents.recorder.record("planned", proposal.idea.plan.summary, cause=cause, **data)


def _time_to_return(idea: Idea, revert: Attempt, incident: IncidentState, round: Round) -> float:
    """How long a guilty change could take to show itself again."""
    # If a restart was in vain, the fault needs no time in a new pod.
    is_prompt = any(each.fault and each.fault.rule == RESTART and not each.was_committed for each in incident.attempts)
    is_fresh = revert.preview.pods_replaced and not is_prompt
    onset = max(idea.attribution.onsets, default=0) if is_fresh else 0
    pause = round.agents.observer.longest_pause(incident.symptom_keys)
    lag = revert.lasted if revert.criteria.lagging else 0  # what was slow to go may be as slow to come back
    return max(revert.probation, MARGIN * max(onset, pause, lag), _time_to_count(revert))


def _time_to_count(revert: Attempt) -> float:
    """Users send what they send. So this is how long their failures took to be as many as would show the fault."""
    before, times, cured = revert.reference, [], revert.verdict.better if revert.verdict else ()
    for symptom in cured if all(each.lags for each in cured) else ():
        if before and symptom.since and (norm := before.norms.get(symptom.key)) and norm.failed:
            needed = FEW_FAILURES if symptom.size >= FAINT else MANY_FAILURES
            times.append(needed * (before.at - symptom.since) / norm.failed)
    return min(times, default=0)


def _offer(idea: Idea, revert: Attempt, put_back: Proposal | None, namespace: str) -> str:
    lead = "The stopgap may not have been needed." if idea.cause.stopgap else "The reverted change may be innocent."
    if put_back is None or not all(write.before and write.after for write in put_back.preview.writes):
        return f"{lead} `stratus undo {revert.transaction} -n {namespace}` puts it back."
    edits = [write for write in put_back.preview.writes if write.action.verb != "restart"]
    commands = " ".join(f"-c {shlex.quote(as_command(write))}" for write in edits)
    return f"{lead} This puts it back, and undoes that if the fault returns: `stratus try -n {namespace} {commands}`"
