"""Workloads whose pods do not run, and workloads that look well but changed, or differ, on a failing path."""

import textwrap
from collections.abc import Iterator, Sequence

from stratus.agents.diagnosis import inference
from stratus.agents.diagnosis.analysis.correlation import is_on_failing_path, is_recent
from stratus.agents.diagnosis.analysis.facts import PERSISTENT, Facts
from stratus.agents.diagnosis.analysis.pod_failures import Kind, PodFailure, was_ready
from stratus.agents.diagnosis.analysis.relevance import (
    FITTING,
    NAMED,
    POSSIBLE,
    UNLIKELY,
    Part,
    is_probe_removal,
    parts_of,
)
from stratus.agents.diagnosis.evidence import history
from stratus.agents.diagnosis.finding import Claim, Finding
from stratus.agents.diagnosis.inference.subject import Guess
from stratus.agents.diagnosis.remedies import blocked_rollouts, plans
from stratus.agents.diagnosis.rules.revert.flags import flags_in
from stratus.tools.actions import Plan
from stratus.tools.fields import Change, lookup, overlaps
from stratus.tools.kube.objects import Json, Ref, condition, created_at, is_terminating, name_of
from stratus.tools.kube.workloads import container_statuses, containers_of, desired_replicas, is_ready

NEW_PROBE_SECONDS = 3600

_DESCRIBE, _LOGS = "`kubectl -n {namespace} describe {pod}`", "`kubectl -n {namespace} logs {pod}{container}"
_WORDING: dict[Kind, tuple[str, str]] = {
    "node": ("has a pod on a node that is not ready", "Repair or drain the node; the workload is not at fault."),
    "admission": ("is not allowed to create pods", "Make {ref} meet the policy, or change that. {detail}"),
    "scheduling": ("cannot be scheduled", "{detail} Compare " + _DESCRIBE + " with `kubectl describe nodes`."),
    "image": ("cannot pull its image", "Check that the registry has {image}, and the pull secret: " + _DESCRIBE + "."),
    "reference": ("needs an object or key that is missing", "Create it, or correct the name in {ref}. {detail}"),
    "user": ("may not run as root", "Set runAsUser in {ref} to a user that {image} supports."),
    "memory": ("runs out of memory", "Watch `kubectl -n {namespace} top {pod}`. If it leaks, no limit will do."),
    "storage": ("is evicted for what it writes", "{detail} See what it writes there: " + _DESCRIBE + "."),
    "start": ("cannot start its command", "Check the command of {ref} against what {image} contains. {detail}"),
    "probe": ("fails a probe", "{detail} Check its port and path, and what it depends on: " + _LOGS + "`."),
    "crash": ("keeps exiting", "Read the last run's log with " + _LOGS + " --previous`."),
    "stuck": ("does not become ready", "See what it waits for with " + _DESCRIBE + " and " + _LOGS + "`."),
}


def broken(facts: Facts) -> Iterator[Finding]:
    """`workload-image`, `workload-memory` and so on, one for each `trouble` of a playbook: pods do not run. The plan
    reverts the change that did it, or takes a value from elsewhere in the namespace. It never invents an image.
    """
    for workload, ref, failure in facts.failures():
        parts = _suspects(facts, workload, _since_serving(facts, workload))
        parts = [part for part in parts if part.relevance >= POSSIBLE and not _fails_without(failure, part)]
        guesses = inference.infer(facts, workload, inference.FOR_FAILURE.get(failure.kind, ()), failure.container)
        # What the cluster remembers beats what can be inferred, unless it is old or explains nothing.
        sure = [part for part in parts if part.relevance >= FITTING or is_recent(facts, part.update.at)]
        fit = max((part.relevance for part in sure), default=UNLIKELY)
        # More room would hide a new leak for a while, so there any recent change comes before a guess.
        fills_up = failure.kind in ("memory", "storage")
        if guesses and not fills_up and fit < FITTING:
            sure = []
        claim: Claim = "failing"
        if fit < FITTING and fills_up and _was_reconfigured(facts, ref):
            fit = UNLIKELY
        elif fit < FITTING:
            claim, fit = ("suspect", POSSIBLE) if failure.may_be_inherited and not guesses else (claim, FITTING)
        remedies = [*_reverts(facts, workload, sure), *(g.plan for g in guesses), *_reverts(facts, workload, parts)]
        remedies = [blocked_rollouts.released(facts, workload, plan) for plan in remedies]
        state, advice = _WORDING[failure.kind]
        image = next((c.get("image") for c in containers_of(workload) if c["name"] == failure.container), "its image")
        pod, container = (
            f"pod/{name_of(failure.pod)}" if failure.pod else "pods",
            failure.container and f" -c {failure.container}",
        )
        advice = advice.format(
            ref=ref, namespace=ref.namespace, pod=pod, container=container, image=image, detail=failure.detail
        )
        if failure.kind == "crash" and not remedies and (queues := facts.queues_of(ref)):
            advice += f" If each run dies of the same message, take that off its queue in {plans.listed(queues)}."
        summary = f"{ref} {state}{_why(facts, ref, sure, guesses)}"
        evidence = [*plans.changelog(facts, ref, parts), *(guess.reason for guess in guesses)]
        rule, field = f"workload-{failure.kind}", sure[0].reverts[0].field if sure else ""
        yield Finding(rule, ref, summary, advice, remedies, evidence, claim, fit, [ref], changed_field=field)


