"""What an oracle reports. Measuring ends here: judging is in `verdict`."""

import statistics
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, TypeVar

from pydantic import Field

from stratus.tools.kube.objects import Ref
from stratus.tools.schema import Model

OracleName = Literal["alerts", "requests", "health"]
# Where the request oracle has it from. `readiness` is a derived probe, which shows only that a Service answers.
Source = Literal["probe", "readiness", "objective", "access_log", "error_log", "metrics"]
Answer = Literal["success", "redirect", "client error", "error in the body"]

WEIGHTS: dict[OracleName, float] = {"requests": 3, "health": 2, "alerts": 1}
PROBED: tuple[Source, ...] = ("probe", "readiness")
OWN_EVIDENCE: tuple[Source, ...] = ("access_log", "error_log", "metrics")


class Symptom(Model):
    oracle: OracleName
    subject: str  # stable over time and unique within its oracle: a workload and never a pod
    size: float = Field(ge=0, le=1)
    detail: str
    about: tuple[Ref, ...] = ()  # the workloads, Services or claims that it concerns, where that is known
    port: int | None = None  # of the Service, where a probe dials one
    timed_out: bool = False  # some requests got no answer in time
    is_slowness: bool = False  # requests succeed, but take much longer than they did
    reply: str = ""  # the start of a failed reply to a probe, redacted
    since: float | None = None
    pending: bool = False  # not yet a fault: an alert within its `for`, or a rollout that may still finish
    source: Source | None = None
    pause: float = 0  # how long it has stayed away before it came back, as a container runs between two crashes
    last_seen: float | None = None  # of what the app counted itself, which stands until later requests disprove it
    fading: bool = False  # an alert that still fires, although its condition has stopped being true
    recurring: bool = False  # it has come and gone by itself before
    inhibited: bool = False  # an alert that its own monitoring tells nobody of, unless another fires too
    awaits_node: bool = False
    rule: str = ""  # of an alert that Prometheus raised, as `Reading.watched` has it
    namespace: str = ""  # unless it is the incident's own

    @property
    def key(self) -> str:
        return f"{self.oracle}:{self.subject}"

    @property
    def names(self) -> tuple[str, ...]:
        """What a person may call it: its subject, an alert's name without its labels, or what it concerns."""
        return (self.subject, self.subject.partition("{")[0], *map(str, self.about))

    @property
    def lags(self) -> bool:
        """Whether it comes, and goes, some time after the fault does."""
        return self.oracle == "alerts" or self.source in (*OWN_EVIDENCE, "objective")


class Tally(Model):
    """Some requests to one subject, and how they went. An error log counts stretches of time instead."""

    subject: str
    source: Source
    requests: int
    failed: int
    at: float = 0
    seconds: float = 0  # how long they took to come, where they are not Stratus's own
    about: tuple[Ref, ...] = ()
    port: int | None = None
    failure: str = ""  # the commonest
    reply: str = ""
    timeouts: int = 0
    refused: int = 0  # of users' requests for one route, with a 4xx
    is_stray: bool = False  # an error that has been logged too seldom to excuse more of it
    latencies: tuple[float, ...] = ()  # of those that succeeded
    fastest: float = 0  # of a probe's, with nothing taken off
    overhead: float = 0  # how long the API server took to answer for itself meanwhile, if they went through it
    eased_to: float = 0  # requests a second, if the app failed under more
    answers: dict[Answer, int] = Field({})  # the same, unless the probe says which status it wants
    namespace: str = ""  # unless it is the incident's own

    @property
    def key(self) -> str:
        return f"requests:{self.subject}"

    @property
    def share(self) -> float:
        return self.failed / self.requests if self.requests else 0

    @classmethod
    def total(cls, tallies: Sequence["Tally"]) -> "Tally":
        """Of one subject, oldest first."""
        answers = {answer for tally in tallies for answer in tally.answers}
        return tallies[-1].model_copy(
            update={
                "requests": sum(tally.requests for tally in tallies),
                "failed": sum(tally.failed for tally in tallies),
                "seconds": sum(tally.seconds for tally in tallies),
                "failure": next((tally.failure for tally in reversed(tallies) if tally.failure), ""),
                "reply": next((tally.reply for tally in reversed(tallies) if tally.reply), ""),
                "timeouts": sum(tally.timeouts for tally in tallies),
                "refused": sum(tally.refused for tally in tallies),
                "latencies": tuple(latency for tally in tallies for latency in tally.latencies),
                "fastest": min((tally.fastest for tally in tallies if tally.fastest), default=0),
                "overhead": statistics.median(tally.overhead for tally in tallies),
                "answers": {answer: sum(tally.answers.get(answer, 0) for tally in tallies) for answer in answers},
            }
        )

    def describe(self) -> str:
        if self.source == "error_log":
            return f"it keeps logging: {self.failure}"
        share = f" ({self.share:.1%})" if 0 < self.share < 1 else ""
        return f"{self.failed} of {self.requests} requests failed{share}" + f": {self.failure}" * bool(self.failure)

    def symptom(self, detail: str = "") -> Symptom:
        return Symptom(
            oracle="requests",
            subject=self.subject,
            size=round(self.share, 3),
            detail=detail or self.describe(),
            about=self.about,
            port=self.port,
            timed_out=bool(self.timeouts),
            reply=self.reply,
            source=self.source,
            namespace=self.namespace,
        )


