"""A quota, a policy or a closed node that stands in the way. Whichever side changed last is the one to change."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from decimal import Decimal

from stratus.agents.diagnosis.analysis.correlation import is_new, is_on_failing_path, was_added, was_edited
from stratus.agents.diagnosis.analysis.facts import Facts
from stratus.agents.diagnosis.analysis.ports import ports_of
from stratus.agents.diagnosis.analysis.relevance import NAMED, POSSIBLE, UNLIKELY, parts_of
from stratus.agents.diagnosis.evidence.history import written_at
from stratus.agents.diagnosis.evidence.quantities import amount, spell
from stratus.agents.diagnosis.finding import Finding
from stratus.agents.diagnosis.inference.placement import fits, untolerated
from stratus.agents.diagnosis.remedies import plans
from stratus.oracles.services import target_port
from stratus.tools.actions import Create, Plan
from stratus.tools.fields import apply, lookup
from stratus.tools.graph.policies import DNS_PORT, refusing
from stratus.tools.kube.objects import Json, Ref, name_of
from stratus.tools.kube.workloads import TEMPLATE, desired_replicas

MAX_GROWTH = 2  # times what the namespace already uses or may use
_REFUSES = {
    "ResourceQuota": r"(?:exceeded|failed) quota: {}[,:]",
    "LimitRange": r"usage per (?:Container|Pod)|limit to request ratio",
    "Namespace": r"violates PodSecurity",
}


def admission(facts: Facts) -> Iterator[Finding]:
    """`admission-limit`: a ResourceQuota, LimitRange or pod security label refuses pods. The plan reverts it, allows
    just enough, or deletes a new one.
    """
    for guard in facts.snapshot.all(*_REFUSES):
        ref, said = Ref.of(guard), _REFUSES[guard["kind"]].format(re.escape(name_of(guard)))
        if victims := {victim: f.detail for _, victim, f in facts.failures("admission") if re.search(said, f.detail)}:
            names, raised = plans.listed(victims), list(_raised(facts, guard, victims))
            advice = f"Ask whoever set {ref} to make room for {names}, or make the pods fit it."
            finding = Finding("admission-limit", ref, f"{ref} refuses the pods of {names}", advice, raised)
            finding = _in_the_way(facts, finding, [guard], sorted(victims))
            # A controller that was refused waits ever longer before it tries again.
            remedies = [plans.then(plan, plans.restarting(*sorted(victims))) for plan in finding.remedies]
            # Pods give up privileges before a namespace grants them again.
            yield replace(finding, remedies=remedies, fit=POSSIBLE if ref.kind == "Namespace" else finding.fit)


def nodes(facts: Facts) -> Iterator[Finding]:
    """`cordoned-node`, `tainted-node`: pods have no open node. The plan uncordons one, or removes a new taint.

    Somebody closed the node for a reason, so opening it comes first only where no other node is open.
    """
    everything = facts.snapshot.all("Node")
    for workload, victim, failure in facts.failures("scheduling"):
        is_closed = {name_of(n): lookup(n, plans.CORDON) or untolerated(workload, n) for n in everything}
        usable = [node for node in everything if fits(workload, node)]
        is_stuck = all(is_closed[name_of(node)] for node in usable)
        for node in sorted(usable, key=lambda each: -written_at(each)):
            ref, taints = Ref.of(node), untolerated(workload, node)
            if lookup(node, plans.CORDON) and not taints and "were unschedulable" in failure.detail:
                rule, state, command = "cordoned-node", "is cordoned", f"uncordon {ref.name}"
                change, summary = plans.setting(node, plans.CORDON, None), f"Uncordon {ref}"
            elif taints and was_edited(facts, node) and not any("kubernetes.io/" in each["key"] for each in taints):
                keys, rest = [each["key"] for each in taints], [t for t in node["spec"]["taints"] if t not in taints]
                rule, state = "tainted-node", f"has the new taint {keys[0]}"
                command = f"taint node {ref.name} {' '.join(f'{key}-' for key in keys)}"
                change, summary = plans.setting(node, ("spec", "taints"), rest or None), f"{ref}: remove the taint"
            else:
                continue
            if is_stuck or was_edited(facts, node):
                is_last = is_stuck and (all(is_closed.values()) or not _has_moved(facts, [victim], 0))
                plan = plans.edit(facts, node, [change], summary)
                summary = f"{ref} {state}, and {victim} finds no other place"
                advice = f"If it should take pods again, run `kubectl {command}`."
                yield Finding(rule, ref, summary, advice, [plan], fit=NAMED if is_last else POSSIBLE, victims=[victim])
                break


def policies(facts: Facts) -> Iterator[Finding]:
    """`network-policy`: a NetworkPolicy blocks a call. Only pod selectors and port numbers are considered.

    Only where calls may be failing: not every cluster enforces policies, and not every address is dialled.
    """
    everything, told = facts.snapshot.all("NetworkPolicy"), set[str]()
    for caller, callee, port in _failing_calls(facts) if everything else ():
        for direction, guarded, peer in (("Ingress", callee, caller), ("Egress", caller, callee)):
            if not (guarded and (blocking := refusing(everything, direction, guarded, peer, port))):
                continue
            ref, other = Ref.of(guarded), str(Ref.of(peer)) if peer else "outside"
            way = f"from {other} to {ref}" if direction == "Ingress" else f"from {ref} to {other}"
            culprit, is_known = Ref.of(max(blocking, key=written_at)), bool(peer) or port == DNS_PORT
            summary = f"{culprit} lets nothing through {way} on port {port}"
            advice = f"If calls {way} are meant to pass, allow port {port} in {culprit}."
            opening = [_allowing(direction, guarded, peer, port)] if is_known else []
            finding = _in_the_way(facts, Finding("network-policy", culprit, summary, advice, opening), blocking, [ref])
            if relabelled := list(_relabelled(facts, everything, direction, guarded, peer, port)):
                finding = replace(finding, remedies=[*relabelled, *finding.remedies], fit=NAMED)
            if summary not in told:
                told.add(summary)
                yield finding if is_known or finding.fit == NAMED else replace(finding, fit=UNLIKELY)


def _relabelled(
    facts: Facts, policies: list[Json], direction: str, guarded: Json, peer: Json | None, port: int
) -> Iterator[Plan]:
    """Takes back a change of either end's labels, if the call passed before it."""
    for end in filter(None, (peer, guarded)):
        for plan in plans.reverting(facts, end, (*TEMPLATE, "metadata", "labels")):
            before = apply(end, plans.changes_in(plan))
            if not refusing(
                policies, direction, before if end is guarded else guarded, before if end is peer else peer, port
            ):
                yield plan


