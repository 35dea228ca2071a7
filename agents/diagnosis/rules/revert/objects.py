"""Any object around the failing path that was edited or added, whatever its kind."""

import contextlib
import re
from collections.abc import Iterator

from stratus.agents.diagnosis.analysis.correlation import (
    is_exposed,
    is_new,
    is_on_failing_path,
    is_recent,
    on_failing_path,
    was_edited,
)
from stratus.agents.diagnosis.analysis.facts import Facts
from stratus.agents.diagnosis.analysis.relevance import FITTING, NAMED, POSSIBLE, UNLIKELY
from stratus.agents.diagnosis.evidence.copies import nodes
from stratus.agents.diagnosis.evidence.gateways import rivals_of
from stratus.agents.diagnosis.evidence.grants import GRANT_KINDS, account_of, accounts_in, grants_to
from stratus.agents.diagnosis.evidence.history import Update, written_at
from stratus.agents.diagnosis.evidence.stores import holds_data
from stratus.agents.diagnosis.finding import Finding
from stratus.agents.diagnosis.remedies import owners, plans
from stratus.tools.fields import apply
from stratus.tools.kube.objects import Json, Ref, controller_of, labels_of, name_of, selects
from stratus.tools.kube.workloads import is_workload, template_of

_BYSTANDERS = re.compile(r"monitoring|victoriametrics|chaos-mesh")
_RULES = {"Service": "service-change", "HorizontalPodAutoscaler": "scaled-down"}
_ONLY_GIVE = ("Service", "ServiceAccount", "Namespace", *GRANT_KINDS)  # a new one takes nothing away
# For each kind: the signs that its change would bring, and how well it fits with them and without.
_FITS = {
    "Service": ("dns refused timeout", NAMED, POSSIBLE),
    "HorizontalPodAutoscaler": ("timeout cpu overload", FITTING, UNLIKELY),
    "LimitRange": ("memory cpu timeout", POSSIBLE, None),
    "NetworkPolicy": ("dns refused timeout", UNLIKELY, None),  # a policy that is seen to block has a rule of its own
    **dict.fromkeys(GRANT_KINDS, ("auth", POSSIBLE, None)),  # so has a refusal in the API server's own words
    "ServiceAccount": ("auth", FITTING, POSSIBLE),
    "Namespace": ("dns refused timeout auth status", POSSIBLE, None),
}


def changed(facts: Facts) -> Iterator[Finding]:
    """`service-change`, `recent-change`: a Service, Ingress, NetworkPolicy, LimitRange, ServiceAccount, Role,
    RoleBinding, custom resource or namespace label changed. It goes back, and what is new is deleted.
    """
    failing = list(on_failing_path(facts))
    failing += [ref for ref in facts.scope if ref in facts.custom and is_on_failing_path(facts, ref)]  # it runs pods
    failing += [ref for ref in map(Ref.of, facts.in_scope("Service")) if _may_fail(facts, ref)]
    failing.sort(key=lambda ref: not facts.is_failing(ref))
    for obj in [*facts.snapshot.all(*_FITS, "Ingress"), *facts.custom.values()]:
        ref = Ref.of(obj)
        if _BYSTANDERS.search(ref.group) or not is_recent(facts, at := written_at(obj)):
            continue
        victims = [victim for victim in failing if _bears_on(facts, obj, victim)]
        signs, with_them, without = _FITS.get(ref.kind, ("", FITTING, POSSIBLE))
        showing = [victim for victim in victims if not facts.signs(victim).isdisjoint(signs.split())]
        if not victims or (fit := with_them if showing else without) is None:
            continue
        victim, updates = (showing or victims)[0], facts.recent_updates(obj)
        is_later = any(is_new(facts, obj, each) for each in showing or victims)
        is_added = ref.kind not in _ONLY_GIVE and is_later and _is_loose(facts, obj)
        if remedies := [*plans.taking_back(facts, obj), *([plans.deleting(ref)] if is_added else [])]:
            if ref.kind == "ServiceAccount":  # it is read when a pod is made
                remedies = [plans.then(plan, plans.restarting(victim)) for plan in remedies]
            if ref.kind == "Service" and (callers := _connected(facts, ref)):
                remedies += [plans.then(remedies[0], plans.restarting(*callers))]
            what = f": {plans.narrate(ref, updates[0].reverts[0])}" if updates else ""
            summary = f"{ref} {'changed' if was_edited(facts, obj) else 'was added'} {plans.ago(facts, at)}{what}"
            advice = f"Compare it with its source: `{plans.kubectl('get', ref)} -o yaml --show-managed-fields`."
            rule, update = _RULES.get(ref.kind, "recent-change"), updates[0] if updates else Update("", at, ())
            fit = fit if updates or is_added else min(fit, POSSIBLE)
            yield Finding(rule, ref, summary, advice, remedies, (), "suspect", fit, [victim], update)


