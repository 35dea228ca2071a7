"""Every host and port that is dialled must exist. When one does not, either end may be the one that is wrong."""

import difflib
from collections import defaultdict
from collections.abc import Iterator, Sequence

from stratus.agents.diagnosis.analysis.correlation import is_recent, was_edited
from stratus.agents.diagnosis.analysis.facts import Facts
from stratus.agents.diagnosis.analysis.ports import (
    changed_at,
    dialled,
    is_bypassed,
    listening_ports,
    ports_behind,
    ports_of,
    told,
    unanswered,
)
from stratus.agents.diagnosis.analysis.relevance import FITTING, NAMED, POSSIBLE, UNLIKELY
from stratus.agents.diagnosis.evidence import options
from stratus.agents.diagnosis.evidence.history import written_at
from stratus.agents.diagnosis.finding import Finding
from stratus.agents.diagnosis.inference.subject import POD
from stratus.agents.diagnosis.inference.variables import service_named_by
from stratus.agents.diagnosis.remedies import plans
from stratus.tools.actions import Create, Plan
from stratus.tools.fields import Change, diff, lookup
from stratus.tools.graph import Call
from stratus.tools.graph.calls import foreign_calls, port_after, redirected
from stratus.tools.graph.policies import uses_cluster_dns
from stratus.tools.graph.variables import settings_of
from stratus.tools.kube.objects import Json, Ref, labels_of, name_of
from stratus.tools.kube.workloads import pod_spec, template_of


def hosts(facts: Facts) -> Iterator[Finding]:
    """`wrong-address`, `missing-service`, `wrong-probe`: a workload or a probe calls a host that does not exist."""
    services = {name_of(each): each for each in facts.snapshot.all("Service")}
    for ref in sorted(ref for ref in facts.scope if ref.kind == "Service" and not facts.get(ref)):
        workload, alike = next(iter(facts.backends_of(ref)), None), None
        if workload is None:
            close = difflib.get_close_matches(ref.name, sorted(services), n=1, cutoff=0.85)
            alike = services[close[0]] if close else None
        elif workload["spec"].get("serviceName") != ref.name:  # no other Service gives its pods their names
            alike = next(filter(None, (services.get(user.name) for user in facts.graph.users(Ref.of(workload)))), None)
        if _is_only_probed(facts, ref) and (alike or not workload) and not facts.copies(ref):
            yield _misprobed(ref, f"there is no {ref}", name_of(alike) if alike else " or ".join(sorted(services)[:5]))
            continue
        named = {call: alike or (None if workload else _meant_by(facts, call)) for call in facts.calls_to(ref)}
        meant = {call: service for call, service in named.items() if service}
        for call, service in meant.items() if facts.errors_about(ref) or facts.may_fail_unseen(ref) else ():
            host = ".".join(name_of(service) if label == ref.name else label for label in call.host.split("."))
            problem = f"there is no {ref}; there is a {Ref.of(service)}"
            yield _misdialled(facts, call, host, _port_of(service, call.port), problem, [ref])
        # An address that leads nowhere and hurts nobody is common: think of an optional tracing agent.
        if workload or (facts.is_failing(ref) and not meant):
            remedies = list(_creating(ref, workload, sorted(dialled(facts, ref)))) if workload else []
            found = f"{Ref.of(workload)} is there to serve it." if workload else "No workload looks like its backend."
            evidence = [*map(told, facts.calls_to(ref)[:3]), found]
            summary = f"{ref} is called but does not exist"
            advice = f"Apply the manifests of {ref} and its workload again, or correct the address in its callers."
            fit = UNLIKELY if meant else POSSIBLE if not workload else FITTING if facts.copies(ref) else NAMED
            yield Finding("missing-service", ref, summary, advice, remedies, evidence, fit=fit, victims=[ref])


def other_namespaces(facts: Facts) -> Iterator[Finding]:
    """`wrong-address`: a name that does not resolve is that of a Service here, with another namespace or domain after
    it.
    """
    for ref, workload in facts.workloads.items():
        # A headless Service with no ready pod does not resolve either.
        down = {call.host for call in foreign_calls(facts.snapshot, workload) if call.service in facts.evidence.down}
        lost = [each.error for each in facts.errors_of(ref) if each.error.kind == "dns" and not each.service]
        for host in sorted({host for error in lost for host, _ in error.addresses} - down):
            service = facts.snapshot.get("Service", host.partition(".")[0])
            if service and ref not in facts.graph.uses(Ref.of(service)):
                problem = f"that name does not resolve; there is a {Ref.of(service)} in this namespace"
                for setting in (each for each in settings_of(facts.snapshot, workload) if host in each.text):
                    call = Call(ref, Ref.of(service), host, port_after(host, setting.text), setting)
                    yield _misdialled(facts, call, name_of(service), _port_of(service, call.port), problem, [ref])


