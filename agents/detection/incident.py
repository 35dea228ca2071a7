"""An incident: its own symptoms, and what they are tied to.

Real namespaces are never clean. So an incident is only the symptoms that triggered it and those that the dependency
graph ties to them; the rest is reported, and neither opens it nor keeps it from being resolved.
"""

import statistics
from collections.abc import Iterable
from dataclasses import dataclass

from stratus.agents.settings import AgentSettings
from stratus.oracles.panel import Observation
from stratus.oracles.reading import Reading, Symptom, Tally
from stratus.tools.graph import Graph
from stratus.tools.kube.objects import Ref
from stratus.tools.kube.workloads import runs_pods

SLOW = 1.0  # the kubelet gives its own probes no longer by default


@dataclass(frozen=True)
class Focus:
    """The alert or workload that a person, or a webhook, is asking about."""

    alert: str | None = None
    workload: str | None = None

    def __bool__(self) -> bool:
        return bool(self.alert or self.workload)


@dataclass(frozen=True)
class Doubt:
    """What is no symptom, and yet keeps a namespace from being called well."""

    reason: str
    advice: str
    of_answers: bool = True  # then it touches whatever a request reaches


@dataclass(frozen=True)
class Incident:
    observation: Observation
    symptoms: tuple[Symptom, ...] = ()  # none if all is well
    others: tuple[Symptom, ...] = ()
    scope: frozenset[Ref] = frozenset()
    lost: Reading | None = None  # an oracle that could not be read, so that nothing can be called well
    doubt: Doubt | None = None
    probes: tuple[Tally, ...] = ()  # all the requests that each got

    @property
    def summary(self) -> str:
        first = self.symptoms[0]
        more = f" (and {len(self.symptoms) - 1} more)" if len(self.symptoms) > 1 else ""
        return f"{first.subject}: {first.detail}{more}"

    @property
    def only_lags(self) -> bool:
        """Whether all that is left, if anything, may be the echo of a fault that has gone."""
        return all(symptom.lags for symptom in self.symptoms)

    @property
    def is_fading(self) -> bool:
        return all(symptom.fading for symptom in self.symptoms)

    @property
    def is_explained(self) -> bool:
        return any(symptom.oracle == "health" for symptom in self.symptoms)

    @property
    def is_moving(self) -> bool:
        """Whether pods that it depends on are still starting, and nothing has clearly failed."""
        return not self.is_explained and any(not self.scope.isdisjoint(symptom.about) for symptom in self.starting)

    @property
    def slow_probes(self) -> dict[str, float]:
        timed = (tally for tally in self.probes if tally.source == "probe" and tally.latencies)
        medians = {tally.subject: statistics.median(tally.latencies) for tally in timed}
        return {subject: round(median, 1) for subject, median in medians.items() if median >= SLOW}

    @property
    def starting(self) -> list[Symptom]:
        return [symptom for symptom in self.others if symptom.pending and symptom.oracle == "health"]


def is_noise(symptom: Symptom, now: float, settings: AgentSettings) -> bool:
    """An outage does not become normal by lasting."""
    is_outage = symptom.oracle == "health" and symptom.size == 1 and is_serving(symptom)
    is_old = now - (symptom.since or now) > settings.chronic_after
    chronic = symptom.recurring if symptom.oracle == "requests" else is_old and not is_outage
    is_theirs = symptom.namespace not in ("", *settings.other_namespaces)  # evidence, but somebody else's incident
    is_quiet = symptom.pending or symptom.inhibited
    return is_quiet or chronic or is_theirs or any(issue.covers(symptom, now) for issue in settings.known_issues)


def is_serving(symptom: Symptom) -> bool:
    return any(map(_serves, symptom.about))


def _serves(ref: Ref) -> bool:
    return ref.kind == "Service" or runs_pods(ref)


def subjects(symptoms: Iterable[Symptom]) -> set[Ref]:
    return {ref for symptom in symptoms for ref in symptom.about}


def tied_to(refs: Iterable[Ref], graph: Graph) -> frozenset[Ref]:
    """What these depend on, and whoever else suffers when one of those fails."""
    below = {found for ref in refs for found in (ref, *graph.dependencies(ref))}
    return frozenset(below.union(*(graph.dependants(ref) for ref in below if _serves(ref))))