def _in_the_way(facts: Facts, finding: Finding, guards: list[Json], victims: Sequence[Ref]) -> Finding:
    """First an edit goes back, then the guard is loosened as the finding says, and only then a new one goes."""
    edited = [guard for guard in guards if was_edited(facts, guard)]
    new = [Ref.of(guard) for guard in guards if guard["kind"] != "Namespace" and was_added(facts, guard, victims[0])]
    remedies = [*(plan for guard in edited for plan in plans.taking_back(facts, guard)[:1]), *finding.remedies]
    remedies += [plans.deleting(*new)] if len(new) == len(guards) else []
    is_last = (edited or new) and not _has_moved(facts, victims, max(map(written_at, guards)))
    return replace(finding, remedies=remedies, victims=victims, fit=NAMED if is_last else POSSIBLE)


def _has_moved(facts: Facts, victims: Sequence[Ref], since: float) -> bool:
    """Whether the refusal names a later change of the victims' own."""
    parts = (p for ref in victims for p in parts_of(facts, ref, facts.recent_updates(facts.get(ref) or {})))
    return any(part.relevance == NAMED and part.update.at > since for part in parts)


def _failing_calls(facts: Facts) -> Iterator[tuple[Json | None, Json | None, int]]:
    """The caller, the callee and its port. An end that lies outside the namespace is `None`."""
    for service in facts.in_scope("Service"):
        ref = Ref.of(service)
        errors = facts.errors_about(ref) or facts.errors_near(ref)
        calls = [(facts.get(each.source), each.port) for each in errors if each.error.kind in ("timeout", "refused")]
        is_probed = any(s.oracle == "requests" and ref in s.about for s in facts.symptoms)
        calls += [(None, None)] if is_probed and not facts.has_trail else []
        calls += [(facts.get(call.caller), call.port) for call in facts.calls_to(ref) if _may_hang(facts, call.caller)]
        for callee in facts.backends_of(ref):
            ports = {port["port"]: target_port(port, callee) for port in ports_of(service)}
            for caller, dialled in calls:
                if port := ports.get(dialled, next(iter(ports.values()), None)):
                    yield caller, callee, port
    for ref, caller in facts.workloads.items():
        for each in facts.errors_of(ref):
            if each.error.kind == "dns" and (facts.is_unresolved(each) or not each.service):
                yield caller, None, DNS_PORT
            elif each.error.kind in ("timeout", "refused") and not each.service:
                yield from ((caller, None, port) for host, port in each.error.addresses if port and "." in host)


