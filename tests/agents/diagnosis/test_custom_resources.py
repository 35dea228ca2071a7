"""Custom resources, operators and fault injectors."""

import json

import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from stratus.agents.diagnosis import Evidence, diagnose
from stratus.tools.actions import Delete
from stratus.tools.fields import apply
from stratus.tools.kube.objects import LAST_APPLIED, Json, Ref, format_time
from tests.agents.diagnosis.builders import (
    CRASHING,
    LONG_AGO,
    NAMESPACE,
    NOW,
    World,
    template,
)


def custom(world: World, kind: str, group: str, spec: Json, age: float = LONG_AGO, namespace: str = NAMESPACE) -> Json:
    metadata = {"name": "it", "namespace": namespace, "creationTimestamp": format_time(NOW - age)}
    obj = {"apiVersion": f"{group}/v1", "kind": kind, "metadata": metadata, "spec": spec}
    world.more["custom"] = (*world.more.get("custom", ()), obj)
    return obj


def first_edit(world: World, obj: Json) -> Json:
    edit = world.causes()[0].remedies[0].actions[0]
    assert edit.target == Ref.of(obj)
    return apply(obj, edit.changes)


@pytest.mark.parametrize(("host", "age", "blamed"), [("db", 60, True), ("mailer", 60, False), ("db", LONG_AGO, False)])
def test_a_new_custom_resource_is_a_suspect_if_it_names_what_fails(world: World, host: str, age: float, blamed: bool):
    route = custom(world, "VirtualService", "networking.istio.io", {"hosts": [f"{host}.blog.svc"]}, age)
    world.log("api", "ERROR db:7000: status 503")
    actions = [plan.actions for cause in world.causes() for plan in cause.remedies]
    assert actions == [(Delete(target=Ref.of(route)),)] * blamed


WORDS = st.sampled_from(["selector", "labels", "matchLabels", "matchExpressions", "key", "name", "template", "db"])
LEAVES = st.booleans() | st.integers(0, 9) | WORDS
ANYTHING = st.recursive(LEAVES, lambda inner: st.lists(inner) | st.dictionaries(WORDS, inner), max_leaves=6)


@settings(derandomize=True, max_examples=40, deadline=None, phases=[Phase.generate])
@given(st.dictionaries(WORDS, ANYTHING, max_size=3), st.dictionaries(WORDS, ANYTHING, max_size=3))
def test_a_custom_resource_of_any_shape_leaves_the_diagnosis_whole(before: Json, after: Json) -> None:
    world = World()
    world.edit_after_apply(custom(world, "Thing", "example.com", before), spec=after)
    world["Deployment/db"]["spec"]["replicas"] = 0
    world.log("api", "ERROR db:7000: connection refused")
    assert world.causes()[0].rule == "scaled-to-zero"


def operated(world: World, spec: Json) -> Json:
    owner = custom(world, "Store", "example.com", spec)
    above = {"apiVersion": owner["apiVersion"], "kind": "Store", "name": "it", "controller": True}
    world["Deployment/db"]["metadata"]["ownerReferences"] = [above]
    return owner


def test_an_operator_s_workload_is_repaired_in_its_custom_resource(world: World) -> None:
    world.deploy("db", template("db"), template("db", image="registry.example/blog:1.5"))
    owner = operated(world, {"version": "1.5", "size": 1})
    world.fail("db", CRASHING)
    assert first_edit(world, owner)["spec"] == {"version": "1.4", "size": 1}
    assert "make any change in Store/it" in world.causes()[0].advice


def test_an_edited_custom_resource_goes_back_and_is_never_deleted(world: World) -> None:
    owner = operated(world, {"mode": "fast"})
    owner["metadata"]["annotations"] = {LAST_APPLIED: json.dumps(owner)}
    world.edit(owner, spec={"mode": "strict"})
    world.log("api", "ERROR db:7000: status 500")
    assert first_edit(world, owner)["spec"] == {"mode": "fast"}
    assert {action.verb for cause in world.causes() for plan in cause.remedies for action in plan.actions} == {"edit"}


def test_a_recording_keeps_custom_resources(world: World, tmp_path) -> None:
    custom(world, "VirtualService", "networking.istio.io", {"hosts": ["web"], "password": "hunter-two"}, 60)
    world.evidence().save(path := tmp_path / "incident.json")
    assert diagnose(Evidence.load(path))[0].culprit.kind == "VirtualService"
    assert "hunter" not in path.read_text()


@pytest.mark.parametrize(
    ("role", "namespace", "paused"), [("db", NAMESPACE, True), ("mailer", NAMESPACE, False), ("db", "other", False)]
)
def test_a_fault_injector_on_the_failing_path_is_paused(world: World, role: str, namespace: str, paused: bool) -> None:
    selector = {"namespaces": [namespace], "labelSelectors": {"role": role}}
    spec = {"type": "NetworkChaos", "networkChaos": {"action": "loss", "mode": "all", "selector": selector}}
    schedule = custom(world, "Schedule", "chaos-mesh.org", spec, namespace="chaos-mesh")
    world.log("api", "ERROR db:7000: i/o timeout")
    assert (world.causes()[0].rule == "fault-injector") == paused
    if paused:
        schedule |= first_edit(world, schedule)
        assert schedule["metadata"]["annotations"] == {"experiment.chaos-mesh.org/pause": "true"}
        assert world.causes()[0].rule != "fault-injector"


def test_fault_injectors_that_hit_one_workload_are_paused_together(world: World) -> None:
    for kind, role in (("NetworkChaos", "db"), ("StressChaos", "db"), ("PodChaos", "web")):
        custom(world, kind, "chaos-mesh.org", {"selector": {"labelSelectors": {"role": role}}})
    world.log("api", "ERROR db:7000: i/o timeout")
    paused = {tuple(action.target.kind for action in plan.actions) for c in world.causes() for plan in c.remedies}
    assert paused == {("NetworkChaos", "StressChaos"), ("PodChaos",)}
