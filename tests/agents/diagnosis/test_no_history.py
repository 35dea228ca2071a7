"""Faults of which no earlier state is left, and whose workload shares its image with no other."""

import pytest

from stratus.tools.actions import Delete
from stratus.tools.kube.objects import Json, format_time
from tests.agents.diagnosis.builders import CRASHING, NOW, OUT_OF_MEMORY, UNREADY, World, main, ref, template

ALONE = "registry.example/api:3"
NOT_FOUND = "Readiness probe failed: HTTP probe failed with statuscode: 404"


def test_a_probe_that_never_passed_tries_the_nearest_usual_path(world: World) -> None:
    world.deploy("api", template("api", image=ALONE, readinessProbe={"httpGet": {"path": "/helthz", "port": 7000}}))
    world.fail("api", UNREADY, event=NOT_FOUND)
    assert main(world.repaired())["readinessProbe"]["httpGet"]["path"] == "/healthz"


def test_a_change_is_reverted_before_any_path_is_guessed(world: World) -> None:
    probed = {"image": ALONE, "readinessProbe": {"httpGet": {"path": "/healthz", "port": 7000}}}
    world.deploy("api", template("api", **probed), template("api", {"PREFIX": "v2"}, **probed))
    world.fail("api", UNREADY, event=NOT_FOUND)
    assert not main(world.repaired()).get("env")


def test_memory_grows_in_three_steps_for_a_container_that_never_started(world: World) -> None:
    world.deploy("api", template("api", image=ALONE, resources={"limits": {"memory": "48Mi"}}))
    world.fail("api", OUT_OF_MEMORY)
    limits = [main(world.after(plan))["resources"]["limits"]["memory"] for plan in world.causes()[0].remedies]
    assert limits == ["256Mi", "512Mi", "1Gi"]


@pytest.mark.parametrize(("value", "moved"), [("7000", "9100"), (":7000", ":9100"), ("localhost:7000", None)])
def test_a_sidecar_gives_up_the_port_on_which_it_listens(world: World, value: str, moved: str | None) -> None:
    made = template("api", image=ALONE)
    made["spec"]["containers"].append({"name": "side", "image": "side:1", "env": [{"name": "AT", "value": value}]})
    world.deploy("api", made)
    world.fail("api", CRASHING)
    world.log("api", "ERROR bind: address already in use")
    sidecars = [world.after(plan)["spec"]["template"]["spec"]["containers"][1] for plan in world.causes()[0].remedies]
    assert [each["env"][0]["value"] for each in sidecars[:1]] == ([moved] if moved else [])


def test_a_boolean_that_was_just_written_is_flipped(world: World) -> None:
    world.deploy("api", template("api", envFrom=[{"configMapRef": {"name": "options"}}]))
    config = world.add("ConfigMap", "options", data={"STRICT": "True", "CACHE": "true"})
    config["metadata"]["managedFields"] = [
        {"manager": manager, "time": format_time(NOW - age), "fieldsV1": {"f:data": {f"f:{key}": {}}}}
        for manager, age, key in (("helm", 9000, "CACHE"), ("kubectl-patch", 60, "STRICT"))
    ]
    world.fail("api", CRASHING)
    assert world.repaired()["data"] == {"STRICT": "False", "CACHE": "true"}


def test_a_config_that_changed_under_a_crashing_reader_comes_first_with_no_copy_of_it(world: World) -> None:
    world.deploy("api", template("api", envFrom=[{"configMapRef": {"name": "options"}}]))
    world.edit(world.add("ConfigMap", "options"), data={"LAYOUT": "second"})
    world.fail("api", CRASHING)
    assert world.causes()[0].culprit == ref("options", "ConfigMap")


def test_an_argo_rollout_is_reverted_like_a_deployment(world: World) -> None:
    rollout = world.deploy("api", template("api"), template("api", image=ALONE))
    world.fail("api", CRASHING)
    kind = {"apiVersion": "argoproj.io/v1alpha1", "kind": "Rollout"}
    world.objects["Rollout", "api"] = world.objects.pop(("Deployment", "api")) | kind
    for number in "12":
        metadata = world[f"ReplicaSet/api-{number}"]["metadata"]
        metadata["ownerReferences"][0] |= kind
        metadata["annotations"] = {"rollout.argoproj.io/revision": number}
    assert main(world.repaired())["image"] != main(rollout)["image"]


@pytest.mark.parametrize(
    ("said", "links"),
    [
        ("ValueError: invalid literal for int() with base 10: 'udp://10.96.0.7:7000'", [False]),
        ('panic: strconv.Atoi: parsing "tcp://10.96.0.7:7000": invalid syntax', [False]),
        ("FATAL cannot listen on 'tcp://0.0.0.0:7000'", []),
    ],
)
def test_the_variables_that_services_add_go_if_a_program_trips_over_one(world: World, said: str, links) -> None:
    world["Service/mailer"]["spec"]["clusterIP"] = "10.96.0.7"
    world.fail("db", CRASHING)
    world.log("db", said)
    (cause,) = world.causes()
    assert [world.after(plan)["spec"]["template"]["spec"]["enableServiceLinks"] for plan in cause.remedies] == links


@pytest.mark.parametrize("volumes", [[], [{"name": "run", "emptyDir": {}}]])
def test_a_crash_loop_gets_a_new_pod_only_if_files_outlive_its_restarts(world: World, volumes: list[Json]) -> None:
    world.deploy("db", template("db", pod={"volumes": volumes}))
    world.fail("db", CRASHING | {"restartCount": 3})
    actions = [plan.actions for cause in world.stopgaps() for plan in cause.remedies]
    assert actions == [(Delete(target=ref("db-pod", "Pod")),)] * len(volumes)


def test_with_no_history_a_value_that_does_not_parse_is_made_plain_and_then_unset(world: World) -> None:
    world.deploy("db", template("db", {"GRACE": "30s", "MODE": "a"}))
    world.fail("db", CRASHING)
    world.log("db", "ValueError: invalid literal for int() with base 10: '30s'")
    values = [[each["value"] for each in main(world.after(plan))["env"]] for plan in world.causes()[0].remedies]
    assert values == [["30", "a"], ["a"]]


def test_with_no_history_an_unknown_option_goes(world: World) -> None:
    world.deploy("db", template("db", args=["--turbo", "9", "--log=info"]))
    world.fail("db", CRASHING)
    world.log("db", "error: unrecognized arguments: --turbo 9")
    assert main(world.repaired())["args"] == ["--log=info"]
