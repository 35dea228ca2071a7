"""Causes that lie outside the namespace. Where one explains the failure, no change within it is to blame."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from itertools import combinations

from stratus.agents.diagnosis.analysis.correlation import is_recent, was_edited
from stratus.agents.diagnosis.analysis.facts import PERSISTENT, Facts, ObservedError
from stratus.agents.diagnosis.analysis.pod_failures import probe_timeouts
from stratus.agents.diagnosis.analysis.ports import changed_at
from stratus.agents.diagnosis.analysis.relevance import FITTING, NAMED, parts_of
from stratus.agents.diagnosis.evidence.recording import CLUSTER_DNS, WEBHOOK_KINDS
from stratus.agents.diagnosis.finding import Finding
from stratus.agents.diagnosis.remedies import plans
from stratus.tools.fields import Item, lookup
from stratus.tools.graph.calls import foreign_calls, service_at
from stratus.tools.graph.policies import DNS_PORT, refusing, uses_cluster_dns
from stratus.tools.graph.variables import settings_of
from stratus.tools.kube.objects import Json, Ref, condition, name_of
from stratus.tools.kube.workloads import WORKLOAD_KINDS, is_workload
from stratus.tools.telemetry.known_errors import known_error

MANY_STALLED = 3
_PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure", "NetworkUnavailable")
_TELEMETRY = re.compile(r"(?i)otel|otlp|telemetry|export|jaeger|zipkin|statsd|sentry|:431[78]\b")


def dns(facts: Facts) -> Iterator[Finding]:
    """`shared-dns`: the cluster's DNS fails. The cause is `external`, so no deploy is reverted."""
    victims, policies = [], facts.snapshot.all("NetworkPolicy")
    for ref, workload in facts.workloads.items():
        count = sum(each.error.count for each in facts.errors_of(ref) if facts.is_unresolved(each))
        if count and uses_cluster_dns(workload) and not refusing(policies, "Egress", workload, None, DNS_PORT):
            is_persistent = ref in facts.pod_failures or count >= PERSISTENT
            if facts.evidence.dns_is_down or (is_persistent and not _has_changed(facts, workload, "network")):
                victims.append(ref)
    # When DNS fails, requests end at the first caller, so one witness must do if nothing of its own explains it.
    if victims:
        state = "has no ready endpoint" if facts.evidence.dns_is_down else "does not resolve Services that exist"
        advice = "Check the cluster's DNS: `kubectl -n kube-system get pods -l k8s-app=kube-dns`, and their logs."
        yield _outside("shared-dns", CLUSTER_DNS, f"The cluster's DNS {state}", advice, victims)


def nodes(facts: Facts) -> Iterator[Finding]:
    """`shared-node`: a node is not ready. The plan cordons it and evicts the pods that hold no data. With no other
    node, the cause is `external`.
    """
    everything = facts.snapshot.all("Node")
    for node, problem in ((node, problem) for node in everything if (problem := _problem_of(node))):
        ref, pods = Ref.of(node), _pods_on(facts, name_of(node))
        victims = {facts.snapshot.owner_of(pod) for pod in pods} & {ref for _, ref, _ in facts.failures("node")}
        if all(map(_problem_of, everything)) and node is everything[0]:
            victims |= {ref for _, ref, f in facts.failures("scheduling") if "untolerated taint" in f.detail}
        if victims:
            advice = f"Repair the node, and uncordon it; `kubectl describe node {ref.name}` shows its conditions."
            yield replace(
                _outside("shared-node", ref, f"{ref} {problem}", advice, victims), remedies=plans.draining(facts, pods)
            )


