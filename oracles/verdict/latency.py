"""Whether a subject has slowed down, on a machine that may be busy.

A request's time is the app's own, and time in queues. The API server's answer to a request of its own shows how long
the queues are: by how far it is above the least that it has been. That only bounds them, so a round counts as slow or
as fine when it is so whatever they took, and otherwise counts for neither side. On a calm machine every round counts.
"""

import statistics
from collections import deque

from stratus.oracles.reading import Tally
from stratus.oracles.sequential import Bounds, RateTest
from stratus.oracles.verdict.reference import Norm

# Harm is a latency that triples and grows by 100 ms. The line is drawn below that, so that jitter cannot hide it.
SLOWER, LEAST_DELAY = 2.2, 0.08
TAIL_SLOWER, LEAST_TAIL_DELAY = 3, 0.25
SLOW_ROUNDS, SLOW_REQUESTS = Bounds(0.2, 0.7), Bounds(0.1, 0.25)
PER_SLOW_SECOND = 4.0  # so little that a busy spell of a few seconds proves nothing
QUEUES = 3  # a probe waits in more queues than the API server's own answer, which is subtracted once
STARVED = 0.1  # with queues this long it waits in twice as many, since the app's own work is interrupted too


class Latency:
    def __init__(self, norm: Norm, usual: float) -> None:
        self._norm, self._usual = norm, usual
        self.slowdown = RateTest(SLOW_ROUNDS, 1, PER_SLOW_SECOND)
        self.tail = RateTest(SLOW_REQUESTS, 1, PER_SLOW_SECOND)
        self._latest_slow = 0.0
        self._least_overhead = norm.least_overhead
        self._medians: deque[float] = deque(maxlen=25)  # of the last rounds
        self._minima: deque[float] = deque(maxlen=5)
        self._overheads: deque[float] = deque(maxlen=3)  # one alone may have met a spike, or a gap

    def add(self, tally: Tally) -> None:
        norm, median = self._norm, statistics.median(tally.latencies)
        self._medians.append(median)
        self._minima.append(tally.fastest)
        self._overheads.append(tally.overhead)
        self._least_overhead = min(self._least_overhead, tally.overhead)
        longer = max(max(self._overheads) - norm.overhead, 0)
        busier = QUEUES * longer * (1 + longer / STARVED)
        spike = tally.overhead - min(self._overheads)  # was subtracted, though the probe may not have met it
        least = self._usual_at(self._least_overhead)  # time in queues must not widen the margin
        is_as_quick = median + spike <= max(self._usual_at(min(self._overheads)) + _allowed(least), norm.fastest)
        if median - busier > slow_above(self._usual) or self._has_fastest_slowed(median, self._usual, busier):
            self.slowdown.add(tally.at, 1, 1)
            self._latest_slow = median
        elif is_as_quick and not self._has_fastest_slowed(median, least):
            self.slowdown.add(tally.at, 0, 1)
            if norm.tail is not None:
                limit = max(TAIL_SLOWER * norm.tail, norm.tail + LEAST_TAIL_DELAY) + busier
                self.tail.add(tally.at, sum(each > limit for each in tally.latencies), len(tally.latencies))

    @property
    def harm(self) -> tuple[str, float] | None:
        """In words, and as a symptom's size."""
        if self.slowdown.is_shown:
            return f"it {self._takes(self._latest_slow)}", 0.5
        return ("some requests take several times as long", 0.1) if self.tail.is_shown else None

    @property
    def delay(self) -> str:
        """One that is not shown to be harm, and that a person would still want to hear of."""
        now = statistics.median(self._medians) if self._medians else 0
        return self._takes(now) if now > self._usual + LEAST_DELAY else ""

    def _usual_at(self, overhead: float) -> float:
        """The least that it can have taken before the change, had the machine been as calm as this."""
        return max(self._usual - QUEUES * max(self._norm.overhead - overhead, 0), 0)

    def _has_fastest_slowed(self, median: float, usual: float, busier: float = 0) -> bool:
        """The API server does not show the queues of a node, and the fastest requests spend least time in them."""
        before = self._norm.fastest
        has_slowed = before > 0 and min(self._minima) - busier > slow_above(before)
        return has_slowed and median - busier > usual + LEAST_DELAY / 4  # or else a cache has only had no hit

    def _takes(self, seconds: float) -> str:
        return f"takes {1000 * seconds:.0f} ms, and took {1000 * self._usual:.0f} ms"


def slow_above(usual: float) -> float:
    return usual + _allowed(usual)


def _allowed(seconds: float) -> float:
    return max((SLOWER - 1) * seconds, LEAST_DELAY)