def _may_hang(facts: Facts, caller: Ref) -> bool:
    """A dropped call may leave no error, so after a change of policy or labels each at the trail's end is suspect."""
    policies = facts.snapshot.all("NetworkPolicy")
    is_later = any(was_edited(facts, each) or is_new(facts, each, caller) for each in policies)
    updates = facts.recent_updates(workload) if (workload := facts.get(caller)) else []
    is_later |= any("labels" in change.path for update in updates for change in update.reverts)
    is_mute = all(each.error.kind == "other" and not each.service for each in facts.errors_of(caller))
    return is_later and is_mute and is_on_failing_path(facts, caller)


def _allowing(direction: str, guarded: Json, peer: Json | None, port: int) -> Plan:
    """Policies add up, so one more opens just this call and leaves the others as their owners wrote them."""
    other = {"podSelector": peer["spec"]["selector"]} if peer else {"namespaceSelector": {}}
    ports = [{"port": port, "protocol": protocol} for protocol in (["TCP"] if peer else ["UDP", "TCP"])]
    rule = {"from" if direction == "Ingress" else "to": [other], "ports": ports}
    name = f"allow-{name_of(guarded)}-{direction.lower()}-{name_of(peer) if peer else 'dns'}-{port}"
    spec = {"podSelector": guarded["spec"]["selector"], "policyTypes": [direction], direction.lower(): [rule]}
    manifest = plans.manifest(Ref("NetworkPolicy", name, Ref.of(guarded).namespace), spec=spec)
    return Plan(summary=f"Create NetworkPolicy/{name}", actions=(Create(manifest=manifest),))


def _raised(facts: Facts, quota: Json, victims: dict[Ref, str]) -> Iterator[Plan]:
    """To what is in use and what the refused workloads want, with one pod more each for a rollout."""
    wanted: dict[str, Decimal] = {}
    for ref, detail in victims.items():
        requested = re.search(r"requested: (\S+), used:", detail)
        for resource, quantity in re.findall(r"([^,=]+)=([^,]+)", requested[1] if requested else ""):
            pods = desired_replicas(facts.get(ref) or {}) + 1
            wanted[resource] = wanted.get(resource, Decimal(0)) + amount(quantity) * pods
    changes = []
    for resource, more in sorted(wanted.items()):
        hard, used = (amount(lookup(quota, ("status", field, resource))) for field in ("hard", "used"))
        value = min(used + more, MAX_GROWTH * max(hard, used))
        if value > hard:
            changes.append(plans.setting(quota, ("spec", "hard", resource), spell(value)))
    if changes:
        yield plans.edit(facts, quota, changes)
