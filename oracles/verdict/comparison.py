"""Compares one subject's requests with its norm: how many fail, what they answer, and how long they take."""

import math

from stratus.oracles.reading import Symptom, Tally
from stratus.oracles.sequential import RULED_OUT, SHOWN, Bounds, RateTest, evidence_of_fall, log_ratio
from stratus.oracles.verdict.latency import Latency
from stratus.oracles.verdict.reference import Norm

# By how much a share of failures may grow unremarked, and by how much it must be found to have.
FINE = (0.015, 0.05)
COARSE = (0.25, 0.6)  # while pods are replaced, which costs most apps a few requests
ERROR_LOG = (0.05, 0.2)
LEAST_ACCEPTED = 10  # fewer requests do not show that a route used to let its users in
STALLED = 10  # the timeouts of two stalls


class Comparison:
    def __init__(self, first: Tally, norm: Norm, *, coarse: bool = False, bounds: Bounds | None = None) -> None:
        self._norm = norm
        self._total = Tally(subject=first.subject, source=first.source, requests=0, failed=0)
        margins = COARSE if coarse else ERROR_LOG if first.source == "error_log" else FINE
        bounds = bounds or Bounds.above(norm.failed - norm.excused, norm.requests - norm.excused, *margins)
        self._failures = RateTest(bounds) if bounds else None
        # Clients err all the time, so only a leap in their errors is the app's.
        accepted = first.source == "access_log" and norm.requests - norm.failed - norm.refused >= LEAST_ACCEPTED
        leap = Bounds.above(norm.refused, int(norm.requests - norm.failed), *COARSE) if accepted else None
        self._refusals = RateTest(leap) if leap else None
        self._latency = Latency(norm, norm.median) if norm.median is not None and not coarse else None

    def add(self, tally: Tally) -> None:
        odd = {answer: n for answer, n in tally.answers.items() if answer not in ("success", *self._norm.answers)}
        if odd and self._norm.answers:
            failure = tally.failure or f"a new kind of answer: {max(odd, key=odd.__getitem__)}"
            tally = tally.model_copy(update={"failed": tally.failed + sum(odd.values()), "failure": failure})
        self._total = Tally.total([self._total, tally.model_copy(update={"latencies": ()})])
        if self._failures:
            self._failures.add(tally.at, tally.failed, tally.requests, tally.timeouts)
        if self._refusals:
            self._refusals.add(tally.at, tally.refused, tally.requests)
        if self._latency and tally.latencies:
            self._latency.add(tally)

    @property
    def total(self) -> Tally:
        return self._total

    @property
    def harm(self) -> Symptom | None:
        if self._failures and self._failures.is_shown:
            return self._total.symptom()
        if self._refusals and self._refusals.is_shown:
            refused = self._total.model_copy(update={"failed": self._total.refused, "failure": "status 4xx"})
            return refused.symptom()
        if self._latency and (slowness := self._latency.harm):
            detail, size = slowness
            return self._total.symptom(detail).model_copy(update={"size": size, "is_slowness": True})
        return None

    @property
    def remark(self) -> str:
        delay = self._latency and self._latency.delay
        return f"{self._total.subject} {delay}" if delay else ""

    @property
    def is_suspected(self) -> bool:
        of_latency = (self._latency.slowdown, self._latency.tail) if self._latency else ()
        return any(test and test.is_suspected for test in (self._failures, *of_latency))

    @property
    def is_cleared(self) -> bool:
        """Users send what they send, so only a probe can be made to rule harm out."""
        needed = (self._failures, self._latency and self._latency.slowdown) if self._total.source == "probe" else ()
        return not self.is_suspected and all(test.is_ruled_out for test in needed if test)

    @property
    def has_fallen(self) -> bool:
        return self._fall >= math.log(SHOWN)

    @property
    def may_have_fallen(self) -> bool:
        """Whether more requests could yet show that it fails less."""
        was, now = self._norm.failed / max(self._norm.requests, 1), self._total
        if self.has_fallen or not was:
            return False
        # A few unlucky failures can hide the fall of a small share, and a probe can be sent until they do not.
        stalled = now.timeouts if was < 0.5 and now.timeouts <= STALLED else 0
        stays = log_ratio(now.failed - stalled, now.requests - stalled, min(was, 0.9), min(was, 0.9) / 4)
        return now.share <= was * 0.6 or (now.source == "probe" and stays < math.log(RULED_OUT))

    @property
    def _fall(self) -> float:
        norm, now = self._norm, self._total
        # Stratus's own probes dilute a share that it cannot tell them out of, but not the failures in each second.
        if norm.seconds and now.seconds and now.failed / now.seconds > norm.failed / norm.seconds * 0.6:
            return -math.inf
        return evidence_of_fall(norm.failed, norm.requests, now.failed, now.requests)
