"""What keeps a workload's template from reaching its broken pods, and how to release it."""

from dataclasses import dataclass

from stratus.agents.diagnosis import plans
from stratus.agents.diagnosis.case import Case
from stratus.tools.actions import Action, Delete, Edit, Plan
from stratus.tools.fields import lookup
from stratus.tools.kube.objects import Json, Ref, is_terminating
from stratus.tools.kube.workloads import is_ready

_PARTITION = ("spec", "updateStrategy", "rollingUpdate", "partition")


@dataclass(frozen=True)
class Hold:
    reason: str
    release: str
    actions: tuple[Action, ...]
    is_chosen: bool = True  # by a setting, which no transaction gets round by itself


def hold_on(case: Case, workload: Json) -> Hold | None:
    ref = Ref.of(workload)
    if workload["spec"].get("paused"):
        resume = Edit(target=ref, changes=(plans.setting(workload, ("spec", "paused"), None),))
        return Hold("its rollout is paused", "resume the rollout", (resume,))
    broken = sorted(Ref.of(pod) for pod in case.snapshot.pods_of(ref) if not (is_ready(pod) or is_terminating(pod)))
    if not broken:
        return None
    deletes, replace = tuple(Delete(target=pod) for pod in broken), "replace the broken pods"
    if lookup(workload, ("spec", "updateStrategy", "type")) == "OnDelete":
        return Hold("its update strategy is OnDelete", replace, deletes)
    if ref.kind != "StatefulSet":
        return None
    first = lookup(workload, ("spec", "ordinals", "start")) or 0
    partition = lookup(workload, _PARTITION)
    if partition and (lowest := min(int(pod.name.rpartition("-")[2]) for pod in broken) - first) < partition:
        lower = Edit(target=ref, changes=(plans.setting(workload, _PARTITION, lowest),))
        return Hold(f"its partition is {partition}", f"lower the partition to {lowest}", (lower,))
    return Hold("a StatefulSet does not replace a pod that is not ready", replace, deletes, is_chosen=False)


def released(case: Case, workload: Json, plan: Plan) -> Plan:
    """The plan, followed by what its edit of the template needs in order to reach the pods."""
    hold = hold_on(case, workload)
    if not (hold and hold.is_chosen and any(action.target == Ref.of(workload) for action in plan.actions)):
        return plan
    return Plan(summary=f"{plan.summary}, and {hold.release}", actions=(*plan.actions, *hold.actions))
