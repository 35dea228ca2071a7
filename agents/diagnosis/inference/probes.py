"""Points a probe at what the container serves, or gives it time to start. No probe is removed or made to pass."""

import difflib
import re
from collections.abc import Iterator

from stratus.agents.diagnosis.analysis.correlation import was_edited
from stratus.agents.diagnosis.analysis.pod_failures import TIMED_OUT, was_ready
from stratus.agents.diagnosis.analysis.ports import ports_of
from stratus.agents.diagnosis.inference.subject import Guess, Subject, consensus
from stratus.oracles.health.pods import patience
from stratus.oracles.services import target_port
from stratus.tools.fields import FieldPath, lookup
from stratus.tools.kube.workloads import pod_spec

START_SECONDS = 60
GROWTH = 4
MAX_START_SECONDS = 600
TIMEOUT = 5

# Only paths that are meant for probes. A page that is always served would make one pass.
_HEALTH_PATHS = ("/healthz", "/health", "/readyz", "/ready", "/livez", "/actuator/health", "/-/healthy", "/api/health")
_PROBES = ("startupProbe", "readinessProbe", "livenessProbe")
_NO_CLIENT = re.compile(r"\b(curl|wget)\b.{0,30}not found")
_LOCAL_URL = re.compile(r"(?:http://)?(?:localhost|127\.0\.0\.1)(?::(\d+))?(/[\w/.-]*)?")


def misdirected(subject: Subject) -> Iterator[Guess]:
    container = subject.container
    declared = [port for port in container.get("ports") or [] if port.get("protocol", "TCP") == "TCP"]
    if not declared and len(pod_spec(subject.workload)["containers"]) == 1:  # then its Services know
        services = subject.facts.objects(subject.facts.graph.users(subject.ref))
        declared = [
            {"containerPort": n} for s in services for p in ports_of(s) if (n := target_port(p, subject.workload))
        ]
    known = {port.get(key) for port in declared for key in ("name", "containerPort")}
    for probe in _PROBES:
        for handler in ("httpGet", "tcpSocket", "grpc"):
            if not (check := lookup(container, (probe, handler))):
                continue
            path = (*subject.path, probe, handler)
            route = _usual_route(subject, probe) if handler == "httpGet" else None
            rerouted = {(*path, "path"): route} if route and route != check.get("path") else {}
            if declared and check["port"] not in known:
                number = declared[0]["containerPort"]
                reason = f"The {probe} uses port {check['port']}, but the container serves {number}."
                yield subject.guess(reason, {(*path, "port"): number})
                if rerouted:
                    yield subject.guess(reason, {(*path, "port"): number} | rerouted)
            elif rerouted and re.search(r"statuscode: 40[45]", subject.said):
                yield subject.guess(f"Other probes of this image ask for {route}.", rerouted)
            elif handler == "httpGet" and not route and _was_never_served(subject, probe):
                others = [each for each in _HEALTH_PATHS if each != check.get("path")]
                for each in difflib.get_close_matches(check.get("path", ""), others, cutoff=0):
                    reason = f"Its {probe} asks for {check.get('path')}, which is not served."
                    yield subject.guess(reason, {(*path, "path"): each})


def impatient(subject: Subject) -> Iterator[Guess]:
    """A container that is killed before it listens gets longer to start, and is watched as before once it has."""
    killer = "startup" if "startupProbe" in subject.container else "liveness"
    probe = subject.container.get(f"{killer}Probe")
    if not probe or f"{killer.title()} probe failed" not in subject.said or "statuscode: 4" in subject.said:
        return
    period, had = probe.get("periodSeconds", 10), int(patience(probe))
    if (wanted := max(START_SECONDS, GROWTH * had)) <= MAX_START_SECONDS:
        reason = f"It is killed if it has not started within {had} s."
        yield subject.guess(reason, {(*subject.path, "startupProbe"): probe | {"failureThreshold": wanted // period}})


def hasty(subject: Subject) -> Iterator[Guess]:
    """A check that has never answered within the default second gets longer. One that once did may be stuck."""
    pods = subject.facts.snapshot.pods_of(subject.ref)
    if TIMED_OUT.search(subject.said) and not any(map(was_ready, pods)):
        short = [p for p in _PROBES if (probe := subject.container.get(p)) and probe.get("timeoutSeconds", 1) == 1]
        if short:
            paths = [(*subject.path, probe, "timeoutSeconds") for probe in short]
            yield subject.guess("Its probes have never been answered within 1 s.", dict.fromkeys(paths, TIMEOUT))


def toolless(subject: Subject) -> Iterator[Guess]:
    """A probe that runs a curl or wget which the image lacks. The kubelet can send that request itself."""
    values: dict[FieldPath, object] = {}
    for probe in _PROBES if _NO_CLIENT.search(subject.said) else ():
        if url := _LOCAL_URL.search(" ".join(lookup(subject.container, (probe, "exec", "command")) or ())):
            values[*subject.path, probe, "exec"] = None
            values[*subject.path, probe, "httpGet"] = {"port": int(url[1] or 80), "path": url[2] or "/"}
    if values:
        yield subject.guess("Its probe runs a program that the image lacks.", values)


def _was_never_served(subject: Subject, probe: str) -> bool:
    """If anything has changed, that is the likelier reason for a 404."""
    facts = subject.facts
    configs = facts.objects(facts.graph.uses(subject.ref), "ConfigMap")
    has_changed = facts.updates(subject.workload) or any(was_edited(facts, config) for config in configs)
    return not has_changed and bool(re.search(rf"(?i){probe.removesuffix('Probe')} probe .*code: 404", subject.said))


def _usual_route(subject: Subject, probe: str) -> str | None:
    """Its peers' path for this probe, or else the path of its other probes."""
    of_peers = [lookup(container, (probe, "httpGet", "path")) for _, container in subject.peers]
    own = [lookup(subject.container, (other, "httpGet", "path")) for other in _PROBES if other != probe]
    return consensus(filter(None, of_peers), at_least=1) or consensus(filter(None, own), at_least=1)
