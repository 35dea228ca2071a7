"""`stratus watch` over many namespaces: at rest, and then through one incident after another."""

import contextlib
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from statistics import median

from stratus.bench.scale import crowd
from stratus.bench.scale.figure import Figure
from stratus.bench.scale.processes import MEGABYTE, METRICS, PATIENCE, Installation, Server
from stratus.bench.scale.shop import Shop
from stratus.config.watch import WatchSettings
from stratus.lab import Lab
from stratus.tools.waiting import wait_until

WORKLOADS, REPLICAS = 5, 2
NOISE = 5  # MB by which the allocator alone makes a process's size drift

# With the brakes on, the third repair of one fault would wait for a person.
_NO_BRAKES = {"cooldown": 0, "max_changes_per_hour": 10_000, "max_repeats": 10_000, "manual_window": 0}


def figures(lab: Lab, namespaces: int, soak: float) -> Iterator[Figure]:
    with contextlib.ExitStack() as stack:
        shop = stack.enter_context(Shop.on(lab, "helm"))
        settings = shop.settings
        guarded = [{"name": settings.pop("namespace"), "probes": settings.pop("probes")}]
        clusters = stack.enter_context(crowd.namespaces(lab, shop.stage.namespace, namespaces - 1))
        with ThreadPoolExecutor(8) as pool:
            list(pool.map(lambda cluster: crowd.add(cluster, range(WORKLOADS), REPLICAS), clusters))
        guarded += [{"name": cluster.namespace} for cluster in clusters]
        watch = {"namespaces": guarded, "mode": "auto", "brakes": _NO_BRAKES, **METRICS}
        stratus = stack.enter_context(
            Installation.fresh(**settings, watch=watch, settle={"alert_watch": 5, "probation": 5})
        )
        server = stack.enter_context(stratus.serving("watch"))
        yield from _idle(server, namespaces)
        if soak:
            yield from _soaked(shop, stratus, server, soak)


def _idle(server: Server, namespaces: int) -> Iterator[Figure]:
    """One whole interval, in which each namespace is looked at once."""
    interval = WatchSettings().interval
    server.await_looks(namespaces, interval + PATIENCE)
    server.process.cpu_percent()
    time.sleep(interval)
    name = f"watch, idle, {namespaces} namespaces"
    yield Figure(name=name, value=server.process.cpu_percent(), unit="% of a core", at_most=5)
    yield Figure(name=f"{name}: memory", value=server.process.memory_info().rss / MEGABYTE, unit="MB", at_most=400)


def _soaked(shop: Shop, stratus: Installation, server: Server, seconds: float) -> Iterator[Figure]:
    sizes, ends, journal = list[float](), time.monotonic() + seconds, stratus.journal
    unrepaired = 0
    while time.monotonic() < ends or len(sizes) < 4:
        head = journal.head()
        shop.set_timeout(2)
        has_ended = wait_until(partial(journal.events, kinds=("closed",), after=head), PATIENCE, 1)
        if not (has_ended and journal.events(kinds=("committed",), after=head)):
            unrepaired += 1
            shop.mend()
        sizes.append(server.process.memory_info().rss / MEGABYTE)
        shop.stage.wait_until_well()
    quarter = len(sizes) // 4  # the first is for loading what incidents need
    growth = median(sizes[-quarter:]) - median(sizes[quarter : 2 * quarter])
    yield Figure(name=f"watch, {seconds / 60:g} min of incidents", value=len(sizes), unit="faults")
    yield Figure(name=f"watch, in incidents: not repaired within {PATIENCE} s", value=unrepaired, at_most=0)
    yield Figure(name="watch, in incidents: memory", value=max(sizes), unit="MB", at_most=400)
    yield Figure(name="watch, from the second quarter to the last: growth", value=growth, unit="MB", at_most=NOISE)
