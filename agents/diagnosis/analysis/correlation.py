"""Whether a change came at the right time, and lies on the failing path."""

from stratus.agents.diagnosis.analysis.facts import RECENT_SECONDS, Facts
from stratus.agents.diagnosis.evidence.gateways import CONTROLLER, hosts_of, is_gateway
from stratus.agents.diagnosis.evidence.history import written_at
from stratus.tools.kube.objects import Json, Ref, created_at

NEWER_SECONDS = 10  # what is installed together, before the victim is ready, is not new
LAG_SECONDS = 120  # how far apart a change and its first error may seem to be, either way


def is_recent(facts: Facts, moment: float) -> bool:
    return facts.onset - moment <= RECENT_SECONDS


def was_edited(facts: Facts, obj: Json) -> bool:
    at = written_at(obj)
    return at > created_at(obj) and is_recent(facts, at)


def was_added(facts: Facts, obj: Json, victim: Ref) -> bool:
    """Whether the object came after the victim was last seen healthy, or lately and after the victim itself."""
    born, healthy_at = created_at(obj), next((c.healthy_at for c in facts.copies(victim) if c.healthy_at), None)
    if healthy_at and not any(copy.healthy_at for copy in facts.copies(Ref.of(obj))):
        return born + 1 >= healthy_at  # timestamps are cut to whole seconds
    return is_recent(facts, born) and born > created_at(facts.get(victim) or obj)


def is_new(facts: Facts, obj: Json, victim: Ref) -> bool:
    """A Job may have run beside a healthy victim for a while before it does harm."""
    is_late = is_recent(facts, created_at(obj)) if obj["kind"].endswith("Job") else was_added(facts, obj, victim)
    installed = created_at(facts.get(victim) or obj) + NEWER_SECONDS
    return is_late and created_at(obj) > min([installed, *facts.ready_times(victim)])


def is_exposed(facts: Facts, ingress: Json) -> bool:
    """Whether a failing request can have come through it: to a public address, its host or an ingress controller."""
    hosts = [host.lstrip("*") for host in hosts_of(ingress) if host]
    is_asked = any(not s.about or any(host in s.subject for host in hosts) for s in facts.symptoms)
    is_named = any(CONTROLLER.search(ref.name) or "haproxy" in ref.name for ref in facts.scope)
    return is_asked or is_named or any(is_gateway(facts.snapshot, each) for each in facts.workloads.values())


def is_on_failing_path(facts: Facts, workload: Ref) -> bool:
    """Whether it is on the failing path. With no errors to follow, that is all that a request or alert can reach."""
    if facts.is_failing(workload) or any(map(facts.is_subject, facts.graph.users(workload))):
        return workload in facts.scope
    return workload in facts.silent_scope or _lies_beyond_the_trail(facts, workload)


def on_failing_path(facts: Facts) -> dict[Ref, Json]:
    return {ref: workload for ref, workload in facts.workloads.items() if is_on_failing_path(facts, ref)}


def _lies_beyond_the_trail(facts: Facts, workload: Ref) -> bool:
    """A trail may end at a workload that fails without saying which of its callees, or workers, failed it."""
    needing = facts.graph.dependants(workload) or (facts.fed_by(obj) if (obj := facts.get(workload)) else ())
    ends = (ref for ref in needing if ref.kind != "Service" and not facts.failing_callees(ref))
    return bool(facts.errors_near(workload)) or any(facts.errors_about(ref) for ref in ends)