def ports(facts: Facts) -> Iterator[Finding]:
    """`wrong-address`, `service-port`, `wrong-probe`: something connects to a port that the Service does not offer.

    A port that is dialled and not offered. A headless Service maps none, so there its pods' ports count.
    """
    for service in facts.in_scope("Service"):
        ref, is_direct = Ref.of(service), is_bypassed(service)
        callers, listening = dialled(facts, ref), {port["containerPort"] for port in ports_behind(facts, ref)}
        offered = listening if is_direct else {port["port"] for port in ports_of(service)}
        offer = f"{f'the pods of {ref} offer' if is_direct else f'{ref} offers'} only {plans.listed(offered)}"
        unused = [port for port in ports_of(service) if port["port"] not in callers and not is_direct]
        for number in sorted(callers.keys() - offered) if offered else ():
            failed = [observed for observed in facts.errors_about(ref) if observed.port in (None, number)]
            if not (failed or unanswered(facts, ref, number) or facts.is_subject(ref) or facts.may_fail_unseen(ref)):
                continue
            nearest, at = min(offered, key=lambda n: (n not in callers, abs(n - number))), written_at(service)
            if _is_only_probed(facts, ref) and not is_recent(facts, at):
                yield _misprobed(ref, offer, f"port {nearest}")
                continue
            calls = [call for call in facts.calls_to(ref) if call.port == number]
            holders = [call.setting.holder for call in calls] or [observed.source for observed in failed]
            redialled = [changed_at(facts, call) >= at for call in calls]
            moved_last = all(at > written_at(facts.get(holder) or service) for holder in holders)
            # A later deploy that left the address alone does not count.
            moved_last |= bool(calls) and was_edited(facts, service) and not any(redialled)
            is_wanted = number in listening or moved_last or len(callers[number]) > 1
            is_guilty = bool(unused) and is_wanted and not (calls and all(redialled))
            for call in calls:
                yield _misdialled(facts, call, call.host, nearest, offer, [ref], UNLIKELY if is_guilty else NAMED)
            if is_guilty or (number in listening and not is_direct):
                summary, advice = f"{offer}, but is called on {number}", f"Make {ref} and its callers agree on a port."
                plan, fit = _exposing(facts, service, unused, number, listening), NAMED if is_guilty else UNLIKELY
                yield Finding("service-port", ref, summary, advice, [plan], callers[number][:3], fit=fit, victims=[ref])


def resolvers(facts: Facts) -> Iterator[Finding]:
    """`dns-policy`, `host-alias`: a pod's `dnsPolicy`, `dnsConfig` or `hostAliases` hides a Service."""
    for ref, workload in facts.workloads.items():
        spec = pod_spec(workload)
        lost = [each.service for each in facts.errors_of(ref) if each.error.kind == "dns" and each.service]
        if not uses_cluster_dns(workload) and any(map(facts.get, lost)):
            wanted = "ClusterFirstWithHostNet" if spec.get("hostNetwork") else "ClusterFirst"
            earlier = plans.reverting(facts, workload, *((*POD, f) for f in ("dnsPolicy", "dnsConfig", "hostNetwork")))
            remedies = [*earlier[:1], plans.setting_of(facts, workload, (*POD, "dnsPolicy"), wanted)]
            summary = f"With dnsPolicy {spec.get('dnsPolicy')}, {ref} cannot resolve the names of Services"
            advice = f"Set the dnsPolicy of {ref} to {wanted}, or give it a dnsConfig that knows the cluster's names."
            yield Finding("dns-policy", ref, summary, advice, remedies)
        aliases = spec.get("hostAliases") or []
        for call in (call for call in facts.graph.calls if call.caller == ref) if aliases else ():
            service = facts.get(call.service)
            address = next((each["ip"] for each in aliases if call.host in each.get("hostnames", ())), None)
            may_fail = facts.is_failing(call.service) or facts.may_fail_unseen(call.service)
            if service and may_fail and address not in (None, service["spec"].get("clusterIP")):
                rest = [a | {"hostnames": [n for n in a.get("hostnames", ()) if n != call.host]} for a in aliases]
                change = plans.setting(workload, (*POD, "hostAliases"), [a for a in rest if a["hostnames"]] or None)
                summary = f"A hostAlias sends the calls of {ref} to {address}, and not to {call.service}"
                advice, plan = (
                    f"Take {call.host} out of the hostAliases of {ref}.",
                    plans.edit(facts, workload, [change]),
                )
                yield Finding("host-alias", ref, summary, advice, [plan], [told(call)], "suspect", victims=[ref])


def _is_only_probed(facts: Facts, service: Ref) -> bool:
    """Whether nothing dials it but a probe, whose URL a person may have mistyped."""
    probed = any(symptom.oracle == "requests" and service in symptom.about for symptom in facts.symptoms)
    return probed and not facts.graph.users(service)


