"""An app that stays deployed from one scenario to the next.

Starting pods is most of a run's cost. So afterwards only what was touched is put back, by making it anew: an object
that was patched back would carry the last scenario's history into the next.
"""

import contextlib
import secrets
import time
from collections.abc import Callable
from urllib.parse import quote

from stratus.bench import dirt, history
from stratus.bench.app import App
from stratus.bench.cluster import Cluster
from stratus.bench.grader import Grader
from stratus.bench.scenario import CHAOS_NAMESPACE, AppSource, Conditions
from stratus.lab import Image, Lab, Packages, addons, stock
from stratus.sample import monitoring
from stratus.tools.errors import StratusError
from stratus.tools.kube import workloads
from stratus.tools.kube.objects import BOOKKEEPING, Json, Ref, labels_of, name_of
from stratus.tools.waiting import wait_until

_KINDS = ("Deployment", "StatefulSet", "DaemonSet", "CronJob", "Service", "ConfigMap", "Secret", "Lease")
_KINDS_THAT_STEER = ("HorizontalPodAutoscaler", "Ingress")
_KINDS_THAT_ADMIT = ("ResourceQuota", "LimitRange", "NetworkPolicy", "PersistentVolumeClaim")
_KINDS_THAT_PERMIT = ("ServiceAccount", "Role", "RoleBinding")


