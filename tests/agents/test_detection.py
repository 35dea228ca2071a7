"""Which symptoms make an incident, and what is recorded as good. The oracles' readings are given."""

import random
import time
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import pytest

from stratus.agents.detection.agent import Detector
from stratus.agents.detection.incident import Focus, Incident
from stratus.agents.diagnosis.agent import Diagnoser
from stratus.agents.diagnosis.evidence.baseline import Baseline
from stratus.agents.settings import AgentSettings
from stratus.oracles.panel import Observation
from stratus.oracles.reading import OWN_EVIDENCE, Reading, Symptom, Tally
from stratus.oracles.requests.pace import Pace
from stratus.oracles.verdict.observer import Observer
from stratus.report import all_is_well
from stratus.tools.errors import StratusError
from stratus.tools.graph import Graph
from stratus.tools.journal import Journal
from stratus.tools.kube.objects import Ref, format_time
from stratus.tools.kube.reader import Page
from stratus.tools.waiting import Clock
from tests.agents.diagnosis.builders import NAMESPACE, NOW, World, ref


def symptom(oracle: Any, subject: str, about: Ref, **more: Any) -> Symptom:
    return Symptom(oracle=oracle, subject=subject, size=1, detail="fails", about=(about,), **more)


FAILING = symptom("requests", "home", ref("web", "Service"))
MAIL = symptom("requests", "mail", ref("mailer"))
DB_DOWN = symptom("health", "Deployment/db", ref("db"))
ROLLING = symptom("health", "Deployment/db", ref("db"), pending=True)
MAIL_ALERT = symptom("alerts", 'MailStuck{queue="a"}', ref("mailer"))
JOB = symptom("health", "CronJob/report", ref("report", "CronJob"))


def keys(incident: Incident) -> list[str]:
    return sorted(symptom.key for symptom in incident.symptoms)


class Scene:
    """Each observation takes a second and shows the next set of symptoms; the last set stays."""

    lost = prometheus = None
    namespace = NAMESPACE

    def __init__(self, tmp_path: Path, *script: list[Symptom], **settings: Any) -> None:
        self.world, self.script, self.seconds, self.witnesses = World(), list(script), 0, []
        self.journal = Journal(str(tmp_path / "journal.db"))
        self.reader = SimpleNamespace(
            each=lambda *_, **__: self.witnesses, pages=self.pages, get=lambda _: None, server="here", now=time.time
        )
        self.reader.custom_kinds = list
        self.settings, self.baseline = AgentSettings(**settings), Baseline(self.journal, "here", NAMESPACE)
        self.clock = Clock(lambda: self.seconds, lambda _: None)
        self.pace = Pace(self.clock)
        self.observer = Observer(self, self.settings.settle, self.settings.tolerated_failures)

    def pages(self, kind, *_):
        return [Page(self.world.snapshot().all(kind), "1")]

    def observe(self) -> Observation:
        self.seconds += 1
        shown = self.script.pop(0) if self.script[1:] else self.script[0]
        self.shown = shown
        others = (Reading(oracle=o, symptoms=[s for s in shown if s.oracle == o]) for o in ("alerts", "health"))
        alerts, health = (Reading(oracle=r.oracle, state="unknown") if r.oracle == self.lost else r for r in others)
        return Observation(self.world.snapshot(), (alerts, self.probe(), health))

    def failures(self, probe: Symptom) -> int:
        return 5 * (probe in self.shown)

    def probe(self, only=None) -> Reading:
        self.seconds += 0.125
        counts = {"source": "probe", "requests": 5, "at": self.seconds, "failure": "fails"}
        tallies = [Tally(subject=p.subject, about=p.about, failed=self.failures(p), **counts) for p in (FAILING, MAIL)]
        own = [symptom for symptom in self.shown if symptom.source in OWN_EVIDENCE]
        symptoms = [*(tally.symptom() for tally in tallies if tally.failed), *own]
        return Reading(oracle="requests", symptoms=symptoms, tallies=tallies, watched={"home", "mail"})

    def detect(self, **focus: str) -> Incident:
        return self.detector(**focus).detect()

    def detector(self, **focus: str) -> Detector:
        return Detector(self.observer, self.settings, self.baseline, Focus(**focus))

    def recorded(self) -> list[str]:
        copies = self.baseline.copies(self.world.snapshot())
        return [copy.object["metadata"]["name"] for copy in copies if copy.object["kind"] == "Deployment"]


def test_a_rollout_that_finishes_is_no_incident_and_one_that_fails_is(tmp_path: Path) -> None:
    assert Scene(tmp_path, [ROLLING], [ROLLING], []).detect().symptoms == ()
    assert Scene(tmp_path, [ROLLING], [ROLLING], [DB_DOWN]).detect().symptoms == (DB_DOWN,)


