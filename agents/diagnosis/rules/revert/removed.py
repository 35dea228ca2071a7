"""What is needed and has been taken away: an object of which a copy is left, a key, or replicas."""

from collections.abc import Iterator
from dataclasses import replace

from stratus.agents.diagnosis.analysis.correlation import is_on_failing_path, is_recent, on_failing_path
from stratus.agents.diagnosis.analysis.facts import Facts
from stratus.agents.diagnosis.analysis.relevance import FITTING, NAMED, POSSIBLE, UNLIKELY
from stratus.agents.diagnosis.evidence.copies import Copy, is_whole
from stratus.agents.diagnosis.evidence.history import last_applied, touched_at
from stratus.agents.diagnosis.evidence.stores import holds_data, servers_of
from stratus.agents.diagnosis.finding import Finding
from stratus.agents.diagnosis.remedies import plans
from stratus.tools.actions import Action, Create, Plan, Restart, Scale
from stratus.tools.fields import lookup
from stratus.tools.kube.objects import Json, Ref, created_at, labels_of
from stratus.tools.kube.workloads import (
    adapter_of,
    config_references,
    desired_replicas,
    is_live,
    is_workload,
    template_of,
)


def services(facts: Facts) -> Iterator[Finding]:
    """`deleted-object`: a Service, the workload behind it, or both are gone. They are restored if a copy is left."""
    for ref in sorted(ref for ref in facts.scope if ref.kind == "Service"):
        gone = [] if facts.get(ref) else facts.copies(ref)[:1]
        if not (facts.is_failing(ref) or (gone and facts.may_fail_unseen(ref))):
            continue
        if (service := facts.get(ref) or (gone and gone[0].object)) and not facts.graph.backends.selected(service):
            gone += _lost_backend(facts, service)
        if gone:
            yield _restoring(facts, gone, ref)


def references(facts: Facts) -> Iterator[Finding]:
    """`deleted-object`: an object or a key that pods need in order to start is gone. A copy is restored."""
    for _, victim, failure in facts.failures("reference", "admission"):
        for ref in facts.graph.uses(victim):
            if ref.kind in ("Service", *facts.snapshot.forbidden) or ref.name not in failure.detail:
                continue
            # A controller that was refused waits ever longer before it tries again.
            waking = [Restart(target=victim)] if failure.kind == "admission" else []
            if not (obj := facts.get(ref)) and (copies := facts.copies(ref)):
                yield _restoring(facts, copies[:1], victim, *waking)
            elif not obj and ref.kind == "ServiceAccount":  # its name is all that a pod needs of it
                plan = Plan(summary=f"Create {ref}", actions=(Create(manifest=plans.manifest(ref)), *waking))
                summary = f"{ref} is needed, but does not exist"
                advice = f"Apply {ref} from its source, which may give it pull secrets or a cloud identity."
                yield Finding("deleted-object", ref, summary, advice, [plan], fit=POSSIBLE, victims=[victim])
            for update in facts.updates(obj) if obj and ref.kind == "ConfigMap" else ():
                if obj and (
                    lost := [c for c in update.reverts if c.before is None and str(c.path[-1]) in failure.detail]
                ):
                    summary = f"{ref} has lost the key {lost[0].path[-1]}, which is needed"
                    advice, plan = f"Restore {ref} from its source.", plans.edit(facts, obj, lost)
                    yield Finding("deleted-object", ref, summary, advice, [plan], victims=[victim])
                    break


def optional_config(facts: Facts) -> Iterator[Finding]:
    """`deleted-object`: a failing workload runs without a ConfigMap that it names. A copy is restored."""
    for victim in on_failing_path(facts):
        failure = facts.pod_failures.get(victim)
        for ref in facts.graph.uses(victim) if not failure or failure.may_be_inherited else ():
            if ref.kind == "ConfigMap" and not facts.get(ref) and (copies := facts.copies(ref)):
                yield replace(_restoring(facts, copies[:1], victim, Restart(target=victim)), claim="suspect")


