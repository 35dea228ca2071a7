"""What a workload needs in order to run: references, rights, a place, time, and a rollout that may go on."""

import copy

import pytest

from stratus.tools.actions import Create, Delete
from stratus.tools.fields import apply
from stratus.tools.kube.objects import Json, format_time
from tests.agents.diagnosis.builders import (
    CRASHING,
    NO_IMAGE,
    NOW,
    OUT_OF_MEMORY,
    World,
    main,
    mounting,
    ref,
    template,
)

HARDENED = {"readOnlyRootFilesystem": True, "allowPrivilegeEscalation": False}
HOST_PORT = [{"containerPort": 7000, "hostPort": 7000}]
NO_PORT = "1 node(s) didn't have free ports for the requested pod ports"
FORBIDDEN = r"ERROR User \"system:serviceaccount:blog:default\" cannot list resource \"pods\" in API group \"\""
LISTING = [{"apiGroups": [""], "resources": ["pods"], "verbs": ["get", "list"]}]


def misconfigured(message: str) -> Json:
    return {"state": {"waiting": {"reason": "CreateContainerConfigError", "message": message}}}


def bind(world: World, account: str) -> Json:
    world.add("ServiceAccount", "default")
    subjects = [{"kind": "ServiceAccount", "name": account}]
    return world.add("RoleBinding", "finder", roleRef={"kind": "Role", "name": "finder"}, subjects=subjects)


def test_only_the_setting_in_the_way_is_taken_from_a_hardening(world: World) -> None:
    world.deploy("db", template("db"), template("db", securityContext=HARDENED))
    world.fail("db", CRASHING)
    world.log("db", "FATAL open /run/db.pid: read-only file system")
    assert main(world.repaired())["securityContext"] == {"allowPrivilegeEscalation": False}


@pytest.mark.parametrize(
    ("line", "folder"),
    [
        ("mkdir: can't create directory '/var/cache/': Read-only file system", "/var/cache"),
        ("OSError: [Errno 30] Read-only file system: '/tmp/x1.lock'", "/tmp"),
        ("/entry.sh: line 3: /var/log/db/out.log: Read-only file system", "/var/log/db"),
        ("Error: EROFS: read-only file system, open '/app/state.json'", None),
    ],
)
def test_a_read_only_root_gets_a_volume_that_hides_no_program(world: World, line: str, folder: str | None) -> None:
    world.deploy("db", template("db", securityContext=HARDENED))
    world.fail("db", CRASHING)
    world.log("db", f"FATAL {line}")
    mounts = [main(world.after(plan))["volumeMounts"][0]["mountPath"] for plan in world.causes()[0].remedies]
    assert mounts == ([folder] if folder else [])


def test_an_image_that_must_not_be_root_gets_a_user(world: World) -> None:
    world.deploy("db", template("db", securityContext={"runAsNonRoot": True}))
    world.fail("db", misconfigured("container has runAsNonRoot and image will run as root"))
    assert "may not run as root" in world.causes()[0].summary
    assert main(world.repaired())["securityContext"] == {"runAsNonRoot": True, "runAsUser": 65534}


def test_a_guilty_change_is_found_under_many_revisions(world: World) -> None:
    world.deploy("db", template("db"), *(template("db", {"N": str(n)}, image="none") for n in range(8)))
    world.fail("db", NO_IMAGE)
    assert world.repaired()["spec"]["template"] == template("db", {"N": "7"})


def test_a_raised_limit_is_no_suspect(world: World) -> None:
    more = template("db", {"MODE": "x"})
    more["spec"]["containers"][0]["resources"]["limits"]["memory"] = "1Gi"
    world.deploy("db", template("db"), more)
    world.fail("db", CRASHING)
    assert "env[MODE]" in world.causes()[0].summary


def test_with_nothing_else_to_say_the_headline_quotes_the_program(world: World) -> None:
    world.fail("db", CRASHING)
    world.log("db", "FATAL the journal is corrupt")
    assert world.causes()[0].summary == "Deployment/db keeps exiting: FATAL the journal is corrupt"


def test_a_sub_path_is_pointed_at_the_file(world: World) -> None:
    mount = {"name": "files", "mountPath": "/etc/db.conf", "subPath": "settings"}
    world.add("ConfigMap", "files", data={"db.conf": "", "motd": ""})
    world.deploy("db", template("db", pod=mounting("files"), volumeMounts=[mount]))
    world.fail("db", CRASHING)
    assert main(world.repaired())["volumeMounts"] == [mount | {"subPath": "db.conf"}]


@pytest.mark.parametrize(("name", "key", "repairs"), [("login", "DB_USER", 1), ("logins", "db-user", 0)])
def test_a_secret_s_key_is_corrected_but_no_other_secret_is_chosen(
    world: World, name: str, key: str, repairs: int
) -> None:
    world.add("Secret", "login", data={"db-user": "", "db-host": ""})
    broken = template("db")
    broken["spec"]["containers"][0]["env"] = [{"name": "U", "valueFrom": {"secretKeyRef": {"name": name, "key": key}}}]
    world.deploy("db", broken)
    world.fail("db", misconfigured("not found"))
    sources = [main(world.after(plan))["env"][0]["valueFrom"] for plan in world.causes()[0].remedies]
    assert sources == [{"secretKeyRef": {"name": "login", "key": "db-user"}}] * repairs


