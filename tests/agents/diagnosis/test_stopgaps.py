"""What is tried before the cause is known, and what never is."""

import copy

import pytest

from stratus.agents.diagnosis import diagnose
from stratus.agents.diagnosis.evidence.recording import ContainerLog
from stratus.tools.actions import Delete, Restart, Scale
from stratus.tools.kube.objects import Json, format_time
from stratus.tools.telemetry.logs import Traffic, digest, traffic_in
from tests.agents.diagnosis.builders import CRASHING, NOW, UNREADY, World, ref, template

CALLS = {"DB_ADDR": "db:7000"}
TIMED_OUT = "ERROR GET http://api:7000/ timed out"
BUSY = Traffic(lines=60, requests=60, served=60)


def replicate(world: World, name: str, count: int) -> list[Json]:
    pods = [world[f"Pod/{name}-pod"]]
    for number in range(1, count):
        pods.append(copy.deepcopy(pods[0]))
        pods[-1]["metadata"]["name"] = f"{name}-pod{number}"
        world.objects["Pod", f"{name}-pod{number}"] = pods[-1]
    return pods


def logs(world: World, pod: str, line: str = "", traffic: Traffic = BUSY) -> None:
    owner, errors = world.snapshot().owner_of(world[f"Pod/{pod}"]), digest("\n".join([line] * 5), NOW)
    world.logs.append(ContainerLog(workload=owner, pod=pod, container="main", errors=errors, traffic=traffic))


def colour(world: World, name: str, **labels: str) -> Json:
    """Another Deployment of the api's program."""
    made = template("api", CALLS)
    made["metadata"]["labels"] = {"role": "api", **labels}
    return world.deploy(name, made)


def test_a_callee_that_does_not_answer_is_restarted_before_its_caller(world: World) -> None:
    world.log("web", TIMED_OUT)
    assert [cause.remedies[0].actions for cause in world.stopgaps()] == [
        (Restart(target=ref("api")),),
        (Restart(target=ref("web")),),
    ]


@pytest.mark.parametrize("store", [{"image": "redis:7"}, {"ports": [{"containerPort": 5432}]}])
def test_a_store_is_never_restarted_or_copied_on_a_guess(world: World, store: Json) -> None:
    world.deploy("api", template("api", **store))
    world.log("web", TIMED_OUT)
    logs(world, "api-pod")
    assert ref("api") not in [cause.culprit for cause in world.stopgaps()]


def test_nothing_is_restarted_beside_a_broken_invariant(world: World) -> None:
    world["Service/api"]["spec"]["selector"] = {"role": "none"}
    world.log("web", TIMED_OUT)
    assert world.stopgaps() == []


@pytest.mark.parametrize(
    ("said", "volumes", "restarted"),
    [
        ("cannot execute INSERT in a read-only transaction", [], ["api"]),
        ("cannot execute INSERT in a read-only transaction", [{"name": "tmp", "emptyDir": {}}], []),
        ("permission denied for table posts", [], []),
    ],
)
def test_a_server_s_refusal_rules_most_restarts_out(
    world: World, said: str, volumes: list[Json], restarted: list[str]
) -> None:
    world.deploy("db", template("db", image="postgres:17"))
    world.deploy("api", template("api", CALLS, pod={"volumes": volumes}))
    world.log("api", f"ERROR {said}")
    assert [cause.culprit.name for cause in world.stopgaps()] == restarted


def test_a_client_that_calls_a_gone_address_is_restarted(world: World) -> None:
    world.add("Service", "api", age=60, spec=world["Service/api"]["spec"] | {"clusterIP": "10.96.0.9"})
    world.log("web", "ERROR connect to 10.96.0.5:7000 timed out")
    first = diagnose(world.evidence())[0]
    assert (first.rule, first.remedies[0].actions) == ("stale-address", (Restart(target=ref("web")),))