def _misprobed(service: Ref, problem: str, likeliest: str) -> Finding:
    advice = f"Check the probe's URL; {likeliest or 'none'} is the likeliest value. If it is right, restore {service}."
    summary = f"The probe of {service} looks mistyped: {problem}"
    return Finding("wrong-probe", service, summary, advice, (), [f"No workload calls {service}."], fit=FITTING)


def _misdialled(
    facts: Facts, call: Call, host: str, port: int | None, problem: str, victims: Sequence[Ref], fit: int = NAMED
) -> Finding:
    changes: dict[Ref, list[Change]] = defaultdict(list)
    for setting in filter(None, (call.setting, call.port_setting)):
        holder = facts.get(setting.holder) or {}
        if setting.holder.kind != "Secret" and isinstance(old := lookup(holder, setting.path), str | list):
            moved = options.rewritten(old, lambda text: redirected(text, (call.host, call.port), (host, port)))
            if (new := str(port) if setting is call.port_setting else moved) != old:
                changes[setting.holder].append(plans.setting(holder, setting.path, new))
    remedies = [plans.edit(facts, obj, each) for ref, each in changes.items() if (obj := facts.get(ref))]
    setting = call.port_setting if call.port_setting and host == call.host else call.setting
    summary = f"{call.caller} connects to {call.address}, but {problem}"
    advice = f"Correct {setting.name} in {setting.holder}; {f'{host}:{port}' if port else host} is the likeliest value."
    # Another caller's errors about that Service say nothing of this call.
    fit = fit if facts.errors_of(call.caller) or not facts.errors_about(victims[0]) else UNLIKELY
    return Finding("wrong-address", setting.holder, summary, advice, remedies, [told(call)], fit=fit, victims=victims)


def _port_of(service: Json, port: int | None) -> int | None:
    offered = [each["port"] for each in ports_of(service)]
    return port if port in offered or not port or not offered else offered[0]


def _meant_by(facts: Facts, call: Call) -> Json | None:
    """The Service that the variable is named after, or the only one with that port, if the caller dials that too."""
    if named := service_named_by(facts, call.setting.name):
        return named
    offering = [
        each
        for each in facts.snapshot.all("Service")
        if call.port and _port_of(each, call.port) == call.port and ports_of(each)
    ]
    is_own = len(offering) == 1 and Ref.of(offering[0]) in facts.graph.uses(call.caller)
    # A program may have two such backends, and have lost one. An init container waits for what the program dials.
    return offering[0] if is_own and "initContainers" in call.setting.path and not facts.copies(call.service) else None


def _creating(ref: Ref, workload: Json, wanted: list[int]) -> Iterator[Plan]:
    listening = {port["containerPort"]: port for port in listening_ports(workload)}
    spare = [number for number in listening if number not in wanted]
    ports = []
    for number in wanted or listening:
        target = number if number in listening or not spare else spare[0]
        declared = listening.get(target, {})
        name = declared.get("name") if target == number else None
        protocol = declared.get("protocol", "TCP")
        ports.append({"name": name or f"port-{number}", "port": number, "targetPort": target, "protocol": protocol})
    selector = workload["spec"]["selector"].get("matchLabels") or labels_of(template_of(workload))
    spec: Json = {"selector": selector, "ports": ports}
    if workload["spec"].get("serviceName") == ref.name and all(p["port"] == p["targetPort"] for p in ports):
        spec["clusterIP"] = "None"  # only a headless Service gives a StatefulSet's pods their names
    if ports or "clusterIP" in spec:
        manifest = plans.manifest(ref, spec=spec)
        manifest["metadata"]["labels"] = selector
        yield Plan(summary=f"Create {ref} in front of {Ref.of(workload)}", actions=(Create(manifest=manifest),))


def _exposing(facts: Facts, service: Json, unused: list[Json], number: int, listening: set[int]) -> Plan:
    """Renumber the port that nobody dials, or add one if that would take a port from someone."""
    ports = service["spec"]["ports"]
    fitting = [port for port in unused if port.get("targetPort") == number] or (unused if len(ports) == 1 else [])
    if fitting:
        old = fitting[0]
        moved_too = number in listening and old.get("targetPort") == old["port"] and old["port"] not in listening
        new = old | {"port": number} | ({"targetPort": number} if moved_too else {})
        ports, summary = [new if port is old else port for port in ports], f"move port {old['port']} to {number}"
    else:
        added = {"name": f"port-{number}", "port": number, "targetPort": number, "protocol": "TCP"}
        ports, summary = [{"name": f"port-{p['port']}"} | p for p in ports] + [added], f"add port {number}"
    changes = diff(service, service | {"spec": service["spec"] | {"ports": ports}})
    return plans.edit(facts, service, changes, f"{Ref.of(service)}: {summary}")
