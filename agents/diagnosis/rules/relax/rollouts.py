"""Rollouts that their own settings keep from finishing, whatever the template says."""

from collections.abc import Iterator

from stratus.agents.diagnosis.analysis.facts import Facts
from stratus.agents.diagnosis.analysis.relevance import FITTING, NAMED, POSSIBLE, parts_of
from stratus.agents.diagnosis.evidence.copies import comparable
from stratus.agents.diagnosis.evidence.history import Update
from stratus.agents.diagnosis.finding import Finding
from stratus.agents.diagnosis.inference.placement import excludes
from stratus.agents.diagnosis.remedies import blocked_rollouts, plans
from stratus.tools.actions import Plan
from stratus.tools.fields import Change, diff, lookup
from stratus.tools.kube import revisions
from stratus.tools.kube.objects import Json, Ref, controller_of, created_at, name_of
from stratus.tools.kube.workloads import desired_replicas, is_ready

_SPARE = ("spec", "strategy", "rollingUpdate", "maxUnavailable")


def held(facts: Facts) -> Iterator[Finding]:
    """`held-rollout`: a pause, a partition or `OnDelete` keeps the broken pods of an earlier template.

    The template has moved on, but the broken pods of an earlier one stay.
    """
    for ref, workload in facts.workloads.items():
        failure = facts.pod_failures.get(ref)
        erring = facts.snapshot.pods_of(ref) if facts.errors_of(ref) else []
        pod = failure.pod if failure else min(erring, key=created_at, default=None)
        if pod and (since := _changes_since(facts, workload, pod)):
            state = f"keeps the broken Pod/{name_of(pod)} of an earlier revision"
            is_cure = parts_of(facts, ref, [Update("the present template", facts.now, since)])[0].relevance >= FITTING
            if not (failure or is_cure):  # its pods serve, so the pause may be guarding them
                continue
        elif workload["spec"].get("paused") and desired_replicas(workload) and not facts.snapshot.pods_of(ref):
            state, is_cure = "has no pods", failure is None
        else:
            continue
        if blocker := blocked_rollouts.blocker_of(facts, workload):
            summary = f"{ref} {state}, because {blocker.reason}"
            advice = f"If the present template of {ref} is the one to run, {blocker.release}."
            plan = Plan(summary=f"{ref}: {blocker.release}", actions=blocker.actions)
            yield Finding("held-rollout", ref, summary, advice, [plan], fit=NAMED if is_cure else POSSIBLE)


def deadlocked(facts: Facts) -> Iterator[Finding]:
    """`rollout-deadlock`: the new pod needs the place of an old one, which may not go before the new one is ready."""
    for workload, ref, failure in facts.failures("scheduling"):
        new = failure.pod or {}
        old = [pod for pod in facts.snapshot.pods_of(ref) if is_ready(pod) and controller_of(pod) != controller_of(new)]
        why = next(filter(None, (excludes(new, pod, failure.detail) for pod in old)), None)
        if why and _spares_no_pod(workload):
            summary = f"{ref} cannot roll out: its new pod {why} an old one, and its strategy lets no old one go"
            advice = f"Add a node for the extra pod, or let {ref} stop one pod before it starts the next."
            yield Finding("rollout-deadlock", ref, summary, advice, [plans.setting_of(facts, workload, _SPARE, 1)])


def _changes_since(facts: Facts, workload: Json, pod: Json) -> tuple[Change, ...]:
    """What leads from the pod's template to the present one."""
    made_by = next((r for r in facts.snapshot.revisions_of(Ref.of(workload)) if revisions.made(r, pod)), None)
    if made_by is None:
        return ()
    now, then = comparable(workload["spec"]["template"]), comparable(revisions.template(made_by))
    return tuple(diff({"spec": {"template": then}}, {"spec": {"template": now}}))


def _spares_no_pod(workload: Json) -> bool:
    """A percentage is rounded down, so the default of 25% spares none of three pods."""
    spare = lookup(workload, _SPARE)
    if isinstance(spare, str):
        return int(spare.rstrip("%")) * desired_replicas(workload) < 100
    return bool(spare == 0)
