"""Puts into words where an incident stands when its round ends."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from stratus.agents.detection.coverage import coverage_of
from stratus.agents.detection.incident import Incident
from stratus.agents.diagnosis.cause import Cause
from stratus.agents.mitigation.agent import Proposal
from stratus.agents.mitigation.attribution import PUT_BACK
from stratus.agents.mitigation.repairs import Repairs
from stratus.agents.probation.probation import Result
from stratus.oracles.reading import Reading
from stratus.report import AttemptReport, Outcome, Report, described, untested_by
from stratus.tools.transaction.settings import Policy
from stratus.workflow.approvers import HOW_TO_APPROVE

NO_LEAD = "Read the logs along the failing path; `stratus diagnose --save FILE` keeps all that Stratus saw."


@dataclass(frozen=True)
class Conclusion:
    found: Incident
    left: Incident
    causes: list[Cause]
    gaps: Sequence[str]  # why a source of evidence could not be read
    repairs: Repairs
    probation: Result | None  # the last one, unless something has been written since
    waiting: Proposal | None
    stopped: str  # why the run ended early, if it did
    is_credit_shared: bool = False  # somebody else's change came while a repair was judged

    def report(self, readings: tuple[Reading, ...], policy: Policy, *, has_lost: bool) -> Report:
        outcome, summary = self._outcome("The objects are as they were." if has_lost else "Nothing is left changed.")
        done, repairs = outcome == "resolved", self.repairs
        return Report(
            outcome=outcome,
            summary=summary,
            symptoms=self.found.symptoms,
            remaining=self.left.symptoms,
            others=self.left.others,
            readings=readings,
            causes=described(self._cured_first() if done else self._suspects or self.causes),
            attempts=tuple(map(AttemptReport.of, repairs.mitigator.attempts)),
            proposal=self.waiting.preview.describe() if self.waiting and not done else None,
            advice=" ".join([*dict.fromkeys(self._follow_ups()), *([] if done else [self._advice(policy)])]),
            certainty="confirmed" if self._is_confirmed else "unproven",
            repair=repairs.kind,
            probation=self.probation,
            untested=untested_by(repairs.standing),
            coverage=coverage_of(self.left),
        )

    @property
    def _suspects(self) -> list[Cause]:
        """A change whose every revert has been tried in vain is cleared."""
        history = self.repairs.mitigator.history
        futile = {
            i.plan.digest for i, a in history if i.attribution.is_suspicion and a.outcome == "rolled_back" and a.verdict
        }
        futile |= {idea.plan.digest for idea, _ in self.repairs.innocent}
        return [c for c in self.causes if not c.remedies or any(p.digest not in futile for p in c.remedies)]

    @property
    def _has_passed(self) -> bool:
        return self.probation is not None and self.probation.state == "passed"

    @property
    def _is_confirmed(self) -> bool:
        return self._has_passed and self.repairs.is_confirmed and not self.is_credit_shared

    def _outcome(self, unchanged: str) -> tuple[Outcome, str]:
        fixes = "; ".join(attempt.preview.plan.summary for _, attempt in self.repairs.cures)
        done = " ".join([f"{fixes}. {self._standing()}" if fixes else "", *self._asides()]).strip()
        if not self.left.symptoms and self._has_passed:
            return "resolved", done if fixes else f"The symptoms went away, and the cause is unproven. {done}".strip()
        left = f"Left: {self.left.summary.rstrip('.')}." if self.left.symptoms else ""
        if fixes:
            return "improved", " ".join(filter(None, (done, left, self._doubt(), self.stopped)))
        if self.waiting and not self.stopped and self.left.symptoms:
            return "proposed", self.waiting.idea.plan.summary
        undone = [
            a.preview.plan.summary
            for i, a in self.repairs.mitigator.history
            if a.outcome == "rolled_back" and i.cause.rule != PUT_BACK
        ]
        tried = f"Tried and undone: {'; '.join(undone)}." if undone else ""
        return "escalated", " ".join(filter(None, (self._why_not(), tried, done, unchanged)))

    def _standing(self) -> str:
        return f"The cause is {'confirmed' if self._is_confirmed else 'unproven'}, and this is a {self.repairs.kind}."

    def _asides(self) -> Iterator[str]:
        if self.is_credit_shared:
            yield "Somebody else made a change at the same time, which may have been the cure."
        for idea, _ in self.repairs.innocent:
            yield f"The change to {idea.cause.culprit} is not the cause: it was reverted, put back, and does no harm."
        for attempt in self.repairs.mitigator.attempts:
            if attempt.transaction in self.repairs.lapsed:
                yield f"“{attempt.preview.plan.summary}” helped only for a while."

    def _doubt(self) -> str:
        if self._has_passed:
            return ""
        return f"It is unconfirmed: {self.probation.reason if self.probation else 'it has had no probation'}."

    def _why_not(self) -> str:
        if self.stopped:
            return self.stopped
        if not self.left.symptoms:
            return f"The symptoms are not showing now. {self._doubt()}"
        if self.left.is_fading:
            return f"{self.left.symptoms[0].subject} still fires, although its condition is no longer true."
        lead = next((cause.summary for cause in self._suspects), f"No cause was found for {self.left.summary}")
        return f"{lead.rstrip('.')}."

    def _follow_ups(self) -> Iterator[str]:
        yield from self.repairs.offers.values()
        yield from (
            idea.cause.advice for idea, _ in self.repairs.cures if idea.attribution.is_stopgap and idea.cause.advice
        )

    def _advice(self, policy: Policy) -> str:
        mitigator = self.repairs.mitigator
        if not self.left.symptoms:
            return self.left.doubt.advice if self.left.doubt else "`stratus diagnose` says how things are now."
        if self.waiting is None:
            advice = next((cause.advice for cause in self._suspects if cause.advice), NO_LEAD)
            spent = [] if mitigator.has_budget else ["The incident's attempts are used up (policy.max_attempts)."]
            return " ".join([advice, *spent, *mitigator.refusals[:1], *self.gaps])
        if classes := sorted(self.waiting.preview.classes - policy.allow):
            return f"Run this in a terminal to approve it, or add {', '.join(classes)} to policy.allow."
        return HOW_TO_APPROVE

    def _cured_first(self) -> list[Cause]:
        cured, cleared = ([idea.cause for idea, _ in each] for each in (self.repairs.cures, self.repairs.innocent))
        return [*cured, *(cause for cause in self.causes if cause not in (*cured, *cleared))]
