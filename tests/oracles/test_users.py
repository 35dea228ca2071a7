"""The app's own evidence: access logs, error logs and metrics."""

import random
from types import SimpleNamespace

import pytest

from stratus.oracles.requests.users import Users
from stratus.tools.errors import StratusError
from stratus.tools.graph import Graph
from stratus.tools.kube.objects import format_time
from stratus.tools.kube.snapshot import Snapshot
from stratus.tools.telemetry import access_log
from stratus.tools.telemetry.prometheus import Series
from tests.oracles.builders import NOW, deployment, pod, service

READY = {"readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}}}


@pytest.mark.parametrize(
    "line",
    [
        '10.0.0.7 - - [12/Mar/2026:09:00:01 +0000] "GET /orders/17?full=1 HTTP/1.1" 502 157 "-" "curl/8.5"',
        '[2026-03-12T09:00:01.000Z] "GET /orders/17 HTTP/2" 502 UF 0 91 3 - "-" "curl/8.5"',
        'INFO:     10.0.0.7:5112 - "GET /orders/17 HTTP/1.1" 502 Bad Gateway',
        "GET /orders/17 502 3.127 ms - 19",
        '[GIN] 2026/03/12 - 09:00:01 | 502 |     41.2µs |   10.0.0.7 | GET      "/orders/17"',
        '{"level":30,"req":{"method":"GET","url":"/orders/17"},"res":{"statusCode":502}}',
        '{"request":"GET /orders/17 HTTP/1.1","status":"502"}',
        "level=info status=502 method=GET path=/orders/17",
    ],
)
def test_common_access_logs_are_read(line):
    hit = access_log.parse(line)
    assert (hit.route, hit.failed) == ("GET /orders/*", True)


@pytest.mark.parametrize(
    "line", ['HTTP Request: GET http://db/x "HTTP/1.1 500 Error"', "job finished status=500 items", "GET /x took 500ms"]
)
def test_other_lines_are_not_taken_for_requests(line):
    assert access_log.parse(line) is None


CART = access_log.Probed("web", "GET", "/cart/1")


class App:
    """One pod, whose log and counters are given as functions of the seconds before and after NOW."""

    def __init__(self, line=lambda _: [], counted=None, age=3600, released=False, probed=(), reach=300):
        self.line, self.counted, self.now, self.is_lost = line, counted, NOW, False
        self.objects = [*deployment(**READY)[: 2 + released], pod(age=age, **READY), service()]
        self.log = [(at, each) for at in range(-min(age, reach), 120) for each in line(at)]
        self.users = Users(self, self if counted else None, 0.02, probed)

    def log_since(self, pod, container, since, lines):
        if self.is_lost:
            raise StratusError("no route to the node")
        kept = [(NOW + at - 0.5, line) for at, line in self.log if since <= NOW + at <= self.now]
        return "".join(f"{format_time(at)} {line}\n" for at, line in kept[-lines:])

    def query(self, promql):
        ago = int(promql.partition(" offset ")[2].partition("s")[0] or 0)
        counts = self.counted(self.now - NOW - ago)
        return [
            Series({"__name__": "http_requests_total", "pod": "web-new-3600", "code": c}, n) for c, n in counts.items()
        ]

    def look(self, at=0):
        self.now = NOW + at
        snapshot = Snapshot("app", self.objects, self.now)
        tallies = self.users.poll(snapshot, Graph(snapshot), 0)
        return SimpleNamespace(tallies=tallies, symptoms=self.users.symptoms(snapshot))

    def subjects(self, at=0):
        return [symptom.subject for symptom in self.look(at).symptoms]


def hit(path, status, agent="browser"):
    return f'1.2.3.4 - - [x] "GET {path} HTTP/1.1" {status} 5 "-" "{agent}"'


@pytest.mark.parametrize(("rate", "least", "most"), [(0, 0, 0), (0.01, 0, 0), (0.03, 19, 20)])
def test_three_percent_of_users_requests_failing_is_a_symptom(rate, least, most):
    def app(chance):
        return App(lambda _: [hit("/", 500 if chance.random() < rate else 200) for _ in range(6)])

    assert least <= sum(bool(app(random.Random(seed)).subjects()) for seed in range(20)) <= most


def test_a_small_share_of_failures_that_has_been_found_does_not_go_by_chance():
    def stays(chance):
        app = App()
        app.log = [(at, hit("/", 500 if chance.random() < 0.035 else 200)) for at in range(-300, 600) for _ in "ab"]
        seen = [bool(app.subjects(at)) for at in range(0, 600, 30)]
        return all(seen[seen.index(True) :])

    assert sum(stays(random.Random(seed)) for seed in range(10)) >= 9


def test_a_broken_route_shows_beside_a_busy_one_that_works():
    app = App(lambda at: [hit("/", 200)] * 5 + [hit(f"/pay/{at}", 500)] * (at % 30 == 0))
    assert app.subjects() == ["GET /pay/* in the log of Deployment/web"]


def test_failures_are_over_only_once_later_requests_succeed():
    assert App(lambda at: [hit("/", 500 if -60 < at < -30 else 200)]).subjects() == []
    assert App(lambda at: [hit("/", 500)] * (-60 < at < -30)).subjects() != []


def test_a_flap_tells_how_long_it_pauses():
    (symptom,) = App(lambda at: [hit("/", 500 if at // 20 % 2 else 200)]).look(-1).symptoms
    assert symptom.pause == 21


def test_the_requests_of_kubernetes_and_of_stratus_are_not_users():
    lines = [hit("/ready", 503), hit("/", 500, "kube-probe/1.34"), hit("/", 500, "stratus-probe"), "GET /cart/1 500"]
    lines += [hit("/cart/1", 500, "-"), '{"method":"GET","path":"/cart/1","status":500,"user_agent":null}']
    assert App(lambda _: lines, probed={CART}).look().tallies == []


@pytest.mark.parametrize("line", [hit("/cart/1", 500), hit("/cart/2", 500), "GET /cart/2 500"])
def test_a_probe_does_not_hide_the_users_of_its_route(line):
    assert App(lambda _: [line], probed={CART}).subjects() == ["GET /cart/* in the log of Deployment/web"]


def test_no_line_is_counted_twice():
    app = App(lambda _: [hit("/", 200)])
    app.look()
    assert sum(t.requests for at in (3, 6, 9) for t in app.look(at).tallies if t.subject.startswith("GET")) == 9


@pytest.mark.parametrize(
    ("line", "since", "more", "opens"),
    [
        pytest.param("ERROR request failed", -60, {}, True, id="began lately"),
        pytest.param("ERROR request failed", -999, {"released": True}, True, id="came with a release"),
        pytest.param("ERROR request failed", -999, {"reach": 3600}, True, id="began before the window"),
        pytest.param("ERROR request failed", -9999, {"reach": 3600}, False, id="as it always has"),
        pytest.param("ERROR request failed", -9999, {"age": 9000, "reach": 9000}, False, id="as far as is read"),
        pytest.param("ERROR request failed", -3, {}, False, id="a moment"),
        pytest.param("ERROR cannot refresh the cache", -60, {}, False, id="of no request"),
        pytest.param("ERROR otlp export request failed", -60, {}, False, id="telemetry"),
    ],
)
def test_which_errors_open_an_incident(line, since, more, opens):
    assert bool(App(lambda at: [line] * (at > since), **more).subjects()) == opens


def test_errors_that_are_never_worded_alike_count_together():
    words = ["order", "user", "cart", "item", "page", "file", "name", "price", "list", "table"]

    def varied(since):
        lines = (f"ERROR request failed: no {a} {b} {c}" for a in words for b in words for c in words)
        return App(lambda at: [next(lines)] * (at > since and at % 3 == 0))

    assert (varied(-150).subjects(), varied(-999).subjects()) == (["errors of Deployment/web"], [])


def test_a_new_error_shows_beside_one_that_was_always_there():
    app = App(lambda at: ["ERROR request was cancelled"] + ["ERROR request failed"] * (-30 < at < 0), reach=3600)
    assert [symptom.detail for symptom in app.look().symptoms] == ["it keeps logging: ERROR request failed"]
    assert app.subjects(20) == []


def test_errors_have_not_stopped_because_a_request_is_logged():
    app = App(lambda at: ["ERROR job failed"] * (at > -60) + [hit("/", 200)] * (at == 5))
    assert app.subjects() == app.subjects(10) == ["errors of Deployment/web"]


def test_errors_have_not_stopped_while_their_log_cannot_be_read():
    app = App(lambda at: ["ERROR request failed"] * (at > -60))
    app.look()
    app.is_lost = True
    assert app.subjects(60) == ["errors of Deployment/web"]


def test_a_log_that_is_lost_says_nothing_of_its_subjects():
    app = App(lambda _: [hit("/", 200)])
    app.look()
    app.is_lost = True
    app.look(5)
    assert (app.users.recent, app.users.notes) == ([], ["No log could be read: no route to the node"])


@pytest.mark.parametrize(("since", "recurring"), [(-100, False), (-3 * 86400, True)])
def test_metrics_show_a_new_failure_rate_and_know_an_old_one(since, recurring):
    app = App(counted=lambda at: {"200": 10**7 + 20 * at, "404": 10**6 + at, "500": max(at - since, 0)})
    (symptom,) = app.look().symptoms
    assert (symptom.subject, symptom.recurring) == ("request metrics of Deployment/web", recurring)


def test_failures_on_a_probed_route_are_counted_apart():
    app = App(counted=lambda at: {"200": 10**7 + 20 * at, "500": max(at + 100, 0)}, probed={CART})
    query = app.query
    app.query = lambda promql: [Series(each.labels | {"handler": "/cart/7"}, each.value) for each in query(promql)]
    assert app.subjects() == ["request metrics of Deployment/web on probed routes"]


def test_a_counter_that_is_reset_counts_from_zero():
    app = App(counted=lambda at: {"200": 1000 + at if at <= 0 else at})
    app.look()
    assert [tally.requests for tally in app.look(7).tallies] == [7]
