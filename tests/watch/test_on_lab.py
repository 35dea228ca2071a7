"""Real faults in a one-pod site. Each look is as by a new process, so what is remembered has outlasted a restart."""

import json
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from stratus.agents.mitigation.attribution import PUT_BACK
from stratus.agents.mitigation.from_commands import plan_from
from stratus.agents.mitigation.tried import Fault
from stratus.config import Config
from stratus.config.watch import BrakeSettings
from stratus.incidents.store import IncidentStore
from stratus.incidents.tracker import NotPending
from stratus.tools.actions import Patch, Plan
from stratus.tools.errors import Refused, StratusError
from stratus.tools.journal import Journal
from stratus.tools.kube.connection import Connection
from stratus.tools.kube.objects import Ref
from stratus.tools.transaction.errors import Busy
from stratus.tools.transaction.settings import Policy
from stratus.tools.transaction.step import Approval
from stratus.tools.waiting import wait_until
from stratus.watch.brakes import Brakes
from stratus.watch.replicas import Replicas
from stratus.workflow.approvals import approve, reject
from stratus.workflow.operations import Operations
from tests.fixtures.watch import PORT


def outcomes():
    return [summary.outcome for summary in reversed(Journal().summaries())]


def pending():
    return IncidentStore(Journal()).pending()


def recorded(kind):
    return Journal().events(kinds=(kind,))


def test_a_fault_is_proposed_once_and_only_one_of_two_approvals_acts(guarded):
    config = guarded.config()
    guarded.look(config)
    assert outcomes() == []

    guarded.point_at(81)
    guarded.look(config)
    guarded.look(config)
    (waiting,) = pending()
    assert (outcomes(), guarded.target_port) == (["proposed"], 81)
    with pytest.raises(NotPending, match="another plan"):
        approve(config, waiting.incident, by="ana", digest="0" * 64)

    with ThreadPoolExecutor() as pool:
        answers = [pool.submit(approve, config, waiting.incident, by=by, digest=waiting.digest) for by in ("ana", "bo")]
    assert sorted(type(answer.exception()).__name__ for answer in answers) == ["NoneType", "NotPending"]
    assert (outcomes(), guarded.target_port, pending()) == (["resolved"], PORT, [])
    assert [event.data["by"] for event in recorded("began")] in (["ana"], ["bo"])


def test_a_fault_that_a_persons_run_was_kept_from_is_taken_up(guarded, stratus):
    config = guarded.config()
    guarded.point_at(81)
    stratus("hold", "--for=1h")
    assert stratus("run", "--yes", probes=[guarded.probe["url"]]).outcome == "busy"
    stratus("hold", "--release")

    guarded.look(config)

    assert outcomes() == ["proposed"]


def test_an_approval_is_void_once_its_target_has_changed(guarded):
    config = guarded.config()
    guarded.point_at(81)
    guarded.look(config)
    (first,) = pending()
    guarded.point_at(82)

    report = approve(config, first.incident, by="ana")

    (second,) = pending()
    assert (report.outcome, guarded.target_port) == ("proposed", 82)
    assert "void" in report.advice
    assert (second.incident, second.digest != first.digest) == (first.incident, True)

    assert reject(config, second.incident, by="ana", reason="on purpose").outcome == "escalated"
    guarded.look(config)
    assert (outcomes(), pending()) == (["escalated"], [])


def test_a_plan_expires_and_the_incident_ends_with_its_symptoms(guarded):
    config = guarded.config(approval_expiry=0.01)
    guarded.point_at(81)
    guarded.look(config)
    assert wait_until(lambda: not pending(), 10)
    with pytest.raises(NotPending, match="expired"):
        approve(config, Journal().summaries()[0].id, by="ana")
    guarded.look(config)
    assert outcomes() == ["escalated"]

    guarded.point_at(PORT)
    guarded.look(config)
    assert (outcomes(), recorded("began")) == (["resolved"], [])


def test_observing_diagnoses_and_sends_no_write(guarded, lab):
    guarded.point_at(81)
    guarded.look(guarded.config("observe"))
    guarded.look(guarded.config("observe"))

    assert outcomes() == ["incident"]
    assert recorded("diagnosed")[0].data["causes"][0]["culprit"]["kind"] == "Service"
    writes = [line for line in lab.audit_log.read_text().splitlines() if guarded.namespace in line]
    ours = [line for line in writes if '"userAgent":"stratus' in line]
    assert ours
    assert [line for line in ours if "fieldManager=sample-deploy" not in line] == []


def test_auto_repairs_then_cools_down_then_hands_a_returning_fault_over(guarded):
    cooling, cooled = guarded.config("auto"), guarded.config("auto", brakes={"cooldown": 0})
    guarded.point_at(81)
    guarded.look(cooling)
    assert (outcomes(), guarded.target_port) == (["resolved"], PORT)

    guarded.point_at(81)
    guarded.look(cooling)
    assert (outcomes(), guarded.target_port) == (["resolved", "proposed"], 81)
    guarded.look(cooled)
    assert (outcomes(), guarded.target_port) == (["resolved", "resolved"], PORT)

    guarded.point_at(81)
    guarded.look(cooled)
    guarded.look(cooled)
    assert (outcomes()[2:], guarded.target_port) == (["proposed"], 81)
    assert [event.data["brake"] for event in recorded("braked")] == ["cooldown", "repeats"]