def replicas(facts: Facts) -> Iterator[Finding]:
    """`scaled-to-zero`, `scaled-down`: replicas were cut, or an autoscaler was edited. Nothing is scaled against KEDA.

    Fewer pods break no invariant, so unless there are none this is a suspect only where calls are slow, or where each
    pod has a name of its own.
    """
    for workload in (each for each in facts.workloads.values() if adapter_of(each).is_scalable):
        ref, now, (size, source) = Ref.of(workload), desired_replicas(workload), _former_size(facts, workload)
        plan = Plan(summary=f"Scale {ref} to {size}, {source}", actions=(Scale(target=ref, replicas=size),))
        if not now:
            yield from _stopped(facts, workload, plan)
        elif size > now and _has_resized(facts, workload) and (facts.is_slow(ref) or adapter_of(ref).has_ordinals):
            summary = f"{ref} is on the failing path, and has been scaled down to {now}"
            advice = f"Compare the load on {ref} with what its pods can take."
            yield Finding("scaled-down", ref, summary, advice, [plan], (), "suspect", FITTING, [ref])


def added_replicas(facts: Facts) -> Iterator[Finding]:
    """`scaled-up`: a workload has just grown past its recorded size. Its server may have no connection left, or its
    pods may each hold a part of what callers expect in one place.
    """
    errors = facts.all_known_errors
    full = {facts.server_in(observed, error) for observed, error in errors if error.meaning == "connections"}
    for workload in (each for each in facts.workloads.values() if adapter_of(each).is_scalable):
        ref, now, former = Ref.of(workload), desired_replicas(workload), _recorded_size(facts, workload)
        born = sorted(map(created_at, facts.snapshot.pods_of(ref)))
        if not former or (size := former[0]) >= min(now, len(born)) or facts.autoscaler_of(ref):
            continue
        uses = {*servers_of(facts.snapshot, facts.graph, workload), *facts.graph.dependencies(ref)}
        if not (full.isdisjoint(uses) or holds_data(workload)):
            fit, why = NAMED, "connections ran out"
        elif is_on_failing_path(facts, ref) and not (facts.has_timeouts or errors or facts.failing_callees(ref)):
            fit, why = POSSIBLE if holds_data(workload) else UNLIKELY, "they may not share their state"
        else:  # under load, more pods are somebody's remedy
            continue
        if born[size] > born[size - 1] and is_recent(facts, born[size]):
            plan = Plan(summary=f"Scale {ref} to {size}, {former[1]}", actions=(Scale(target=ref, replicas=size),))
            summary = f"{ref} grew from {size} to {now} pods {plans.ago(facts, born[size])}, and {why}"
            advice = f"Before scaling {ref} up again, see that its pods can share their server and their state."
            yield Finding("scaled-up", ref, summary, advice, [plan], (), "suspect", fit, [ref])


def _has_resized(facts: Facts, workload: Json) -> bool:
    ref = Ref.of(workload)
    return is_recent(facts, touched_at(workload)) and is_on_failing_path(facts, ref) and not facts.autoscaler_of(ref)


def _stopped(facts: Facts, workload: Json, plan: Plan) -> Iterator[Finding]:
    ref = Ref.of(workload)
    emptied = [service for service in facts.graph.users(ref) if not _has_others(facts, service, ref)]
    callers = sorted({caller for service in emptied for caller in facts.graph.users(service)} - {ref})
    noticed = facts.is_subject(ref) or any(map(facts.is_failing, emptied))
    if scaler := facts.sole_scaler(ref):
        summary = f"{ref} is called, but {scaler} keeps it at zero, and would take back any other number"
        advice = f"See why it does not scale with `{plans.kubectl('describe', scaler)}`, or raise its minimum."
        yield from [Finding("scaled-to-zero", scaler, summary, advice, fit=FITTING, victims=[ref])] if noticed else ()
    elif noticed or _may_be_missed(facts, workload, emptied, callers):
        summary = f"{ref} is scaled to zero, but is still {'called' if callers else 'needed'}"
        advice = f"Find out who scaled {ref} down. If that was meant, its callers must stop calling it."
        evidence = [f"{service} has no other backend." for service in emptied]
        evidence += [f"It is called by {', '.join(map(str, callers[:5]))}."] if callers else []
        yield Finding("scaled-to-zero", ref, summary, advice, [plan], evidence, victims=[] if noticed else [ref])


