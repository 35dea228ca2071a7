"""Weighs the readings after a change against the reference from before it. It reads nothing itself.

The burden of proof is on the change: whatever is worse, here or in a caller elsewhere, counts unless something shows
that it is not the change's doing, and a change is cleared only once its probes have ruled harm out.
"""

from collections.abc import Iterator
from fnmatch import fnmatchcase
from typing import Literal

from stratus.oracles.panel import Observation
from stratus.oracles.reading import OWN_EVIDENCE, PROBED, Reading, Symptom, Tally, severity, subject_of
from stratus.oracles.sequential import Bounds
from stratus.oracles.verdict.comparison import Comparison
from stratus.oracles.verdict.criteria import Criteria
from stratus.oracles.verdict.reference import Norm, Reference, revision_of
from stratus.tools.kube.objects import Ref
from stratus.tools.kube.workloads import runs_pods
from stratus.tools.schema import Model

GRACE = 2.0  # long enough for endpoints to catch up with pods, and no longer
FEW_FAILED = 0.1  # with a smaller share of failures, a route was working
Finding = Literal["better", "unchanged", "worse", "unknown", "unsettled"]


class Verdict(Model):
    finding: Finding
    reason: str
    severity_before: float
    severity_after: float
    better: tuple[Symptom, ...] = ()
    worse: tuple[Symptom, ...] = ()