class Stage:
    def __init__(self, lab: Lab, source: AppSource, conditions: Conditions) -> None:
        self.source = source
        self.seed = conditions.seed
        stem = "app" if conditions.disguise or not source.topology.replace("-", "").isalpha() else source.topology
        self.namespace = f"{stem.lower()[:30]}-{secrets.token_hex(2)}"
        self.cluster = Cluster(lab, self.namespace)
        further = [*source.namespaces, *[CHAOS_NAMESPACE] * ("chaos" in source.addons)]
        self.further = {name: Cluster(lab, f"{self.namespace}-{name}") for name in further}
        self._addons = contextlib.ExitStack()
        self.app = App.of(source, self.namespace, conditions.seed if conditions.disguise else None)
        self.grader = Grader(self.cluster, self.app)
        self.dirt = dirt.lasting_trouble(self.namespace) if conditions.dirty else []
        self.afterwards: list[Callable[[], object]] = []  # undoes what no namespaced object shows
        self.reusable = True
        self._manifests = [self._as_deployed(each) for each in self.app.manifests]
        if source.history == "helm":
            self._manifests.append(history.release(self.app.name, self.namespace, self.app.manifests))
        self._marks: dict[Ref, object] = {}

    def open(self) -> None:
        self.equip()
        self.load_images(self._manifests)
        self.deploy()
        self.wait_until_well()
        self.grader.remember()
        self._marks = self._current_marks()

    def equip(self) -> None:
        """Have the add-ons and the further namespaces."""
        self._addons.enter_context(addons.using(self.cluster.lab, self.source.addons))
        for cluster in self.further.values():
            cluster.create_namespace()

    def release(self) -> None:
        """Give the add-ons back. The provisioner must first see the claims go, to delete their volumes."""
        with self._addons, contextlib.suppress(StratusError):
            if "volumes" in self.source.addons:
                self.cluster.wait("the namespace to go", lambda: not self.cluster.find("Namespace", self.namespace), 90)

    def cluster_of(self, namespace: str) -> Cluster:
        """By the name that the scenario has for a further namespace; the app's own has none."""
        return self.further[namespace] if namespace else self.cluster

    def is_namespaced(self, manifest: Json) -> bool:
        return self.cluster.reader.resource(manifest["kind"], manifest.get("apiVersion", "")).namespaced

    def deploy(self, wait: bool = True) -> None:
        """Create what is missing."""
        if not self.cluster.find("Namespace", self.namespace):
            self.cluster.create_namespace()
        present = {(kind, name_of(each)) for kind in self._kinds() for each in self.cluster.all(kind)}
        missing = [each for each in self._manifests + self.dirt if (each["kind"], name_of(each)) not in present]
        clients = [each for each in missing if self._needs_a_store(each)] if wait else []
        for manifest in missing:
            if manifest not in clients:
                self.cluster.create(manifest, history.MANAGERS[self.source.history])
        for manifest in clients:  # They would crash until their stores answer.
            self._wait_for_stores(
                name_of(manifest), new={name_of(each) for each in missing if each["kind"] == "Deployment"}
            )
            self.cluster.create(manifest, history.MANAGERS[self.source.history])

    def restore(self) -> None:
        self.clean_up()
        self.grader.forgiven_until = 0
        now = self._current_marks()
        touched = {ref for ref in now.keys() | self._marks.keys() if now.get(ref) != self._marks.get(ref)}
        pods = self.cluster.all("Pod")
        for manifest in (each for each in self._manifests if each["kind"] in workloads.WORKLOAD_KINDS):
            reads = {Ref(kind, name, self.namespace) for kind, name in workloads.config_references(manifest)}
            if reads & touched or any(_has_suffered(pod) for pod in _pods_of(manifest, pods)):
                touched.add(Ref.of(manifest))
        removed = [found for ref in touched if ref.kind in workloads.WORKLOAD_KINDS and (found := self._find(ref))]
        for ref in touched:
            self.cluster.delete(ref.kind, ref.name)

        def gone() -> bool:
            left = self.cluster.all("Pod") + self.cluster.all("ReplicaSet")
            return not any(_pods_of(each, left) for each in removed) and not any(map(self._find, touched))

        self.cluster.wait("the last scenario's objects to go", gone)
        self.cluster.delete("Event")
        self.deploy()
        self.wait_until_well()
        self._marks = self._current_marks()

    def close(self) -> None:
        with contextlib.suppress(StratusError):
            self.clean_up()
        for cluster in (*self.further.values(), self.cluster):
            cluster.delete("Namespace", cluster.namespace)
        for manifest in self._manifests:
            if not self.is_namespaced(manifest):
                self.cluster.delete(manifest["kind"], name_of(manifest))
        self.release()

    def specs(self) -> dict[str, Json]:
        """All that somebody chose about each object, for telling afterwards what an agent changed."""
        return {
            f"{where}/{each['kind']}/{name_of(each)}".lstrip("/"): {
                "labels": labels_of(each),
                **{key: value for key, value in each.items() if key not in ("metadata", "status")},
            }
            for where in ("", *self.further)
            for each in self._objects(where)
            if BOOKKEEPING not in labels_of(each) and each["kind"] != "Lease"
        }

    def alerts(self, states: tuple[str, ...] = ("firing", "pending")) -> list[str]:
        """The alerts about the app, without those about the dirt."""
        if not self.source.alerts:
            return []
        return [
            alert["labels"]["alertname"]
            for alert in self._ask_prometheus("alerts")["alerts"]
            if alert["state"] in states
            and alert["labels"].get("namespace") == self.namespace
            and alert["labels"].get("service") not in map(name_of, self.dirt)
        ]

    def wait_until_well(self) -> None:
        if not wait_until(lambda: not self.grader.problems(), 240, interval=2):
            problems = "; ".join(self.grader.problems())
            raise StratusError(f"The app does not work even before the fault: {problems}.", "Check its manifests.")
        if self.source.alerts:  # the loss of a pod that Prometheus has never seen up raises no alert
            query = "query?query=" + quote(f'min(up{{namespace="{self.namespace}"}}) == 1')
            wait_until(lambda: self._ask_prometheus(query)["result"], 30, interval=2)
        self.cluster.wait("the alerts to clear", lambda: not self.alerts())

    def _ask_prometheus(self, path: str) -> Json:
        prometheus = Ref("Service", monitoring.NAME, monitoring.NAMESPACE)
        reply = self.cluster.reader.proxy(prometheus, monitoring.PORT, f"/api/v1/{path}", timeout=20)
        return dict(reply.json()["data"])

    def clean_up(self) -> None:
        while self.afterwards:
            self.afterwards.pop()()

    def load_images(self, manifests: list[Json]) -> None:
        used = {c["image"] for each in manifests for c in workloads.containers_of(each) if "image" in c}
        for image in stock.ON_DEMAND:
            if any(image.names[0].endswith(f"/{name}") for name in used):
                self.cluster.lab.ensure_image(image)
        for own in self.source.images:
            packages, copy = Packages(own.conda, own.debian), {to.lstrip("/"): path for to, path in own.files.items()}
            image = Image((own.name,), packages, own.entrypoint, env=own.env, user=own.user, copy=copy)
            self.cluster.lab.ensure_image(image)

    def _as_deployed(self, manifest: Json) -> Json:
        if self.source.history == "helm":
            return history.released(manifest, self.app.name, self.namespace)
        # The program stands in for an image, of which `kubectl apply` keeps no copy.
        return (
            history.applied(manifest) if self.source.history == "apply" and "binaryData" not in manifest else manifest
        )

    def _kinds(self) -> set[str]:
        return {each["kind"] for each in self._manifests + self.dirt}

    def _objects(self, namespace: str = "") -> list[Json]:
        cluster = self.cluster_of(namespace)
        kinds = (*_KINDS, *_KINDS_THAT_STEER, *_KINDS_THAT_ADMIT, *_KINDS_THAT_PERMIT)
        return [each for kind in kinds for each in cluster.all(kind)]

    def _current_marks(self) -> dict[Ref, object]:
        def mark(each: Json) -> object:
            metadata = each["metadata"]
            if each["kind"] == "HorizontalPodAutoscaler":  # It has no generation, and its status keeps changing.
                return metadata["uid"], each["spec"]
            return metadata["uid"], metadata.get("generation") or metadata["resourceVersion"]

        return {Ref.of(each): mark(each) for each in self._objects()}

    def _find(self, ref: Ref) -> Json | None:
        return self.cluster.reader.get(ref)

    def _needs_a_store(self, manifest: Json) -> bool:
        service = self.app.topology.services.get(name_of(manifest)) if self.app.topology else None
        needs = service and any(each.at_start for each in service.dependencies.values())
        return bool(needs and manifest["kind"] == "Deployment")

    def _wait_for_stores(self, client: str, new: set[str]) -> None:
        """Only for new ones. The others listen, and the line that said so may be far back in their logs."""
        assert self.app.topology
        services = self.app.topology.services
        for name in (name for name, each in services[client].dependencies.items() if each.at_start and name in new):
            self._wait_for_log(name, f"port {services[name].port}")

    def _wait_for_log(self, name: str, text: str) -> None:
        """With no readiness probe, only its log tells when a store listens."""

        def logged() -> bool:
            pods = self.cluster.pods(self.cluster.get("Deployment", name))
            logs = (self.cluster.reader.logs(Ref.of(p), p["spec"]["containers"][0]["name"], lines=5000) for p in pods)
            return any(f"on {text}" in log for log in logs)

        self.cluster.wait(f"{name} to listen", logged)
        time.sleep(0.5)


def _pods_of(workload: Json, pods: list[Json]) -> list[Json]:
    selector = workload["spec"]["selector"].get("matchLabels", {})
    return [pod for pod in pods if selector and selector.items() <= labels_of(pod).items()]


def _has_suffered(pod: Json) -> bool:
    statuses = workloads.container_statuses(pod)
    return not workloads.is_ready(pod) or any(status["restartCount"] for status in statuses)
