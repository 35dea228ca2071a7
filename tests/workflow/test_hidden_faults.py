"""What one signal, or an old symptom, must not hide. On the simulated cluster and on shipped defaults."""

import pytest

from stratus.bench.verdict import behaviour
from stratus.bench.verdict.simulation import reads
from stratus.tools.errors import StratusError

ERRORS = 200, b'{"data":null,"errors":[{"message":"database unavailable"}]}'
REDIRECT = 302, b""


@pytest.fixture
def only_access_log(site, monkeypatch):
    log = behaviour.Process.log
    monkeypatch.setattr(behaviour.Process, "log", lambda *args: [line for line in log(*args) if "ERROR" not in line])
    site.release(LOG="access")
    site.sleep(60)


def answer(monkeypatch, reply, when):
    send = reads.SimulatedHttp.send

    def instead(http, url, **options):
        real = send(http, url, **options)
        return reads.Reply(*reply, real.seconds) if real.status == 200 and when() else real

    monkeypatch.setattr(reads.SimulatedHttp, "send", instead)


@pytest.mark.usefixtures("only_access_log")
def test_harm_to_the_users_of_a_probed_route_is_undone(site):
    site.settings["probes"] = ["svc://web:8080/orders/1"]
    assert site.try_change(site.with_env(USERS_FAIL=1)).outcome == "rolled_back"


@pytest.mark.usefixtures("only_access_log")
@pytest.mark.parametrize(("share", "outcome"), [(1, "rolled_back"), (0.1, "committed")])
def test_a_leap_in_users_client_errors_is_harm(site, monkeypatch, share, outcome):
    real = behaviour.Process._answer

    def denying(process, path, *rest):
        is_denied = path == behaviour.USERS_PATH and process.chance.random() < process.number("DENY")
        return behaviour.Reply(401) if is_denied else real(process, path, *rest)

    monkeypatch.setattr(behaviour.Process, "_answer", denying)
    assert site.try_change(site.with_env(DENY=share)).outcome == outcome


def test_an_error_under_a_good_status_is_not_healthy(site, monkeypatch):
    answer(monkeypatch, ERRORS, lambda: True)
    with pytest.raises(StratusError, match="error in the body, so Stratus cannot tell"):
        site.run()


@pytest.mark.parametrize("reply", [ERRORS, REDIRECT])
@pytest.mark.parametrize("is_expected", [False, True])
def test_an_outage_that_turns_into_an_odd_answer_is_resolved_only_if_that_is_expected(
    site, monkeypatch, reply, is_expected
):
    site.sleep(60)
    old = site.cluster.pods["web"][0]
    answer(monkeypatch, reply, lambda: old not in site.cluster.pods["web"])
    if is_expected:
        site.settings["probes"] = [{"url": "svc://web:8080/", "status": [200, 302]}]
    site.poke("web", "wedge")
    report = site.operations().run()
    assert report.outcome == ("resolved" if is_expected else "improved")
    assert ("give each such probe its status" in report.advice) != is_expected


def test_an_old_alert_does_not_excuse_a_new_one(site, monkeypatch):
    site.monitor()
    holds = reads.Prometheus._holds
    monkeypatch.setattr(reads, "RULES", [*reads.RULES, {"alert": "Throttled", "expr": "throttled"}])
    monkeypatch.setattr(reads.Prometheus, "_holds", lambda it, query, at: query == "throttled" or holds(it, query, at))
    site._http.prometheus._active["Throttled"] = site.now() - 7 * 86400
    site.sleep(30)
    assert site.try_change(site.with_env(JOBS_FAIL=2)).outcome == "rolled_back"


def test_a_few_failures_on_a_troubled_path_do_not_excuse_an_outage(site):
    client = {"SHOP": "http://web:8080", "CRASH_AFTER": 2}
    site.deploy(FAIL=0, LOG="access", USERS_FAIL=0.01, others={"report": client})
    site.sleep(300)
    assert site.try_change(site.with_env(USERS_FAIL=1)).outcome == "rolled_back"


def test_all_is_not_well_just_before_an_alert_fires(site):
    site.monitor()
    site.release(JOBS_FAIL=1)
    site._http.prometheus._active["JobsFailing"] = site.now() - 30
    assert site.operations().diagnose().outcome == "incident"


def test_an_alert_has_not_gone_because_its_rule_has(site, monkeypatch):
    site.monitor()
    site.release(JOBS_FAIL=1)
    site._http.prometheus._active["JobsFailing"] = site.now() - 800
    site.look("observe")
    monkeypatch.setattr(reads, "RULES", reads.RULES[1:])
    for _ in range(3):
        site.sleep(25)
        site.look("observe")
    assert site.outcomes() == ["incident"]


def test_a_fault_that_returns_by_itself_during_the_put_back_convicts_no_change(site):
    site.sleep(60)
    site.release(BANNER="winter")
    site.sleep(60)
    began, tick = site.now(), site.cluster._tick

    def flapping():
        tick()
        if (site.now() - began) % 111 < 36:
            site.poke("store", "down", 0.6)

    site.cluster._tick = flapping
    site.sleep(3)
    report = site.operations().run()
    assert any(each.plan["summary"].startswith("Put back") for each in report.attempts)
    assert (report.outcome, report.certainty, "BANNER" in site.env()) == ("escalated", "unproven", True)
