"""A workload that something calls must have replicas, and as many as its load needs."""

from collections.abc import Iterator

from stratus.agents.cause import Cause
from stratus.agents.diagnosis import plans
from stratus.agents.diagnosis.case import Case, quote
from stratus.agents.diagnosis.history import last_applied, written_at
from stratus.agents.diagnosis.suspicion import is_recent, is_suspect, was_edited
from stratus.tools.actions import Plan, Scale
from stratus.tools.fields import lookup
from stratus.tools.kube.objects import Json, Ref
from stratus.tools.kube.workloads import desired_replicas

_MOST = ("spec", "maxReplicas")


def scaled_to_zero(case: Case) -> Iterator[Cause]:
    for workload in case.within_reach("Deployment", "StatefulSet"):
        ref = Ref.of(workload)
        if desired_replicas(workload):
            continue
        emptied = [
            service
            for service in case.graph.users(ref)
            if not any((other := case.get(each)) and _serves(other) for each in case.graph.uses(service))
        ]
        callers = sorted({caller for service in emptied for caller in case.graph.users(service)} - {ref})
        noticed = case.is_subject(ref) or any(map(case.is_failing, emptied))
        if not (callers or noticed or (ref in case.silent_reach and is_recent(case, written_at(workload)))):
            continue
        replicas, source = _former_size(case, workload)
        evidence = [f"{ref} has 0 replicas.", *(f"{service} has no other backend." for service in emptied)]
        if callers:
            evidence.append(f"It is called by {', '.join(map(str, callers[:5]))}.")
        scale = Scale(target=ref, replicas=replicas)
        yield Cause(
            rule="scaled-to-zero",
            culprit=ref,
            summary=f"{ref} is scaled to zero, but is still {'called' if callers else 'needed'}",
            confidence=0.95 if noticed else 0.5,
            evidence=(*evidence, *quote(case.errors_about(ref))),
            remedies=(Plan(summary=f"Scale {ref} to {replicas}, {source}", actions=(scale,)),),
            advice=f"Find out who scaled {ref} down. If that was meant, its callers must stop calling it.",
        )


def scaled_down(case: Case) -> Iterator[Cause]:
    """Fewer pods break no invariant, so this is a suspect only where calls are slow or nothing else is known."""
    for workload in case.within_reach("Deployment", "StatefulSet"):
        ref, now = Ref.of(workload), desired_replicas(workload)
        if not (now and is_suspect(case, ref) and case.is_slow(ref)):
            continue
        if scaler := _scaler_of(case, workload):
            reverts = [change for step in case.steps(scaler) for change in step.reverts if change.path == _MOST]
            cuts = [change for change in reverts if now >= change.before < change.after]
            culprit, remedies = scaler, [plans.edit(case, scaler, [cut]) for cut in cuts[:1]]
        else:
            culprit, (replicas, source) = workload, _former_size(case, workload)
            scale = Plan(
                summary=f"Scale {ref} to {replicas}, {source}", actions=(Scale(target=ref, replicas=replicas),)
            )
            remedies = [scale] if replicas > now else []
        if remedies and was_edited(case, culprit):
            strained = case.errors_about(ref) or case.strains(ref)
            yield Cause(
                rule="scaled-down",
                culprit=Ref.of(culprit),
                summary=f"{ref} is on the failing path, and has been scaled down to {now}",
                confidence=0.6 if strained else 0.3,
                evidence=(*plans.last_written(case, culprit), *quote(case.errors_about(ref))),
                remedies=tuple(remedies),
                advice=f"Compare the load on {ref} with what its pods can take.",
            )


def _serves(backend: Json) -> bool:
    return bool(backend["spec"].get("replicas", 1))


def _scaler_of(case: Case, workload: Json) -> Json | None:
    for scaler in case.snapshot.all("HorizontalPodAutoscaler"):
        target = scaler["spec"]["scaleTargetRef"]
        if (target["kind"], target["name"]) == (workload["kind"], workload["metadata"]["name"]):
            return scaler
    return None


def _former_size(case: Case, workload: Json) -> tuple[int, str]:
    if scaler := _scaler_of(case, workload):
        return max(1, scaler["spec"].get("minReplicas", 1)), "its autoscaler's minimum"
    for copy in case.copies(Ref.of(workload)):
        if isinstance(replicas := lookup(copy.object, ("spec", "replicas")), int) and replicas > 0:
            return replicas, "as when it was last healthy" if copy.healthy_at else f"as in {copy.origin}"
    applied = lookup(last_applied(workload), ("spec", "replicas"))
    return (applied, "as last applied") if isinstance(applied, int) and applied > 0 else (1, "the least that serves")
