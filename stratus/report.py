"""What a command ends with. With `-o json` this is the whole of standard output, so fields are only ever added."""

from collections.abc import Iterable
from typing import Literal

from stratus.agents.detection.coverage import Coverage, coverage_of
from stratus.agents.detection.incident import Incident
from stratus.agents.diagnosis import Evidence
from stratus.agents.diagnosis.cause import Cause
from stratus.agents.probation.probation import Result
from stratus.agents.runner.attempt import Attempt
from stratus.oracles.reading import Reading, Symptom
from stratus.oracles.verdict.judge import Verdict, listed
from stratus.tools.errors import StratusError
from stratus.tools.kube.objects import Json
from stratus.tools.redact import redact_object
from stratus.tools.schema import Model

Outcome = Literal[
    "healthy",
    "incident",
    "resolved",
    "improved",
    "escalated",
    "proposed",
    "committed",
    "rolled_back",
    "refused",
    "nothing_to_do",
    "busy",
    "error",
    "undo_failed",
]


class AttemptReport(Model):
    transaction: str
    """The transaction's id."""
    outcome: str
    """How it ended."""
    reason: str
    """Why it ended so."""
    plan: Json
    """The plan, with its `steps` and their `changes`. A step has `staged`, or the reason why not in `unstaged`."""
    verdict: Verdict | None = None
    """What the oracles found."""

    @classmethod
    def of(cls, attempt: Attempt) -> "AttemptReport":
        return cls(
            transaction=attempt.transaction,
            outcome=attempt.outcome,
            reason=attempt.reason,
            plan=attempt.preview.describe(),
            verdict=attempt.verdict,
        )


class Report(Model):
    outcome: Outcome
    """How the command ended. With `error`, only `summary` and `advice` are given besides."""
    summary: str
    """The result, in a few sentences."""
    id: str = ""
    """The incident's id in the journal. It is empty if nothing was recorded."""
    namespace: str = ""
    """The incident's namespace."""
    symptoms: tuple[Symptom, ...] = ()
    """The incident's symptoms at the start. One that is elsewhere has its `namespace`."""
    remaining: tuple[Symptom, ...] = ()
    """The incident's symptoms at the end."""
    others: tuple[Symptom, ...] = ()
    """Symptoms that are no part of the incident."""
    readings: tuple[Reading, ...] = ()
    """The three oracles' last readings."""
    causes: tuple[Json, ...] = ()
    """Likeliest first, each with `rule`, `culprit`, `confidence`, `evidence`, `path` and `remedies`. One outside the
    namespace is `external`.
    """
    attempts: tuple[AttemptReport, ...] = ()
    """The transactions that were tried, in order."""
    proposal: Json | None = None
    """The plan that awaits approval, with its `steps` and their `changes`."""
    undone: tuple[str, ...] = ()
    """The transactions that `undo` or `recover` took back."""
    advice: str = ""
    """What a person should do next."""
    certainty: Literal["confirmed", "unproven"] | None = None
    """Whether the cause was confirmed."""
    repair: Literal["fix", "stopgap"] | None = None
    """Whether the repair is a fix, or a stopgap such as a restart or more of a resource."""
    probation: Result | None = None
    """Its `state`, `reason` and `seconds`. The state is `passed`; `harm`, `relapse` or `unknown`, which undo the
    commit; `overwritten` by somebody else; or `unconfirmed`, after Ctrl-C, when the fault could take longer to
    return than Stratus can wait, or when a held rollout could bring it back.
    """
    untested: tuple[str, ...] = ()
    """What no running pod has met yet, such as a CronJob's next run, a quota, or a reader that was not restarted."""
    lost: tuple[str, ...] = ()
    """What only a replaced pod held. No undo brings it back."""
    coverage: Coverage | None = None
    """What was `checked` and `not_checked`, the `failure_rates` that were measured, and the `slow_probes`."""

    @property
    def exit_code(self) -> int:
        done = self.outcome in ("healthy", "resolved", "committed", "nothing_to_do") or (
            self.outcome == "rolled_back" and not self.attempts  # an undo that was asked for
        )
        return 0 if done else {"error": 2, "undo_failed": 3}.get(self.outcome, 1)

    def redacted(self) -> Json:
        """As it may be shown or sent."""
        return dict(redact_object(self.model_dump(mode="json")))


def all_is_well(incident: Incident, namespace: str) -> Report:
    """Raises `StratusError` if an oracle was lost or a doubt is left, since then nobody knows."""
    if lost := incident.lost:
        problem = f"The {lost.oracle} oracle cannot be read, so Stratus cannot tell whether {namespace} is well."
        raise StratusError(problem, lost.note)
    if doubt := incident.doubt:
        raise StratusError(f"{doubt.reason}, so Stratus cannot tell whether {namespace} is well.", doubt.advice)
    coverage = coverage_of(incident)
    starting, others = incident.starting, len(incident.others) - len(incident.starting)
    aside = f" Not ready yet, and not overdue: {listed(starting)}." if starting else ""
    aside += f" {others} pending, known or unrelated symptoms were left alone." if others else ""
    return Report(
        outcome="healthy",
        summary=f"No incident in {namespace}.{aside} {coverage.describe()}",
        namespace=namespace,
        others=incident.others,
        readings=incident.observation.readings,
        coverage=coverage,
    )


def diagnosis_report(evidence: Evidence, causes: list[Cause]) -> Report:
    """Needs no cluster, so it also serves for a recording."""
    fallback = "No cause was found."
    if all(symptom.fading for symptom in evidence.symptoms):
        fallback = (
            "The alerts still fire, but their conditions are no longer true." if evidence.symptoms else "No incident."
        )
    return Report(
        outcome="incident" if evidence.symptoms else "healthy",
        summary=causes[0].summary if causes else fallback,
        namespace=evidence.snapshot.namespace,
        symptoms=evidence.symptoms,
        readings=evidence.readings,
        causes=described(causes),
        certainty="unproven" if evidence.symptoms else None,
        advice=causes[0].advice if causes and not causes[0].remedies else "",
    )


def untested_by(commits: Iterable[Attempt]) -> tuple[str, ...]:
    return tuple(note for commit in commits for step in commit.preview.steps for note in step.untested)


def described(causes: list[Cause]) -> tuple[Json, ...]:
    """Plans may carry Secret values, so only their summaries are shown until one is previewed."""
    return tuple(
        cause.model_dump(mode="json", exclude={"remedies"}) | {"remedies": [plan.summary for plan in cause.remedies]}
        for cause in causes[:10]
    )
