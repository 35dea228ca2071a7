"""Calls that no setting shows: an ingress controller's, a proxy's, and those that pass through a queue."""

import pytest

from stratus.agents.diagnosis import diagnose
from stratus.agents.diagnosis.analysis.facts import Facts
from stratus.tools.kube.objects import format_time
from stratus.tools.telemetry.logs import digest, kind_of
from tests.agents.diagnosis.builders import CRASHING, LONG_AGO, NOW, World, ref, template

READER = {"subjects": [{"kind": "ServiceAccount", "name": "default"}], "roleRef": {"kind": "Role", "name": "routes"}}


def route(world, name, service, age=LONG_AGO, **rule):
    paths = [{"path": f"/{name}", "backend": {"service": {"name": service, "port": {"number": 7000}}}}]
    return world.add("Ingress", name, age, spec={"rules": [{"http": {"paths": paths}, **rule}]})


def culprits(world):
    return [cause.culprit for cause in world.causes() if not cause.stopgap]


@pytest.fixture
def gateway(world: World) -> World:
    world.deploy("web", template("web", args=["--ingress-class=public"]))
    route(world, "public", "api")
    return world


def test_an_ingress_controller_calls_what_is_routed(gateway):
    assert ref("db") in gateway.evidence().graph.dependencies(ref("web"))


@pytest.mark.parametrize(("resource", "routes"), [("ingresses", True), ("pods", False)])
def test_its_role_tells_an_ingress_controller_whatever_it_is_called(world, resource, routes):
    world.deploy("web", template("web"))
    route(world, "public", "api")
    world.add("Role", "routes", rules=[{"resources": [resource], "verbs": ["watch"]}])
    world.add("RoleBinding", "routes", **READER)
    assert (ref("api", "Service") in world.evidence().graph.uses(ref("web"))) == routes


@pytest.mark.parametrize(("rule", "is_blamed"), [({}, True), ({"host": "other.example"}, False)])
def test_a_new_ingress_is_blamed_for_the_requests_of_a_host_that_it_shares(world, rule, is_blamed):
    world.symptoms = [
        world.symptoms[0].model_copy(update={"about": (ref("ingress", "Service"), ref("web", "Service"))})
    ]
    route(world, "public", "web")
    route(world, "newcomer", "mailer", 60, **rule)
    assert (ref("newcomer", "Ingress") in culprits(world)) == is_blamed


@pytest.mark.parametrize("has_rival", [True, False])
def test_an_ingress_that_came_with_its_backend_is_deleted_only_if_it_took_requests_from_another(gateway, has_rival):
    if not has_rival:
        del gateway.objects["Ingress", "public"]
    route(gateway, "newcomer", "mailer", 60)
    for key in ("Service/mailer", "Deployment/mailer"):
        gateway[key]["metadata"]["creationTimestamp"] = format_time(NOW - 60)
    gateway["Pod/mailer-pod"]["status"]["conditions"][0]["lastTransitionTime"] = format_time(NOW - 55)
    gateway.log("mailer", "ERROR no such route")
    assert (ref("newcomer", "Ingress") in culprits(gateway)) == has_rival


@pytest.mark.parametrize(("calls", "is_blamed"), [({}, True), ({"MAIL_URL": "http://mailer:7000"}, False)])
def test_behind_an_entry_that_seems_to_call_nothing_what_fails_is_a_suspect(world, calls, is_blamed):
    world.deploy("web", template("web", calls))
    world.deploy("db", template("db"), template("db", command=["serve", "wrong"]))
    world.fail("db", CRASHING)
    world.symptoms.pop()
    assert (ref("db") in culprits(world)) == is_blamed


UNNAMED = "ERROR URLError: <urlopen error [Errno 111] Connection refused>"


def targets(world):
    return [plan.actions[0].target for cause in diagnose(world.evidence()) for plan in cause.remedies]


def release(world, age=60):
    world.deploy("mailer", template("mailer"), template("mailer", {"PORT": "7001"}), age=age)


