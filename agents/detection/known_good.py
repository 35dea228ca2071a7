"""Keeps the baseline fresh: which workloads a look at the namespace has proved healthy."""

from stratus.agents.detection.incident import Incident, is_noise, subjects, tied_to
from stratus.agents.diagnosis.evidence.baseline import Baseline
from stratus.agents.diagnosis.evidence.copies import BASELINE_KINDS
from stratus.agents.settings import AgentSettings
from stratus.tools.graph import GRAPH_KINDS
from stratus.tools.kube.kinds import BUILT_IN
from stratus.tools.kube.objects import BOOKKEEPING, Ref, essence
from stratus.tools.kube.reader import Reader
from stratus.tools.kube.workloads import WORKLOAD_KINDS, desired_replicas, rolled_out
from stratus.tools.transaction.witness import STATE

_WRITTEN_KINDS = (*WORKLOAD_KINDS, "Service", *GRAPH_KINDS)


def keep_baseline(baseline: Baseline, reader: Reader, incident: Incident, settings: AgentSettings) -> None:
    seen = incident.observation.snapshot
    if not (healthy := _healthy(incident, settings)):
        return
    graph = incident.observation.namespaces.local(seen.namespace)
    if baseline.confirm(seen.including(reader, BASELINE_KINDS), graph, healthy):
        return
    in_progress = f"{BOOKKEEPING}=witness,{STATE} in (open,undo_failed)"
    if "Secret" not in seen.forbidden and any(reader.each("Secret", seen.namespace, labels=in_progress)):
        return
    # What was observed may have been an attempt that is undone by now, so only what is still so counts.
    now = seen.renewed(
        reader, (*(kind for kind in _WRITTEN_KINDS if kind in BUILT_IN or seen.all(kind)), *BASELINE_KINDS)
    )
    before, after = ({Ref.of(obj): essence(obj) for obj in each.all(*_WRITTEN_KINDS)} for each in (seen, now))
    moved = {ref for ref in before.keys() | after.keys() if before.get(ref) != after.get(ref)}
    steady = [ref for ref in healthy if moved.isdisjoint([ref, *graph.uses(ref), *graph.users(ref)])]
    baseline.record(now, graph, steady)


def _healthy(incident: Incident, settings: AgentSettings) -> list[Ref]:
    """None while requests fail or are in doubt, since the graph may not show all that a request reaches."""
    observation, symptoms = incident.observation, (*incident.symptoms, *incident.others)
    lost = any(reading.state == "unknown" for reading in observation.readings)
    in_doubt = incident.doubt and incident.doubt.of_answers
    if lost or in_doubt or any(symptom.oracle == "requests" for symptom in symptoms):
        return []
    live = [symptom for symptom in symptoms if symptom.pending or not is_noise(symptom, observation.at, settings)]
    if not all(symptom.about for symptom in live):
        return []
    tainted = incident.scope | tied_to(subjects(live), observation.graph)
    tainted |= subjects(symptom for symptom in symptoms if symptom.oracle == "health")
    sound = (w for w in observation.snapshot.workloads if desired_replicas(w) and rolled_out(w))
    return [ref for ref in map(Ref.of, sound) if tainted.isdisjoint([ref, *observation.graph.users(ref)])]
