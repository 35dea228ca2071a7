"""Whether a cure would prove its cause.

A revert comes with a restart, and takes time. Either cures many faults, and then an innocent change gets the blame and
stays reverted. So where the cause is only a suspicion, a plain restart goes first, and a revert that seems to cure is
put back once to see the fault return.
"""

import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from stratus.agents.diagnosis.analysis.correlation import LAG_SECONDS, is_recent, was_added, was_edited
from stratus.agents.diagnosis.analysis.facts import Facts
from stratus.agents.diagnosis.analysis.pod_failures import was_ready
from stratus.agents.diagnosis.analysis.relevance import NAMED, parts_of
from stratus.agents.diagnosis.cause import STUCK, Cause
from stratus.agents.diagnosis.evidence import history
from stratus.agents.diagnosis.evidence.stores import has_claim
from stratus.agents.diagnosis.remedies.plans import readers_of
from stratus.tools.actions import Action, Create, Delete, Edit, Plan, Restart
from stratus.tools.fields import lookup, overlaps
from stratus.tools.kube.objects import Json, Ref, created_at, essence, parse_time
from stratus.tools.kube.workloads import RESTARTED_AT, TEMPLATE, is_workload
from stratus.tools.telemetry.known_errors import system_of
from stratus.tools.transaction.step import Preview, Write

CERTAIN = 0.8
AT_ONCE = 3.0  # Kubernetes' times are in whole seconds, and a failing call takes a moment
RESTART, PUT_BACK = STUCK, "put-back"  # the rule ids of the two trials
# These rest on a coincidence in time or on a likeness, however high they score.
_CIRCUMSTANTIAL = ("recent-change", "config-change", "service-change", "feature-flag", "odd-", "playbook", "model")


@dataclass(frozen=True)
class Attribution:
    is_evident: bool = False  # the cluster itself shows the fault, which neither a restart nor time would mend
    is_suspicion: bool = False  # it rests on no more than that, so an attempt in vain clears it
    restart_first: tuple[Ref, ...] = ()
    put_back: bool = False
    onsets: tuple[float, ...] = ()  # how long its pods may have run before they failed. A younger one proves nothing.
    follows_change: bool = False  # so a fault that a restart cures may be that change's, and only slow to come
    is_stopgap: bool = False


def assess(facts: Facts, cause: Cause, preview: Preview) -> Attribution:
    lasting = [step.write for step in preview.steps if step.recovery != "compensable" and step.write.changes]
    if cause.stopgap:
        # What stays changed on a guess is put back once, or a fault that healed by itself would leave it so.
        put_back = any(write.target.kind != "Pod" for write in lasting)
        restarted = [cause.culprit] if cause.rule == RESTART else []
        return Attribution(
            is_suspicion=True,
            put_back=put_back,
            onsets=tuple(_onsets(facts, restarted)),
            follows_change=any(_has_changed(facts, ref) for ref in restarted),
            is_stopgap=True,
        )
    if not lasting:
        return Attribution(is_stopgap=True)
    undone = [update for write in lasting for update in _updates_undone(facts, write)]
    is_stopgap = not undone and all(map(_only_adds_capacity, lasting))
    workloads = _workloads(facts, cause, preview)
    pod_failures = [facts.pod_failures[ref] for ref in workloads if ref in facts.pod_failures]
    has_worked, is_named = (
        any(update.has_worked for update in undone),
        any(_is_named(facts, write) for write in lasting),
    )

    is_sure = cause.confidence >= CERTAIN and not cause.rule.startswith(_CIRCUMSTANTIAL)
    # A pod that fails by itself is restarted by the kubelet, so restarts are ruled out already.
    inherited = [failure for failure in pod_failures if failure.may_be_inherited and cause.culprit in workloads]
    is_sure |= is_named and not cause.rule.startswith(_CIRCUMSTANTIAL) and cause.culprit.kind == "Service"
    if (is_sure and not (inherited and undone)) or (pod_failures and is_named and not has_worked):
        return Attribution(is_evident=True, is_stopgap=is_stopgap)

    is_chosen = bool(undone) or any(_was_chosen(facts, write, workloads) for write in lasting)
    has_served = [ref for ref in workloads if _has_served(facts, ref)]
    crashes = any(failure.kind == "crash" for failure in pod_failures)
    changed_at = max((update.at for update in undone), default=facts.now)
    stuck = [ref for ref in has_served if not _was_restarted_since(facts, ref, changed_at)]
    if not has_worked and not any(_owns_data(write.before) for write in preview.writes):  # it can be put back
        changed = {write.target for write in lasting}
        stuck = [ref for ref in stuck if ref in changed or _is_in_trouble(facts, ref)]
        stuck = [ref for ref in stuck if not _failed_from_the_start(facts, ref, changed_at)]
    return Attribution(
        is_suspicion=is_chosen,
        restart_first=tuple(stuck) if is_chosen and not (is_named or crashes) else (),
        put_back=is_chosen and (has_worked or (not is_named and bool(has_served or crashes or not workloads))),
        onsets=tuple(_onsets(facts, has_served)),
        follows_change=is_chosen,
        is_stopgap=is_stopgap,
    )


