"""The objects of the last few Helm revisions, from the Secrets in which Helm keeps its releases."""

import base64
import zlib
from collections import defaultdict
from collections.abc import Iterator

import orjson

from stratus.agents.diagnosis.copies import BASELINE_KINDS, Copy, copy_of
from stratus.tools.errors import StratusError
from stratus.tools.files import parse_documents
from stratus.tools.kube.objects import Json, created_at, labels_of
from stratus.tools.kube.snapshot import Snapshot
from stratus.tools.kube.workloads import WORKLOAD_KINDS

REVISIONS = 3
MAX_UNPACKED = 32 * 2**20

_KINDS = (*WORKLOAD_KINDS, "Service", *(kind for kind in BASELINE_KINDS if kind != "Secret"))


def helm_copies(snapshot: Snapshot) -> Iterator[Copy]:
    """Each distinct version of an object, dated by the revision that brought it."""
    releases = defaultdict(list)
    for secret in snapshot.all("Secret"):
        labels = labels_of(secret)
        if secret.get("type") == "helm.sh/release.v1" and labels.get("version", "").isdecimal():
            releases[labels.get("name", "")].append((int(labels["version"]), secret))
    for name, revisions in sorted(releases.items()):
        earlier: list[Json] = []
        for number, secret in sorted(revisions, key=lambda each: each[0])[-REVISIONS:]:
            objects = _objects(secret, snapshot.namespace)
            origin = f"revision {number} of the Helm release {name}"
            yield from (Copy(origin=origin, object=o, since=created_at(secret)) for o in objects if o not in earlier)
            earlier = objects


def _objects(secret: Json, namespace: str) -> list[Json]:
    """A release is gzipped JSON in base64, inside the Secret's own base64. A damaged or huge one has no objects."""
    try:
        packed = base64.b64decode(base64.b64decode(secret["data"]["release"]))
        manifest = orjson.loads(zlib.decompressobj(31).decompress(packed, MAX_UNPACKED))["manifest"]
        parsed = [document.data for document in parse_documents(manifest, "The release", repeats=True)]
        documents = [d for d in parsed if isinstance(d, dict) and d.get("kind") in _KINDS]
        return [
            copy_of(document | {"metadata": document["metadata"] | {"namespace": namespace}})
            for document in orjson.loads(orjson.dumps(documents))
            if document["metadata"]["name"] and document["metadata"].get("namespace") in (None, "", namespace)
        ]
    except (LookupError, TypeError, ValueError, AttributeError, zlib.error, StratusError):
        return []