def test_a_misspelt_source_of_variables_is_corrected(world: World) -> None:
    world.add("ConfigMap", "app-settings")
    world.deploy("db", template("db", envFrom=[{"configMapRef": {"name": "app-setings"}}]))
    world.fail("db", misconfigured("not found"))
    assert main(world.repaired())["envFrom"] == [{"configMapRef": {"name": "app-settings"}}]


def test_a_misspelt_account_is_corrected(world: World) -> None:
    world.add("ServiceAccount", "app-runner")
    world.deploy("db", template("db", pod={"serviceAccountName": "app-runer"}))
    world.refuse("db", 'serviceaccount "app-runer" not found')
    assert world.repaired()["spec"]["template"]["spec"]["serviceAccountName"] == "app-runner"


def test_a_container_that_is_killed_while_starting_gets_a_startup_probe(world: World) -> None:
    probe = {"tcpSocket": {"port": 7000}, "periodSeconds": 2, "failureThreshold": 1}
    world.deploy("db", template("db", livenessProbe=probe))
    world.fail("db", CRASHING, event="Liveness probe failed: connection refused")
    repaired = main(world.repaired())
    assert (repaired["livenessProbe"], repaired["startupProbe"]) == (probe, probe | {"failureThreshold": 30})


def test_a_liveness_probe_of_an_unserved_path_is_blamed_before_it_kills(world: World) -> None:
    good, bad = (template("db", livenessProbe={"httpGet": {"port": 7000, "path": path}}) for path in ("/up", "/no"))
    world.deploy("db", good, bad)
    about = {"uid": "db-pod", "fieldPath": "spec.containers{main}"}
    said = "Liveness probe failed: HTTP probe failed with statuscode: 404"
    world.add("Event", "e", reason="Unhealthy", message=said, involvedObject=about, lastTimestamp=format_time(NOW))
    assert world.repaired()["spec"]["template"] == good


def test_a_limit_that_only_the_pod_has_is_raised(world: World) -> None:
    world.deploy("db", template("db", resources=None))
    world["Pod/db-pod"]["spec"] = template("db", resources={"limits": {"memory": "9Mi"}})["spec"]
    world.fail("db", OUT_OF_MEMORY)
    assert main(world.repaired())["resources"] == {"limits": {"memory": "256Mi"}}


def test_resources_that_a_quota_demands_are_stated(world: World) -> None:
    world.deploy("db", template("db", resources=None))
    world.refuse("db", "failed quota: team: must specify limits.memory for: main; requests.cpu for: main")
    assert main(world.repaired())["resources"] == {"limits": {"memory": "256Mi"}, "requests": {"cpu": "100m"}}


def test_a_host_port_that_another_workload_holds_is_given_up(world: World) -> None:
    for name in ("db", "mailer"):
        world.deploy(name, template(name, ports=HOST_PORT))
    world.leave_unscheduled("db", NO_PORT)
    assert main(world.repaired())["ports"] == [{"containerPort": 7000}]


def test_a_rollout_that_waits_for_its_own_host_port_may_stop_a_pod(world: World) -> None:
    workload = world.deploy("db", template("db", ports=HOST_PORT), template("db", {"A": "b"}, ports=HOST_PORT))
    workload["spec"]["strategy"] = {"rollingUpdate": {"maxUnavailable": "25%"}}
    pod = copy.deepcopy(world["Pod/db-pod"])
    world.add("Pod", "db-old", owner=world["ReplicaSet/db-1"], spec=pod["spec"], status=pod["status"])
    world.leave_unscheduled("db", NO_PORT)
    assert world.repaired()["spec"]["strategy"] == {"rollingUpdate": {"maxUnavailable": 1}}


def test_a_repair_resumes_a_paused_rollout(world: World) -> None:
    workload = world.deploy("db", template("db"), template("db", image="none"))
    workload["spec"]["paused"] = True
    world.fail("db", NO_IMAGE)
    changes = [change for action in world.causes()[0].remedies[0].actions for change in action.changes]
    assert apply(workload, changes)["spec"] == {
        "replicas": 1,
        "selector": workload["spec"]["selector"],
        "template": template("db"),
    }


@pytest.mark.parametrize(("kind", "strategy"), [("StatefulSet", "RollingUpdate"), ("DaemonSet", "OnDelete")])
def test_a_broken_pod_that_outlives_its_template_is_replaced(world: World, kind: str, strategy: str) -> None:
    workload = world.deploy("db", template("db", image="none"), template("db"), kind=kind)
    workload["spec"]["updateStrategy"] = {"type": strategy}
    world["Pod/db-pod"]["metadata"]["labels"] = {"role": "db", "controller-revision-hash": "db-1"}
    world.fail("db", NO_IMAGE, kind)
    assert world.causes()[0].remedies[0].actions == (Delete(target=ref("db-pod", "Pod")),)


