"""How likely it is that a change caused the incident, when no invariant is broken."""

from stratus.agents.diagnosis.case import Case
from stratus.agents.diagnosis.guilt import FITTING
from stratus.agents.diagnosis.history import written_at
from stratus.tools.kube.objects import Json, Ref, created_at

RECENT_SECONDS = 86400
LAG_SECONDS = 120  # how far apart a change and its first error may seem to be, either way


def is_recent(case: Case, moment: float) -> bool:
    return case.onset - moment <= RECENT_SECONDS


def was_edited(case: Case, obj: Json) -> bool:
    at = written_at(obj)
    return at > created_at(obj) and is_recent(case, at)


def was_added(case: Case, obj: Json, victim: Ref) -> bool:
    """Whether the object came after the victim was last seen healthy, or lately and after the victim itself."""
    born, healthy_at = created_at(obj), next((c.healthy_at for c in case.copies(victim) if c.healthy_at), None)
    if healthy_at and not any(copy.healthy_at for copy in case.copies(Ref.of(obj))):
        return born + 1 >= healthy_at  # timestamps are cut to whole seconds
    return is_recent(case, born) and born > created_at(case.get(victim) or obj)


def is_suspect(case: Case, workload: Ref) -> bool:
    """Whether it is on the failing path. With no errors to follow, that is all that a request or alert can reach."""
    if case.is_failing(workload) or any(map(case.is_subject, case.graph.users(workload))):
        return workload in case.reach
    return workload in case.silent_reach or _lies_beyond_the_trail(case, workload)


def _lies_beyond_the_trail(case: Case, workload: Ref) -> bool:
    """A trail may end at a workload that fails without saying which of its callees failed it."""
    ends = (ref for ref in case.graph.dependants(workload) if ref.kind != "Service" and not case.accused_by(ref))
    return bool(case.errors_near(workload)) or any(case.errors_about(ref) for ref in ends)


def suspicion(case: Case, workload: Ref, changed_at: float, guilt: int) -> float:
    """Always below a broken invariant. Errors point at the callee, so the end of their trail comes first."""
    errors = case.errors_around(workload)
    score = 0.2 + 0.08 * guilt
    if errors or workload in case.troubles:
        passes_on = sum(ref.kind != "Service" for ref in case.accused_by(workload))
        score += 0.2 + 0.1 / (1 + passes_on)
    elif case.errors_near(workload):
        score += 0.27 if guilt >= FITTING else 0.1
    began = min((complaint.error.first for complaint in errors), default=case.onset)
    if changed_at > began + LAG_SECONDS:
        return score / 2  # it was failing before
    return score * (0.6 + 0.4 / (1 + max(0, began - changed_at - LAG_SECONDS) / 3600))
