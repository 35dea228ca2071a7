"""The record that on-call engineers read: an append-only, hash-chained event log with Secrets redacted.

The store and the recorder load on first use: `diagnose` needs no SQLAlchemy, and `log` no redaction.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from stratus.tools.journal.events import Event, Summary

if TYPE_CHECKING:
    from stratus.tools.journal.recorder import Recorder, new_id
    from stratus.tools.journal.store import Journal

__all__ = ["Event", "Journal", "Recorder", "Summary", "new_id"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{'store' if name == 'Journal' else 'recorder'}"), name)