def test_a_silent_worker_is_reached_through_its_queue(world: World) -> None:
    queue = {"QUEUE_URL": "redis://jobs.data.svc:6379"}
    world.deploy("api", template("api", queue))
    world.deploy("sender", template("sender", queue))
    assert world.stopgaps()[0].culprit == ref("sender")


def test_a_worker_that_crashes_with_no_change_points_at_its_queue(world: World) -> None:
    world.deploy("sender", template("sender", {"QUEUE_URL": "redis://jobs.data.svc:6379"}))
    world.fail("sender", CRASHING)
    crash = next(cause for cause in diagnose(world.evidence()) if cause.rule == "workload-crash")
    assert "off its queue in Service/jobs" in crash.advice


def test_one_bad_replica_is_taken_out_of_service_and_kept(world: World) -> None:
    replicate(world, "api", 3)
    for pod, line in {"api-pod": "", "api-pod1": "ERROR cannot render", "api-pod2": ""}.items():
        logs(world, pod, line)
    keep, replace = diagnose(world.evidence())[0].remedies
    assert world.after(keep)["metadata"]["labels"] == {"team": "blog"}
    assert replace.actions == (Delete(target=ref("api-pod1", "Pod")),)


def test_replicas_that_all_fail_are_no_outliers(world: World) -> None:
    for pod in replicate(world, "api", 3):
        logs(world, pod["metadata"]["name"], "ERROR cannot render")
    assert "bad-replica" not in [cause.rule for cause in world.stopgaps()]


def test_a_replica_that_sheds_load_gets_company_and_stays(world: World) -> None:
    replicate(world, "api", 2)
    logs(world, "api-pod")
    logs(world, "api-pod1", "ERROR too many concurrent requests")
    assert [cause.rule for cause in world.stopgaps()] == ["overload"]


def test_a_replica_that_has_hung_is_replaced(world: World) -> None:
    replicate(world, "api", 2)
    world.symptoms.clear()
    world.fail("api", UNREADY, event="Readiness probe failed: context deadline exceeded")
    status = world["Pod/api-pod"]["status"]
    status["startTime"], status["conditions"][0]["lastTransitionTime"] = format_time(NOW - 900), format_time(NOW - 40)
    assert diagnose(world.evidence())[0].remedies[0].actions == (Delete(target=ref("api-pod", "Pod")),)


def test_a_pod_of_no_workload_that_lacks_the_port_leaves_the_service(world: World) -> None:
    status = world["Pod/api-pod"]["status"]
    stray = world.add("Pod", "shell", spec={"containers": [{"name": "main"}]}, status=status)
    stray["metadata"]["labels"] = {"role": "api", "owner": "sam"}
    assert world.after(diagnose(world.evidence())[0].remedies[0])["metadata"]["labels"] == {"owner": "sam"}


@pytest.mark.parametrize(("said", "is_named"), [("could not obtain lock on row", True), ("no template", False)])
def test_a_new_one_off_pod_on_a_contended_server_is_named_and_left_to_a_person(world: World, said, is_named) -> None:
    world.deploy("db", template("db", image="postgres:17"))
    spec = template("shell", CALLS)["spec"]
    world.add("Pod", "shell", 60, spec=spec, status=world["Pod/api-pod"]["status"])
    world.log("api", f"ERROR {said}")
    shell = [cause for cause in diagnose(world.evidence()) if cause.culprit.name == "shell"]
    named = [(cause.remedies, "kubectl delete" in cause.advice) for cause in shell]
    assert named == [((), True)] * is_named


def test_a_cron_job_loses_the_label_that_puts_its_pods_behind_a_service(world: World) -> None:
    run = {"metadata": {"labels": {"role": "api"}}, "spec": {"containers": [{"name": "main"}]}}
    cron = world.add("CronJob", "nightly", spec={"jobTemplate": {"spec": {"template": run}}})
    job = world.add("Job", "nightly-1", owner=cron, spec={"template": run})
    pod = world.add("Pod", "nightly-1-a", owner=job, spec=run["spec"], status=world["Pod/api-pod"]["status"])
    pod["metadata"]["labels"] = {"role": "api"}
    edits = diagnose(world.evidence())[0].remedies[0].actions
    assert [(edit.target.kind, edit.changes[0].before, edit.changes[0].after) for edit in edits] == [
        ("Pod", "api", None),
        ("CronJob", "api", None),
    ]


