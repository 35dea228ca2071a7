"""Every kind of trial once, simulated and on shipped defaults. The benchmark measures the rates."""

from random import Random

import pytest

from stratus.bench.verdict import suite
from stratus.bench.verdict.cases import CASES
from stratus.bench.verdict.simulation.stage import Simulation
from stratus.oracles.verdict.judge import Judge
from tests.fixtures import cli


@pytest.mark.parametrize("case", [case.name for case in CASES])
def test_the_verdict_is_right(case):
    result = suite.play(suite.Trial("simulation", case, "1"))
    assert result.right, result.timeline


@pytest.mark.parametrize(
    ("case", "seed"),
    [
        pytest.param("10% fail", "1-1673", id="a stall just before the change is no outage to compare with"),
        pytest.param("a flap", "1-1894", id="an outage that returns during a reading is not a small share"),
        pytest.param("a release fails 20%", "7-1250", id="two stalls do not hide the cure of a partial fault"),
        pytest.param("a release fails late", "40-91", id="the usual few errors do not date the fault's onset"),
        pytest.param("a release fails late", "61-1557", id="a restart that wears off during a reading still dates it"),
    ],
)
def test_the_verdict_is_right_with_bad_luck(case, seed):
    result = suite.play(suite.Trial("simulation", case, seed))
    assert result.right, result.timeline


def test_a_judge_that_sees_no_harm_misses_the_target(monkeypatch):
    for name in ("harm", "doubts"):
        monkeypatch.setattr(Judge, name, [])
    (row,) = suite.table([suite.play(suite.Trial("simulation", "20% fail", "1"))])
    assert (row.stands, row.is_met) == (1, False)


def test_the_command_prints_its_table_and_resumes(tmp_path):
    arguments = ("bench", "verdict", "--simulated=2", "--lab=0", "--only=all fail", f"--results={tmp_path / 'r'}")
    assert "100.0%" in cli.run(*arguments).stdout
    assert cli.run(*arguments, "-o", "json").json["rows"][0]["trials"] == len((tmp_path / "r").read_text().splitlines())


def test_a_change_is_not_cleared_where_its_fault_may_take_too_long_to_return():
    """With this luck one of the usual few errors comes at the pod's start, as if it had never worked."""
    case = next(case for case in CASES if case.name == "a release fails late")
    ending = case.play(Simulation(Random("40-91")), Random("40-91"), after=(480, 580))
    assert (ending.stands, ending.report.certainty) == (False, "unproven")
