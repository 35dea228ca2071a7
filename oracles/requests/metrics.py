"""Counts requests by the metrics that apps, meshes and ingress controllers export under their usual names.

Each poll reads the raw counters, so that what it adds has not been counted before. A rate over a window would repeat.
"""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from stratus.oracles.labels import about
from stratus.oracles.reading import Tally
from stratus.tools.errors import StratusError
from stratus.tools.kube.objects import Ref
from stratus.tools.kube.snapshot import Snapshot
from stratus.tools.kube.workloads import runs_pods
from stratus.tools.telemetry.access_log import Probed, is_server_error, route_of
from stratus.tools.telemetry.prometheus import Prometheus

INTERVAL = 2.0
LOOK_BACK = (240, 120, 60, 30, 15)

# For each workload the first that it has is used, since a sidecar and its app count the same requests.
_COUNTERS = (
    "http_requests_total",
    "http_server_requests_total",
    "http_server_request_duration_seconds_count",  # OpenTelemetry
    "http_server_duration_milliseconds_count",
    "http_server_requests_seconds_count",  # Micrometer
    "http_request_duration_seconds_count",
    "flask_http_request_total",
    "django_http_responses_total_by_status_total",
    "grpc_server_handled_total",
    "istio_requests_total",
    "response_total",  # Linkerd
    "nginx_ingress_controller_requests",
)
_DURATIONS = {  # histograms, with their unit in seconds
    "http_server_request_duration_seconds": 1,
    "http_server_duration_milliseconds": 0.001,
    "http_server_requests_seconds": 1,
    "http_request_duration_seconds": 1,
    "istio_request_duration_milliseconds": 0.001,
}
_STATUS = ("code", "status", "status_code", "response_code", "http_status_code", "http_response_status_code")
_OUTCOME = ("grpc_code", "outcome", "result", "classification")
_ROUTE = ("handler", "route", "http_route", "uri")
_PLACE = ("pod", "service", "exported_service", "service_name", "app", "job", "instance")
_FAILED = re.compile(r"(?i)5xx|(server_)?error|fail(ed|ure)|Unknown|Internal|Unavailable|DeadlineExceeded|DataLoss")
_NOT_FROM_USERS = re.compile(r"/(actuator/.*|metrics|health[a-z]*|ready[a-z]*|live[a-z]*)")

_Series = frozenset[tuple[str, str]]


@dataclass
class _Sum:
    requests: float = 0
    failed: float = 0


class RequestMetrics:
    def __init__(self, prometheus: Prometheus, probed: Collection[Probed]) -> None:
        self._prometheus = prometheus
        self._probed = {route_of("", each.path) for each in probed}
        self._last: dict[_Series, float] = {}
        self._polled_at: float | None = None
        self.note = ""

    def poll(self, snapshot: Snapshot) -> list[Tally]:
        """What has been counted since the last poll, if the next is due. The first also looks back."""
        now = snapshot.taken_at
        if self._polled_at is not None and now - self._polled_at < INTERVAL:
            return []
        try:
            present = self._counters(snapshot.namespace, 0)
            past = [(ago, self._counters(snapshot.namespace, ago)) for ago in LOOK_BACK if present and not self._last]
        except StratusError as error:
            self.note = f"The request metrics cannot be read: {error.message}"
            return []
        self.note = ""
        return [
            tally for ago, values in [*past, (0, present)] for tally in self._since_last(values, now - ago, snapshot)
        ]

    def shares_at(self, snapshot: Snapshot, ago: float) -> dict[Ref, float]:
        """Each workload's share of failures over the hour that ended so long ago."""
        earlier = RequestMetrics(self._prometheus, ())
        try:
            for seconds in (ago + 3600, ago):
                tallies = list(earlier._since_last(self._counters(snapshot.namespace, seconds), -seconds, snapshot))
        except StratusError:
            return {}
        return {tally.about[0]: tally.share for tally in tallies}

    def _counters(self, namespace: str, ago: float) -> dict[_Series, float]:
        names = "|".join([*_COUNTERS, *(f"{name}_(sum|count)" for name in _DURATIONS)])
        served = f'__name__=~"{names}",reporter!="source",direction!="outbound"'
        offset = f" offset {ago:.0f}s" if ago else ""
        by = ", ".join(("__name__", *_PLACE, *_STATUS, *_OUTCOME, *_ROUTE))
        query = " or ".join(
            f'sum by ({by}) ({{{served},{label}="{namespace}"}}{offset})'
            for label in ("namespace", "exported_namespace", "k8s_namespace_name")
        )
        return {frozenset(sample.labels.items()): sample.value for sample in self._prometheus.query(query)}

    def _since_last(self, values: Mapping[_Series, float], at: float, snapshot: Snapshot) -> Iterator[Tally]:
        began, last = self._polled_at, self._last
        self._polled_at, self._last = at, last | dict(values)
        if began is None:
            return
        sums: dict[tuple[Ref, bool], dict[str, _Sum]] = defaultdict(lambda: defaultdict(_Sum))
        for series, value in values.items():
            labels, earlier = dict(series), last.get(series, 0)
            routes = [labels[name] for name in _ROUTE if name in labels]
            if not (place := _place(labels, snapshot)) or any(map(_NOT_FROM_USERS.fullmatch, routes)):
                continue
            # Users cannot be told from the probes there, which would drown out those of the other routes.
            is_probed = any(route_of("", route) in self._probed for route in routes)
            total, added = sums[place, is_probed][labels.get("__name__", "")], value - earlier * (value >= earlier)
            total.requests += added
            total.failed += added * _is_failure(labels)
        for (place, is_probed), by_name in sums.items():
            counted = next((by_name[name] for name in _COUNTERS if name in by_name), _Sum())
            if counted.requests >= 1:
                yield Tally(
                    subject=f"request metrics of {place}" + " on probed routes" * is_probed,
                    source="metrics",
                    requests=round(counted.requests),
                    failed=round(counted.failed),
                    at=at,
                    seconds=at - began,
                    about=(place,),
                    latencies=() if is_probed else tuple(_mean_latency(by_name))[:1],
                )


def _place(labels: Mapping[str, str], snapshot: Snapshot) -> Ref | None:
    for label in (label for label in _PLACE if label in labels):
        named = about({label: labels[label]}, snapshot)
        if found := [*filter(runs_pods, named), *(ref for ref in named if ref.kind == "Service")]:
            return found[0]
    return None


def _is_failure(labels: Mapping[str, str]) -> bool:
    values = [labels[name] for name in (*_STATUS, *_OUTCOME) if name in labels]
    statuses = [int(value) for value in values if value.isdecimal()]
    return any(map(is_server_error, statuses)) if statuses else any(map(_FAILED.fullmatch, values))


def _mean_latency(by_name: Mapping[str, _Sum]) -> Iterator[float]:
    for name, unit in _DURATIONS.items():
        if (count := by_name.get(f"{name}_count")) and count.requests and (spent := by_name.get(f"{name}_sum")):
            yield spent.requests / count.requests * unit