def _has_others(facts: Facts, service: Ref, workload: Ref) -> bool:
    """Other backends, or other pods, as when an Argo Rollout takes its template from a Deployment at zero."""
    selector = (lookup(facts.get(service), ("spec", "selector")) or {}).items()
    pods = (pod for pod in facts.snapshot.all("Pod") if selector and selector <= labels_of(pod).items())
    has_pods = any(is_live(pod) and facts.snapshot.owner_of(pod) != workload for pod in pods)
    return has_pods or any(each["spec"].get("replicas", 1) for each in facts.backends_of(service))


def _restoring(facts: Facts, gone: list[Copy], victim: Ref, *then: Action) -> Finding:
    last, names = gone[-1], ", ".join(str(Ref.of(copy.object)) for copy in gone)
    known = f"was healthy {plans.ago(facts, last.healthy_at)}" if last.healthy_at else f"is in {last.origin}"
    possible = all(copy.object["kind"] != "Secret" and is_whole(copy.object) for copy in gone)
    actions = (*(Create(manifest=copy.object) for copy in gone), *then)
    remedies = [Plan(summary=f"Create {names} again", actions=actions)] if possible else []
    ref, advice = Ref.of(last.object), f"Apply {names} again from its source, and find out who deleted it."
    summary = f"{ref} is needed, but has been deleted"
    return Finding("deleted-object", ref, summary, advice, remedies, [f"It {known}."], victims=[victim])


def _lost_backend(facts: Facts, service: Json) -> list[Copy]:
    selector = (service["spec"].get("selector") or {}).items()
    for ref in sorted({Ref.of(copy.object) for copy in facts.evidence.copies if is_workload(copy.object)}):
        copy = facts.copies(ref)[0]
        if selector and not facts.get(ref) and selector <= labels_of(template_of(copy.object)).items():
            needed = {facts.snapshot.ref(*named) for named in config_references(copy.object)}
            return [*(c for each in sorted(needed) if not facts.get(each) for c in facts.copies(each)[:1]), copy]
    return []


def _may_be_missed(facts: Facts, workload: Json, emptied: list[Ref], callers: list[Ref]) -> bool:
    """For one that no error names. If it was stopped long before the incident, it was retired."""
    stopped = touched_at(workload)
    if stopped and not is_recent(facts, stopped):
        return False
    if not callers:
        is_served = facts.graph.users(Ref.of(workload)) and not emptied
        return bool(stopped) and not is_served and is_on_failing_path(facts, Ref.of(workload))
    failing = any(facts.pod_failures[caller].may_be_inherited for caller in callers if caller in facts.pod_failures)
    return failing or any(symptom.oracle != "health" for symptom in facts.symptoms)


def _former_size(facts: Facts, workload: Json) -> tuple[int, str]:
    if scaler := facts.autoscaler_of(Ref.of(workload)):
        return max(1, scaler["spec"].get("minReplicas", 1)), "its autoscaler's minimum"
    return _recorded_size(facts, workload) or (1, "the least that serves")


def _recorded_size(facts: Facts, workload: Json) -> tuple[int, str] | None:
    for copy in facts.copies(Ref.of(workload)):
        if isinstance(replicas := lookup(copy.object, ("spec", "replicas")), int) and replicas > 0:
            return replicas, "as when it was last healthy" if copy.healthy_at else f"as in {copy.origin}"
    applied = lookup(last_applied(workload), ("spec", "replicas"))
    return (applied, "as last applied") if isinstance(applied, int) and applied > 0 else None
