"""Whether a write would take back what a person has done. A change whose author is unknown counts as a person's.

All that Kubernetes keeps is who last set each field that is there. It keeps nobody for a field that was removed, nor
for a scale to zero, and no time for any use of the `scale` subresource.
"""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Any

import orjson

from stratus.tools.fields import FieldPath, Item, lookup
from stratus.tools.kube.managed_fields import MANAGER, fields_written
from stratus.tools.kube.objects import Json, parse_time
from stratus.tools.transaction.step import Write

# What the API server and common client libraries put where a caller has not said who it is.
_ANONYMOUS = (
    "",
    "unknown",
    "before-first-apply",
    "curl",
    "Go-http-client",
    "OpenAPI-Generator",
    "Swagger-Codegen",
    "python-*",
    "Python*",
    "okhttp",
    "fabric8*",
    "axios",
    "node",
    "undici",
)
SKEW = 60.0
_REPLICAS = ("spec", "replicas")


def why_a_persons(write: Write, since: float, manual_managers: Sequence[str], our_writes: Sequence[float]) -> str:
    """Who has lately changed its target, if a person may have. `our_writes` are when our journal has it written."""
    for entry in _entries(write.before):
        manager, at = entry.get("manager", ""), parse_time(entry["time"]) if entry.get("time") else None
        if not (write.touches(*_REPLICAS) if at is None else at >= since):
            continue
        if any(fnmatchcase(manager, pattern) for pattern in (*manual_managers, *_ANONYMOUS)):
            return f"{write.target} was changed with {manager or 'an unnamed tool'}, and that may have been on purpose."
        if manager == MANAGER and not (at and any(abs(at - ours) <= SKEW for ours in our_writes)):
            return f"{write.target} was changed with Stratus from somewhere else, and that may have been on purpose."
    return ""


def why_anybodys(write: Write) -> str:
    """What it takes back that has no known author, if anything."""
    target, obj = write.target, write.before
    if obj is None:
        return f"{target} may have been deleted on purpose."
    if lookup(obj, _REPLICAS) == 0 and write.touches(*_REPLICAS):
        return f"{target} may have been scaled to zero on purpose."
    if obj["metadata"].get("generation") != 1:  # or it is as it was created
        for change in write.changes:
            if not any(_owns(fields_written(entry), obj, change.path) for entry in _entries(obj)):
                return f"Nothing tells who last changed or removed {change.field or 'anything'} in {target}."
    return ""


def _entries(obj: Json | None) -> list[Json]:
    entries = lookup(obj, ("metadata", "managedFields")) or []
    return [entry for entry in entries if entry.get("subresource") != "status"]


def _owns(fields: Json, value: Any, path: FieldPath) -> bool:
    """Whether a manager's set of fields has this one, or has as a whole the list or map that it lies in."""
    if not path:
        return value is not None
    step, inner = path[0], lookup(value, path[:1])
    if isinstance(step, Item):
        keys = (key for key in fields if key.startswith("k:"))
        key = next((key for key in keys if orjson.loads(key[2:]).items() <= (inner or {}).items()), "")
    else:
        key = f"f:{step}"
    if key not in fields:
        return False
    return _owns(fields[key], inner, path[1:]) if fields[key] or not path[1:] else bool(inner)