class Judge:
    """Of the time from its `first` observation on, or `since` an earlier moment. Times are the cluster's."""

    def __init__(
        self, reference: Reference, criteria: Criteria, first: Observation, *, coarse: bool = False, since: float = 0
    ) -> None:
        self.reference = reference
        self.criteria = criteria
        self.since = since or first.at
        self._coarse = coarse
        self._last = first
        self._lost: Reading | None = None
        self._comparisons: dict[str, Comparison] = {}
        self._peaks: dict[str, float] = {}
        self._worse_since: dict[str, float] = {}
        self._gone = set(criteria.cured) - {key for key, symptom in reference.symptoms.items() if not symptom.fading}

    def add(self, observation: Observation) -> None:
        self._last, self._lost = observation, None
        for reading in observation.readings:
            self.add_requests(reading)
        present = {s.key: s for s in observation.symptoms if not s.fading}
        for key, earlier in self.reference.symptoms.items():
            is_covered = any(reading.covers(earlier) for reading in observation.readings)
            size = present[key].size if key in present else 0 if is_covered else earlier.size
            self._peaks[key] = max(self._peaks.get(key, 0), size)
        if not observation.lost:
            self._gone |= self.criteria.cured - present.keys()
        self._worse_since = {s.key: self._worse_since.get(s.key, observation.at) for s in self._worse_now()}

    def add_requests(self, reading: Reading) -> None:
        if reading.state == "unknown":
            self._lost = reading
        for tally in filter(self._counts, reading.tallies):
            if tally.key not in self._comparisons:
                self._comparisons[tally.key] = Comparison(
                    tally, self._norm(tally), coarse=self._coarse, bounds=self._bounds(tally)
                )
            self._comparisons[tally.key].add(tally)

    @property
    def harm(self) -> list[Symptom]:
        """What is beyond doubt worse than it was."""
        shown = [harm for each in self._comparisons.values() if (harm := each.harm) and self._can_harm(each.total)]
        if self._coarse:
            return shown
        return shown + [s for s in self._worse_now() if self._last.at - self._worse_since[s.key] >= GRACE]

    @property
    def moving(self) -> list[Symptom]:
        """Pods that have yet to start, to fail, or to notice that what they need is back."""
        health = [s for s in self._last.symptoms if s.oracle == "health" and self.concerns(s)]
        down = {ref for s in health if s.size == 1 for ref in s.about}
        return [s for s in health if s.pending or ((needed := self._was_down_behind(s)) and down.isdisjoint(needed))]

    @property
    def doubts(self) -> list[Symptom]:
        """What keeps harm from being ruled out."""
        unclear = [c.total for c in self._comparisons.values() if not c.is_cleared and self._can_harm(c.total)]
        returning = [s for s in self._last.symptoms if s.pending and s.key in self._gone and not s.fading]
        return [*(tally.symptom() for tally in unclear), *self._worse_now(), *returning, *self.moving]

    @property
    def wanted(self) -> set[str]:
        """The probes of which more requests would tell something."""
        comparisons = ((key, each) for key, each in self._comparisons.items() if each.total.source not in OWN_EVIDENCE)
        return {
            each.total.subject
            for key, each in comparisons
            if not each.is_cleared or (key in self.criteria.goal and each.may_have_fallen)
        }

    @property
    def may_be_worse(self) -> bool:
        """By the last observation alone."""
        failing = [s for s in self._last.symptoms if s.source in PROBED]
        return bool(self._worse_now()) or any(symptom.key not in self.reference.symptoms for symptom in failing)

    @property
    def may_be_better(self) -> bool:
        return any(each.may_have_fallen for key, each in self._comparisons.items() if key in self.criteria.goal)

    def concerns(self, symptom: Symptom) -> bool:
        """Whether it could be the change's doing."""
        criteria, earlier = self.criteria, self.reference.symptoms.get(symptom.key)
        if symptom.namespace and symptom.namespace not in self.reference.namespaces:  # nothing to compare it with
            return False
        if criteria.touches(symptom) or symptom.key in criteria.goal | criteria.cured:
            return True
        if symptom.recurring or any(fnmatchcase(name, each) for each in criteria.known for name in symptom.names):
            return False
        if earlier and earlier.pending and symptom.pending:  # somebody's rollout, which was under way already
            return False
        is_erratic = earlier is not None and (earlier.pending or earlier.pause > 0)
        return criteria.reaches(symptom) or not (is_erratic or self._is_redeployed(symptom))

    def verdict(self) -> Verdict:
        worse, better = self.harm, list(self._better())
        finding: Finding
        if worse:
            finding, reason = "worse", f"new or worse: {listed(worse)}"
        elif self._lost:
            finding, reason = "unknown", f"the {self._lost.oracle} oracle cannot be read ({self._lost.note})"
        elif doubts := self.doubts:
            finding, reason = "unsettled", f"harm is not ruled out: {listed(doubts)}"
        elif better:
            finding, reason = "better", f"{', '.join(s.subject for s in better[:3])} improved, and {self._clearance()}"
        else:
            finding, reason = "unchanged", f"nothing is better, and {self._clearance()}"
        counted = [each.total.symptom() for each in self._comparisons.values() if each.total.source != "error_log"]
        fresh = (s for s in self._last.symptoms if (s.last_seen or self.since) >= self.since)
        after = [*counted, *(s for s in fresh if s.key not in self._comparisons)]
        before, now = (
            severity(s for s in symptoms if self.criteria.lagging or s.oracle != "alerts")
            for symptoms in (self.reference.symptoms.values(), after)
        )
        return Verdict(
            finding=finding,
            reason=reason,
            severity_before=before,
            severity_after=now,
            better=tuple(better),
            worse=tuple(worse),
        )

    def _counts(self, tally: Tally) -> bool:
        if tally.source not in OWN_EVIDENCE:
            return not (self.reference.derived and self._is_removed(tally))
        # Each probe may make the app repeat an error that it logged before, so only a new error says anything.
        is_old_error = tally.source == "error_log" and tally.key in self.reference.norms
        return not (self._coarse or is_old_error) and tally.at - tally.seconds >= self.since

    def _is_removed(self, tally: Tally) -> bool:
        """Whether a person asked for what answers it to go. If anything needs that, the health oracle says so."""
        removals = self.criteria.removals
        behind = (ref for about in tally.about for ref in (about, *self._last.graph.uses(about)))
        return bool(removals) and any(str(ref) in removals for ref in behind)

    def _norm(self, tally: Tally) -> Norm:
        norm = self.reference.norms.get(tally.key, Norm())
        if tally.key in self.criteria.cured and tally.source not in OWN_EVIDENCE:
            failed = 10_000 * self.reference.tolerated / 2
            return norm.model_copy(update={"requests": 10_000, "failed": failed, "excused": 0})
        return norm

    def _bounds(self, tally: Tally) -> Bounds | None:
        """A faint fault that has gone is back as soon as detection would find it."""
        is_gone = tally.key in self.criteria.cured or tally.key not in self.reference.symptoms
        is_strict = is_gone and tally.key in self.reference.faint and not self._coarse
        return Bounds.around(self.reference.tolerated) if is_strict else None

    def _can_harm(self, tally: Tally) -> bool:
        """On a path that was failing, a failure may only have moved on. Only what was seen to work can be broken."""
        if tally.source in OWN_EVIDENCE and self.criteria.was_troubled(tally.about):
            norm = self.reference.norms.get(tally.key, Norm())
            return norm.failed < FEW_FAILED * norm.requests
        return self.concerns(tally.symptom(" "))

    def _worse_now(self) -> list[Symptom]:
        """Of what is not counted by the request. Alerts lag, so a new one is for probation to judge."""
        worse = list(self._vanished())
        for symptom in (s for s in self._last.symptoms if not (s.pending or s.fading) and self.concerns(s)):
            if symptom.source in PROBED:
                continue
            is_judged = symptom.oracle == "health" or symptom.source == "objective"
            if symptom.key in self._gone or (
                is_judged and self._has_grown(symptom) and not self._was_down_behind(symptom)
            ):
                worse.append(symptom)
        return worse

    def _has_grown(self, symptom: Symptom) -> bool:
        earlier = self.reference.symptoms.get(symptom.key)
        return symptom.size > (earlier.size if earlier else 0)

    def _was_down_behind(self, symptom: Symptom) -> set[Ref]:
        """What it needs and had no pod, if nothing else was changed. Callers' probes take a while to show an outage."""
        criteria, graph = self.criteria, self._last.graph
        if symptom.oracle != "health" or criteria.cured or criteria.touches(symptom) or not self._has_grown(symptom):
            return set()
        outages = (s for s in self.reference.symptoms.values() if s.oracle == "health" and s.size == 1)
        down = {ref for s in outages for ref in s.about if runs_pods(ref)} & criteria.changed
        is_all = criteria.changed <= down | {own for ref in down for own in graph.uses(ref) if own.kind != "Service"}
        return {ref for about in symptom.about for ref in graph.dependencies(about) & down} if is_all else set()

    def _better(self) -> Iterator[Symptom]:
        for key, symptom in self.reference.symptoms.items():
            # Removing something is no cure for its symptoms, whoever asked.
            if key not in self.criteria.goal or symptom.subject in self.criteria.removals:
                continue
            if not self.criteria.reaches(symptom) or (symptom.oracle == "alerts" and not self.criteria.lagging):
                continue
            if key in self._comparisons:
                is_better = self._comparisons[key].has_fallen
            else:
                is_better = self._peaks[key] < symptom.size
            if is_better and not symptom.fading:
                yield symptom

    def _vanished(self) -> Iterator[Symptom]:
        """Whatever was watched and is no longer there has failed. Beyond our reach, somebody else has deleted it."""
        criteria = self.criteria
        for now in self._last.readings:
            if now.state == "unknown" or (now.oracle == "requests" and self.reference.derived and criteria.removals):
                continue
            within_reach = (
                None if criteria.reach is None or now.oracle != "health" else set(map(self._subject, criteria.reach))
            )
            for subject in sorted(
                self.reference.watched.get(now.oracle, frozenset()) - now.watched - criteria.removals
            ):
                if within_reach is None or subject in within_reach:
                    yield Symptom(oracle=now.oracle, subject=subject, size=1, detail="it was there, and has vanished")

    def _is_redeployed(self, symptom: Symptom) -> bool:
        seen, graph = self._last.namespaces, self._last.graph
        behind = {ref for about in symptom.about for ref in (about, *graph.dependencies(about)) if runs_pods(ref)}
        workloads = filter(None, (seen.holding(ref).find(ref) for ref in behind))
        return any(revision_of(each) != self.reference.revisions.get(self._subject(Ref.of(each))) for each in workloads)

    def _subject(self, ref: Ref) -> str:
        return subject_of(ref, self._last.snapshot.namespace)

    def _clearance(self) -> str:
        probed = [each.total for each in self._comparisons.values() if each.total.source == "probe"]
        if not probed:
            return "nothing is seen to be worse, though no probe tries what users do"
        failed, requests = sum(tally.failed for tally in probed), sum(tally.requests for tally in probed)
        remarks = "".join(f"; {each.remark}" for each in self._comparisons.values() if each.remark)
        return f"nothing is worse ({failed} of {requests} probe requests failed{remarks})"


def listed(symptoms: list[Symptom]) -> str:
    return "; ".join(f"{symptom.subject} ({symptom.detail})" for symptom in symptoms[:3])