class Reading(Model):
    """One oracle at one moment.

    `not_covered` is a signal that is not configured or was forbidden from the start; `unknown` is one that was lost.
    """

    oracle: OracleName
    state: Literal["read", "unknown", "not_covered"] = "read"
    symptoms: tuple[Symptom, ...] = ()
    watched: frozenset[str] = frozenset()  # what it looked at; whatever vanishes from here has failed
    unrelated: frozenset[str] = Field(frozenset(), exclude=True)  # of those, what is other namespaces' business
    samples: int = 1  # how many requests each probe got
    note: str = ""  # why it is unknown, or what it does not cover
    derived: bool = False  # made only of probes that Stratus derived, which show less than a person's own
    # For the verdict, and too bulky to keep: what is new since the last reading, and how users have fared lately.
    tallies: tuple[Tally, ...] = Field((), exclude=True)
    traffic: tuple[Tally, ...] = Field((), exclude=True)

    def covers(self, symptom: Symptom) -> bool:
        """Whether this reading would show the symptom if it were there. Only then does its absence mean anything."""
        if self.oracle != symptom.oracle or self.state == "unknown":
            return False
        if symptom.source == "readiness":  # it follows its Service, of which the health oracle speaks too
            return True
        if self.state == "not_covered":
            return False
        if symptom.rule:
            return symptom.rule in self.watched
        return self.oracle != "requests" or symptom.subject in {*self.watched, *(t.subject for t in self.traffic)}

    def joined(self, other: "Reading", namespace: str) -> "Reading":
        """With the same oracle's reading of another namespace. Our own subjects stay as they are, being stored."""

        def moved(parts: Iterable[_Located]) -> Iterator[_Located]:
            for part in parts:
                yield part.model_copy(update={"subject": located(part.subject, namespace), "namespace": namespace})

        lost = f"In {namespace}: {other.note}" if other.state == "unknown" else ""
        return self.model_copy(
            update={
                "state": min(self.state, other.state, key=("unknown", "read", "not_covered").index),
                "symptoms": (*self.symptoms, *moved(other.symptoms)),
                "watched": self.watched | {located(subject, namespace) for subject in other.watched},
                "note": f"{self.note} {lost}".strip(),
                "derived": other.derived if self.state == "not_covered" else self.derived,
                "tallies": (*self.tallies, *moved(other.tallies)),
                "traffic": (*self.traffic, *moved(other.traffic)),
            }
        )


_Located = TypeVar("_Located", Symptom, Tally)


def located(subject: str, namespace: str) -> str:
    return f"{subject} in {namespace}"


def subject_of(ref: Ref, home: str) -> str:
    """What the health oracle calls an object."""
    return str(ref) if ref.namespace in ("", home) else located(str(ref), ref.namespace)


def severity(symptoms: Iterable[Symptom]) -> float:
    """The app's own evidence repeats one failure for each workload on its path, so only the worst of it counts."""
    firm = [symptom for symptom in symptoms if not symptom.pending]
    own = max((symptom.size for symptom in firm if symptom.source in OWN_EVIDENCE), default=0)
    probed = sum(s.size for s in firm if s.oracle == "requests" and s.source not in OWN_EVIDENCE)
    rest = sum(WEIGHTS[symptom.oracle] * symptom.size for symptom in firm if symptom.oracle != "requests")
    return round(WEIGHTS["requests"] * max(probed, own) + rest, 2)
