"""Answers that no probe counts as failures, and that may be a fault all the same."""

from collections.abc import Collection

from stratus.agents.detection.incident import Doubt, Incident
from stratus.agents.settings import AgentSettings
from stratus.oracles.reading import Symptom


def slow_answers(incident: Incident, settings: AgentSettings) -> Doubt | None:
    """Without a bound, nothing says whether a slow probe always was."""
    bounded = {probe.subject for probe in settings.probes if probe.max_latency}
    slow = [f"{name} takes {took:.1f} s" for name, took in incident.slow_probes.items() if name not in bounded]
    advice = "Give each such probe a max_latency in stratus.yaml. A slower answer is then an incident."
    return Doubt(", ".join(slow), advice) if slow else None


def odd_answers(incident: Incident, gone: Collection[Symptom], tolerated: float) -> Doubt | None:
    """An error can hide under a good status. After an outage, a redirect may lead to a setup or maintenance page."""
    outages = {symptom.key for symptom in gone if symptom.size == 1}
    probes = [tally for tally in incident.probes if tally.source == "probe"]
    erring = [t for t in probes if t.answers.get("error in the body", 0) > max(tolerated * t.requests, 1)]
    odd = [f"{tally.subject} answers with an error in the body" for tally in erring]
    odd += [f"{t.subject} only redirects" for t in probes if t.key in outages and t.answers.keys() == {"redirect"}]
    advice = "If that answer is right, give each such probe its status in stratus.yaml."
    return Doubt(", ".join(odd), advice) if odd else None
