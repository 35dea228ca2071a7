"""How hard the probes press the app. They ease off one that they may be overloading."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from stratus.oracles.reading import Tally
from stratus.oracles.requests.probing import Failure, Success, attempt, batch
from stratus.oracles.settings import Probe
from stratus.tools.telemetry.http import Http, NoAnswer
from stratus.tools.telemetry.known_errors import known_error
from stratus.tools.waiting import Clock

EASED_RATES = (10.0, 2.5)  # requests a second, which are then sent one at a time
THROTTLED, UNAVAILABLE = "status 429", "status 503"


@dataclass
class Pace:
    clock: Clock
    eased: int = 0  # how many steps down
    is_held: bool = False  # the app took this pace before a change, so to ease off would excuse that change
    throttled: set[str] = field(default_factory=set)  # probes that have used up a rate limit, and are sent no more
    answered_at: dict[str, float] = field(default_factory=dict)  # when a request of each last succeeded

    @property
    def limit(self) -> float:
        """Requests a second for each probe."""
        return (math.inf, *EASED_RATES)[self.eased]

    @property
    def can_ease(self) -> bool:
        return self.eased < len(EASED_RATES)

    @property
    def held_at(self) -> int | None:
        return self.eased if self.is_held else None

    def hold(self, eased: int | None) -> None:
        if eased is not None:
            self.eased, self.is_held = eased, True

    def keep_to(self, eased: int) -> None:
        """What was measured at one pace says nothing of a faster one."""
        self.eased = max(self.eased, eased)

    @contextmanager
    def one_at_a_time(self) -> Iterator[None]:
        before, self.eased = self.eased, max(self.eased, 1)
        try:
            yield
        finally:
            self.eased = before if self.eased == 1 else self.eased  # a further step was the app's own need

    def send(self, http: Http, probe: Probe, count: int) -> list[Success | Failure]:
        sent: list[Success | Failure] = []
        # To wait for one timeout after another would only prolong an outage.
        while self.eased and len(sent) < count and not (sent and isinstance(sent[-1], NoAnswer)):
            due = self.clock.now() + 1 / self.limit
            sent.append(attempt(http, probe))
            self.clock.sleep(max(due - self.clock.now(), 0))
        return sent + (batch(http, probe, count - len(sent)) if len(sent) < count else [])


def says_overloaded(found: Tally) -> bool:
    known = known_error(found.reply)
    return found.failure == THROTTLED or bool(known and known.meaning == "overload")


def may_be_shedding(found: Tally) -> bool:
    """A bare 503 is what many limiters answer, and also a proxy with nothing behind it."""
    return found.failure == UNAVAILABLE or says_overloaded(found)
