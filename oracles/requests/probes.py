"""Sends rounds of probes, at a bounded rate."""

import math
from collections.abc import Callable, Collection
from functools import partial

from stratus.oracles.pool import in_parallel
from stratus.oracles.reading import Tally
from stratus.oracles.requests.derived import DerivedProbes
from stratus.oracles.requests.pace import Pace
from stratus.oracles.requests.probing import tally
from stratus.oracles.settings import OracleSettings, Probe
from stratus.tools.errors import StratusError
from stratus.tools.graph import Graph
from stratus.tools.kube.snapshot import Snapshot
from stratus.tools.telemetry.access_log import PROBE_AGENT, Probed
from stratus.tools.telemetry.http import Http
from stratus.tools.telemetry.urls import ServiceUrl
from stratus.tools.threads import threads

AT_FULL_RATE = 4  # more probes than this share the rate of this many
# Seconds of a round that its probes share out as head starts. In the first, each is timed with the app to itself.
FIRST_TURNS, TURNS = 1.0, 0.12


class Probes:
    def __init__(self, settings: OracleSettings, http: Http, pace: Pace) -> None:
        self._settings = settings
        self._http = http
        self._pace = pace
        self._clock = pace.clock
        self._next_round = -math.inf
        self._took: dict[str, float] = {}  # the least that a round of each has taken
        wanted = settings.derive_probes and not settings.probes
        self.derived = DerivedProbes(http, settings.probe_samples, pace) if wanted else None

    @property
    def targets(self) -> set[Probed]:
        """Of those that are configured and go to a Service."""
        targets = [(ServiceUrl.parse(probe.url, self._http.namespace), probe) for probe in self._settings.probes]
        return {Probed(url.service.name, probe.method, url.path.partition("?")[0]) for url, probe in targets if url}

    def send(
        self, snapshot: Snapshot, graph: Graph, only: Collection[str] | None = None
    ) -> dict[str, Tally | StratusError | None]:
        """By subject. `None` is a derived probe that has nothing to ask just now."""
        checks: dict[str, Callable[[], Tally | None]] = {
            probe.subject: partial(self._batch, probe) for probe in self._settings.probes
        }
        checks |= self.derived.checks(snapshot, graph) if self.derived else {}
        checks = {subject: check for subject, check in checks.items() if only is None or subject in only}
        checks |= {subject: partial(_refuse, subject) for subject in self._pace.throttled & checks.keys()}
        if not checks:
            return {}
        self._clock.sleep(max(self._next_round - self._clock.now(), 0))
        started = self._clock.now()
        with threads(1) as pool:
            overhead = pool.submit(self._overhead)
            results = self._in_turn(checks)
        sent = [result.requests for result in results if isinstance(result, Tally)]
        rate = min(self._settings.probe_rate, self._pace.limit)
        self._next_round = started + max(*sent, sum(sent) / AT_FULL_RATE, 0) / rate
        return {
            subject: _net(result, overhead.result()) if isinstance(result, Tally) else result
            for subject, result in zip(checks, results, strict=True)
        }

    def _in_turn(self, checks: dict[str, Callable[[], Tally | None]]) -> list[Tally | StratusError | None]:
        """The quickest first, which would otherwise wait in the app behind a slow one, in some rounds only."""
        order = sorted(checks, key=lambda subject: self._took.get(subject, 0))
        turns = TURNS if self._took else FIRST_TURNS
        turn = turns / max(len(checks), AT_FULL_RATE) if self._settings.probes else 0
        results = dict(zip(order, in_parallel([checks[each] for each in order], head_start=turn), strict=True))
        return [results[subject] for subject in checks]

    def _batch(self, probe: Probe) -> Tally:
        began = self._clock.now()
        found = tally(probe, self._pace.send(self._http, probe, self._settings.probe_samples), self._http.namespace)
        self._took[probe.subject] = min(self._clock.now() - began, self._took.get(probe.subject, math.inf))
        return found.model_copy(update={"answers": {}}) if probe.status else found

    def _overhead(self) -> float:
        proxied = self.derived or any(ServiceUrl.parse(p.url, self._http.namespace) for p in self._settings.probes)
        return self._http.overhead() if proxied else 0.0


def _refuse(subject: str) -> Tally:
    problem = f"{subject} answered until the probes themselves ran into its rate limit (429)."
    raise StratusError(problem, f"Exempt the user agent {PROBE_AGENT}, or lower `probe_rate`.")


def _net(found: Tally, overhead: float) -> Tally:
    """A slow API server, or a busy machine here, is not the app's doing."""
    if not found.about:
        return found
    latencies = tuple(max(each - overhead, 0) for each in found.latencies)
    return found.model_copy(update={"latencies": latencies, "overhead": overhead})