def test_auto_only_proposes_to_reverse_a_persons_edit(guarded):
    guarded.point_at(81, manager="kubectl-edit")
    guarded.look(guarded.config("auto"))

    assert (outcomes(), guarded.target_port) == (["proposed"], 81)
    assert "kubectl-edit" in recorded("closed")[0].data["advice"]


def test_auto_leaves_alone_what_a_person_may_have_done(guarded, kubectl):
    """By what a real API server keeps of each edit. The plans are only previewed."""
    web = Ref("Deployment", "web", guarded.namespace)
    operations = Operations.start(guarded.config().model_copy(update={"namespace": guarded.namespace}))
    runner = operations.agents.runner()
    brakes = Brakes(BrakeSettings(), Policy(), "i-1", list, time.time)
    put_back = Fault(rule=PUT_BACK, culprit=web)

    def edit(manager, patch):
        kubectl("patch", "deploy/web", "--field-manager", manager, "-p", json.dumps({"spec": patch}))

    def brake(patch, fault=None):
        preview = runner.preview(Plan(summary="", actions=(Patch(target=web, patch={"spec": patch}),)))
        return getattr(brakes.approve(preview, fault), "reason", None)

    def variable(**entry):
        return {"template": {"spec": {"containers": [{"name": "web", "env": [{"name": "MODE", **entry}]}]}}}

    assert brake(variable(value="a")) is None
    edit("helm", variable(value="b"))
    assert brake(variable(value="a")) is None
    edit("kubectl-edit", variable(**{"$patch": "delete"}))
    assert "who last changed or removed" in brake(variable(value="b"))
    assert brake(variable(value="b"), put_back) is None
    for manager, said in [("OpenAPI-Generator", "OpenAPI-Generator"), ("stratus", "from somewhere else")]:
        edit(manager, variable(value=manager))
        assert said in brake(variable(value="a"))
        assert said in brake(variable(value="a"), put_back)
        edit("helm", variable(**{"$patch": "delete"}))
    edit("helm", {"replicas": 0})
    assert "scaled to zero" in brake({"replicas": 1})


def test_auto_knows_a_field_that_stratus_wrote_long_ago(guarded, stratus):
    assert stratus("try", "--yes", "-c", "kubectl set env deploy/web MODE=a").outcome == "committed"
    agents = Operations.start(guarded.config().model_copy(update={"namespace": guarded.namespace})).agents
    preview = agents.runner().preview(
        plan_from(agents.reader, agents.namespace, ["kubectl set env deploy/web MODE=b"], ())
    )
    brakes = Brakes(BrakeSettings(), Policy(), "i-1", list, lambda: time.time() + 86400)
    assert isinstance(brakes.approve(preview), Approval)


def test_a_person_may_retire_what_nothing_calls(guarded, stratus):
    assert stratus("try", "--yes", "-c", "kubectl scale deploy/web --replicas=0").outcome == "committed"


def test_two_watchers_that_share_no_lease_namespace_take_turns(lab, namespace):
    config = Config.model_validate({"lease_duration": 2})
    first, second = (Replicas(config, Connection(lab.kubeconfig)) for _ in range(2))
    with first.duty(namespace), pytest.raises(Busy), second.duty(namespace):
        pass
    with second.duty(namespace):
        pass


def test_a_hold_pauses_repairs_and_a_persons_undo_is_not_fought(guarded, stratus):
    config = guarded.config("auto", brakes={"cooldown": 0})
    assert stratus("hold", "--for", "1h").json["until"] > time.time() + 3000
    guarded.point_at(81)
    guarded.look(config)
    (waiting,) = pending()
    with pytest.raises(Refused, match="on hold"):
        approve(config, waiting.incident, by="ana")
    assert (pending(), guarded.target_port) == ([waiting], 81)

    assert stratus("hold", "--release").outcome == "released"
    guarded.look(config)
    assert (outcomes(), guarded.target_port) == (["resolved"], PORT)

    Operations.start(config.model_copy(update={"namespace": guarded.namespace})).undo(waiting.incident, lambda: True)
    assert wait_until(lambda: not guarded.serves(), 120)
    guarded.look(config)
    assert (outcomes(), guarded.target_port) == (["proposed", "rolled_back"], 81)  # open again, beside its undo
    assert [event.data["brake"] for event in recorded("braked")] == ["hold", "responder"]


def test_a_normal_rollout_is_no_incident(guarded, kubectl):
    slow = '{"spec":{"minReadySeconds":5,"template":{"metadata":{"annotations":{"release":"2"}}}}}'
    kubectl("patch", "deployment/web", "-p", slow)

    findings = []
    assert wait_until(lambda: findings.append(guarded.look(guarded.config("auto"))) or findings[-1] == "quiet", 120, 1)
    assert outcomes() == []


def test_a_fault_is_put_on_record_even_with_prometheus_down(guarded, web):
    config = Config.model_validate(guarded.config().model_dump(exclude_unset=True) | {"prometheus": web.url})
    guarded.point_at(81)
    with pytest.raises(StratusError):
        guarded.look(config)
    assert outcomes() == ["error"]

    guarded.look(guarded.config())
    assert outcomes() == ["proposed"]
