"""Reads the API server's audit log, which knows of every write whatever its writer says."""

import json
from pathlib import Path

from stratus.tools.kube.objects import Json


class Audit:
    """What is logged about one namespace from now on. A line is written just after its request is answered."""

    def __init__(self, log: Path, namespace: str) -> None:
        self._log, self._namespace, self._start = log, namespace.encode(), log.stat().st_size

    def writes(self) -> list[Json]:
        """The requests to change something, accepted or not. Dry runs and requests to an app are none."""
        with self._log.open("rb") as log:
            log.seek(self._start)
            entries = [json.loads(line) for line in log if self._namespace in line and _is_whole(line)]
        return [
            entry
            for entry in entries
            if "dryRun" not in entry["requestURI"] and entry.get("objectRef", {}).get("subresource") != "proxy"
        ]


def _is_whole(line: bytes) -> bool:
    return line.startswith(b'{"kind"') and line.endswith(b"\n")