def overloaded_nodes(facts: Facts) -> Iterator[Finding]:
    """`shared-node`: half of a node's workloads stop answering their probes, and some of them have nothing else in
    common.
    """
    stalled: dict[str, set[Ref]] = defaultdict(set)
    for pod, _ in probe_timeouts(facts.snapshot):
        ref = facts.snapshot.owner_of(pod)
        if is_workload(ref) and (own := facts.get(ref)) and not _has_changed(facts, own, "probe", "resources"):
            stalled[pod["spec"].get("nodeName", "")].add(ref)
    for name, victims in sorted(stalled.items()):
        hosted = set(filter(is_workload, map(facts.snapshot.owner_of, pods := _pods_on(facts, name))))
        if len(victims) < max(MANY_STALLED, len(hosted) / 2) or victims.isdisjoint(facts.scope):
            continue
        if any(one.isdisjoint(other) for one, other in combinations([_may_stall(facts, ref) for ref in victims], 2)):
            summary = f"Node/{name} looks overloaded: the probes of {len(victims)} workloads on it time out at once"
            advice = f"See what takes its CPU, memory or disk: `kubectl describe node {name}`, `kubectl top pods -A`."
            finding = _outside("shared-node", Ref("Node", name), summary, advice, victims)
            yield replace(finding, remedies=plans.draining(facts, pods))


def webhooks(facts: Facts) -> Iterator[Finding]:
    """`shared-webhook`, `admission-limit`: an admission webhook cannot be called. The cause is `external`. A person may
    let pods in without it.

    One that answers with a refusal may well be right.
    """
    calls = {ref: re.findall(r'failed calling webhook "([\w.-]*\w)"', f.detail) for _, ref, f in facts.failures()}
    for name in sorted({name for names in calls.values() for name in names}):
        advice = f"Ask the owners of {name} to bring it back. Until then no pod can be created, and no rollback helps."
        summary, victims = f"The admission webhook {name} does not answer", [r for r in calls if name in calls[r]]
        yield _outside("shared-webhook", Ref("Webhook", name), summary, advice, victims)
        policy = ("webhooks", Item("name", name), "failurePolicy")
        for config in (each for each in facts.snapshot.all(*WEBHOOK_KINDS) if lookup(each, policy) == "Fail"):
            # A controller that was refused waits ever longer before it tries again.
            plan = plans.then(plans.setting_of(facts, config, policy, "Ignore"), plans.restarting(*victims))
            summary = f"{Ref.of(config)} lets no pod in while {name} does not answer"
            advice = f"Once {name} is back, set its failurePolicy to Fail again, and check what came in meanwhile."
            finding = _outside("admission-limit", Ref.of(config), summary, advice, victims)
            yield replace(finding, remedies=[plan], fit=FITTING)


def dependencies(facts: Facts) -> Iterator[Finding]:
    """`outside-dependency`: a server outside the namespace fails. The cause is `external`."""
    callers: dict[str, set[Ref]] = defaultdict(set)
    policies = facts.snapshot.all("NetworkPolicy")
    down = {host for workload in facts.workloads.values() for host in _down_hosts(facts, workload)}
    for ref, workload in facts.workloads.items():
        felt = facts.errors_about(ref) or any(map(facts.is_subject, (ref, *facts.graph.users(ref))))
        felt = felt or _fails_alone(facts, ref)
        inside = any(callee.kind != "Service" for callee in facts.failing_callees(ref))
        if not felt or inside or not facts.errors_of(ref) or _has_changed(facts, workload, "variable", "network"):
            continue
        for observed in (c for c in facts.errors_of(ref) if ref in facts.pod_failures or c.error.count >= PERSISTENT):
            for host, port in _outside_addresses(facts, workload, observed):
                port = DNS_PORT if observed.error.kind == "dns" else port or 443
                if not refusing(policies, "Egress", workload, None, port):
                    callers[host].add(ref)
    for host, victims in sorted(callers.items()):
        advice = f"Check {host} and the way to it, or tell whoever runs it."
        summary = f"Calls to {host} fail" + (", and it has no ready endpoint" if host in down else "")
        yield _outside("outside-dependency", Ref("Host", host), summary, advice, victims)


