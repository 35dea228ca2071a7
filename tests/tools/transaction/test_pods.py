"""An undo leaves running pods and rollout history as they were."""

import base64

import pytest

from stratus.tools.actions import Create, Delete, Patch, Restart
from stratus.tools.kube import revisions
from stratus.tools.kube.objects import Json, Ref, annotations_of, name_of
from stratus.tools.kube.workloads import containers_of, is_ready, rolled_out
from tests.fixtures.transactions import IMAGE, manifest, variables, workload

MISSING = "missing:1"
FROM_SETTINGS = {"envFrom": [{"configMapRef": {"name": "settings"}}]}


def images(sandbox, ref: Ref) -> list[tuple[str, bool]]:
    """Each pod's image, and whether it is ready."""
    return sorted((containers_of(pod)[0]["image"], is_ready(pod)) for pod in sandbox.pods(ref))


def ready(sandbox, ref: Ref) -> list[Json]:
    return list(filter(is_ready, sandbox.pods(ref)))


def inside(sandbox, kubectl, ref: Ref, script: str) -> list[str]:
    return [kubectl("exec", name_of(pod), "--", "sh", "-c", script).strip() for pod in ready(sandbox, ref)]


def release(sandbox, name: str, kind: str, *versions: str, **keywords) -> Ref:
    for version in versions:
        ref = sandbox.put(workload(name, kind, env=variables(VERSION=version), **keywords))
    return ref


def versions(sandbox, ref: Ref) -> list[str]:
    """The rollout history, oldest first."""
    kind = "ReplicaSet" if ref.kind == "Deployment" else "ControllerRevision"
    history = sorted(sandbox.reader.each(kind, sandbox.namespace, labels=f"app={ref.name}"), key=revisions.number)
    return [revisions.template(revision)["spec"]["containers"][0]["env"][0]["value"] for revision in history]


def test_no_pod_keeps_an_aborted_value_in_a_variable_or_a_file(sandbox, kubectl):
    settings = sandbox.put(manifest("ConfigMap", "settings", data={"MODE": "good"}))
    key = sandbox.put(manifest("Secret", "key", stringData={"KEY": "good"}))
    web = sandbox.put(
        workload(
            "web",
            replicas=1,
            pod={"volumes": [{"name": "settings", "configMap": {"name": "settings"}}]},
            envFrom=[{"configMapRef": {"name": "settings"}}, {"secretRef": {"name": "key"}}],
            volumeMounts=[
                {"name": "settings", "mountPath": "/sub", "subPath": "MODE"},
                {"name": "settings", "mountPath": "/all"},
            ],
        )
    )
    script = "echo $MODE $KEY $(cat /sub) $(cat /all/MODE)"
    changes = [
        Patch(target=settings, patch={"data": {"MODE": "bad"}}),
        Patch(target=key, patch={"data": {"KEY": base64.b64encode(b"bad").decode()}}),
    ]

    def runs_on_bad_values():
        sandbox.wait(lambda: rolled_out(sandbox.get(web)) and len(ready(sandbox, web)) == 1)
        assert inside(sandbox, kubectl, web, script) == ["bad bad bad bad"]

    sandbox.abort(*changes, Restart(target=web), meanwhile=runs_on_bad_values)
    assert inside(sandbox, kubectl, web, script) == ["good good good good"]

    # With no restart of ours, a pod that happens to start meanwhile is replaced.
    def evict():
        sandbox.remove(Ref.of(sandbox.pods(web)[0]))
        sandbox.wait(lambda: ready(sandbox, web))
        runs_on_bad_values()

    sandbox.abort(*changes, meanwhile=evict)
    assert inside(sandbox, kubectl, web, script) == ["good good good good"]


def test_a_waiting_pod_that_started_on_a_config_map_of_ours_waits_again(sandbox):
    web = sandbox.put(workload("web", replicas=1, **FROM_SETTINGS), wait=False)
    sandbox.wait(lambda: sandbox.pods(web))
    settings = Create(manifest=sandbox.placed(manifest("ConfigMap", "settings", data={"MODE": "bad"})))
    sandbox.abort(settings, meanwhile=lambda: sandbox.settle(web))
    sandbox.wait(lambda: "CreateContainerConfigError" in str(sandbox.pods(web)))
    assert not ready(sandbox, web)


def test_a_workload_that_began_to_read_a_committed_value_later_is_put_right_too(sandbox, kubectl):
    settings = sandbox.put(manifest("ConfigMap", "settings", data={"MODE": "good"}))
    identifier = sandbox.commit(Patch(target=settings, patch={"data": {"MODE": "bad"}}))
    labelling = sandbox.commit("kubectl label configmap settings team=x")
    web = sandbox.put(workload("web", "StatefulSet", 1, **FROM_SETTINGS))
    pod = sandbox.pods(web)[0]["metadata"]["uid"]
    assert sandbox.undo(labelling).outcome == "rolled_back"
    assert sandbox.pods(web)[0]["metadata"]["uid"] == pod
    assert sandbox.undo(identifier).outcome == "rolled_back"
    assert inside(sandbox, kubectl, web, "echo $MODE") == ["good"]


