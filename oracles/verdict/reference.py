"""How things were before a change: all that later readings are compared with. It holds no object and can be stored."""

import math
import statistics

from stratus.oracles.reading import Answer, OracleName, Symptom, Tally, severity, subject_of
from stratus.oracles.verdict.sample import Sample
from stratus.tools.kube.objects import Json, Ref
from stratus.tools.kube.snapshot import Snapshot
from stratus.tools.kube.workloads import adapter_of
from stratus.tools.schema import Model

LEAST_LATENCIES = {"probe": 10, "metrics": 3}
SURVIVORS = 0.15  # with this share of failures, those that succeed are no fair sample


class Norm(Model):
    """How one subject's requests went."""

    requests: int = 0
    failed: float = 0
    excused: int = 0  # of those, the timeouts that would not count as harm after the change either
    refused: int = 0
    seconds: float = 0
    answers: frozenset[Answer] = frozenset()
    median: float | None = None
    tail: float | None = None  # the ninth decile
    fastest: float = 0
    overhead: float = 0
    least_overhead: float = 0

    @classmethod
    def of(cls, tally: Tally, excused: int = 0, least_overhead: float = 0) -> "Norm":
        least = LEAST_LATENCIES.get(tally.source, math.inf)
        # Metrics give one mean for all requests, and failures are often the quickest.
        is_timed = len(tally.latencies) >= least and not (tally.source == "metrics" and tally.failed)
        median = statistics.median(tally.latencies) if is_timed else None
        tail = statistics.quantiles(tally.latencies, n=10)[-1] if is_timed and tally.source == "probe" else None
        fastest = tally.fastest
        if tail and tally.share >= SURVIVORS:  # the slow ones may be those that failed, and a cure brings them back
            median = tail = fastest = max(tally.latencies)
        return cls(
            requests=tally.requests,
            failed=tally.failed,
            excused=excused,
            refused=tally.refused,
            seconds=tally.seconds,
            answers=frozenset(tally.answers),
            median=median,
            tail=tail,
            fastest=fastest,
            overhead=tally.overhead,
            least_overhead=least_overhead,
        )


class Reference(Model):
    at: float
    symptoms: dict[str, Symptom]  # by key, like `norms`
    norms: dict[str, Norm]
    watched: dict[OracleName, frozenset[str]]
    derived: bool  # whether Stratus chose the probes
    revisions: dict[str, str]  # by workload, to tell when somebody else has deployed
    tolerated: float
    namespaces: tuple[str, ...] = ()  # the others that were read
    faint: frozenset[str] = frozenset()  # the probes that have failed too rarely for the usual margin of harm
    eased: int = 0  # the pace of the probes

    @classmethod
    def of(cls, sample: Sample, faint: frozenset[str] = frozenset(), eased: int = 0) -> "Reference":
        observation = sample.observation
        traffic = [tally for reading in observation.readings for tally in reading.traffic]
        return cls(
            at=observation.at,
            symptoms={symptom.key: symptom for symptom in sample.symptoms},
            norms={tally.key: Norm.of(tally) for tally in traffic if not tally.is_stray}
            | {each.key: Norm.of(each, sample.excused(each), sample.least_overhead(each)) for each in sample.probes},
            watched={reading.oracle: reading.watched - reading.unrelated for reading in observation.readings},
            derived=any(reading.derived for reading in observation.readings),
            revisions={
                subject_of(Ref.of(workload), observation.snapshot.namespace): revision_of(workload)
                for snapshot in observation.namespaces.snapshots.values()
                for workload in snapshot.workloads
            },
            namespaces=tuple(observation.elsewhere),
            tolerated=sample.tolerated,
            faint=faint,
            eased=eased,
        )

    @property
    def severity(self) -> float:
        return severity(self.symptoms.values())


def revisions_in(snapshot: Snapshot) -> dict[str, str]:
    return {str(Ref.of(workload)): revision_of(workload) for workload in snapshot.workloads}


def revision_of(workload: Json) -> str:
    """Changes with the pod template, and not with the number of replicas."""
    return adapter_of(workload).revision(workload)