def changed(facts: Facts) -> Iterator[Finding]:
    """`recent-change`: a workload on the failing path changed in the last day. Up to three parts go back alone, and
    then the whole write. Later changes stay.
    """
    for workload, ref in _running_well(facts):
        parts = _recent_suspects(facts, workload) if is_on_failing_path(facts, ref) else []
        if parts and (first := parts[0]).relevance >= POSSIBLE:
            summary = f"{ref} changed {plans.ago(facts, first.update.at)}: {plans.narrate(ref, first.reverts[0])}"
            advice = f"Ask whoever made {first.update.name} of {ref} what it was for, and compare the logs around it."
            remedies, evidence = list(_reverts(facts, workload, parts)), plans.changelog(facts, ref, parts)
            fit, update = _compared(facts, ref, first), first.update
            yield Finding("recent-change", ref, summary, advice, remedies, evidence, "suspect", fit, [ref], update)


def odd_ones_out(facts: Facts) -> Iterator[Finding]:
    """`odd-one-out`, `borrowed-command`: a workload is set up unlike its peers, or its CPU is throttled. The plan takes
    the peers' value or raises the limit.

    A workload that breaks a pattern which the others keep. If a change did that, it goes back first.
    """
    for workload, ref in _running_well(facts):
        is_canary = any(facts.graph.uses(service)[1:] for service in facts.graph.users(ref))
        if not is_canary and (guesses := inference.infer(facts, workload, inference.FOR_ANY)):
            rule, state, fit = "borrowed-command", "runs the command of another workload", NAMED
        elif is_on_failing_path(facts, ref) and (guesses := inference.infer(facts, workload, inference.FOR_ERRORS)):
            rule, state, fit = "odd-one-out", "is on the failing path, and is set up unlike its peers", POSSIBLE
        else:
            continue
        guessed = [change.path for guess in guesses for change in plans.changes_in(guess.plan)]
        parts = _recent_suspects(facts, workload)
        parts = [part for part in parts if any(overlaps(path, c.path) for path in guessed for c in part.reverts)]
        remedies = [*_reverts(facts, workload, parts), *(guess.plan for guess in guesses)]
        evidence = [*(guess.reason for guess in guesses), *plans.changelog(facts, ref, parts)]
        advice = f"Compare {ref} with its manifest in version control. {guesses[0].reason}"
        yield Finding(rule, ref, f"{ref} {state}", advice, remedies, evidence, "suspect", fit, [ref])


def _compared(facts: Facts, ref: Ref, part: Part) -> int:
    """While pods with the change serve beside pods without it, their errors tell more than its wording does."""
    pods = [pod for pod in facts.snapshot.pods_of(ref) if any(log.traffic.lines for log in facts.logs_of(pod))]
    old = {name_of(pod) for pod in pods if all(lookup(pod, c.path[2:]) == c.after for c in part.reverts)}
    erring = {each.pod for each in facts.errors_of(ref) if each.error.count >= PERSISTENT}
    return part.relevance if not (old and erring) else UNLIKELY if old & erring else NAMED


def _running_well(facts: Facts) -> list[tuple[Json, Ref]]:
    return [(w, ref) for ref, w in facts.workloads.items() if ref not in facts.pod_failures and desired_replicas(w)]


def _recent_suspects(facts: Facts, workload: Json) -> list[Part]:
    return _suspects(facts, workload, [u for u in facts.recent_updates(workload) if not u.is_fresh_repair(facts.now)])