def crash(world):
    release(world)
    world.fail("mailer", CRASHING)
    world.symptoms.pop()


def misroute(world):
    spec = world["Service/mailer"]["spec"]
    world.edit_after_apply(world["Service/mailer"], spec=spec | {"ports": [{"port": 7000, "targetPort": 7001}]})


def stop(world):
    world["Deployment/mailer"]["spec"]["replicas"] = 0
    del world.objects["Pod", "mailer-pod"]


@pytest.mark.parametrize("fault", [release, crash, misroute, stop])
@pytest.mark.parametrize(
    ("said", "is_tried"), [(UNNAMED, True), ("ERROR db:7000: connection refused", False), ("ERROR it failed", False)]
)
def test_a_service_with_no_known_caller_is_tried_only_where_failed_calls_name_nobody(world, fault, said, is_tried):
    fault(world)
    world.log("api", said)
    assert ("mailer" in {target.name for target in targets(world)}) == is_tried


def test_it_comes_after_any_change_on_the_known_path(world):
    crash(world)
    world.deploy("db", template("db"), template("db", {"MODE": "fast"}))
    world.log("api", UNNAMED)
    assert targets(world)[0] == ref("db") and ref("mailer") in targets(world)


def test_its_release_of_hours_ago_is_left_alone(world):
    release(world, age=7200)
    world.log("api", UNNAMED)
    assert ref("mailer") not in targets(world)


def test_what_is_well_and_unchanged_stays_out_of_it(world):
    world.deploy("web", template("web"))
    assert set(Facts(world.evidence()).scope) == {ref("web"), ref("web", "Service")}


@pytest.mark.parametrize(("ago", "is_blamed"), [(60, True), (7200, False)])
def test_a_producer_that_has_just_changed_is_a_suspect_for_those_who_share_its_queue(world, ago, is_blamed):
    env = {"QUEUE_URL": "redis://db:7000"}
    world.deploy("db", template("db", image="redis:7"))
    producer = world.deploy("mailer", template("mailer", env), template("mailer", env | {"TOPIC": "v2"}), age=ago)
    write = {"manager": "kubectl", "time": format_time(NOW - ago), "fieldsV1": {"f:spec": {}}}
    producer["metadata"] |= {"generation": 2, "managedFields": [write]}
    assert (ref("mailer") in culprits(world)) == is_blamed


@pytest.mark.parametrize("said", ["psycopg.errors.ConnectionTimeout: connection timeout expired", "ERROR it failed"])
def test_a_label_by_which_a_policy_admits_a_caller_goes_back_before_the_policy_is_opened(world, said):
    before, after = (template("api", {"DB_ADDR": "db:7000"}) for _ in range(2))
    before["metadata"]["labels"]["client"] = "yes"
    world.deploy("api", before, after)
    admitted = [{"from": [{"podSelector": {"matchLabels": {"client": "yes"}}}]}]
    world.add("NetworkPolicy", "wall", spec={"podSelector": {"matchLabels": {"role": "db"}}, "ingress": admitted})
    world.log("api", said)
    assert world.repaired()["spec"]["template"] == before


def test_a_switch_of_a_service_account_goes_back_and_its_pods_are_made_again(world):
    world.deploy("api", template("api", pod={"serviceAccountName": "api"}))
    world.edit(world.add("ServiceAccount", "api"), automountServiceAccountToken=False)
    world.log("api", "ERROR FileNotFoundError(2)")
    plan = world.causes()[0].remedies[0]
    assert world.after(plan)["automountServiceAccountToken"] is True
    assert plan.actions[1].target == ref("api")


def test_a_refusal_in_the_middle_of_a_long_line_is_kept():
    refusal = 'cannot list resource "services" in API group ""'
    (error,) = digest(f"ERROR {'word ' * 50}is forbidden: User x {refusal} {'more ' * 50}", NOW)
    assert error.kind == "auth" and refusal in error.line


def test_a_setting_that_names_a_timeout_is_no_error():
    assert kind_of("INFO db.connectTimeout: 5s") is None
