"""Answers that take seconds and all succeed may be usual, or a fault. On the simulated cluster."""

import pytest

from stratus.tools.errors import StratusError


def test_a_slow_app_is_neither_called_healthy_nor_changed(site):
    site.release(DELAY=1.5)
    with pytest.raises(StratusError, match="cannot tell"):
        site.run()
    assert site.recorded("began") == []


@pytest.mark.parametrize(("delay", "outcome"), [(0.1, "resolved"), (1.5, "improved")])
def test_a_restart_that_leaves_answers_slow_is_unconfirmed(site, delay, outcome):
    site.release(DELAY=delay)
    site.sleep(20)
    site.poke("web", "wedge", 0)
    report = site.operations().run()
    assert (report.outcome, report.repair) == (outcome, "stopgap")
    assert ("may be what is left of the fault" in report.summary) == (outcome == "improved")


def slow_and_failing(site):
    site.release(DELAY=1.5)
    site.release(FAIL=1)


def bound_the_probes(site):
    site.settings["probes"] = [{"url": url, "max_latency": "3s"} for url in site.settings["probes"]]


def test_a_fix_that_leaves_answers_slow_is_kept_and_unconfirmed(site):
    slow_and_failing(site)
    report = site.operations().run()
    assert (report.outcome, report.repair, site.env()["FAIL"]) == ("improved", "fix", "0")


def test_a_fix_is_resolved_if_the_answers_are_within_their_bound(site):
    slow_and_failing(site)
    bound_the_probes(site)
    assert (site.operations().run().outcome, site.env()["FAIL"]) == ("resolved", "0")


def test_watch_resolves_nothing_until_the_answers_are_quick(site):
    slow_and_failing(site)
    for _ in range(3):
        site.look("auto")
        site.sleep(100)
    assert (site.outcomes(), site.env()["FAIL"]) == (["improved"], "0")
    site.release(DELAY=0.02)
    for _ in range(2):
        site.look("auto")
        site.sleep(100)
    assert site.outcomes() == ["resolved"]


def test_watch_repairs_a_fault_that_returns_while_the_answers_are_slow(site):
    slow_and_failing(site)
    site.look("auto")
    site.sleep(3600)
    site.release(FAIL=0.9)
    site.look("auto")
    assert site.env()["FAIL"] == "0"