def _why(facts: Facts, ref: Ref, sure: Sequence[Part], guesses: Sequence[Guess]) -> str:
    """The rest of a headline: the likeliest change, or what looks wrong, or else the program's or scheduler's words."""
    if sure:
        return f": {plans.narrate(ref, sure[0].reverts[0])}"
    if guesses:
        return f". {guesses[0].reason.rstrip('.')}"
    last = max((observed.error for observed in facts.errors_of(ref)), key=lambda error: error.last, default=None)
    said = last.line if last else facts.pod_failures[ref].detail.partition("cannot be scheduled: ")[2]
    return f": {textwrap.shorten(said, plans.MAX_VALUE, placeholder='…')}" if said else ""


def _was_reconfigured(facts: Facts, workload: Ref) -> bool:
    """Whether its own config, or the flags that it is served, have just changed in a way that can be taken back."""
    for ref in (ref for ref in facts.graph.dependencies(workload) if ref.kind == "ConfigMap"):
        config = facts.get(ref)
        if config and (at := history.written_at(config)) > max(created_at(config), facts.onset - history.FRESH_SECONDS):
            is_read = ref in facts.graph.uses(workload) and any(update.at == at for update in facts.updates(config))
            if is_read or any(map(flags_in, (config.get("data") or {}).values())):
                return True
    return False


def _since_serving(facts: Facts, workload: Json) -> list[history.Update]:
    """While an old pod still serves, whatever was in its revision is innocent."""
    updates = facts.updates(workload)
    serving = list(filter(is_ready, facts.snapshot.pods_of(Ref.of(workload))))
    later = [update for update in updates if update.at >= min(map(created_at, serving), default=0)]
    # Times are whole seconds, and a pod is usually made in the same one as its revision.
    return [
        update for update in later if not (serving and all(_runs_well_with(pod, update) for pod in serving))
    ] or updates


def _runs_well_with(pod: Json, update: history.Update) -> bool:
    has_died = any(status.get("restartCount") for status in container_statuses(pod))
    return not has_died and all(lookup(pod, each.path[2:]) == each.before for each in update.reverts)


def _fails_without(failure: PodFailure, part: Part) -> bool:
    """Whether the broken pod is from before the change, which may well be somebody's repair."""
    return bool(failure.pod) and all(lookup(failure.pod, each.path[2:]) == each.after for each in part.reverts)


def _suspects(facts: Facts, workload: Json, updates: Sequence[history.Update]) -> list[Part]:
    parts = parts_of(facts, Ref.of(workload), updates)
    return [part for part in parts if not any(_drops_working_probe(facts, workload, c) for c in part.reverts)]


def _drops_working_probe(facts: Facts, workload: Json, change: Change) -> bool:
    """A probe may go only if it is what fails and it has never passed. Otherwise it is the messenger."""
    if not is_probe_removal(change):
        return False
    failure = facts.pod_failures.get(Ref.of(workload))
    if not failure or failure.kind not in ("probe", "stuck"):
        return True
    pods = [pod for pod in facts.snapshot.pods_of(Ref.of(workload)) if lookup(pod, change.path[2:]) == change.before]
    if change.path[-1] == "livenessProbe":  # passing leaves no trace, so go by how soon the kills began
        return facts.now - min(map(created_at, pods), default=0) > NEW_PROBE_SECONDS
    rolled_out = condition(workload, "Progressing").get("reason") == "NewReplicaSetAvailable"
    return rolled_out or any(was_ready(pod) for pod in pods if not is_terminating(pod))


def _reverts(facts: Facts, workload: Json, parts: Sequence[Part]) -> Iterator[Plan]:
    """Each suspect part alone, then those of one write together, then all of that write."""
    for part in parts[: plans.MAX_NARROW]:
        if part.relevance >= max(POSSIBLE, parts[0].relevance - 1):
            yield plans.edit(facts, workload, part.reverts)
    if not parts:
        return
    update = parts[0].update
    if together := [
        c.path for part in parts if part.update is update and part.relevance >= FITTING for c in part.reverts
    ]:
        yield plans.edit(facts, workload, [change for change in update.reverts if change.path in together])
    whole = [change for change in update.reverts if not _drops_working_probe(facts, workload, change)]
    yield plans.edit(facts, workload, whole, f"{Ref.of(workload)}: revert all of {update.name}")
