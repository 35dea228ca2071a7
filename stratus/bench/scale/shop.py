"""The sample shop, and the one fault that is measured on it."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from stratus.bench.scenario import AppSource, Conditions
from stratus.bench.stage import Stage
from stratus.lab import Lab
from stratus.tools.kube.workloads import rolled_out

CULPRIT = "checkout"


@dataclass(frozen=True)
class Shop:
    stage: Stage

    @classmethod
    @contextlib.contextmanager
    def on(cls, lab: Lab) -> Iterator["Shop"]:
        with contextlib.closing(
            Stage(lab, AppSource(topology="shop", history="apply", alerts=True), Conditions())
        ) as s:
            s.open()
            yield cls(s)

    @property
    def settings(self) -> dict[str, Any]:
        lab = self.stage.cluster.lab
        probes = [request.split()[-1] for request in self.stage.app.requests]
        place = {"kubeconfig": lab.kubeconfig, "namespace": self.stage.namespace}
        return place | {"probes": probes, "prometheus": lab.prometheus_url}

    def spoil(self) -> None:
        """Every pod stays ready, so only requests, logs and history show what is wrong."""
        cluster = self.stage.cluster
        self._set_timeout(2)

        def replaced() -> bool:
            live = cluster.get("Deployment", CULPRIT)
            return rolled_out(live) and len(cluster.pods(live)) == 1

        cluster.wait("the faulty rollout", replaced)
        cluster.wait("an alert", lambda: self.stage.alerts(("firing",)))

    def mend(self) -> None:
        self._set_timeout(2000)

    def _set_timeout(self, milliseconds: int) -> None:
        self.stage.cluster.kubectl("set", "env", f"deployment/{CULPRIT}", f"PAYMENT_TIMEOUT_MS={milliseconds}")