def _may_fail(facts: Facts, service: Ref) -> bool:
    return facts.is_failing(service) or bool(facts.errors_near(service)) or service in facts.silent_scope


def _connected(facts: Facts, service: Ref) -> list[Ref]:
    """The failing callers of a store. Their open connections outlast a change to its Service."""
    callers = [each for each in facts.objects(facts.graph.users(service)) if is_workload(each) and not holds_data(each)]
    is_store = any(map(holds_data, facts.backends_of(service)))
    return [ref for ref in map(Ref.of, callers) if is_store and facts.errors_of(ref)]


def _is_loose(facts: Facts, obj: Json) -> bool:
    """Whether nothing controls it, and it controls nothing."""
    controllers = {(owner["kind"], owner["name"]) for each in facts.snapshot.all() if (owner := controller_of(each))}
    return not controller_of(obj) and (obj["kind"], obj["metadata"]["name"]) not in controllers


def _bears_on(facts: Facts, obj: Json, victim: Ref) -> bool:
    """Whether it is the victim or owns it, names it or selects its pods, or did before its last edit."""
    if obj["kind"] == "Service" or Ref.of(obj) == victim:
        return Ref.of(obj) == victim
    if obj["kind"] in ("Namespace", "LimitRange") or owners.operator_of(facts, victim) is obj:
        return victim.kind != "Service"
    if obj["kind"] == "ServiceAccount":
        return is_workload(victim) and account_of(facts.get(victim) or {}) == name_of(obj)
    if obj["kind"] == "Ingress" and not is_exposed(facts, obj):
        return False
    if obj["kind"] == "Ingress" and rivals_of(facts.snapshot, obj) & {victim, *facts.graph.uses(victim)}:
        return True
    labels = labels_of(template_of(facts.get(victim) or {})) if is_workload(victim) else {}
    versions = [obj, *(apply(obj, update.reverts) for update in facts.recent_updates(obj)[:1])]
    if obj["kind"] in GRANT_KINDS:
        workload = facts.get(victim) or {}
        is_bound = any(account_of(workload) in accounts_in(each) for each in versions)
        return is_workload(victim) and (is_bound or Ref.of(obj) in grants_to(facts.snapshot, workload))
    for version in versions:
        for path, value in nodes(version.get("spec"), ("spec",)):
            if isinstance(value, str) and re.fullmatch(rf"{re.escape(victim.name)}([.:].*)?", value):
                return True
            if labels and re.fullmatch(r"(pod|workload|endpoint)?[sS]elector", str(path[-1])):
                # It may be a LabelSelector, Istio's workloadSelector, a plain map, or anything else.
                with contextlib.suppress(LookupError, TypeError, AttributeError, ValueError):
                    is_plain = not {"matchLabels", "matchExpressions"} & value.keys()
                    if selects({"matchLabels": value.get("labels", value)} if is_plain else value, labels):
                        return True
    return False
