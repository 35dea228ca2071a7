"""Decides when each namespace is looked at: rarely when all is quiet, soon after an alert, and a few at a time."""

import contextlib
import ctypes
import gc
import logging
import math
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from stratus.config import Config
from stratus.oncall.fleet import Fleet
from stratus.oncall.guard import Guard
from stratus.oncall.rounds import settings_in
from stratus.oracles.labels import namespaces
from stratus.tools.errors import StratusError
from stratus.tools.journal import Journal
from stratus.tools.journal.recorder import Listener
from stratus.tools.kube.connection import Connection
from stratus.tools.kube.objects import is_terminating, name_of
from stratus.tools.kube.reader import Reader

TICK = 1.0
UNSETTLED_INTERVAL = 20.0
FAILING_INTERVAL = 60.0
ALERT_GAP = 5.0  # however many alerts come, they cause no more than one look in this time
SELECTION_INTERVAL = 60.0
COLLECTION_INTERVAL = 60.0  # the CLI makes collections rare, and what an incident leaves would pile up for hours

log = logging.getLogger(__name__)


@dataclass
class Post:
    """One namespace's place in the schedule. Times are monotonic."""

    due: float
    alerted: bool = False
    orphaned: bool = True  # a writer may have died here, as after our own restart
    looking: bool = False
    rescuing: bool = False
    ended: float = -math.inf
    seen_at: float = 0  # Unix time of the last look that worked
    problem: str = ""


class Watcher(contextlib.ExitStack):
    """Works in the background for the length of a `with` block, whose end waits for the rounds under way."""

    def __init__(self, config: Config, listeners: Sequence[Listener] = ()) -> None:
        super().__init__()
        self.posts: dict[str, Post] = {}
        self.journal = Journal(config.journal)
        self._config = config
        self._listeners = listeners
        self._connection = Connection(config.kubeconfig, config.context)
        self._reader = Reader(self._connection)
        self.fleet = Fleet(config, self._connection)
        self._looks = ThreadPoolExecutor(config.watch.workers, "look")
        self._rescues = ThreadPoolExecutor(config.watch.workers, "rescue")  # an undo never queues behind a repair
        self._stopped = threading.Event()

    def __enter__(self) -> "Watcher":
        """Raises `StratusError` if the cluster or a listed namespace cannot be used."""
        for entry in self._config.watch.namespaces:
            self._reader.require_namespace(entry.name)
        self._select()
        self.fleet.beat()
        self.callback(self.fleet.leave)
        for pool in (self._rescues, self._looks):
            self.callback(pool.shutdown, cancel_futures=True)
        jobs: dict[Callable[[], object], float] = {
            self._select: SELECTION_INTERVAL,
            self._beat: self._config.lease_duration / 5,
            self._dispatch: TICK,
            _release_memory: COLLECTION_INTERVAL,
        }
        for job, pause in jobs.items():
            thread = threading.Thread(target=self._repeat, args=(job, pause), daemon=True)
            thread.start()
            self.callback(thread.join)
        self.callback(self._stopped.set)
        return self

    def alert(self, alerts: Iterable[Mapping[str, str]]) -> list[str]:
        """Have the namespaces behind these alerts' labels looked at, and name them. The oracles decide the rest."""
        posts, woken = self.posts, set()
        marks = {name: settings_in(self._config, name).alert_labels.items() for name in posts}
        marked = [(name, labels) for name, labels in marks.items() if labels]
        for labels in alerts:
            woken |= namespaces(labels) or {name for name, mark in marked if mark <= labels.items()}
        for name in (guarded := sorted(woken & posts.keys())):
            posts[name].alerted = True
        return guarded

    def _select(self) -> None:
        settings = self._config.watch
        names = [entry.name for entry in settings.namespaces]
        if settings.selector:
            selected = self._reader.each("Namespace", labels=settings.selector)
            names += [name_of(namespace) for namespace in selected if not is_terminating(namespace)]
        now, step = time.monotonic(), min(TICK, settings.interval / max(len(names), 1))
        self.posts = {name: self.posts.get(name) or Post(now + rank * step) for rank, name in enumerate(names)}

    def _beat(self) -> None:
        if self.fleet.beat():
            log.warning("A replica has gone, so its namespaces are taken over.")
            for post in self.posts.values():
                post.orphaned, post.due = True, min(post.due, time.monotonic() + UNSETTLED_INTERVAL)

    def _dispatch(self) -> None:
        now = time.monotonic()
        for name, post in self.posts.items():
            if post.looking or post.rescuing:
                continue
            if post.orphaned and self.fleet.owns(name):
                post.rescuing, post.orphaned = True, False
                self._rescues.submit(self._rescue, name, post)
            elif (post.alerted and now >= post.ended + ALERT_GAP) or (now >= post.due and self.fleet.owns(name)):
                post.looking, post.alerted = True, False
                self._looks.submit(self._look, name, post)

    def _rescue(self, name: str, post: Post) -> None:
        try:
            with _logged(name, post):
                post.orphaned |= self._guard(name).rescue()
        finally:
            post.rescuing = False

    def _look(self, name: str, post: Post) -> None:
        interval, pause = self._config.watch.interval, FAILING_INTERVAL
        try:
            with _logged(name, post):
                pause = interval if self._guard(name).look() == "quiet" else UNSETTLED_INTERVAL
                post.seen_at, post.problem = time.time(), ""
        finally:
            post.ended = time.monotonic()
            post.due = post.ended + min(pause, interval)
            post.looking = False

    def _guard(self, name: str) -> Guard:
        return Guard(self._config, name, self._connection, self.journal, self.fleet, self._listeners)

    def _repeat(self, job: Callable[[], object], pause: float) -> None:
        state = Post(0)
        while not self._stopped.wait(pause):
            with _logged("", state):
                job()
                state.problem = ""


def _release_memory() -> None:
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # glibc keeps what each thread has freed
        trim(0)


@contextlib.contextmanager
def _logged(namespace: str, post: Post) -> Iterator[None]:
    """No failure in one namespace may end the watch. One that repeats is logged once."""
    try:
        yield
    except KeyboardInterrupt:
        pass
    except Exception as error:
        if str(error) != post.problem:
            log.error("%s", error, exc_info=not isinstance(error, StratusError), extra={"namespace": namespace})
        post.problem = str(error)