def test_traffic_moves_off_a_bad_canary_before_it_is_stopped(world: World) -> None:
    colour(world, "api-trial", track="canary")
    logs(world, "api-pod")
    logs(world, "api-trial-pod", "ERROR cannot render")
    narrow, stop = diagnose(world.evidence())[0].remedies
    assert world.after(narrow)["spec"]["selector"] == {"role": "api", "team": "blog"}
    assert stop.actions == (Scale(target=ref("api-trial"), replicas=0),)


@pytest.mark.parametrize(("others", "is_bad"), [(2, True), (40, False)])
def test_a_canary_that_rejects_what_the_others_accept_is_bad(world: World, others: int, is_bad: bool) -> None:
    colour(world, "api-trial", track="canary")
    for pod, rejected in (("api-pod", others), ("api-trial-pod", 55)):
        lines = [f'"GET /a HTTP/1.1" {404 if n < rejected else 200} 9' for n in range(60)]
        logs(world, pod, traffic=traffic_in("\n".join(lines), NOW))
    assert ("bad-canary" in [cause.rule for cause in world.stopgaps()]) == is_bad


def test_traffic_goes_back_to_the_idle_colour(world: World) -> None:
    del world.objects["Deployment", "api"], world.objects["ReplicaSet", "api-1"], world.objects["Pod", "api-pod"]
    colour(world, "api-blue", colour="blue")
    colour(world, "api-green", colour="green")
    service = world["Service/api"]
    world.edit(service, spec=service["spec"] | {"selector": {"role": "api", "colour": "green"}})
    world.log("web", "ERROR GET http://api:7000/: status 500")
    assert world.after(diagnose(world.evidence())[0].remedies[0])["spec"]["selector"]["colour"] == "blue"


def test_traffic_never_goes_to_another_program(world: World) -> None:
    service = world["Service/api"]
    world.edit(service, spec=service["spec"] | {"selector": {"role": "api", "team": "blog"}})
    world.log("web", "ERROR GET http://api:7000/: status 500")
    assert "idle-backend" not in [cause.rule for cause in world.stopgaps()]


def test_a_busy_workload_is_scaled_out_and_an_idle_one_is_not(world: World) -> None:
    world.log("web", TIMED_OUT)
    assert "overload" not in [cause.rule for cause in world.stopgaps()]
    logs(world, "api-pod")
    remedies = diagnose(world.evidence())[0].remedies
    assert [plan.actions for plan in remedies] == [(Scale(target=ref("api"), replicas=n),) for n in (2, 4)]


def test_an_autoscaled_workload_grows_through_its_autoscaler(world: World) -> None:
    target = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "api"}
    world.add("HorizontalPodAutoscaler", "api", spec={"scaleTargetRef": target, "minReplicas": 1, "maxReplicas": 1})
    world.log("web", TIMED_OUT)
    logs(world, "api-pod")
    spec = world.after(diagnose(world.evidence())[0].remedies[0])["spec"]
    assert (spec["minReplicas"], spec["maxReplicas"]) == (2, 2)


@pytest.mark.parametrize(("age", "stopped"), [(300, True), (30 * 86400, False)])
def test_only_a_newcomer_is_stopped_for_using_up_connections(world: World, age: float, stopped: bool) -> None:
    world.deploy("db", template("db", image="postgres:17"))
    world.deploy("export", template("export", CALLS))["metadata"]["creationTimestamp"] = format_time(NOW - age)
    world.log("api", "FATAL: sorry, too many clients already")
    actions = [plan.actions for plan in diagnose(world.evidence())[0].remedies]
    assert actions == [(Scale(target=ref("export"), replicas=0),)] * stopped


