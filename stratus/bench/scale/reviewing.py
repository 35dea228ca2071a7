"""The commands that a person waits for: the help, and a long journal in the terminal and in the browser."""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count, islice
from statistics import median

from stratus.bench.scale import repair
from stratus.bench.scale.figure import Figure
from stratus.bench.scale.processes import Installation
from stratus.bench.scale.shop import Shop
from stratus.lab import Lab
from stratus.tools.journal import Event
from stratus.tools.journal.recorder import new_id


def figures(lab: Lab, events: int, repeats: int) -> Iterator[Figure]:
    def timed(name: str, at_most: float, seconds: Callable[[], float]) -> Figure:
        return Figure(name=name, value=median(seconds() for _ in range(repeats)), unit="s", at_most=at_most)

    with Shop.on(lab) as shop:
        _, incident = repair.by_stratus(shop)
        with Installation.fresh() as stratus:
            stratus.journal.extend(islice(_over_and_over(incident), events))
            yield timed("--help", 0.3, lambda: stratus.run("--help").seconds)
            yield timed(f"log, {events} events", 1, lambda: stratus.run("log").seconds)
            with stratus.serving("serve") as server:
                yield timed(f"the list page, {events} events", 1, lambda: server.ask("/").elapsed.total_seconds())


def _over_and_over(incident: list[Event]) -> Iterator[Event]:
    start = time.time() - 365 * 86400
    for number in count():
        own, transaction, shift = new_id("i"), new_id("t"), start + 600 * number - incident[0].at
        for event in incident:
            yield replace(event, incident=own, transaction=event.transaction and transaction, at=event.at + shift)
