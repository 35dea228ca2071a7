"""Puts together what probes, objectives and the app's own evidence say about requests."""

import math
from collections.abc import Collection, Iterable, Mapping
from functools import partial

from stratus.oracles.pool import in_parallel
from stratus.oracles.reading import OracleName, Reading, Symptom, Tally
from stratus.oracles.requests.objectives import breach
from stratus.oracles.requests.pace import Pace
from stratus.oracles.requests.probes import Probes
from stratus.oracles.requests.users import Users
from stratus.oracles.settings import OracleSettings
from stratus.tools.errors import StratusError
from stratus.tools.graph import Graph
from stratus.tools.kube.reader import Reader
from stratus.tools.kube.snapshot import Snapshot
from stratus.tools.telemetry.http import Http, ProxyForbidden
from stratus.tools.telemetry.prometheus import Prometheus
from stratus.tools.threads import threads

_Result = Tally | Symptom | StratusError | None


class Requests:
    name: OracleName = "requests"

    def __init__(
        self, settings: OracleSettings, reader: Reader, http: Http, prometheus: Prometheus | None, pace: Pace
    ) -> None:
        self._settings = settings
        self._prometheus = prometheus
        self._pace = pace
        self._probes = Probes(settings, http, pace)
        self._users = Users(reader, prometheus, settings.tolerated_failures, self._probes.targets)
        self._measured: set[str] = set()
        self._probe_failed_at = -math.inf

    def read(self, snapshot: Snapshot, graph: Graph) -> Reading:
        objectives = self._settings.objectives
        with threads(2) as pool:
            polled = pool.submit(self._users.poll, snapshot, graph, self._probe_failed_at)
            breaches = pool.submit(in_parallel, [partial(breach, o, self._prometheus, snapshot) for o in objectives])
            results: dict[str, _Result] = dict(self._probes.send(snapshot, graph))
        results |= zip((objective.subject for objective in objectives), breaches.result(), strict=True)
        probed, symptoms = self._reading(results, snapshot.taken_at), self._users.symptoms(snapshot)
        traffic = self._users.recent
        is_told = symptoms or any(tally.requests for tally in traffic)
        return probed.model_copy(
            update={
                "state": "read" if is_told and probed.state == "not_covered" else probed.state,
                "symptoms": (*probed.symptoms, *symptoms),
                "tallies": (*probed.tallies, *polled.result()),
                "traffic": tuple(traffic),
                "note": " ".join([probed.note, *self._users.notes]).strip(),
            }
        )

    def probe(self, snapshot: Snapshot, graph: Graph, at: float, only: Collection[str] | None) -> Reading:
        """Another round of probes, and nothing else."""
        return self._reading(self._probes.send(snapshot, graph, only), at)

    def recall(self, symptoms: Iterable[Symptom]) -> None:
        self._users.recall(symptoms)

    def _reading(self, results: Mapping[str, _Result], at: float) -> Reading:
        errors = {subject: result for subject, result in results.items() if isinstance(result, StratusError)}
        never_allowed = {s for s, error in errors.items() if isinstance(error, ProxyForbidden)} - self._measured
        self._measured |= results.keys() - errors.keys()
        stamp = {"at": at, "eased_to": self._pace.limit if self._pace.eased else 0}
        tallies = [result.model_copy(update=stamp) for result in results.values() if isinstance(result, Tally)]
        self._pace.answered_at |= {tally.subject: at for tally in tallies if tally.failed < tally.requests}
        if any(tally.failed for tally in tallies):
            self._probe_failed_at = at
        derived, notes = self._probes.derived, list(map(str, errors.values()))
        watched = results.keys() - never_allowed - (derived.never_usable if derived else set())
        if not self._settings.probes:
            notes.append(derived.note() if derived else "No probes are configured.")
        return Reading(
            oracle=self.name,
            state="unknown" if errors.keys() - never_allowed else "read" if watched else "not_covered",
            symptoms=(
                *(tally.symptom() for tally in tallies if tally.failed),
                *(result for result in results.values() if isinstance(result, Symptom)),
            ),
            watched=frozenset(watched),
            samples=self._settings.probe_samples,
            note=" ".join(dict.fromkeys(notes)),
            derived=bool(derived and watched) and watched.isdisjoint(o.subject for o in self._settings.objectives),
            tallies=tuple(tallies),
        )