@pytest.mark.parametrize(("end", "found"), [([], ()), ([DB_DOWN], (DB_DOWN,))])
def test_a_rollout_that_gets_nowhere_is_watched_until_it_ends_or_is_overdue(tmp_path, end, found):
    incident = Scene(tmp_path, *[[ROLLING]] * 400, end).detect()
    assert (incident.symptoms, incident.starting) == (found, [])


@pytest.mark.parametrize(("later", "seconds"), [({"size": 0.5}, 200), ({}, 800)], ids=["advances", "never ends"])
def test_the_wait_for_a_rollout_ends(tmp_path, later, seconds):
    scene = Scene(tmp_path, *[[ROLLING]] * 70, [ROLLING.model_copy(update=later)])
    assert scene.detect().starting
    assert seconds / 2 < scene.seconds < seconds + 100


def test_a_rollout_that_outlasts_the_wait_is_not_called_healthy(tmp_path):
    with pytest.raises(StratusError, match="rollout of Deployment/db has not advanced"):
        all_is_well(Scene(tmp_path, [ROLLING]).detect(), NAMESPACE)


def test_a_rollout_that_advances_or_is_not_waited_for_is_healthy(tmp_path):
    advancing = Scene(tmp_path, *[[ROLLING]] * 70, [ROLLING.model_copy(update={"size": 0.5})])
    hasty = Scene(tmp_path, [ROLLING], settle={"progress_wait": 0})
    assert [all_is_well(scene.detect(), NAMESPACE).outcome for scene in (advancing, hasty)] == ["healthy"] * 2


def test_requests_that_fail_only_during_a_rollout_are_no_incident(tmp_path: Path) -> None:
    assert Scene(tmp_path, [FAILING, ROLLING], []).detect().symptoms == ()


def test_requests_that_fail_for_a_moment_are_no_incident(tmp_path: Path) -> None:
    scene = Scene(tmp_path, [])
    scene.failures = lambda probe: 5 * (scene.seconds < 1.3)
    assert scene.detect().symptoms == ()


@pytest.mark.parametrize(("died_ago", "found"), [(10, (DB_DOWN,)), (300, ())])
def test_a_container_that_has_just_died_is_watched_before_all_is_called_well(tmp_path, died_ago, found) -> None:
    scene = Scene(tmp_path, *[[]] * 20, [DB_DOWN])
    scene.world.snapshot = lambda: World.snapshot(scene.world, -scene.seconds)
    times = {"startedAt": format_time(NOW - 9000), "finishedAt": format_time(NOW - died_ago)}
    scene.world["Pod/db-pod"]["status"]["containerStatuses"][0]["lastState"] = {"terminated": times}
    assert scene.detect().symptoms == found


class FlakyScene(Scene):
    def __init__(self, tmp_path, rate, seed):
        super().__init__(tmp_path, [])
        self.rate, self.chance, self.requests = rate, random.Random(seed), 0

    def failures(self, probe):
        self.requests += 5 * (probe == FAILING)
        return sum(self.chance.random() < self.rate for _ in range(5)) * (probe == FAILING)


@pytest.mark.parametrize(
    ("rate", "opens", "most"), [(0, 0, 250), (0.01, 0, 2500), (0.03, 18, 3000), (0.1, 20, 500), (0.6, 20, 100)]
)
def test_a_probe_that_fails_now_and_then_is_found_if_that_is_more_than_tolerated(tmp_path, rate, opens, most):
    scenes = [FlakyScene(tmp_path, rate, seed) for seed in range(20)]
    opened = sum(bool(scene.detect().symptoms) for scene in scenes)
    assert opened >= opens if opens else opened == 0
    assert max(scene.requests for scene in scenes) <= most


def test_a_failure_rate_that_is_tolerated_is_still_reported_with_what_was_checked(tmp_path):
    report = all_is_well(FlakyScene(tmp_path, 0.01, 3).detect(), NAMESPACE)
    rate = report.coverage.failure_rates[0]
    assert (rate.subject, rate.failed > 0) == ("home", True)
    assert f"home {rate.failed} of {rate.requests}" in report.summary
    assert "Not checked: access logs" in report.summary


def test_nothing_is_healthy_while_an_oracle_is_lost(tmp_path):
    scene = Scene(tmp_path, [])
    scene.lost = "alerts"
    with pytest.raises(StratusError, match="alerts oracle cannot be read"):
        all_is_well(scene.detect(), NAMESPACE)


