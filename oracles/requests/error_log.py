"""Tells one workload's errors apart, and finds those that keep coming."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise
from typing import NamedTuple

from stratus.oracles.requests.traffic import WINDOW
from stratus.tools.kube.objects import Ref
from stratus.tools.kube.secrets import screened_log
from stratus.tools.redact import redact_text, redact_unfamiliar
from stratus.tools.telemetry.logs import gist, is_telemetry, kind_of, shown

MAX_ERRORS = 20  # that are told apart; the rest are counted together
SLOT = 2.0  # an error log has no count of requests, so it is counted in stretches of this many seconds
STEADY_SLOTS = 5
LULL = 30.0

_OF_REQUESTS = re.compile(r"(?i:\brequest|server error|\b50[0234]\b)|\b(?:GET|POST|PUT|PATCH|DELETE) /")
_OF_JOBS = re.compile(
    r"(?i)\b(?:job|task)\b|\b(?:to|not) (?:process|consume|deliver)\b|\b(?:processing|consuming|delivering)\b"
)
_OF_EITHER = re.compile(r"(?i)\bhandl(?:er|ing)\b|unhandled|uncaught|traceback|exception|panic")
_OTHERS = {True: "many others, about its work", False: "many others"}


class Line(NamedTuple):
    at: float
    text: str
    pod: Ref
    container: str

    def safe(self, part: str) -> str:
        return redact_text(screened_log(self.pod, part))

    @property
    def error(self) -> str:
        return error_in(without_name(self.text, self.pod))


class Run(NamedTuple):
    """One error that keeps coming."""

    slots: int
    error: str
    began: float
    last: float
    pause: float

    @property
    def silence(self) -> float:
        """A log that is so long without it does not just pause."""
        return 3 * self.pause + LULL

    def onset_in(self, log: Sequence[Line], started: float) -> float | None:
        """When it first came, if that log shows a time without it. A quiet process may have logged nothing before."""
        first = next((line for line in log if is_error(line.text) and line.error == self.error), None)
        return first.at if first and first.at - (started if first is log[0] else log[0].at) > self.silence else None


@dataclass
class ErrorLog:
    lines: dict[str, str] = field(default_factory=dict)  # an example of each
    latest: dict[str, Line] = field(default_factory=dict)
    slots: dict[str, set[int]] = field(default_factory=lambda: defaultdict(set))
    watched_since: float = 0  # how far back its log is known
    counted_until: int = 0
    read_at: float = 0  # a log that could not be read has not fallen silent
    usual: set[str] | None = None  # once it has failed: those that kept coming too, and are no part of that
    pauses: dict[str, float] = field(default_factory=dict)  # of those that it has failed by, which one line brings back
    onsets: dict[str, float | None] = field(default_factory=dict)  # of those that were looked for further back

    def add(self, line: Line) -> None:
        error = line.error
        if error not in self.lines and len(self.lines) >= MAX_ERRORS:
            error = _other(line.text)
            if error not in self.lines:  # the first of them were taken for errors of their own
                rare = [
                    e for e, text in self.lines.items() if _other(text) == error and len(self.slots[e]) < STEADY_SLOTS
                ]
                self.slots[error] = {slot for each in rare for slot in self.slots[each]}
        if error not in self.lines:
            self.lines[error] = shown(line.safe(line.text))
        self.latest[error] = line
        self.slots[error].add(int(line.at // SLOT))

    @property
    def known(self) -> list[str]:
        """A log with many errors has more to come."""
        return list(dict.fromkeys([*self.lines, *(_OTHERS.values() if len(self.lines) >= MAX_ERRORS / 4 else ())]))

    def is_stray(self, error: str) -> bool:
        """Whether it has come only a few times, and not just now, when the probes may have caused it."""
        is_past = error in self.latest and self.read_at - self.latest[error].at > LULL
        return is_past and len(self.slots[error]) < STEADY_SLOTS and error not in _OTHERS.values()

    def runs(self) -> Iterator[Run]:
        for error, line in self.lines.items():
            times = sorted(slot * SLOT for slot in self.slots[error] if self.read_at - slot * SLOT <= WINDOW)
            if len(times) >= (1 if error in self.pauses else STEADY_SLOTS) and _is_of_work(line):
                pause = max([self.pauses.get(error, 0), *(later - earlier for earlier, later in pairwise(times))])
                if self.read_at - times[-1] <= 2 * pause + 2 * SLOT:
                    yield Run(len(times), error, times[0], times[-1], pause)


def without_name(line: str, pod: Ref) -> str:
    """Many loggers put the host's name in each line, which would make every error of a new pod a new one."""
    return line.replace(pod.name, "…")


def is_error(line: str) -> bool:
    return kind_of(line) is not None and not is_telemetry(line)


def error_in(line: str) -> str:
    """Whatever might be a credential is left out for every pod alike, so that an error stays the same one."""
    return gist(redact_unfamiliar(redact_text(line)))


def is_of_jobs(line: str) -> bool:
    return bool(_OF_JOBS.search(line)) and not _OF_REQUESTS.search(line)


def _is_of_work(line: str) -> bool:
    return any(pattern.search(line) for pattern in (_OF_REQUESTS, _OF_JOBS, _OF_EITHER))


def _other(line: str) -> str:
    return _OTHERS[_is_of_work(line)]
