"""Finds what keeps doing the damage while it looks well itself, and stops it if no user calls it."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from decimal import Decimal
from functools import reduce

from stratus.agents.diagnosis.analysis.correlation import is_new, was_added
from stratus.agents.diagnosis.analysis.facts import Facts
from stratus.agents.diagnosis.analysis.relevance import NAMED, POSSIBLE, UNLIKELY, parts_of
from stratus.agents.diagnosis.evidence.copies import nodes
from stratus.agents.diagnosis.evidence.custom import CHAOS_MESH
from stratus.agents.diagnosis.evidence.history import last_write, written_at
from stratus.agents.diagnosis.evidence.quantities import amount
from stratus.agents.diagnosis.evidence.stores import holds_data, servers_of
from stratus.agents.diagnosis.finding import Claim, Finding
from stratus.agents.diagnosis.remedies import plans
from stratus.agents.diagnosis.rules.mitigate.capacity import load_on
from stratus.tools.actions import Edit, Plan, Scale
from stratus.tools.fields import lookup
from stratus.tools.kube.jobs import is_retried
from stratus.tools.kube.objects import Json, Ref, controller_of, created_at, labels_of, name_of, selects
from stratus.tools.kube.workloads import WORKLOAD_KINDS, adapter_of, desired_replicas, is_live, pod_spec

HOG_SHARE = Decimal("0.5")  # of a node
_CONTENDED = ("connections", "lock", "slow", "full", "overload")
_BUSY = re.compile(r"(?i)too many requests|(status|code|error|http)\W{1,4}429\b|resource_?exhausted|rate.?limit")
_PAUSE = ("metadata", "annotations", f"experiment.{CHAOS_MESH}/pause")


def competing(facts: Facts) -> Iterator[Finding]:
    """`noisy-neighbour`: a new workload uses the same server as a failing one, or a new Job calls an overloaded one.
    It is scaled to 0 or suspended. For a one-off pod, or a Job with no retries, the advice has the command.
    """
    victims = list(filter(facts.is_failing, facts.workloads))
    for suspect in facts.snapshot.all(*WORKLOAD_KINDS, "Job", "CronJob", "Pod"):
        if _is_background(facts, suspect) and Ref.of(suspect) not in facts.pod_failures:
            older = [each for each in victims if is_new(facts, suspect, each)]
            found = [finding for victim in older if (finding := _competing(facts, suspect, victim))]
            yield from sorted(found, key=lambda finding: -finding.fit)[:1]


def crowding(facts: Facts) -> Iterator[Finding]:
    """`crowded-out`: a new workload that nothing calls has taken a node's room. It gives up only as many pods as the
    victim needs.
    """
    for victim, ref, failure in facts.failures("scheduling"):
        lacking = re.search(r"Insufficient (cpu|memory)", failure.detail)
        resource = lacking[1] if lacking else ""
        sizes = [amount(lookup(node, ("status", "allocatable", resource))) for node in facts.snapshot.all("Node")]
        # The victim's own change goes back before a neighbour is touched.
        fit = POSSIBLE if any(p.relevance == NAMED for p in parts_of(facts, ref, facts.updates(victim))) else NAMED
        for hog in facts.snapshot.all("Deployment") if lacking and sizes else ():
            name, each = Ref.of(hog), _requested(hog, resource)
            placed = sum(bool(pod["spec"].get("nodeName")) and is_live(pod) for pod in facts.snapshot.pods_of(name))
            if (
                each
                and each * placed >= HOG_SHARE * min(sizes)
                and was_added(facts, hog, ref)
                and _can_stop(facts, hog)
            ):
                left = max(0, placed - math.ceil(_requested(victim, resource) * desired_replicas(victim) / each))
                plan = Plan(summary=f"Scale {name} to {left}", actions=(Scale(target=name, replicas=left),))
                summary = f"The new {name}, which nothing calls, has taken the {resource} that {ref} needs"
                advice = f"Add a node, or ask the owners of {name} to lower its requests or its priority."
                remedies = [plan if left else plans.stopping(name)]
                yield Finding("crowded-out", name, summary, advice, remedies, fit=fit, victims=[ref])


def injectors(facts: Facts) -> Iterator[Finding]:
    """`fault-injector`: a Chaos Mesh experiment or Schedule is running. Pausing it lifts its faults, and those that hit
    the same workload are paused together. Name its namespace with another `-n`.
    """
    running = {ref: victims for ref, obj in facts.custom.items() if (victims := _injected(facts, ref, obj))}
    for ref, victims in running.items():
        summary = f"{ref} in {ref.namespace} is injecting faults into {plans.listed(victims)}"
        advice = f"Pause it with `{plans.kubectl('annotate', ref)} {_PAUSE[-1]}=true`, and ask who runs it."
        together = {other: facts.custom[other] for other in sorted(running) if set(running[other]) & set(victims)}
        pauses = [plans.edit(facts, o, [plans.setting(o, _PAUSE, "true")], f"Pause {r}") for r, o in together.items()]
        yield Finding("fault-injector", ref, summary, advice, [reduce(plans.then, pauses)], victims=victims)


def with_writer_stopped(facts: Facts, finding: Finding) -> Finding:
    """Where a workload here wrote the fault, it may write it again. Then the repair has to stop it too."""
    culprit = facts.get(finding.culprit)
    named = facts.snapshot.workloads_named(last_write(culprit).get("manager", "")) if culprit else []
    writer = next(iter(facts.objects(named)), None)
    if not (writer and finding.remedies and writer is not culprit and _can_stop(facts, writer)):
        return finding
    ref, (first, *rest) = Ref.of(writer), finding.remedies
    advice = f"{ref} wrote it, and may do so again: correct what it writes to {finding.culprit}. {finding.advice}"
    return replace(finding, remedies=[first, plans.then(plans.stopping(ref), first), *rest], advice=advice)


def _competing(facts: Facts, suspect: Json, hurt: Ref) -> Finding | None:
    ref, used = Ref.of(suspect), servers_of(facts.snapshot, facts.graph, suspect)
    shared = sorted(used.keys() & servers_of(facts.snapshot, facts.graph, facts.workloads[hurt]).keys())
    known = facts.known_errors(hurt)
    waits = [(each, facts.server_in(each, error)) for each, error in known if error.meaning in _CONTENDED]
    waits += [(e, e.service) for e in facts.errors_of(hurt) if e.error.kind == "timeout" or _BUSY.search(e.error.line)]
    named = {server for _, server in waits}
    contended = [server for server in shared if not named.isdisjoint({server, *facts.graph.uses(server)})]
    is_routine = bool(controller_of(suspect))  # as a CronJob's runs are
    if ref.kind == "Job" and not is_routine and load_on(facts, hurt):  # any other caller may be a user's
        contended += [service for service in used if hurt in facts.graph.dependencies(service)]
    if not (contended or (not (known or is_routine or ref.kind == "Pod") and any(used[server] for server in shared))):
        return None
    servers = plans.listed(contended or shared)
    advice = f"Find out what {ref} does to {servers} before it runs again."
    if ref.kind == "Job" and not is_retried(suspect):
        command = f"""kubectl -n {ref.namespace} patch {str(ref).lower()} -p '{{"spec":{{"suspend":true}}}}'"""
        advice = f"If {ref} can be interrupted, run `{command}`. Stratus does not, since it must not run twice."
    if ref.kind == "Pod":
        advice = f"If {ref} can be given up, run `{plans.kubectl('delete', ref)}`. That cannot be undone."
    advice = " ".join([advice, *(error.next_step for _, error in known[:1])])
    tie = f"as the failing {hurt} does" if shared else f"while {hurt} is overloaded"
    summary = f"{ref} came {plans.ago(facts, written_at(suspect))}, and uses {servers} {tie}"
    remedies = [plans.stopping(ref)] if _can_stop(facts, suspect) else []
    if ref.kind == "CronJob" or (ref.kind == "Job" and contended):
        remedies = list(_suspending(facts, facts.snapshot.owner_of(suspect), with_runs=bool(contended)))
    claim: Claim = "suspect" if contended else "guess"
    commonest = max((each.error for each, _ in waits), key=lambda error: error.count, default=None)
    came_after = commonest and commonest.first < created_at(suspect)  # so it only waits like the others
    fit = UNLIKELY if came_after else NAMED if contended else POSSIBLE
    return Finding("noisy-neighbour", ref, summary, advice, remedies, (), claim, fit, [hurt], is_stopgap=True)


def _suspending(facts: Facts, owner: Ref, *, with_runs: bool) -> Iterator[Plan]:
    """A CronJob's suspension leaves its Jobs running, and a Job's leaves its CronJob to start the next."""
    jobs = [job for job in facts.snapshot.all("Job") if with_runs and facts.snapshot.owner_of(job) == owner]
    stoppable = [cron for cron in facts.snapshot.all("CronJob") if Ref.of(cron) == owner]
    stoppable += [job for job in jobs if _is_background(facts, job) and is_retried(job)]
    edits = [Edit(target=Ref.of(each), changes=(plans.setting(each, ("spec", "suspend"), True),)) for each in stoppable]
    if edits:
        names = plans.listed(edit.target for edit in edits)
        yield Plan(summary=f"Suspend {names}", actions=tuple(edits), stops_offender=True)


def _injected(facts: Facts, ref: Ref, obj: Json) -> list[Ref]:
    """The workloads that it is hitting, if it is a running experiment or Schedule. The failing ones come first."""
    is_over = lookup(obj, _PAUSE) == "true" or lookup(obj, ("status", "experiment", "desiredPhase")) == "Stop"
    is_scheduled = (controller_of(obj) or {}).get("kind") == "Schedule"
    if ref.group != CHAOS_MESH or is_over or is_scheduled or not re.search(r"Chaos$|^Schedule$", ref.kind):
        return []
    selectors = [value for path, value in nodes(obj["spec"]) if path[-1:] == ("selector",)]
    hit = [pod for pod in facts.snapshot.all("Pod") if any(_picks(each, ref.namespace, pod) for each in selectors)]
    owners = facts.scope.keys() & set(map(facts.snapshot.owner_of, hit))
    return sorted(owners, key=lambda each: (not facts.is_failing(each), each))


def _picks(selector: Json, home: str, pod: Json) -> bool:
    """Whether a Chaos Mesh selector may choose the pod."""
    namespace = Ref.of(pod).namespace
    if selector.get("pods"):
        return name_of(pod) in selector["pods"].get(namespace, ())
    labels = {"matchLabels": selector.get("labelSelectors"), "matchExpressions": selector.get("expressionSelectors")}
    return namespace in (selector.get("namespaces") or [home]) and selects(labels, labels_of(pod))


def _is_background(facts: Facts, obj: Json) -> bool:
    """Whether it is at work, and nothing calls it."""
    if obj["kind"] == "Pod":
        return not controller_of(obj) and is_live(obj)
    if obj["kind"] == "Job":
        return bool(obj.get("status", {}).get("active"))
    if obj["kind"] == "CronJob":
        return bool(obj.get("status", {}).get("lastScheduleTime")) and not obj["spec"].get("suspend")
    return bool(desired_replicas(obj)) and not facts.graph.users(Ref.of(obj))


def _can_stop(facts: Facts, obj: Json) -> bool:
    is_free = not (holds_data(obj) or facts.sole_scaler(Ref.of(obj)))
    return adapter_of(obj).is_scalable and is_free and _is_background(facts, obj)


def _requested(workload: Json, resource: str) -> Decimal:
    """By one pod. A limit stands in for a missing request."""
    resources = [container.get("resources") or {} for container in pod_spec(workload)["containers"]]
    asked = [lookup(each, ("requests", resource)) or lookup(each, ("limits", resource)) for each in resources]
    return sum(map(amount, asked), Decimal(0))
