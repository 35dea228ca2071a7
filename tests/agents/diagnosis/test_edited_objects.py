"""Edits of any kind of object, with or without an earlier copy."""

import pytest

from stratus.agents.diagnosis import diagnose
from stratus.tools.actions import Restart, Restore, Trim
from stratus.tools.kube.objects import Json, Ref, format_time
from tests.agents.diagnosis.builders import (
    CRASHING,
    LONG_AGO,
    NAMESPACE,
    NOW,
    World,
    mounting,
    patched,
    ref,
    template,
)
from tests.agents.diagnosis.test_evidence import Listing
from tests.agents.diagnosis.test_stopgaps import logs, replicate


def test_a_field_that_a_patch_added_to_a_service_is_unset(world: World) -> None:
    world["Service/db"]["spec"]["internalTrafficPolicy"] = "Local"
    patched(world["Service/db"], {"f:spec": {"f:internalTrafficPolicy": {}}})
    world.log("api", "ERROR db:7000: connection refused")
    assert "internalTrafficPolicy" not in world.repaired()["spec"]


def test_the_clients_of_a_store_are_restarted_if_its_service_going_back_is_not_enough(world: World) -> None:
    world.deploy("db", template("db", image="valkey:8"))
    world["Service/db"]["spec"]["internalTrafficPolicy"] = "Local"
    patched(world["Service/db"], {"f:spec": {"f:internalTrafficPolicy": {}}})
    world.log("api", "ERROR db:7000: You can't write against a read only replica.")
    first, *_, last = next(cause for cause in world.causes() if cause.rule == "service-change").remedies
    assert last.actions == (*first.actions, Restart(target=ref("api")))


@pytest.mark.parametrize(("value", "left"), [("1", [{}]), ("elsewhere", [])])
def test_a_patched_number_goes_back_to_its_default_and_other_text_stays(world: World, value: str, left: list) -> None:
    world.deploy("api", template("api", envFrom=[{"configMapRef": {"name": "options"}}]))
    patched(world.add("ConfigMap", "options", data={"STORE": value}), {"f:data": {"f:STORE": {}}})
    world.fail("api", CRASHING)
    assert [world.after(plan)["data"] for plan in world.causes()[0].remedies] == left
    assert "STORE in ConfigMap/options" in world.causes()[0].advice


def test_a_namespace_label_goes_back_only_after_the_pods_have_tried_to_meet_it(world: World) -> None:
    label = "pod-security.kubernetes.io/enforce"
    namespace = patched(world.add("Namespace", NAMESPACE), {"f:metadata": {"f:labels": {f"f:{label}": {}}}})
    namespace["metadata"]["labels"] = {label: "restricted", "team": "blog"}
    world.refuse("db", 'violates PodSecurity "restricted:latest": allowPrivilegeEscalation != false')
    meet, revert = (plan for cause in world.causes() for plan in cause.remedies)
    assert meet.actions[0].target == ref("db")
    assert world.after(revert)["metadata"]["labels"] == {"team": "blog"}


def test_an_ingress_that_was_led_to_another_service_goes_back(world: World) -> None:
    def routing(name: str) -> Json:
        return {"defaultBackend": {"service": {"name": name, "port": {"number": 7000}}}}

    world.symptoms = [world.symptoms[0].model_copy(update={"subject": "https://blog.example/", "about": ()})]
    world.edit_after_apply(world.add("Ingress", "public", spec=routing("web")), spec=routing("mailer"))
    assert world.repaired()["spec"] == routing("web")


def test_a_stray_newline_is_trimmed_by_a_plan_that_holds_no_value(world: World) -> None:
    world.deploy("api", template("api", envFrom=[{"secretRef": {"name": "login"}}]))
    world.more["padded_keys"] = (("login", "PIN"),)
    assert world.causes() == []
    world.log("api", "ERROR authentication failed")
    trim = Trim(target=ref("login", "Secret"), key="PIN")
    assert world.causes()[0].remedies[0].actions == (trim, Restart(target=ref("api")))


@pytest.mark.parametrize(("old_fails", "fits"), [(False, True), (True, False)])
def test_a_revision_is_judged_by_the_pods_of_the_one_before(world: World, old_fails: bool, fits: bool) -> None:
    world.deploy("api", template("api"), template("api", {"BANNER": "new"}))
    replicate(world, "api", 2)[1]["spec"] = template("api")["spec"]
    logs(world, "api-pod", "ERROR cannot render")
    logs(world, "api-pod1", "ERROR cannot render" * old_fails)
    (change,) = (cause for cause in diagnose(world.evidence()) if cause.rule == "recent-change")
    assert (change.confidence > 0.7, change.confidence < 0.4) == (fits, not fits)


def test_a_key_that_was_added_since_the_last_apply_is_removed(world: World) -> None:
    world.deploy("api", template("api", envFrom=[{"configMapRef": {"name": "options"}}]))
    world.edit_after_apply(world.add("ConfigMap", "options", data={"A": "b"}), data={"A": "b", "ROUTE": "far"})
    world.fail("api", CRASHING)
    assert world.repaired()["data"] == {"A": "b"}


def test_an_old_edit_is_a_suspect_only_once_a_reader_fails_to_start(world: World) -> None:
    world.deploy("api", template("api", pod=mounting("conf")))
    world.edit_after_apply(config := world.add("ConfigMap", "conf", data={"f": "a;"}), data={"f": "a"})
    config["metadata"]["managedFields"][0]["time"] = format_time(NOW - LONG_AGO / 2)
    assert world.causes() == []
    world.fail("api", CRASHING)
    assert [world.after(plan)["data"] for cause in world.causes() for plan in cause.remedies] == [{"f": "a;"}]


@pytest.mark.parametrize(("said", "restored"), [("authentication failed", True), ("deadlock detected", False)])
def test_a_secret_goes_back_to_its_last_apply_only_if_it_can_be_the_fault(world: World, said: str, restored: bool):
    world.deploy("api", template("api"), template("api", envFrom=[{"secretRef": {"name": "login"}}]), age=LONG_AGO / 2)
    world["Pod/api-pod"]["metadata"]["creationTimestamp"] = format_time(NOW - 30)
    secret = world.add("Secret", "login", data={"PIN": "b2xkLW9uZQ==", "USER": "Ym9i"})
    world.edit_after_apply(secret, data={"PIN": "bmV3LW9uZQ==", "USER": "Ym9i"})
    world.more["restorable"] = Listing(world).gather().restorable
    world.log("api", f"ERROR {said}")
    actions = [plan.actions for cause in world.causes() for plan in cause.remedies]
    assert actions == [(Restore(target=Ref.of(secret), keys=("PIN",)), Restart(target=ref("api")))] * restored


def test_a_change_to_a_field_that_no_table_lists_is_reverted(world: World) -> None:
    world.deploy("db", template("db"), template("db", lifecycle={"postStart": {"exec": {"command": ["warm"]}}}))
    world.fail("db", CRASHING)
    assert world.repaired()["spec"]["template"] == template("db")
