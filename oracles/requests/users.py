"""What the app itself says of its users' requests: in its access logs, its error logs and its metrics."""

from collections.abc import Collection, Iterable

from stratus.oracles.reading import OWN_EVIDENCE, Symptom, Tally
from stratus.oracles.requests.error_log import is_of_jobs
from stratus.oracles.requests.logs import Logs, total_of
from stratus.oracles.requests.metrics import RequestMetrics
from stratus.oracles.requests.traffic import Traffic
from stratus.tools.graph import Graph
from stratus.tools.kube.objects import Ref
from stratus.tools.kube.reader import Reader
from stratus.tools.kube.snapshot import Snapshot
from stratus.tools.telemetry.access_log import Probed
from stratus.tools.telemetry.prometheus import Prometheus

A_DAY = 86400
OUTAGE = 0.5  # so large a share of failures is never usual, however long it has lasted


class Users:
    def __init__(
        self, reader: Reader, prometheus: Prometheus | None, tolerated: float, probed: Collection[Probed]
    ) -> None:
        self._logs = Logs(reader, probed)
        self._metrics = RequestMetrics(prometheus, probed) if prometheus else None
        self._traffic = Traffic(tolerated)
        self._yesterday: dict[Ref, float] | None = None
        self._told: set[str] = set()  # errors that are a symptom do not cease to be one when a request is logged

    def poll(self, snapshot: Snapshot, graph: Graph, probe_failed_at: float) -> list[Tally]:
        """What is new since the last poll."""
        tallies = self._logs.poll(snapshot, graph, probe_failed_at)
        tallies += self._metrics.poll(snapshot) if self._metrics else []
        self._traffic.add((tally for tally in tallies if tally.source != "error_log"), snapshot.taken_at)
        return tallies

    def recall(self, symptoms: Iterable[Symptom]) -> None:
        for symptom in symptoms:
            if symptom.source == "error_log":
                self._logs.recalled[symptom.subject] = symptom.pause
                self._told.add(symptom.subject)
            elif symptom.source in OWN_EVIDENCE:
                self._traffic.failing[symptom.subject] = symptom.size

    @property
    def recent(self) -> list[Tally]:
        """Of the sources that can still be read."""
        lost = {"access_log": self._logs.is_lost, "metrics": bool(self._metrics and self._metrics.note)}
        counted = [tally for tally in self._traffic.recent if not lost[tally.source]]
        return counted if self._logs.is_lost else [*counted, *self._logs.errors()]

    @property
    def notes(self) -> list[str]:
        return [note for note in (self._logs.note, self._metrics and self._metrics.note) if note]

    def symptoms(self, snapshot: Snapshot) -> list[Symptom]:
        """One for each workload's failing routes. Errors speak only of what a workload does not count itself."""
        counted = [s for s in self._traffic.symptoms if snapshot.find(s.about[0])]
        by_route = {s.about for s in counted if s.source == "access_log" and s.subject != total_of(s.about[0])}
        counted = [s for s in counted if s.about not in by_route or s.subject != total_of(s.about[0])]
        failing = {symptom.about for symptom in counted}
        serving = {tally.about for tally in self._traffic.recent if tally.source == "access_log"}
        logged = [
            s
            for s in self._logs.symptoms(snapshot)
            if s.subject in self._told or (s.about not in failing and (s.about not in serving or is_of_jobs(s.detail)))
        ]
        self._told |= {symptom.subject for symptom in logged}
        return [s.model_copy(update={"recurring": self._is_usual(s, snapshot)}) for s in counted] + logged

    def _is_usual(self, symptom: Symptom, snapshot: Snapshot) -> bool:
        if symptom.size >= OUTAGE or not self._metrics:
            return False
        if self._yesterday is None:
            self._yesterday = self._metrics.shares_at(snapshot, A_DAY)
        return self._yesterday.get(symptom.about[0], 0) >= symptom.size * 2 / 3
