"""Pods that the kubelet has ended for writing more than their own limit on local storage.

Each is replaced by a pod that looks new and well, so such a crash loop shows in no count of restarts. A pod that shuts
down cleanly even ends as Completed, and only its Event tells why.
"""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from stratus.oracles.health.pods import SHORT_RUN
from stratus.tools.kube.objects import Json, created_at, turned_at

_OWN_LIMIT = re.compile(r"exceeds the (total )?limit|exceeded its local ephemeral storage limit")


class Eviction(NamedTuple):
    at: float
    ran: float
    message: str
    pod: Json


def evictions(pods: Iterable[Json], now: float, warnings: Callable[[Json], list[Json]]) -> list[Eviction]:
    """The recent ones, oldest first."""
    found = []
    for pod in (pod for pod in pods if pod.get("status", {}).get("phase") in ("Succeeded", "Failed")):
        if now - (at := turned_at(pod, "Ready")) < SHORT_RUN:
            told = [event.get("message", "") for event in warnings(pod) if event.get("reason") == "Evicted"]
            if message := next(filter(_OWN_LIMIT.search, [pod["status"].get("message", ""), *told]), None):
                found.append(Eviction(at, at - created_at(pod), message.strip(), pod))
    return sorted(found, key=lambda eviction: eviction.at)