def _outside(rule: str, culprit: Ref, summary: str, advice: str, victims: Collection[Ref]) -> Finding:
    summary = f"{summary}; the cause lies outside {min(victims).namespace}"
    return Finding(
        rule, culprit, summary, advice, (), [f"It hurts {plans.listed(victims)}."], "outside", NAMED, sorted(victims)
    )


def _pods_on(facts: Facts, node: str) -> list[Json]:
    return [pod for pod in facts.snapshot.all("Pod") if pod["spec"].get("nodeName") == node]


def _has_changed(facts: Facts, workload: Json, *aspects: str) -> bool:
    """Whether a recent change of its own explains its errors at least as well."""
    parts = parts_of(facts, Ref.of(workload), facts.recent_updates(workload))
    return any(part.relevance == NAMED or (part.relevance == FITTING and part.aspect in aspects) for part in parts)


def _may_stall(facts: Facts, workload: Ref) -> set[Ref]:
    """The workload, what it calls, and the config that has changed under any of them."""
    below = facts.objects(facts.graph.dependencies(workload))
    serving = ("Service", *WORKLOAD_KINDS)
    return {workload, *(Ref.of(obj) for obj in below if obj["kind"] in serving or was_edited(facts, obj))}


def _problem_of(node: Json) -> str:
    if condition(node, "Ready").get("status", "True") != "True":
        return "is not ready"
    return next((f"reports {kind}" for kind in _PRESSURES if condition(node, kind).get("status") == "True"), "")


def _fails_alone(facts: Facts, workload: Ref) -> bool:
    """Whether its errors are the only ones, as behind a proxy that passes failures on in silence."""
    others = (ref for ref in facts.scope if ref != workload)
    return workload in facts.silent_scope and not any(
        ref in facts.pod_failures or facts.errors_of(ref) for ref in others
    )


def _down_hosts(facts: Facts, workload: Json) -> dict[str, int | None]:
    """What it dials in other namespaces that is known to be down, unless an edit may have brought the address."""
    return {
        call.host: call.port
        for call in foreign_calls(facts.snapshot, workload)
        if call.service in facts.evidence.down and not _TELEMETRY.search(f"{call.setting.name} {call.address}")
        if not is_recent(facts, changed_at(facts, call))
    }


def _outside_addresses(facts: Facts, workload: Json, observed: ObservedError) -> Iterator[tuple[str, int | None]]:
    error = observed.error
    if (
        error.kind not in ("dns", "refused", "timeout", "status")
        or _TELEMETRY.search(error.line)
        or known_error(error.line)
    ):
        return
    if observed.service:
        alias = facts.get(observed.service)
        if alias and "externalName" in alias["spec"] and not was_edited(facts, alias):
            yield alias["spec"]["externalName"].rstrip("."), observed.port
        return
    for host, port in _down_hosts(facts, workload).items():
        # The error may give no address at all, or only the one that the name resolved to.
        if all(each == host or (each[0].isdigit() and port in (None, number)) for each, number in error.addresses):
            yield host, port
    settings = list(settings_of(facts.snapshot, workload))
    rules = [rule for ingress in facts.snapshot.all("Ingress") for rule in ingress["spec"].get("rules") or []]
    for host, port in error.addresses:
        if any(rule.get("host") == host for rule in rules):  # the URL of the request that it was serving
            continue
        holders = [facts.get(setting.holder) for setting in settings if host in setting.text]
        is_address = holders or (host[0].isalpha() and re.search(rf"(://|lookup ){re.escape(host)}", error.line))
        # A Service of ours under another namespace's name is more likely a slip.
        is_ours = service_at(facts.snapshot, host) or facts.snapshot.get("Service", host.partition(".")[0])
        slip = is_ours and (error.kind == "dns" or "." not in host)
        edited = any(holder and holder is not workload and was_edited(facts, holder) for holder in holders)
        if is_address and "." in host and not (slip or edited or host.startswith(("127.", "0."))):
            yield host, port
