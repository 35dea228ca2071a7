"""A pause that a person puts on the agents' writes. It lives on the Lease, so every writer on any machine sees it."""

import time

from stratus.tools.kube.objects import Ref, annotations_of, format_time, parse_time
from stratus.tools.kube.reader import Reader
from stratus.tools.transaction.api import Api
from stratus.tools.transaction.lock import WRITER_LEASE, new_lease

_UNTIL, _BY = "stratus.dev/held-until", "stratus.dev/held-by"


def set_hold(api: Api, namespace: str, seconds: float, by: str) -> float:
    """Returns when the hold ends. Zero seconds lifts it."""
    ref, until = Ref("Lease", WRITER_LEASE, namespace), time.time() + seconds
    annotations = {_UNTIL: format_time(until), _BY: by}

    def once() -> None:
        if lease := api.reader.get(ref):
            api.patch(lease, {"metadata": {"annotations": annotations if seconds else dict.fromkeys(annotations)}})
        elif seconds:
            api.create(new_lease(ref, {}, annotations=annotations))

    api.persistently(once)
    return until


def held_until(reader: Reader, namespace: str) -> float | None:
    stamp = annotations_of(reader.get(Ref("Lease", WRITER_LEASE, namespace)) or {}).get(_UNTIL)
    return until if stamp and (until := parse_time(stamp)) > time.time() else None