def locking(world: World, owner=None, **spec) -> None:
    world.deploy("db", template("db", image="postgres:17"))
    spec["template"] = template("reindex", CALLS)
    world.add("Job", "reindex", age=300, owner=owner, spec=spec, status={"active": 1})
    world.log("api", "ERROR canceling statement due to lock timeout")


def test_a_job_that_may_hold_a_lock_is_suspended(world: World) -> None:
    locking(world)
    plan = diagnose(world.evidence())[0].remedies[0]
    assert plan.stops_offender and world.after(plan)["spec"]["suspend"] is True


def test_a_job_that_must_not_run_twice_is_only_named_with_the_command(world: World) -> None:
    locking(world, backoffLimit=0)
    first = diagnose(world.evidence())[0]
    assert (first.culprit, first.remedies) == (ref("reindex", "Job"), ())
    assert "kubectl -n blog patch job/reindex" in first.advice


def test_a_cron_job_is_suspended_with_the_run_that_does_the_damage(world: World) -> None:
    locking(world, world.add("CronJob", "nightly", spec={"jobTemplate": {"spec": {"template": template("x", CALLS)}}}))
    assert diagnose(world.evidence())[0].remedies[0].summary == "Suspend CronJob/nightly, Job/reindex"


def test_a_job_that_only_shares_a_store_goes_on(world: World) -> None:
    locking(world)
    world.logs.clear()
    world.log("api", "ERROR cannot render")
    assert [cause.remedies for cause in world.stopgaps() if cause.culprit.kind == "Job"] == [()]


def test_whatever_wrote_the_fault_is_stopped_if_the_repair_alone_fails(world: World) -> None:
    world.deploy("syncer", template("syncer"))
    service = world["Service/api"]
    world.edit(service, spec=service["spec"] | {"ports": [{"port": 7000, "targetPort": 9}]})
    service["metadata"]["managedFields"][0]["manager"] = "syncer"
    world.log("web", "ERROR api:7000: connection refused")
    alone, both = world.causes()[0].remedies
    assert both.actions == (Scale(target=ref("syncer"), replicas=0), *alone.actions)


def test_a_new_job_that_calls_an_overloaded_workload_is_named(world: World) -> None:
    world.add("Job", "soak", age=300, spec={"template": template("soak", {"URL": "api:7000"})}, status={"active": 1})
    world.log("web", TIMED_OUT)
    logs(world, "api-pod")
    assert "Job/soak came 5 min ago" in diagnose(world.evidence())[0].summary


@pytest.mark.parametrize(("line", "is_restarted"), [("", True), ("ERROR KeyError: 'title'", False)])
def test_a_silent_workload_keeps_its_files_while_another_logs_errors(world, line, is_restarted) -> None:
    world.deploy("db", template("db", pod={"volumes": [{"name": "index", "emptyDir": {}}]}))
    world.log("web", line)
    assert (ref("db") in [cause.culprit for cause in world.stopgaps()]) == is_restarted


def test_a_job_that_began_after_the_errors_is_not_blamed_for_them(world: World) -> None:
    world.deploy("db", template("db", image="postgres:17"))
    world.add("Job", "reindex", age=0, spec={"template": template("reindex", CALLS)}, status={"active": 1})
    world.log("api", "ERROR canceling statement due to lock timeout")
    assert diagnose(world.evidence())[0].rule == "error-lock"


def test_a_busy_caller_is_not_scaled_out_while_its_callee_waits_for_a_lock(world: World) -> None:
    world.symptoms.append(world.symptoms[0].model_copy(update={"timed_out": True}))
    logs(world, "web-pod")
    assert "overload" in [cause.rule for cause in world.stopgaps()]
    world.log("api", "ERROR canceling statement due to lock timeout")
    assert "overload" not in [cause.rule for cause in world.stopgaps()]
