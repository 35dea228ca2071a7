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


def test_a_fix_of_a_slow_app_is_resolved(site):
    site.release(DELAY=1.5)
    site.release(FAIL=1)
    assert (site.operations().run().outcome, site.env()["FAIL"]) == ("resolved", "0")
