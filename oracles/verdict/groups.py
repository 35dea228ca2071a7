"""Compares a changed pod with the unchanged ones over the same period. It reads nothing itself.

Whatever strikes both groups, such as a slow node or a failing database, counts against neither.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from stratus.oracles.reading import Symptom, Tally
from stratus.oracles.requests.error_log import SLOT, error_in, is_error
from stratus.oracles.requests.logs import total_of
from stratus.oracles.requests.probing import Failure, Success
from stratus.oracles.sequential import RULED_OUT, Bounds, RateTest, log_ratio
from stratus.oracles.verdict.comparison import ERROR_LOG
from stratus.tools.kube.objects import Ref
from stratus.tools.kube.secrets import screened_log
from stratus.tools.redact import redact_text
from stratus.tools.telemetry import access_log
from stratus.tools.telemetry.logs import shown

# Of the pairs in which only one pod failed, the changed pod's share. If it is no worse, that is half at most.
ONE_SIDED = Bounds(0.5, 0.8)
# By how much its share of failures may be above theirs. Finer harm is left to the verdict that follows.
GROSS = Bounds(0.05, 0.3)
MOMENT = 0.2
LEAST_LOGGED = 5

Log = Sequence[tuple[float, str]]


@dataclass
class Pairs:
    """One probe's requests, each sent to the changed pod and to an unchanged one at once. This is McNemar's test."""

    subject: str
    about: tuple[Ref, ...]
    sent: int = 0
    control_failed: int = 0
    _failures: Counter[str] = field(default_factory=Counter)
    _test: RateTest = field(default_factory=lambda: RateTest(ONE_SIDED, MOMENT))

    def add(self, at: float, pairs: Sequence[tuple[Success | Failure, Success | Failure]]) -> None:
        failures = [(_failure(changed, control), _failure(control, changed)) for changed, control in pairs]
        self.sent += len(pairs)
        self.control_failed += sum(bool(control) for _, control in failures)
        self._failures.update(changed for changed, _ in failures if changed)
        one_sided = [bool(changed) for changed, control in failures if bool(changed) != bool(control)]
        self._test.add(at, sum(one_sided), len(one_sided))

    @property
    def failed(self) -> int:
        return self._failures.total()

    @property
    def is_worse(self) -> bool:
        return self._test.is_shown

    @property
    def is_cleared(self) -> bool:
        excess = max(self.failed - self.control_failed, 0)
        is_close = log_ratio(excess, self.sent, GROSS.usual, GROSS.harmful) >= math.log(RULED_OUT)
        return is_close and not self._test.is_suspected

    def symptom(self) -> Symptom:
        failed, why = self.failed, "".join(f": {text[:200]}" for text, _ in self._failures.most_common(1))
        detail = f"{failed} of {self.sent} requests failed{why}, against {self.control_failed} on the unchanged pods"
        tally = Tally(subject=self.subject, source="probe", requests=self.sent, failed=failed, about=self.about)
        return tally.symptom(detail)


def _failure(own: Success | Failure, other: Success | Failure) -> str:
    if not isinstance(own, Success):
        return own.message
    is_odd = own.answer != "success" and isinstance(other, Success) and other.answer == "success"
    return f"a new kind of answer: {own.answer}" if is_odd else ""


class Finding(NamedTuple):
    symptom: Symptom
    is_shown: bool  # or only suspected


def failed_requests(workload: Ref, changed: Log, control: Log, since: float) -> Finding | None:
    """Whether the changed pod's access log has more server errors than theirs."""
    own, theirs = (_accesses(log, since) for log in (changed, control))
    failed, control_failed = (sum(hit.failed for _, hit in hits) for hits in (own, theirs))
    bounds = Bounds.above(control_failed, len(theirs), 2 * GROSS.usual, GROSS.harmful)
    if not bounds or len(theirs) < LEAST_LOGGED or failed <= bounds.usual * len(own):
        return None
    test = RateTest(bounds)
    for at, hit in own:
        test.add(at, hit.failed, 1)
    tally = Tally(subject=total_of(workload), source="access_log", requests=len(own), failed=failed, about=(workload,))
    detail = f"{tally.describe()}, against {control_failed} of {len(theirs)} on the unchanged pods"
    return Finding(tally.symptom(detail), test.is_shown)


def new_error(workload: Ref, pod: Ref, changed: Log, control: Log, since: float, now: float) -> Finding | None:
    """Whether the changed pod keeps logging an error that they do not."""
    slots: dict[str, set[int]] = defaultdict(set)
    examples = {}
    for at, line in changed:
        if at >= since and (error := _error(line)):
            slots[error].add(int((now - at) // SLOT))
            examples[error] = line
    current = {error for error in slots if 0 in slots[error]}
    if not (new := current and current - {_error(line) for _, line in control}):
        return None
    error = max(sorted(new), key=lambda each: len(slots[each]))
    test = RateTest(Bounds(*ERROR_LOG))
    for ago in range(max(slots[error]), -1, -1):
        test.add(now - ago * SLOT, ago in slots[error], 1)
    line = shown(redact_text(screened_log(pod, examples[error])))
    tally = Tally(subject=f"errors of {workload}", source="error_log", requests=1, failed=1, about=(workload,))
    return Finding(tally.symptom(f"it keeps logging what the unchanged pods do not: {line}"), test.is_shown)


def _accesses(log: Log, since: float) -> list[tuple[float, access_log.Access]]:
    recent = ((at, line) for at, line in log if at >= since and access_log.is_from_user(line))
    return [(at, hit) for at, line in recent if (hit := access_log.parse(line))]


def _error(line: str) -> str:
    return error_in(line) if not access_log.parse(line) and is_error(line) else ""