def test_a_role_gets_back_what_it_was_applied_with(world: World) -> None:
    bind(world, "default")
    world.edit_after_apply(world.add("Role", "finder", rules=LISTING), rules=[LISTING[0] | {"verbs": ["get"]}])
    world.log("api", FORBIDDEN)
    assert world.repaired()["rules"] == LISTING


@pytest.mark.parametrize(("said", "is_reverted"), [("HTTP Error 403: Forbidden", True), ("cannot render", False)])
def test_an_edited_binding_goes_back_on_a_refusal_that_gives_no_details(world: World, said, is_reverted) -> None:
    binding = bind(world, "default")
    applied = binding["subjects"]
    world.edit_after_apply(binding, subjects=[applied[0] | {"namespace": "staging"}])
    world.log("api", f"ERROR {said}")
    assert [world.after(plan)["subjects"] for c in world.causes() for plan in c.remedies] == [applied] * is_reverted


def test_a_paused_rollout_that_holds_the_address_for_a_failing_call_is_resumed(world: World) -> None:
    api = world.deploy("api", template("api", {"DB_ADDR": "db:6000"}))
    api["spec"] |= {"paused": True, "template": template("api", {"DB_ADDR": "db:7000"})}
    world.log("api", "ERROR the call timed out")
    assert world.causes()[0].rule == "held-rollout" and "paused" not in world.repaired()["spec"]


@pytest.mark.parametrize(("account", "roles", "is_bound"), [("api", 1, True), ("api", 2, False), ("default", 1, False)])
def test_a_bare_403_binds_only_the_one_idle_role_to_an_account_of_its_own(world, account, roles, is_bound):
    world.deploy("api", template("api"))["spec"]["template"]["spec"]["serviceAccountName"] = account
    for number in range(roles):
        world.add("Role", f"finder-{number}", rules=LISTING)
    world.log("api", "ERROR HTTP Error 403: Forbidden")
    plans = [plan.summary for cause in world.causes() for plan in cause.remedies if cause.rule == "api-access"]
    assert plans == ["Bind Role/finder-0 to ServiceAccount/api"] * is_bound


def test_a_role_that_is_bound_to_nobody_is_bound(world: World) -> None:
    bind(world, "gone")
    world.add("Role", "finder", rules=LISTING)
    world.log("api", FORBIDDEN)
    (action,) = world.causes()[0].remedies[0].actions
    assert isinstance(action, Create) and action.manifest["subjects"][0]["name"] == "default"


@pytest.mark.parametrize(("account", "resources"), [("other", ["pods"]), ("gone", ["*"]), ("default", ["nodes"])])
def test_a_log_alone_earns_no_right(world: World, account: str, resources: list[str]) -> None:
    world.add("ServiceAccount", "other")
    bind(world, account)
    world.add("Role", "finder", rules=[LISTING[0] | {"resources": resources}])
    world.log("api", FORBIDDEN)
    cause = world.causes()[0]
    assert (cause.rule, cause.remedies) == ("api-access", ()) and "`list` on `pods`" in cause.advice


def test_a_role_that_was_narrowed_to_other_names_goes_back(world: World) -> None:
    bind(world, "default")
    world.edit_after_apply(world.add("Role", "finder", rules=LISTING), rules=[LISTING[0] | {"resourceNames": ["x"]}])
    world.log("api", FORBIDDEN.replace("ERROR", r"ERROR pods \"y\" is forbidden:"))
    assert world.repaired()["rules"] == LISTING


@pytest.mark.parametrize(("resource", "is_suspect"), [("configmaps", True), ("pods", False)])
def test_a_config_map_that_only_a_role_ties_to_its_reader_goes_back(world: World, resource, is_suspect) -> None:
    world.deploy("api", template("api", pod={"serviceAccountName": "api"}))
    bind(world, "api")
    world.add("Role", "finder", rules=[LISTING[0] | {"resources": [resource]}])
    world.edit_after_apply(world.add("ConfigMap", "switches", data={"fancy": "off"}), data={"fancy": "on"})
    world.log("api", "ERROR KeyError: 'room'")
    assert [str(c.culprit) for c in world.causes() if c.remedies] == ["ConfigMap/switches"] * is_suspect


def test_a_finalizer_that_holds_a_stateful_sets_pod_is_named_and_nothing_is_guessed(world: World) -> None:
    world.deploy("db", template("db"), kind="StatefulSet")
    world["Pod/db-pod"]["metadata"] |= {"deletionTimestamp": "2020-01-01T00:00:00Z", "finalizers": ["example.com/x"]}
    world.log("api", "dial tcp db:7000: connection refused")
    assert (world.causes()[0].rule, world.stopgaps()) == ("held-pod", [])