def test_a_symptom_is_not_gone_because_its_oracle_is(tmp_path):
    scene = Scene(tmp_path, [MAIL_ALERT])
    incident, scene.lost = scene.detect(), "alerts"
    assert scene.detector().follow_up(incident).symptoms == (MAIL_ALERT,)


def test_an_outage_does_not_become_noise_with_age(tmp_path):
    old = DB_DOWN.model_copy(update={"since": NOW - 2 * 86400})
    assert Scene(tmp_path, [old]).detect().symptoms == (old,)
    assert Scene(tmp_path, [old.model_copy(update={"size": 0.25})]).detect().symptoms == ()


def test_the_apps_own_evidence_opens_an_incident_and_does_not_crowd_a_probes(tmp_path):
    logged = symptom("requests", "GET /pay in the log", ref("web"), source="access_log", last_seen=NOW)
    assert Scene(tmp_path, [logged]).detect().symptoms == (logged,)
    scene = Scene(tmp_path, [FAILING, logged])
    incident, scene.script = scene.detect(), [[logged]]
    assert keys(incident) == [FAILING.key]
    assert keys(scene.detector().follow_up(incident, users_since=NOW + 1)) == []
    assert keys(scene.detector().follow_up(incident, users_since=NOW - 1)) == [logged.key]


def test_pods_that_only_the_logs_tie_to_an_incident_are_waited_for(tmp_path):
    starting, down = (symptom("health", "Deployment/mailer", ref("mailer"), pending=each) for each in (True, False))
    scene = Scene(tmp_path, [FAILING, starting])
    detector, incident = scene.detector(), scene.detect()
    widened = detector.widen(incident, Graph(scene.world.snapshot(), [(ref("web"), ref("mailer"))]))
    assert (incident.is_moving, widened.is_moving) == (False, True)
    scene.script = [[FAILING, starting], [FAILING, starting], [FAILING, down]]
    assert keys(detector.follow_up(widened)) == [down.key, FAILING.key]


def test_a_request_that_begins_to_fail_joins_the_incident_with_what_is_behind_it(tmp_path):
    down, scene = symptom("health", "Deployment/mailer", ref("mailer")), Scene(tmp_path, [FAILING, DB_DOWN])
    incident, scene.script = scene.detect(), [[FAILING, DB_DOWN, MAIL, down]]
    assert keys(scene.detector().follow_up(incident)) == sorted(s.key for s in scene.script[0])


def test_a_rare_failure_that_a_fixed_fault_drowned_out_is_found(tmp_path):
    for seed in range(10):
        scene = FlakyScene(tmp_path, 1, seed)
        incident, scene.rate = scene.detect(), 0.12
        assert scene.detector().after_commit(incident).symptoms


def test_unrelated_trouble_neither_joins_an_incident_nor_keeps_it_open(tmp_path: Path) -> None:
    scene = Scene(tmp_path, [FAILING, DB_DOWN, MAIL_ALERT, JOB])
    incident = scene.detect()
    assert (keys(incident), set(incident.others)) == ([DB_DOWN.key, FAILING.key], {MAIL_ALERT, JOB})
    scene.script = [[MAIL_ALERT, JOB]]
    assert scene.detector().follow_up(incident).symptoms == ()


@pytest.mark.parametrize(("left", "opens"), [(60, False), (-60, True)])
def test_a_known_issue_opens_no_incident_until_it_expires(tmp_path: Path, left: int, opens: bool) -> None:
    scene = Scene(tmp_path, [MAIL_ALERT], known_issues=[{"match": "Mail*", "until": format_time(NOW + left)}])
    assert bool(scene.detect().symptoms) == opens


def test_a_chronic_alert_opens_an_incident_only_when_asked_about(tmp_path: Path) -> None:
    chronic = MAIL_ALERT.model_copy(update={"since": NOW - 2 * 86400})
    scene = Scene(tmp_path, [chronic])
    assert (scene.detect().symptoms, scene.detect(alert="MailStuck").symptoms) == ((), (chronic,))


def test_a_focus_on_a_workload_leaves_the_rest_aside(tmp_path: Path) -> None:
    scene = Scene(tmp_path, [FAILING, DB_DOWN, MAIL_ALERT])
    assert scene.detect(workload="deploy/mailer").symptoms == (MAIL_ALERT,)
    with pytest.raises(StratusError, match="no workload 'mial'"):
        scene.detect(workload="mial")


@pytest.mark.parametrize(
    ("symptoms", "healthy"),
    [
        ([], "api db mailer web"),
        ([JOB], "api db mailer web"),
        ([DB_DOWN], "mailer"),
        ([ROLLING], "mailer"),
        ([FAILING], ""),
    ],
    ids=["healthy", "unrelated", "incident", "rollout", "requests"],
)
def test_only_what_no_trouble_reaches_is_recorded_as_good(
    tmp_path: Path, symptoms: list[Symptom], healthy: str
) -> None:
    scene = Scene(tmp_path, symptoms)
    scene.detect()
    assert scene.recorded() == healthy.split()


