"""Nodes that are dead, sick or tainted."""

import pytest

from stratus.agents.diagnosis import diagnose
from stratus.tools.actions import Evict
from tests.agents.diagnosis.builders import (
    UNREADY,
    World,
    patched,
    ref,
    template,
)
from tests.agents.diagnosis.test_stopgaps import logs, replicate

READY = {"conditions": [{"type": "Ready", "status": "True"}]}


@pytest.mark.parametrize("others", [0, 1])
def test_work_moves_off_a_dead_node_if_there_is_another_and_data_stays(world: World, others: int) -> None:
    world.deploy("db", template("db", image="postgres:17"))
    world.add("Node", "n1", spec={}, status={"conditions": [{"type": "Ready", "status": "Unknown"}]})
    for _ in range(others):
        world.add("Node", "n2", spec={}, status=READY)
    for name in ("api", "db"):
        world[f"Pod/{name}-pod"]["spec"]["nodeName"] = "n1"
        world.fail(name, UNREADY)
    (cause,) = world.causes()
    assert cause.external == (not others)
    assert [plan.actions[1:] for plan in cause.remedies] == [(Evict(target=ref("api-pod", "Pod")),)] * others
    assert all(world.after(plan)["spec"] == {"unschedulable": True} for plan in cause.remedies)


def test_a_ready_node_is_blamed_when_only_its_replicas_fail(world: World) -> None:
    for name in ("n0", "n1"):
        world.add("Node", name, spec={}, status=READY)
    for number, pod in enumerate(replicate(world, "api", 4)):
        pod["spec"]["nodeName"] = f"n{number % 2}"
        logs(world, pod["metadata"]["name"], "ERROR input/output error" * (number % 2))
    cause = diagnose(world.evidence())[0]
    assert (cause.rule, cause.culprit.name) == ("sick-node", "n1")
    assert [action.target.name for action in cause.remedies[0].actions] == ["n1", "api-pod1", "api-pod3"]


@pytest.mark.parametrize(
    ("key", "is_new", "removed"),
    [("drill", True, True), ("drill", False, False), ("node.kubernetes.io/not-ready", True, False)],
)
def test_only_a_new_taint_of_somebody_s_own_is_removed(world: World, key: str, is_new: bool, removed: bool) -> None:
    world.leave_unscheduled("db", "1 node(s) had untolerated taint(s)")
    world["Node/n1"]["spec"] = {"taints": [{"key": key, "effect": "NoSchedule"}]}
    if is_new:
        patched(world["Node/n1"], {"f:spec": {"f:taints": {}}})
    assert [world.after(plan)["spec"] for cause in world.causes() for plan in cause.remedies] == [{}] * removed


def test_a_workload_that_asks_for_tainted_nodes_tolerates_them(world: World) -> None:
    world.deploy("db", template("db", pod={"nodeSelector": {"zone": "a"}}))
    world.leave_unscheduled("db", "1 node(s) had untolerated taint(s)")
    world.add("Node", "n2")
    world["Node/n1"]["spec"] = {"taints": (taints := [{"key": "data", "value": "yes", "effect": "NoSchedule"}])}
    assert world.repaired()["spec"]["template"]["spec"]["tolerations"] == taints