def test_a_serving_pod_is_kept_and_reported_if_no_replacement_can_start(sandbox):
    settings = sandbox.put(manifest("ConfigMap", "settings", data={"MODE": "good"}))
    web = sandbox.put(workload("web", replicas=1, **FROM_SETTINGS))
    sandbox.configure(undo_timeout=1)
    with sandbox.transaction(Patch(target=settings, patch={"data": {"MODE": "bad"}})) as transaction:
        sandbox.remove(Ref.of(sandbox.pods(web)[0]))
        sandbox.wait(lambda: ready(sandbox, web))
        serving = name_of(ready(sandbox, web)[0])
        quota = sandbox.put(manifest("ResourceQuota", "full", spec={"hard": {"pods": "1"}}))
        sandbox.wait(lambda: sandbox.get(quota)["status"].get("used"))
        assert f"Pod/{serving} still runs on configuration that was taken back" in transaction.undo("a test").left
    assert [name_of(pod) for pod in ready(sandbox, web)] == [serving]


@pytest.mark.parametrize("how", ["raise", "delete"])
def test_a_quota_that_we_eased_returns_only_after_the_pods(sandbox, kubectl, how):
    web = release(sandbox, "web", "Deployment", "old", replicas=1)
    quota = sandbox.put(manifest("ResourceQuota", "full", spec={"hard": {"pods": "1"}}))
    sandbox.wait(lambda: sandbox.get(quota)["status"].get("used"))
    was = [sandbox.state(ref) for ref in (web, quota)]
    room = Delete(target=quota) if how == "delete" else Patch(target=quota, patch={"spec": {"hard": {"pods": "3"}}})
    sandbox.configure(undo_timeout=20)
    sandbox.abort(room, Restart(target=web), meanwhile=lambda: sandbox.settle(web))
    assert ([sandbox.state(ref) for ref in (web, quota)], len(ready(sandbox, web))) == (was, 1)


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
def test_a_bad_image_is_taken_back_and_nothing_stays_stuck(sandbox, kind):
    web = sandbox.put(workload("web", kind, 1))
    was, pod = sandbox.state(web), sandbox.pods(web)[0]["metadata"]["uid"]

    def is_stuck():
        sandbox.wait(lambda: (MISSING, False) in images(sandbox, web))

    sandbox.abort(f"kubectl set image {kind}/web app={MISSING}", meanwhile=is_stuck)
    assert (sandbox.state(web), images(sandbox, web)) == (was, [(IMAGE, True)])
    assert (sandbox.pods(web)[0]["metadata"]["uid"] == pod) == (kind == "Deployment")


@pytest.mark.parametrize(("kind", "replicas"), [("Deployment", 1), ("StatefulSet", 2)])
def test_the_older_revision_that_served_behind_a_stuck_rollout_serves_again(sandbox, kubectl, kind, replicas):
    release(sandbox, "web", kind, "old", replicas=replicas)
    web = sandbox.put(workload("web", kind, replicas, env=variables(VERSION="stuck"), image=MISSING), wait=False)
    stuck = [(IMAGE, True), (MISSING, False)]
    sandbox.wait(lambda: images(sandbox, web) == stuck)
    was = sandbox.state(web)

    sandbox.abort(f"kubectl set image {kind}/web app={IMAGE}", meanwhile=lambda: sandbox.settle(web))
    assert sandbox.state(web) == was
    sandbox.wait(lambda: images(sandbox, web) == stuck)
    assert inside(sandbox, kubectl, web, "echo $VERSION") == ["old"]
    assert versions(sandbox, web) == ["old", "stuck"]
    sandbox.put(workload("web", kind, 0, env=variables(VERSION="next")), wait=False)  # its fields are still its own


