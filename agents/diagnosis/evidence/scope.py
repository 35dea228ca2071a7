"""Which objects could be behind the symptoms."""

from collections import deque
from collections.abc import Sequence

from stratus.agents.diagnosis.evidence.history import FRESH_SECONDS, written_at
from stratus.agents.diagnosis.evidence.stores import workers
from stratus.oracles.reading import Symptom
from stratus.oracles.services import routes_of
from stratus.tools.graph import Graph
from stratus.tools.kube.objects import Json, Ref, created_at
from stratus.tools.kube.snapshot import Snapshot
from stratus.tools.kube.workloads import is_workload, rolled_out

MANY = 3


def distances(snapshot: Snapshot, graph: Graph, symptoms: Sequence[Symptom]) -> dict[Ref, int]:
    """Everything that the symptoms' subjects depend on, with its distance from the nearest of them."""
    found = {ref: 0 for symptom in symptoms for ref in symptom.about}
    if not all(symptom.about for symptom in symptoms):  # a symptom with no known subject may come from anywhere
        found = dict.fromkeys(map(Ref.of, [*snapshot.workloads, *snapshot.all("Service")]), 1) | found
    if any(ref.namespace != snapshot.namespace for ref in found):  # such as an ingress controller
        routed = [name for ingress in snapshot.all("Ingress") for _, name, _ in routes_of(ingress)]
        found = {snapshot.ref("Service", name): 1 for name in routed if snapshot.get("Service", name)} | found
    found = dict.fromkeys(unplaced(snapshot, graph, symptoms), 2) | found
    found = _with_dependencies(graph, found)
    felt = {ref for symptom in symptoms if symptom.oracle != "health" for ref in symptom.about}
    behind = workers(snapshot, graph, _with_dependencies(graph, dict.fromkeys(felt, 0)))
    found = _with_dependencies(graph, dict.fromkeys(behind, max(found.values(), default=0) + 1) | found)
    return dict(sorted(found.items(), key=lambda entry: entry[1]))


def _with_dependencies(graph: Graph, start: dict[Ref, int]) -> dict[Ref, int]:
    found, queue = dict(start), deque(sorted(start, key=start.__getitem__))
    while queue:
        ref = queue.popleft()
        for dependency in graph.uses(ref):
            if dependency not in found:
                found[dependency] = found[ref] + 1
                queue.append(dependency)
    return found


def uncalled(snapshot: Snapshot, graph: Graph) -> list[Ref]:
    """The Services that nothing but their own pods is known to call."""
    return sorted(ref for ref in map(Ref.of, snapshot.all("Service")) if set(graph.users(ref)) <= set(graph.uses(ref)))


def unplaced(snapshot: Snapshot, graph: Graph, symptoms: Sequence[Symptom]) -> list[Ref]:
    """The Services that a failing request may reach unseen.

    Where many Services have no known caller, the app finds them in some other way, such as through a registry.
    Where the failing one seems to call none, it may be a proxy: then those count that are unwell, or were just edited.
    """
    felt = [symptom for symptom in symptoms if symptom.oracle != "health"]
    entries = {ref for symptom in felt for ref in symptom.about}
    others = [ref for ref in uncalled(snapshot, graph) if ref not in entries]
    if felt and len(others) >= max(MANY, len(snapshot.all("Service")) / 4):
        return others
    is_dead_end = entries and not any(ref.kind == "Service" for each in entries for ref in graph.dependencies(each))
    behind = {ref: filter(None, map(snapshot.find, (ref, *graph.dependencies(ref)))) for ref in others}
    return [ref for ref in others if is_dead_end and any(_is_stirred(each, snapshot) for each in behind[ref])]


def _is_stirred(obj: Json, snapshot: Snapshot) -> bool:
    is_edited = written_at(obj) > max(created_at(obj), snapshot.taken_at - FRESH_SECONDS)
    return is_edited or (is_workload(obj) and not rolled_out(obj))