def restart_of(workloads: tuple[Ref, ...], suspect: Cause) -> Cause:
    names = ", ".join(map(str, workloads))
    plan = Plan(summary=f"Restart {names}", actions=tuple(Restart(target=ref) for ref in workloads))
    return Cause(
        rule=RESTART,
        culprit=workloads[0],
        summary=f"{names} may only be stuck, so a plain restart comes before anybody's change is reverted",
        confidence=suspect.confidence,
        evidence=(f"It has served since this, and no error names it: {suspect.summary}.", *suspect.evidence),
        path=suspect.path,
        remedies=(plan,),
        advice=(
            f"Find out why {names} had to be restarted: the log of the old pod is in the journal. "
            f"If the fault returns, this is still a suspect: {suspect.summary.rstrip('.')}."
        ),
    )


def put_back_of(reverted: Preview, suspect: Cause) -> Cause | None:
    """The plan that makes the suspected change again. `None` where doing so could harm data."""
    edits: list[Action] = []
    for write in (step.write for step in reversed(reverted.steps) if step.recovery != "compensable"):
        if write.action.verb == "runbook" or _owns_data(write.before):
            return None
        if write.before and write.after:
            edits.append(Edit(target=write.target, changes=tuple(change.inverse() for change in write.changes)))
        elif write.before:
            edits.append(Create(manifest=essence(write.before)))
        else:
            edits.append(Delete(target=write.target))
    restarts = [write for write in reverted.writes if write.action.verb == "restart"]
    if any(_owns_data(write.before) for write in restarts):
        return None
    summary = f"Put back once what this took away: {reverted.plan.summary}"
    plan = Plan(summary=summary, actions=(*edits, *(write.action for write in restarts)))
    evidence = ("The symptoms went when it was reverted, but a restart or the passing of time could explain that.",)
    return suspect.model_copy(update={"rule": PUT_BACK, "stopgap": False, "evidence": evidence, "remedies": (plan,)})


def _updates_undone(facts: Facts, write: Write) -> Iterator[history.Update]:
    """The past writes that this one takes back, wholly or in part."""
    obj = facts.get(write.target)
    for update in facts.updates(obj) if obj and write.after else ():
        if any(overlaps(revert.path, change.path) for revert in update.reverts for change in write.changes):
            yield update


def _was_chosen(facts: Facts, write: Write, victims: list[Ref]) -> bool:
    """Whether somebody has lately decided on what is there, or it has been seen to work as it is."""
    if not (obj := facts.get(write.target) or write.before):
        return False
    if write.after is None:
        return any(was_added(facts, obj, victim) for victim in victims if victim != write.target)
    copies = [copy.object for copy in facts.copies(write.target) if copy.healthy_at]
    has_worked = any(all(lookup(copy, change.path) == change.before for change in write.changes) for copy in copies)
    return has_worked or was_edited(facts, obj)


