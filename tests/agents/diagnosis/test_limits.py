"""What diagnosis reads from a cluster or a file may be of any size."""

import base64
import gzip
import json
from pathlib import Path

import pytest

from stratus.agents.diagnosis import evidence, helm
from stratus.tools.errors import StratusError
from tests.oracles.builders import make, snapshot

SERVICE = "kind: Service\napiVersion: v1\nmetadata: {name: web}\nspec: {}\n"
ALIASES = "a0: &a0 " + "x" * 10_000 + "".join(f"\na{n + 1}: &a{n + 1} [*a{n}, *a{n}]" for n in range(40))


@pytest.mark.parametrize(
    ("manifest", "copies"),
    [(SERVICE + "spec: {}", 1), (SERVICE + "#" * 2**20, 0), (SERVICE + ALIASES, 0), ("[" * 100_000, 0)],
    ids=["a repeated key", "gzip", "aliases", "nesting"],
)
def test_a_helm_release_that_expands_without_bound_is_left_out(monkeypatch, manifest, copies):
    monkeypatch.setattr(helm, "MAX_UNPACKED", 2**20)
    packed = base64.b64encode(base64.b64encode(gzip.compress(json.dumps({"manifest": manifest}).encode()))).decode()
    secret = make("Secret", "release", labels={"name": "web", "version": "1"})
    secret |= {"type": "helm.sh/release.v1", "data": {"release": packed}}
    assert len(list(helm.helm_copies(snapshot(secret)))) == copies


def test_an_endless_recording_is_refused(monkeypatch):
    monkeypatch.setattr(evidence, "MAX_BYTES", 2**20)
    with pytest.raises(StratusError, match="larger than"):
        evidence.Evidence.load(Path("/dev/zero"))
