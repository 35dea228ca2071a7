"""Adds pods to a workload that is busy and slow. One that is slow and idle is stuck, and more pods would hide that."""

import copy
import statistics
from collections.abc import Iterator

from stratus.agents.diagnosis.analysis.facts import Facts
from stratus.agents.diagnosis.analysis.pod_failures import probe_timeouts
from stratus.agents.diagnosis.analysis.relevance import NAMED, POSSIBLE, UNLIKELY
from stratus.agents.diagnosis.evidence.recording import TRAFFIC_SECONDS
from stratus.agents.diagnosis.evidence.stores import holds_data
from stratus.agents.diagnosis.finding import Finding
from stratus.agents.diagnosis.remedies import plans
from stratus.tools.actions import Plan, Scale
from stratus.tools.fields import diff, lookup
from stratus.tools.kube.objects import Json, Ref, condition
from stratus.tools.kube.workloads import adapter_of, desired_replicas, is_live

GROWTH = (2, 4)
MOST_ADDED = 10
DEFAULT_TARGET = 80  # per cent, as Kubernetes has it
_SHARE = "averageUtilization"
_STALLING = ("lock", "slow", "connections")  # more callers only wait for the same thing
BUSY = 1  # requests a second from users, for each pod


def overloaded(facts: Facts) -> Iterator[Finding]:
    """`overload`: requests time out under load, or an autoscaler is at its maximum or has no metrics. The plan gives
    two, then four times the replicas, through the autoscaler if there is one.
    """
    signs = {ref: sign for ref in facts.workloads if (sign := load_on(facts, ref))}
    for ref, sign in signs.items():
        workload, scaler = facts.workloads[ref], facts.autoscaler_of(ref) or {}
        is_single = lookup(workload, ("spec", "strategy", "type")) == "Recreate"  # two of it may not run at once
        if is_single or not adapter_of(ref).is_scalable or holds_data(workload) or facts.sole_scaler(ref):
            continue
        now = desired_replicas(workload)
        remedies = [_grown(facts, ref, size) for size in sorted({min(now * by, now + MOST_ADDED) for by in GROWTH})]
        summary = f"{ref} may have more load than its {now} pods can take"
        advice = f"Find out where the load on {ref} comes from, and size it or its autoscaler for that."
        if _is_capped(scaler):  # it asks for more by itself, and only has to be let
            remedies.insert(
                0, plans.setting_of(facts, scaler, ("spec", "maxReplicas"), min(now * GROWTH[-1], now + MOST_ADDED))
            )
        if problem := _held_back(scaler):
            summary, advice = f"{summary}, and {problem}", f"{problem}: `{plans.kubectl('describe', Ref.of(scaler))}`."
        fit = NAMED if facts.graph.dependencies(ref).isdisjoint(signs) else UNLIKELY  # a proxy is as busy as its callee
        yield Finding("overload", ref, summary, advice, remedies, [sign], "guess", fit, is_stopgap=True)


def eager_autoscalers(facts: Facts) -> Iterator[Finding]:
    """`odd-one-out`: an autoscaler is at its maximum, with targets of at most half of the others' or of the usual."""
    everything = facts.snapshot.all("HorizontalPodAutoscaler")
    others = [target for each in everything if not _is_capped(each) for target in _targets(each)]
    for scaler in (each for ref in facts.scope if _is_capped(each := facts.autoscaler_of(ref) or {})):
        fixed, ref = copy.deepcopy(scaler), Ref.of(scaler)
        for resource, target in _targets(fixed):
            usual = statistics.median_low([t[_SHARE] for r, t in others if r == resource] or [DEFAULT_TARGET])
            target[_SHARE] = usual if 2 * target[_SHARE] <= usual else target[_SHARE]
        if changes := diff(scaler, fixed):
            summary = f"{ref} is at its maximum, and aims at a far lower utilization than is usual"
            plan = plans.edit(facts, scaler, changes, f"{ref}: aim at the usual utilization")
            yield Finding("odd-one-out", ref, summary, f"Check the targets of {ref}.", [plan], (), "suspect", POSSIBLE)


def _targets(scaler: Json) -> list[tuple[str, Json]]:
    resources = [each["resource"] for each in scaler["spec"].get("metrics") or [] if "resource" in each]
    return [(each["name"], each["target"]) for each in resources if _SHARE in each["target"]]


def load_on(facts: Facts, ref: Ref) -> str:
    """What shows that it is overloaded, if anything."""
    failure, pods = facts.pod_failures.get(ref), list(filter(is_live, facts.snapshot.pods_of(ref)))
    known = {error.meaning for _, error in facts.known_errors(ref)}
    if not pods or (failure and failure.kind not in ("probe", "stuck")) or known - {"overload", "exhausted"}:
        return ""
    if "overload" in known:
        return "It says so in its log."
    if any(e.meaning in _STALLING for each in facts.graph.dependencies(ref) for _, e in facts.known_errors(each)):
        return ""
    scaler = facts.autoscaler_of(ref) or {}
    is_missed = _is_capped(scaler) or (_held_back(scaler) and not facts.errors_of(ref))
    if is_missed and (facts.is_failing(ref) or ref in facts.silent_scope) and not facts.failing_callees(ref):
        return "It is on the failing path, and its autoscaler cannot add pods."
    waits = any(each.error.kind == "timeout" and each.error.addresses for each in facts.errors_of(ref))
    is_late = any(pod in pods for pod, _ in probe_timeouts(facts.snapshot))
    is_logging = any(log.traffic.lines for pod in pods for log in facts.logs_of(pod))  # a silent worker may be stuck
    if facts.has_timeouts and is_logging and not facts.errors_of(ref) and facts.queues_of(ref):
        return "Requests time out, and it works off a queue that they use."
    if waits or not (is_late or (facts.has_timeouts and facts.is_slow(ref))):
        return ""
    if "cpu" in facts.signs(ref) or _held_back(scaler):
        return "Requests time out, and it is short of CPU or its autoscaler cannot add pods."
    served = [sum(log.traffic.served for log in logs) / TRAFFIC_SECONDS for logs in map(facts.logs_of, pods) if logs]
    # A pod that the load has made unready gets no requests for a while.
    if served and (rate := statistics.mean(served)) >= BUSY:
        return f"Requests time out, while its pods serve about {rate:.0f} a second each."
    return ""


def _held_back(scaler: Json) -> str:
    if (active := condition(scaler, "ScalingActive")).get("status") == "False":
        return f"{Ref.of(scaler)} is blind ({active.get('message', '')[: plans.MAX_VALUE * 2]})"
    return f"{Ref.of(scaler)} is at its maximum of {scaler['spec']['maxReplicas']}" if _is_capped(scaler) else ""


def _is_capped(scaler: Json) -> bool:
    return condition(scaler, "ScalingLimited").get("reason") == "TooManyReplicas"


def _grown(facts: Facts, ref: Ref, size: int) -> Plan:
    """An autoscaler would take back any other number, so its own bounds move."""
    if scaler := facts.autoscaler_of(ref):
        low = [bound for bound in ("minReplicas", "maxReplicas") if scaler["spec"].get(bound, 1) < size]
        return plans.edit(facts, scaler, [plans.setting(scaler, ("spec", bound), size) for bound in low])
    return Plan(summary=f"Scale {ref} out to {size}", actions=(Scale(target=ref, replicas=size),))
