"""Somebody's rollout is an incident only when it has failed: not when it is slow, or waits for a node."""

import pytest

from stratus.oracles.health.oracle import Health
from tests.oracles.builders import NOW, Logs, ago, deployment, event_about, make, pod, service, snapshot

READY = {"httpGet": {"port": 8080, "path": "/ready"}}
REFUSED = "Readiness probe failed: dial tcp 10.0.0.7: connect: connection refused"
NOT_FOUND = "Readiness probe failed: HTTP probe failed with statuscode: 404"


def is_pending(*parts, logs=None):
    symptoms = Health(Logs(logs)).read(snapshot(*parts)).symptoms
    return next(symptom for symptom in symptoms if symptom.about[0].name == "web").pending


def old():
    return pod(revision="old", image="v1", readinessProbe=READY)


def new(age=75, **container):
    return pod(ready=False, age=age, **{"image": "v2", "readinessProbe": READY} | container)


@pytest.mark.parametrize(("deadline", "age", "pending"), [(None, 590, True), (None, 610, False), (1800, 1700, True)])
def test_while_old_pods_serve_a_slow_release_has_until_its_progress_deadline(deadline, age, pending):
    objects, slow = deployment(), new(age)
    objects[0]["spec"] |= {"progressDeadlineSeconds": deadline} if deadline else {}
    assert is_pending(objects, old(), slow, event_about(slow, "Unhealthy", REFUSED)) == pending


def test_so_has_one_that_migrates_in_an_init_container():
    migrating = new(400, state={"waiting": {"reason": "PodInitializing"}})
    assert is_pending(deployment(), old(), migrating)


@pytest.mark.parametrize(("age", "pending"), [(590, True), (610, False)])
def test_a_stateful_set_has_the_default_deadline_of_a_deployment(age, pending):
    status = {"currentRevision": "old", "updateRevision": "new"}
    pods = [old(), new(age)]
    for each in pods:
        each["metadata"]["labels"] = {"controller-revision-hash": each["metadata"]["labels"]["pod-template-hash"]}
        each["metadata"]["ownerReferences"][0] |= {"kind": "StatefulSet", "name": "web"}
    assert is_pending(make("StatefulSet", "web", {"replicas": 2, "template": {}}, status), pods) == pending


def test_with_no_pod_serving_only_the_start_up_allowance_is_waited():
    assert not is_pending(deployment(), pod(revision="old", ready=False), new())


def test_outside_a_rollout_only_the_start_up_allowance_is_waited():
    assert not is_pending(deployment(replicas=2), pod(), new())


def test_a_new_pod_that_was_ready_once_is_not_starting():
    wedged = new()
    wedged["status"]["conditions"][0]["lastTransitionTime"] = ago(20)
    assert not is_pending(deployment(), old(), wedged)


@pytest.mark.parametrize(
    ("change", "answer", "pending"),
    [
        ({}, NOT_FOUND, True),
        ({"readinessProbe": {"httpGet": {"port": 8080, "path": "/up"}}}, NOT_FOUND, False),
        ({"readinessProbe": {"httpGet": {"port": 8080, "path": "/up"}}}, REFUSED, True),
        ({"readinessProbe": {"tcpSocket": {"port": 9090}}}, REFUSED, False),
        ({"readinessProbe": {"tcpSocket": {"port": 9090}}, "args": ["--port=9090"]}, REFUSED, True),
        ({"readinessProbe": {"tcpSocket": {"port": "unnamed"}}}, "Readiness probe errored: port not found", False),
        ({"readinessProbe": {"exec": {}}}, "Readiness probe errored: executable file not found in $PATH", False),
        ({"readinessProbe": {"exec": {}}}, "Readiness probe failed: ", True),
        ({"readinessProbe": {"exec": {}}, "image": "v1"}, "Readiness probe failed: ", False),
    ],
)
def test_a_probe_that_cannot_pass_is_told_from_a_slow_start(change, answer, pending):
    starting = new(**change)
    assert is_pending(deployment(), old(), starting, event_about(starting, "Unhealthy", answer)) == pending


@pytest.mark.parametrize(
    ("logs", "db_is_ready", "pending"),
    [
        ({"web-new": "INFO migrating table 7"}, True, True),
        ({"web-new": "FATAL: password authentication failed for user app"}, True, False),
        ({"web-new": "nc: bad address 'postgres'"}, True, False),
        ({"web": "dial tcp: lookup tracing-agent: no such host"}, True, True),
        ({"web-new": "dial tcp db:5433: connection refused"}, True, False),
        ({"web-new": "dial tcp db:5432: connection refused"}, False, True),
        ({"web-new": "dial tcp 127.0.0.1:8080: connection refused"}, True, True),
    ],
)
def test_errors_that_waiting_will_not_cure_are_told_from_a_slow_start(logs, db_is_ready, pending):
    database = [*deployment("db"), pod("db", ready=db_is_ready), service("db")]
    assert is_pending(deployment(), old(), new(), database, logs=logs) == pending


def unscheduled(age):
    waiting = pod(age=age)
    waiting["status"] = {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}
    return waiting


KARPENTER = {"source": {"component": "karpenter"}}


@pytest.mark.parametrize(
    ("said", "age", "pending"),
    [
        ([("TriggeredScaleUp", {"type": "Normal"})], 300, True),
        ([("Nominated", {"type": "Normal"})], 300, True),
        ([("Nominated", {"type": "Normal"}), ("FailedScheduling", {})], 300, True),
        ([("NotTriggerScaleUp", {"type": "Normal"}), ("TriggeredScaleUp", {"type": "Normal"})], 300, True),
        ([("TriggeredScaleUp", {"type": "Normal"})], 1000, False),
        ([("TriggeredScaleUp", {"type": "Normal"}), ("FailedScaleUp", {})], 300, False),
        ([("NotTriggerScaleUp", {"type": "Normal"})], 12, False),
        ([("FailedScheduling", KARPENTER)], 12, False),
        ([], 12, True),
        ([], 40, False),
    ],
)
def test_a_pod_that_waits_for_a_node_autoscaler_has_not_failed(said, age, pending):
    waiting = unscheduled(age)
    events = [event_about(waiting, reason, age=9 - n, **fields) for n, (reason, fields) in enumerate(said)]
    assert is_pending(deployment(), waiting, events, make("Node", "n", {"providerID": "cloud://n"})) == pending


def test_nodes_that_no_provider_made_are_not_waited_for():
    assert not is_pending(deployment(), unscheduled(1), make("Node", "n"))


def test_the_wait_for_a_node_does_not_use_up_the_time_to_start():
    placed = pod(ready=False, age=300, state={"waiting": {"reason": "ContainerCreating"}})
    placed["status"]["conditions"].append({"type": "PodScheduled", "status": "True", "lastTransitionTime": ago(10)})
    assert is_pending(deployment(), placed)


def test_a_pod_that_has_long_been_unready_does_not_date_a_new_outage():
    pods = [pod(ready=False, age=2 * 86400), pod(ready=False, age=500), pod(age=3 * 86400)]
    (symptom,) = Health().read(snapshot(deployment(replicas=3), pods, service())).symptoms
    assert NOW - symptom.since <= 500