def test_a_look_renews_an_unchanged_state_and_adds_a_changed_one(tmp_path: Path) -> None:
    scene = Scene(tmp_path, [])
    scene.world.snapshot = lambda: World.snapshot(scene.world, age=NOW - time.time())

    def look() -> list[float]:
        scene.detect()
        copies = scene.baseline.copies(scene.world.snapshot())
        return [each.healthy_at for each in copies if Ref.of(each.object) == ref("db")]

    (first,), (second,) = look(), look()
    assert second > first
    scene.world["Deployment/db"]["spec"]["minReadySeconds"] = 5
    third, kept = look()
    assert third > kept == second


def test_a_look_that_finds_no_change_forgets_what_went_long_ago(tmp_path: Path) -> None:
    scene = Scene(tmp_path, [])
    scene.detect()
    del scene.world.objects["Deployment", "mailer"]
    with scene.journal.writing() as connection:
        connection.exec_driver_sql("UPDATE stratus_baseline SET healthy_at = 1")
    scene.detect()
    assert scene.recorded() == ["api", "db", "web"]


def test_nothing_is_recorded_while_a_transaction_is_open(tmp_path: Path) -> None:
    scene = Scene(tmp_path, [])
    scene.witnesses = [{"kind": "Secret"}]
    scene.detect()
    assert scene.recorded() == []


def test_a_broken_baseline_stops_neither_detection_nor_diagnosis(tmp_path: Path) -> None:
    scene = Scene(tmp_path, [DB_DOWN])
    with scene.journal.writing() as connection:
        connection.exec_driver_sql("CREATE TABLE stratus_baseline (nonsense INTEGER)")
    scene.reader.logs, scene.reader.metadata = lambda *_, **__: "", lambda *_: []
    scene.reader.custom_kinds = list
    evidence = Diagnoser(scene.observer, scene.baseline).gather(scene.detect().symptoms)
    assert evidence.symptoms == (DB_DOWN,)
    assert "Cannot use the journal" in evidence.gaps[0]


class SlowScene(Scene):
    def latency(self):
        return 3.3

    def probe(self, only=None):
        home, mail = (reading := super().probe()).tallies
        timed = home.model_copy(update={"latencies": (self.latency(),) * 5})
        return reading.model_copy(update={"tallies": (timed, mail)})

    def observe(self):
        return Observation(self.world.snapshot(age=-self.seconds), super().observe().readings)


def test_a_probe_that_takes_seconds_is_healthy_only_within_its_own_bound(tmp_path):
    with pytest.raises(StratusError, match=r"home takes 3\.3 s, so Stratus cannot tell"):
        all_is_well(SlowScene(tmp_path, []).detect(), NAMESPACE)
    bounded = [{"url": "svc://web:7000/", "name": "home", "max_latency": 4}]
    report = all_is_well(SlowScene(tmp_path, [], probes=bounded).detect(), NAMESPACE)
    assert report.coverage.slow_probes == {"home": 3.3}
    assert "home takes 3.3 s" in report.summary


def test_what_is_in_doubt_is_not_recorded_as_good(tmp_path):
    scene = SlowScene(tmp_path, [])
    assert scene.detect().doubt
    assert scene.recorded() == []


def test_slowness_that_begins_after_the_first_look_counts_too(tmp_path):
    scene = SlowScene(tmp_path, [])
    scene.latency = lambda: 3.3 if scene.seconds > 1.5 else 0.1
    assert scene.detect().doubt


def test_slow_probes_that_then_fail_alone_are_not_taken_for_quick_ones(tmp_path):
    scene = SlowScene(tmp_path, [])
    scene.latency, scene.failures = lambda: 0 if scene.pace.eased else 3.3, lambda _: 5 * bool(scene.pace.eased)
    assert scene.detect().doubt


def test_probes_that_are_slow_only_when_sent_together_leave_no_doubt(tmp_path):
    scene = SlowScene(tmp_path, [])
    scene.latency = lambda: 0.4 if scene.pace.eased else 1.2
    assert (all_is_well(scene.detect(), NAMESPACE).outcome, scene.pace.eased) == ("healthy", 0)


@pytest.mark.parametrize(("scene", "found"), [(Scene, []), (SlowScene, [DB_DOWN.key])])
def test_slow_answers_are_watched_for_long_enough_to_see_pods_turn_unready(tmp_path, scene, found):
    assert keys(scene(tmp_path, *[[]] * 30, [DB_DOWN]).detect()) == found
