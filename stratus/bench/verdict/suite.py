"""Runs the trials, keeps each result as it comes, and sums them up against the targets."""

import itertools
import multiprocessing
import os
import statistics
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from contextlib import contextmanager
from pathlib import Path
from random import Random
from typing import Literal, NamedTuple, get_args

from pydantic import ValidationError

from stratus.bench.stopping import STOPPING, stop_on_signal
from stratus.bench.verdict.cases import CASES, Case, Group
from stratus.bench.verdict.lab import LabStage
from stratus.bench.verdict.simulation.stage import Simulation
from stratus.bench.verdict.stage import Stage
from stratus.lab import Lab
from stratus.tools.errors import StratusError
from stratus.tools.schema import Model
from stratus.tools.threads import without_threads

Place = Literal["simulation", "lab"]
TARGETS: dict[Group, float] = dict.fromkeys(get_args(Group), 1.0) | {
    "slight harm": 0.95,
    "harmless": 0.98,
    "guilty": 0.95,
}


class Trial(NamedTuple):
    place: Place
    case: str
    seed: str


class Result(Model):
    version: Literal[1] = 1
    trial: Trial
    group: Group
    right: bool
    stands: bool
    outcome: str
    certainty: str | None
    summary: str
    to_verdict: float | None  # seconds from the first write
    probation: float | None
    timeline: tuple[str, ...] = ()  # of a trial that went wrong


class Row(Model):
    place: Place
    group: Group
    trials: int
    stands: int
    right: int
    confirmed: int
    target: float

    @property
    def is_met(self) -> bool:
        return self.right >= self.target * self.trials


def trials(place: Place, count: int, seed: int, cases: Sequence[Case] = CASES) -> list[Trial]:
    """The groups take turns. One with more cases gets more, but not in proportion, so that none is left thin."""
    groups = [[case for case in cases if case.group == group] for group in get_args(Group)]
    turns = [(itertools.cycle(group), round(len(group) ** 0.75)) for group in groups if group]
    order = (next(group) for _ in itertools.count() for group, share in turns for _ in range(share))
    return [Trial(place, case.name, f"{seed}-{n}") for n, case in zip(range(count), order, strict=False)]


def play(trial: Trial) -> Result:
    case, chance = next(case for case in CASES if case.name == trial.case), Random(trial.seed)
    with LabStage.on(Lab()) if trial.place == "lab" else _simulated(trial.seed) as stage:
        ending = case.play(stage, chance)
    report, right = ending.report, case.is_right(ending)
    return Result(
        trial=trial,
        group=case.group,
        right=right,
        stands=ending.stands,
        outcome=report.outcome,
        certainty=report.certainty,
        summary=report.summary,
        to_verdict=_between(stage, "wrote", "verdict"),
        probation=report.probation.seconds if report.probation else None,
        timeline=()
        if right
        else tuple(f"{at - stage.events[0][0]:.0f} {e.kind}: {e.message}" for at, e in stage.events),
    )


def run(wanted: Sequence[Trial], jobs: int, file: Path | None, progress: Callable[[Result], None]) -> list[Result]:
    """What the file holds is not run again."""
    known = {result.trial: result for result in _read(file)}
    with ProcessPoolExecutor(jobs, initializer=stop_on_signal) as pool:
        try:
            for done in as_completed([pool.submit(_work, trial) for trial in wanted if trial not in known]):
                known[done.result().trial] = result = done.result()
                if file:
                    with file.open("a") as lines:
                        lines.write(result.model_dump_json() + "\n")
                progress(result)
        except BaseException:
            for worker in multiprocessing.active_children():
                worker.terminate()
            pool.shutdown(cancel_futures=True)
            raise
    return [known[trial] for trial in wanted]


def _work(trial: Trial) -> Result:
    """A stopped worker ignores further signals, so it ends itself once it has cleaned up."""
    try:
        return play(trial)
    finally:
        if STOPPING.is_set():
            os._exit(1)


def table(results: Sequence[Result]) -> list[Row]:
    rows = []
    for place, group in itertools.product(get_args(Place), get_args(Group)):
        if own := [result for result in results if (result.trial.place, result.group) == (place, group)]:
            rows.append(
                Row(
                    place=place,
                    group=group,
                    trials=len(own),
                    stands=sum(result.stands for result in own),
                    right=sum(result.right for result in own),
                    confirmed=sum(result.certainty == "confirmed" for result in own),
                    target=TARGETS[group],
                )
            )
    return rows


def median(values: Sequence[float | None]) -> float | None:
    known = [value for value in values if value is not None]
    return round(statistics.median(known), 1) if known else None


@contextmanager
def _simulated(seed: str) -> Iterator[Stage]:
    with without_threads():
        yield Simulation(Random(seed))


def _between(stage: Stage, first: str, second: str) -> float | None:
    times = [next((at for at, event in stage.events if event.kind == kind), None) for kind in (first, second)]
    return round(times[1] - times[0], 2) if times[0] and times[1] else None


def _read(file: Path | None) -> Iterator[Result]:
    try:
        if file:
            file.touch()
            yield from map(Result.model_validate_json, file.read_text().splitlines())
    except OSError as error:
        raise StratusError(f"Cannot use {file}: {error.strerror}.", "Check --results.") from None
    except (ValidationError, UnicodeDecodeError):
        raise StratusError(f"{file} does not hold this benchmark's results.", "Name a new file.") from None
