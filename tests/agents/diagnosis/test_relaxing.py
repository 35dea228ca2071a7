"""Limits, policies and autoscalers that are in the way."""

import pytest

from stratus.agents.diagnosis import diagnose
from stratus.tools.kube.objects import Json
from tests.agents.diagnosis.builders import (
    LONG_AGO,
    World,
    mounting,
    template,
)
from tests.agents.diagnosis.test_prerequisites import FORBIDDEN, LISTING, bind
from tests.agents.diagnosis.test_stopgaps import TIMED_OUT

CAPPED = {"type": "ScalingLimited", "status": "True", "reason": "TooManyReplicas"}


@pytest.mark.parametrize(
    ("text", "said", "grown"),
    [
        ("client_max_body_size 1k;", "client intended to send too large body: 2048 bytes", ["4k", "16k", "64k"]),
        ("max_batch_rows = 10", "batch of 50 rows exceeds max_batch_rows", ["40", "160", "640"]),
        ("opts = -Xmx48m", "java.lang.OutOfMemoryError: Java heap space", ["96m", "192m"]),
        ("lock_timeout = 2s", "canceling statement due to lock timeout", []),
        ("max_batch_rows = 10", "cannot render page 10", []),
    ],
)
def test_a_limit_that_an_error_names_grows_in_at_most_three_steps(world: World, text: str, said: str, grown) -> None:
    world.deploy("api", template("api", pod=mounting("conf")))
    world.add("ConfigMap", "conf", data={"app.conf": f"threads 8\n{text}\n"})
    world.log("api", f"ERROR {said}")
    files = [world.after(plan)["data"]["app.conf"] for cause in world.causes() for plan in cause.remedies]
    assert len(files) == len(grown)
    assert all(size in file and file.startswith("threads 8\n") for size, file in zip(grown, files, strict=True))


def test_a_limit_that_stratus_has_raised_is_not_raised_again(world: World) -> None:
    world.deploy("api", template("api", pod=mounting("conf")))
    world.edit(config := world.add("ConfigMap", "conf"), data={"app.conf": "max_batch_rows = 40"})
    config["metadata"]["managedFields"][0]["manager"] = "stratus"
    world.log("api", "ERROR batch of 50 rows exceeds max_batch_rows")
    assert "named-limit" not in [cause.rule for cause in world.causes()]


@pytest.mark.parametrize(("age", "is_blamed"), [(60, True), (LONG_AGO, False)])
def test_a_new_policy_is_blamed_for_a_call_that_hangs_with_no_error(world: World, age: float, is_blamed: bool) -> None:
    world.add("NetworkPolicy", "wall", age, spec={"podSelector": {"matchLabels": {"role": "db"}}})
    world.log("web", "ERROR api:7000: status 500")
    assert (world.causes()[0].rule == "network-policy") == is_blamed


def test_a_policy_that_forgot_dns_gets_just_that(world: World) -> None:
    world.add("NetworkPolicy", "wall", 60, spec={"podSelector": {}, "policyTypes": ["Egress"]})
    world.log("api", "ERROR lookup db on 10.0.0.10:53: i/o timeout")
    (rule,) = world.causes()[0].remedies[0].actions[0].manifest["spec"]["egress"]
    assert [(port["port"], port["protocol"]) for port in rule["ports"]] == [(53, "UDP"), (53, "TCP")]


@pytest.mark.parametrize(
    ("condition", "said", "bounds"),
    [
        (CAPPED, "at its maximum of 1", {"maxReplicas": 4}),
        (
            {"type": "ScalingActive", "status": "False", "message": "no request"},
            "no request",
            {"minReplicas": 2, "maxReplicas": 2},
        ),
    ],
)
def test_an_autoscaler_that_is_capped_or_blind_is_named_and_moved(
    world: World, condition: Json, said: str, bounds: Json
) -> None:
    spec = {"scaleTargetRef": {"kind": "Deployment", "name": "api"}, "maxReplicas": 1}
    world.add("HorizontalPodAutoscaler", "api", spec=spec, status={"conditions": [condition]})
    world.log("web", TIMED_OUT)
    cause = diagnose(world.evidence())[0]
    assert said in cause.summary
    assert world.after(cause.remedies[0])["spec"] == spec | bounds


def test_an_autoscaler_that_aims_far_too_low_gets_the_usual_target(world: World) -> None:
    def aiming(share: int) -> list[Json]:
        return [{"type": "Resource", "resource": {"name": "cpu", "target": {"averageUtilization": share}}}]

    for name, share, conditions in (("api", 20, [CAPPED]), ("db", 70, [])):
        spec = {"scaleTargetRef": {"kind": "Deployment", "name": name}, "maxReplicas": 1, "metrics": aiming(share)}
        world.add("HorizontalPodAutoscaler", name, spec=spec, status={"conditions": conditions})
    assert world.repaired()["spec"]["metrics"] == aiming(70)


@pytest.mark.parametrize(("account", "taken"), [("api", True), ("auditor", False)])
def test_a_refused_workload_gets_the_unused_account_of_its_own_name(world: World, account: str, taken: bool) -> None:
    bind(world, account)
    world.add("ServiceAccount", account)
    world.add("Role", "finder", rules=LISTING)
    world.log("api", FORBIDDEN)
    pods = [world.after(plan)["spec"]["template"]["spec"] for plan in world.causes()[0].remedies]
    assert [pod["serviceAccountName"] for pod in pods] == [account] * taken
