"""Follows the workloads' logs, and counts the requests in their access logs and the errors in the rest."""

import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from functools import partial

from stratus.oracles.pool import in_parallel
from stratus.oracles.reading import Symptom, Tally
from stratus.oracles.requests.error_log import SLOT, ErrorLog, Line, Run, is_error
from stratus.oracles.requests.traffic import WINDOW
from stratus.oracles.services import Services
from stratus.tools.errors import StratusError
from stratus.tools.graph import Graph
from stratus.tools.kube.objects import Json, Ref, created_at, is_terminating, name_of, parse_time
from stratus.tools.kube.reader import Reader
from stratus.tools.kube.snapshot import Snapshot
from stratus.tools.kube.workloads import adapter_of, containers_of
from stratus.tools.telemetry import access_log
from stratus.tools.telemetry.access_log import Access, Probed
from stratus.tools.telemetry.logs import entries

MAX_CONTAINERS = 40
"""Containers whose last five minutes of logs the requests oracle reads."""
LINES = 12_000  # in one look at all containers
MOST_LINES = 2000
READS_PER_SECOND = 8
MAX_ROUTES = 30
ONSET_LINES = 5000
"""Lines that are read further back, to find when an error began that fills those five minutes."""
NEW_SECONDS = 86400


class Logs:
    def __init__(self, reader: Reader, probed: Collection[Probed]) -> None:
        """`probed` is what Stratus asks for, which would drown out users' requests."""
        self._reader = reader
        self._probed = probed
        self._cursors: dict[tuple[str, str], float] = {}
        self._routes: dict[Ref, dict[str, str]] = defaultdict(dict)  # each as it may be shown
        self._errors: dict[Ref, ErrorLog] = {}
        self._due = 0.0
        self.recalled: dict[str, float] = {}  # the subjects that are known to fail, and their pauses
        self.note = ""
        self.is_lost = False

    def poll(self, snapshot: Snapshot, graph: Graph, probe_failed_at: float) -> list[Tally]:
        """What has been logged since the last poll, if the next is due."""
        now = snapshot.taken_at
        if now < self._due:
            return []
        every = list(_containers(snapshot, Services(snapshot, graph)))
        chosen = every[:MAX_CONTAINERS]
        self._due = now + max(SLOT, len(chosen) / READS_PER_SECOND)
        lines = min(LINES // max(len(chosen), 1), MOST_LINES)
        reads = in_parallel(partial(self._read, pod, container, now, lines) for _, pod, container in chosen)
        logs: dict[Ref, list[Line]] = defaultdict(list)
        problems = []
        for (workload, pod, container), read in zip(chosen, reads, strict=True):
            if isinstance(read, StratusError):
                problems.append(read)
                continue
            logs[workload] += read
            known_since = read[0].at if len(read) >= lines * 0.9 else max(now - WINDOW, _started(pod, container))
            self._errors.setdefault(workload, ErrorLog(watched_since=known_since, counted_until=int(now // SLOT)))
        running = {workload for workload, *_ in every}
        for workload in self._errors.keys() - (running - logs.keys()):
            self._errors[workload].read_at = now
        left_out = len(running - {workload for workload, *_ in chosen})
        self.note = f"The logs of {left_out} workloads were not read." if left_out else ""
        self.is_lost = bool(problems and not logs)
        if self.is_lost:
            self.note = f"No log could be read: {problems[0].message}"
        tallies: list[Tally] = []
        for workload, log in logs.items():
            parsed = [(line, access_log.parse(line.text)) for line in sorted(log)]
            hits = [(line, hit) for line, hit in parsed if hit]
            tallies += self._count_requests(workload, list(self._of_users(hits, workload, snapshot, graph)))
            errors = [line for line, hit in parsed if not hit and is_error(line.text)]
            tallies += self._count_errors(workload, errors, now, probe_failed_at)
        return tallies

    def errors(self) -> list[Tally]:
        """The errors that each workload is known to log, and an entry for having read its log at all."""
        return [
            Tally(
                subject=_subject(workload, each),
                source="error_log",
                requests=0,
                failed=0,
                about=(workload,),
                is_stray=errors.is_stray(each),
            )
            for workload, errors in self._errors.items()
            for each in ("", *errors.known)
        ]

    def symptoms(self, snapshot: Snapshot) -> Iterator[Symptom]:
        """Healthy apps log errors too. These are about requests or jobs, keep coming, and are new."""
        for workload, errors in self._errors.items():
            runs = list(errors.runs())
            if errors.usual is None:
                if not (new := [run for run in runs if self._is_new(run, workload, snapshot)]):
                    continue
                errors.usual = {run.error for run in runs if run not in new or 4 * run.slots < max(new).slots}
            if run := max((run for run in runs if run.error not in errors.usual), default=None):
                errors.pauses.setdefault(run.error, run.pause)
                yield Symptom(
                    oracle="requests",
                    subject=_subject(workload),
                    size=1,
                    detail=f"it keeps logging: {errors.lines[run.error]}",
                    about=(workload,),
                    since=errors.onsets.get(run.error) or run.began,
                    source="error_log",
                    pause=run.pause,
                    last_seen=run.last,
                )

    def _is_new(self, run: Run, workload: Ref, snapshot: Snapshot) -> bool:
        """It began lately or with a release, or comes about as often as when it was seen to begin."""
        is_recalled = (run.last - run.began) / run.slots < 2 * self.recalled.get(_subject(workload), 0)
        errors = self._errors[workload]
        if is_recalled or run.began - errors.watched_since > run.silence or _was_released(workload, snapshot):
            return True
        if run.error not in errors.onsets:
            errors.onsets[run.error] = self._onset(run, errors.latest[run.error], snapshot)
        return snapshot.taken_at - (errors.onsets[run.error] or 0) < NEW_SECONDS

    def _onset(self, run: Run, line: Line, snapshot: Snapshot) -> float | None:
        try:
            log = self._lines(line.pod, line.container, 0, snapshot.taken_at, ONSET_LINES)
        except StratusError:
            return None
        pod, is_whole = snapshot.find(line.pod), len(log) < ONSET_LINES * 0.9
        return run.onset_in(log, _started(pod, line.container) if pod and is_whole else math.inf)

    def _read(self, pod: Json, container: str, now: float, lines: int) -> list[Line]:
        key = pod["metadata"]["uid"], container
        cursor = self._cursors.get(key, now - WINDOW)
        log = self._lines(Ref.of(pod), container, cursor, now, lines)
        self._cursors[key] = max([cursor, *(line.at for line in log)])
        return log

    def _lines(self, pod: Ref, container: str, since: float, now: float, most: int) -> list[Line]:
        text = self._reader.log_since(pod, container, since, most)
        return [Line(at, line, pod, container) for at, line in entries(text, now) if at > since]

    def _of_users(
        self, hits: Sequence[tuple[Line, Access]], workload: Ref, snapshot: Snapshot, graph: Graph
    ) -> Iterator[tuple[Line, Access]]:
        """Without what Kubernetes, Prometheus and Stratus ask of it."""
        checks = [
            container.get(kind, {}).get("httpGet", {}).get("path", "/")
            for container in containers_of(snapshot.find(workload) or {})
            for kind in ("readinessProbe", "livenessProbe", "startupProbe")
        ]
        theirs = {access_log.route_of("GET", path) for path in ("/metrics", *checks) if path != "/"}
        fronts = {user.name for user in graph.users(workload)}
        ours = {(each.method, each.path) for each in self._probed if each.service in fronts}
        for line, hit in hits:
            may_be_ours = (hit.method, hit.path) in ours and not access_log.has_agent(line.text)
            if access_log.is_from_user(line.text) and hit.route not in theirs and not may_be_ours:
                yield line, hit

    def _count_requests(self, workload: Ref, log: Sequence[tuple[Line, Access]]) -> Iterator[Tally]:
        """By the second, for each route and for all together: a broken route may be a small part of the whole."""
        routes = self._routes[workload]
        seconds: dict[tuple[str, int], list[Access]] = defaultdict(list)
        for line, hit in log:
            seconds["", int(line.at)].append(hit)
            if hit.route and hit.route not in routes and len(routes) < MAX_ROUTES * (1 + hit.failed):
                routes[hit.route] = line.safe(hit.route)
            if hit.route in routes:
                seconds[routes[hit.route], int(line.at)].append(hit)
        for (route, second), hits in seconds.items():
            failed = [hit for hit in hits if hit.failed]
            yield Tally(
                subject=f"{route} in the log of {workload}" if route else total_of(workload),
                source="access_log",
                requests=len(hits),
                failed=len(failed),
                refused=sum(hit.refused for hit in hits) if route else 0,
                at=second,
                about=(workload,),
                failure=f"status {failed[-1].status}" if failed else "",
            )

    def _count_errors(self, workload: Ref, log: Sequence[Line], now: float, probe_failed_at: float) -> Iterator[Tally]:
        errors = self._errors[workload]
        for line in log:
            errors.add(line)
        slots, errors.counted_until = range(errors.counted_until, int(now // SLOT)), int(now // SLOT)
        # A probe that fails is judged on its own, and the lines that it causes are no further evidence.
        for slot in slots if probe_failed_at < (slots.start - 1) * SLOT else ():
            for each, example in errors.lines.items():
                yield Tally(
                    subject=_subject(workload, each),
                    source="error_log",
                    requests=1,
                    failed=int(slot in errors.slots[each]),
                    at=slot * SLOT,
                    about=(workload,),
                    failure=example,
                )


def total_of(workload: Ref) -> str:
    return f"requests in the log of {workload}"


def _subject(workload: Ref, error: str = "") -> str:
    return f"errors of {workload}" + f" like “{error}”" * bool(error)


def _containers(snapshot: Snapshot, services: Services) -> Iterator[tuple[Ref, Json, str]]:
    """The running ones. One pod of every workload comes before a second of any, and entries and new pods first."""
    fronts = {name_of(pod) for each in services.selecting() if services.is_entry(each) for pod in services.pods(each)}
    ranked = []
    for workload in map(Ref.of, snapshot.workloads):
        pods = sorted((p for p in snapshot.pods_of(workload) if not is_terminating(p)), key=lambda p: -created_at(p))
        for rank, pod in enumerate(pods):
            ranked.append(((rank, name_of(pod) not in fronts, -created_at(pod), name_of(pod)), workload, pod))
    for _, workload, pod in sorted(ranked, key=lambda each: each[0]):
        for status in pod.get("status", {}).get("containerStatuses", []):
            if "running" in status.get("state", {}):
                yield workload, pod, status["name"]


def _started(pod: Json, container: str) -> float:
    states = (each["state"] for each in pod["status"].get("containerStatuses", []) if each["name"] == container)
    return next((parse_time(state["running"]["startedAt"]) for state in states if "running" in state), math.inf)


def _was_released(workload: Ref, snapshot: Snapshot) -> bool:
    """Whether its pods have lately replaced those of another revision, whose logs are gone."""
    obj, pods = snapshot.find(workload), snapshot.pods_of(workload)
    is_young = any(snapshot.taken_at - created_at(pod) < NEW_SECONDS for pod in pods)
    revisions = snapshot.revisions_of(workload)
    if adapter_of(workload).revision_kind == "ReplicaSet":
        return len(revisions) > 1 and is_young
    return bool(obj and obj["metadata"].get("generation", 1) > 1 and is_young)