def test_an_undo_does_not_wait_for_an_older_revision_whose_place_is_taken(sandbox):
    alone = {"ports": [{"containerPort": 80, "hostPort": 28417}]}
    alone["readinessProbe"] = {"exec": {"command": ["true"]}, "initialDelaySeconds": 3, "periodSeconds": 1}
    release(sandbox, "web", "Deployment", "old", replicas=1, **alone)
    web = sandbox.put(workload("web", replicas=1, env=variables(VERSION="new"), **alone), wait=False)
    sandbox.wait(lambda: len(sandbox.pods(web)) == 2)
    was = sandbox.state(web)

    def the_new_pod_has_the_port():
        sandbox.wait(lambda: ["nodeName" in pod["spec"] for pod in sandbox.pods(web)] == [True])

    sandbox.configure(undo_timeout="1h")
    room = Patch(target=web, patch={"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}})
    sandbox.abort(room, meanwhile=the_new_pod_has_the_port)
    assert (sandbox.state(web), len(ready(sandbox, web))) == (was, 1)


def test_the_older_revision_is_not_deployed_again_once_somebody_has_repaired_the_rollout(sandbox):
    release(sandbox, "web", "Deployment", "old", replicas=1)
    web = sandbox.put(workload("web", replicas=1, env=variables(VERSION="stuck"), image=MISSING), wait=False)
    sandbox.wait(lambda: images(sandbox, web) == [(IMAGE, True), (MISSING, False)])
    identifier = sandbox.commit("kubectl set env deploy/web OURS=1")
    sandbox.put(workload("web", replicas=1, env=variables(VERSION="repaired")))
    generation = sandbox.get(web)["metadata"]["generation"]
    assert sandbox.undo(identifier).outcome == "rolled_back"
    assert sandbox.get(web)["metadata"]["generation"] == generation + 1
    assert containers_of(sandbox.get(web))[0]["env"] == variables(VERSION="repaired")


def test_pods_of_an_aborted_repair_go_even_though_the_earlier_ones_were_broken(sandbox):
    web = sandbox.put(workload("web", replicas=1, image=MISSING), wait=False)
    sandbox.wait(lambda: sandbox.pods(web))
    sandbox.abort(f"kubectl set image deploy/web app={IMAGE}", meanwhile=lambda: sandbox.settle(web))
    sandbox.wait(lambda: images(sandbox, web) == [(MISSING, False)])


def test_a_paused_rollout_that_we_resumed_is_paused_again_on_its_earlier_pods(sandbox, kubectl):
    release(sandbox, "web", "Deployment", "old", replicas=1)
    web = release(sandbox, "web", "Deployment", "next", replicas=1, spec={"paused": True})
    was = sandbox.state(web)
    sandbox.abort(Patch(target=web, patch={"spec": {"paused": False}}), meanwhile=lambda: sandbox.settle(web))
    sandbox.wait(lambda: len(sandbox.pods(web)) == 1)
    assert (sandbox.state(web), inside(sandbox, kubectl, web, "echo $VERSION")) == (was, ["old"])


def test_a_deleted_pod_is_left_to_its_controller(sandbox):
    web = sandbox.put(workload("web", replicas=1))
    pod = Ref.of(sandbox.pods(web)[0])
    assert sandbox.preview(Delete(target=pod)).steps[0].recovery == "compensable"
    sandbox.abort(Patch(target=pod, patch={"metadata": {"labels": {"a": "b"}}}), Delete(target=pod))
    assert [Ref.of(each) != pod for each in sandbox.pods(web)] == [True]


def test_the_size_that_an_autoscaler_of_ours_chose_is_taken_back(sandbox):
    web = sandbox.put(workload("web", replicas=1, pod={"schedulingGates": [{"name": "idle"}]}), wait=False)
    was = sandbox.state(web)
    scaled = {"apiVersion": "apps/v1", "kind": "Deployment", "name": "web"}
    spec = {"scaleTargetRef": scaled, "minReplicas": 2, "maxReplicas": 2}
    autoscaler = Create(manifest=sandbox.placed(manifest("HorizontalPodAutoscaler", "web", spec=spec)))
    sandbox.abort(autoscaler, meanwhile=lambda: sandbox.wait(lambda: sandbox.get(web)["spec"]["replicas"] == 2))
    assert sandbox.state(web) == was


@pytest.mark.parametrize("kind", ["Deployment", "StatefulSet", "DaemonSet"])
def test_rollout_undo_afterwards_goes_to_the_real_earlier_version(sandbox, kubectl, kind):
    web = release(sandbox, "web", kind, "1", "2", "3", pod={"nodeSelector": {"no": "node"}})
    for version in ("aborted", "1"):  # a new revision, and an earlier one that is reused
        steps = [f"kubectl annotate {kind}/web marker={version}", f"kubectl set env {kind}/web VERSION={version}"]
        sandbox.abort(*steps, meanwhile=lambda: sandbox.settle(web))
        assert versions(sandbox, web) == ["1", "2", "3"]
    assert "marker" not in str(list(map(annotations_of, sandbox.reader.each("ReplicaSet", sandbox.namespace))))
    kubectl("rollout", "undo", f"{kind}/web")
    assert containers_of(sandbox.get(web))[0]["env"] == variables(VERSION="2")


def test_history_returns_after_an_eviction_and_after_a_deletion(sandbox):
    web = release(sandbox, "web", "Deployment", "1", "2", spec={"revisionHistoryLimit": 1})
    for step, meanwhile in (("set env deploy/web VERSION=aborted", ["2", "aborted"]), ("delete deploy/web", [])):
        with sandbox.transaction(f"kubectl {step}") as transaction:
            sandbox.wait(lambda: versions(sandbox, web) == meanwhile)  # noqa: B023
            assert transaction.undo("a test").left == []
        sandbox.wait(lambda: versions(sandbox, web) == ["1", "2"])
