"""A worker that no probe reaches and that only its log speaks for, on the simulated cluster and on shipped defaults."""

import itertools
from types import SimpleNamespace

import pytest

from stratus.workflow.approvers import Unattended
from stratus.workflow.operations import Operations

FAILED = "ERROR failed to process job 17: no such column"


@pytest.fixture
def worker(site):
    """`says` gives the lines of each second, from the process and its pod's name."""
    site.settings["probes"] = []
    site.deploy(FAIL=0, others={"mailer": {"QUEUE": "mail"}})
    site.sleep(60)
    worker, tick = SimpleNamespace(says=lambda *_: []), site.cluster._tick

    def logging():
        tick()
        for pod in site.cluster.pods["mailer"] if site.now() % 1 == 0 else ():
            pod.log += [(site.now(), line) for line in worker.says(pod.process, pod.name)] if pod.process else []

    site.cluster._tick = logging
    return worker


def run(site):
    agents = site.agents(site.journal)
    return Operations(agents, Unattended(agents.config.policy)).run()


def test_errors_do_not_become_usual_by_lasting(site, worker):
    worker.says = lambda *_: [FAILED]
    site.sleep(20)
    site.look("observe")
    site.sleep(400)
    site.look("observe")
    assert site.outcomes() == ["incident"]
    assert Operations(site.agents(site.journal)).diagnose().outcome == "incident"

    worker.says = lambda *_: []
    site.sleep(20)
    site.look("observe")
    assert site.outcomes()[0] == "resolved"


@pytest.mark.parametrize(("every", "stray"), [(1, True), (60, False)])
def test_the_revert_of_a_release_whose_jobs_fail_is_kept(site, worker, every, stray):
    def says(process, _):
        own = [FAILED] * bool(process.number("BROKEN") and site.now() % every == 0)
        return own + ["ERROR request to the bank timed out"] * (stray and site.now() % 30 == 0)

    worker.says = says
    site.put(site.with_env("mailer", BROKEN=1))
    site.sleep(310)
    assert (run(site).outcome, "BROKEN" in site.env("mailer")) == ("resolved", False)


def test_an_old_error_is_no_new_one_for_naming_its_pod(site, worker):
    worker.says = lambda _, pod: [f'{{"level":50,"hostname":"{pod}","msg":"cannot refresh the cache"}}']
    site.cluster._numbers = itertools.cycle(["bcd", "fgh", "jkl"])
    site.sleep(20)
    assert site.try_change(site.with_env("mailer", BANNER="winter")).outcome == "committed"


def test_an_error_that_came_once_does_not_excuse_a_stream_of_it(site, worker):
    once = int(site.now()) + 5
    worker.says = lambda process, _: [FAILED] * bool(process.number("BROKEN") or site.now() == once)
    site.sleep(120)
    assert site.try_change(site.with_env("mailer", BROKEN=1)).outcome == "rolled_back"


def test_an_access_log_says_nothing_of_jobs(site, worker):
    served = '10.0.0.1 - - "GET /status HTTP/1.1" 200 2 "-" "curl/8"'
    worker.says = lambda *_: [FAILED] + [served] * (site.now() % 20 == 0)
    site.sleep(60)
    assert site.operations().diagnose().outcome == "incident"


def test_errors_that_began_before_the_window_are_an_incident_at_first_sight(site, worker):
    worker.says = lambda *_: [FAILED]
    site.sleep(400)
    assert site.operations().diagnose().outcome == "incident"