def _is_named(facts: Facts, write: Write) -> bool:
    if write.target.kind == "Service":  # a refused connection gives the port that was dialled
        said = [*(s.detail for s in facts.symptoms), *(c.error.line for c in facts.errors_about(write.target))]
        ports = [change.before for change in write.changes if change.path[-1:] in (("targetPort",), ("port",))]
        return any(re.search(rf":{re.escape(str(port))}\b", text) for port in ports for text in said)
    updates = list(_updates_undone(facts, write))
    readers = [write.target] if is_workload(write.target) else readers_of(facts, write.target)
    named = [part for reader in readers for part in parts_of(facts, reader, updates) if part.relevance == NAMED]
    return any(overlaps(r.path, change.path) for part in named for r in part.reverts for change in write.changes)


def _workloads(facts: Facts, cause: Cause, preview: Preview) -> list[Ref]:
    """Those that the plan changes or restarts, or else the nearest on the way from the culprit to the symptom."""
    targets = [ref for ref in preview.targets if is_workload(ref)]
    near = (*(facts.graph.uses(cause.culprit) if cause.culprit.kind == "Service" else ()), *cause.path)
    return targets or [ref for ref in near if is_workload(ref)][:1]


def _has_served(facts: Facts, workload: Ref) -> bool:
    """Whether a pod of its newest revision has ever been ready."""
    newest = max(facts.snapshot.pods_of(workload), key=created_at, default=None)
    return newest is not None and was_ready(newest)


def _is_in_trouble(facts: Facts, workload: Ref) -> bool:
    """Whether any symptom or error points at it. One that only hands a bad setting on to others is not stuck."""
    own = {workload, *(user for user in facts.graph.users(workload) if user.kind == "Service")}
    return bool(facts.errors_around(workload)) or any(not s.about or own & set(s.about) for s in facts.symptoms)


def _was_restarted_since(facts: Facts, workload: Ref, changed_at: float) -> bool:
    """A fault that has come back since a restart is not cured by one. A restart may also be how the change came."""
    try:
        at = parse_time(lookup(facts.get(workload), (*TEMPLATE, "metadata", "annotations", RESTARTED_AT)) or "")
    except ValueError:
        return False
    return at > changed_at + LAG_SECONDS and is_recent(facts, at)


def _failed_from_the_start(facts: Facts, workload: Ref, changed_at: float) -> bool:
    """Whether its errors began as soon as the change could cause them. Then it was never seen to work."""
    began = min((observed.error.first for observed in facts.errors_around(workload)), default=math.inf)
    serving_at = max(changed_at, min(facts.ready_times(workload), default=changed_at))
    return changed_at - 1 <= began <= serving_at + AT_ONCE


def _has_changed(facts: Facts, workload: Ref) -> bool:
    """Whether it or what it reads was written lately, be it only by a restart that has worn off."""
    read = facts.objects(facts.graph.uses(workload), "ConfigMap", "Secret")
    obj = facts.get(workload)
    is_updated = bool(obj and facts.recent_updates(obj)) or _was_restarted_since(facts, workload, 0)
    return is_updated or any(was_edited(facts, each) for each in read)


def _onsets(facts: Facts, workloads: Iterable[Ref]) -> Iterator[float]:
    """By its first errors, and by the symptoms, since those errors may have been only the usual few."""
    for ref in workloads:
        if pods := facts.snapshot.pods_of(ref):
            first_error = min((observed.error.first for observed in facts.errors_around(ref)), default=facts.onset)
            yield from (max(began - min(map(created_at, pods)), 0) for began in (first_error, facts.onset))


def _only_adds_capacity(write: Write) -> bool:
    others = [change for change in write.changes if {"resources", "sizeLimit"}.isdisjoint(change.path)]
    return all(change.path == ("spec", "replicas") and change.before for change in others)


def _owns_data(obj: Json | None) -> bool:
    return obj is not None and is_workload(obj) and (has_claim(obj) or bool(system_of(obj)))
