"""Starts afresh what may be stuck, or holds an address which has gone. A store is mended only by a declared runbook."""

from collections.abc import Iterator
from dataclasses import replace
from ipaddress import ip_address

from stratus.agents.diagnosis.analysis.facts import Facts
from stratus.agents.diagnosis.analysis.pod_failures import started_at, was_ready
from stratus.agents.diagnosis.analysis.ports import ports_behind, ports_of
from stratus.agents.diagnosis.analysis.relevance import FITTING, NAMED, POSSIBLE, UNLIKELY
from stratus.agents.diagnosis.cause import STUCK
from stratus.agents.diagnosis.evidence.history import written_at
from stratus.agents.diagnosis.evidence.stores import holds_data
from stratus.agents.diagnosis.finding import Finding
from stratus.agents.diagnosis.remedies import plans
from stratus.agents.diagnosis.rules.mitigate.capacity import load_on
from stratus.oracles.reading import Symptom
from stratus.tools.actions import Plan, RunRunbook
from stratus.tools.kube.objects import Json, Ref, created_at
from stratus.tools.kube.workloads import container_statuses, is_live, is_ready, pod_spec

MAX_RESTARTS = 3
"""Workloads that one diagnosis offers to restart as a stopgap."""
_OF_A_CONNECTION = ("connections", "read-only")
_UNANSWERED = ("timeout", "refused")


def stale_clients(facts: Facts) -> Iterator[Finding]:
    """`stale-address`: a pod calls an IP address that nothing has, on the port of a Service which has moved since it
    started. It is restarted.
    """
    present = {service["spec"].get("clusterIP") for service in facts.snapshot.all("Service")}
    present |= {pod.get("status", {}).get("podIP") for pod in facts.snapshot.all("Pod")}
    for ref in _restartable(facts):
        started = min(started_at(pod, each) for pod in facts.snapshot.pods_of(ref) for each in container_statuses(pod))
        dialled = [at for each in facts.errors_of(ref) if each.error.kind in _UNANSWERED for at in each.error.addresses]
        gone = {port: host for host, port in dialled if host not in present and _is_in_a_cluster(host)}
        for service in facts.objects(facts.graph.uses(ref), "Service"):
            to = Ref.of(service)
            ports = [*(p["port"] for p in ports_of(service)), *(p["containerPort"] for p in ports_behind(facts, to))]
            pods = [pod for backend in facts.graph.uses(to) for pod in facts.snapshot.pods_of(backend)]
            moved = max(map(created_at, [service, *pods]))
            if moved > started and (host := next(filter(None, map(gone.get, ports)), None)):
                summary = f"{ref} still calls {host}, which {to} left {plans.ago(facts, moved)}"
                advice = f"Make {ref} resolve the name again as it runs, or this will recur."
                yield replace(_restart(ref, summary, NAMED), rule="stale-address", advice=advice, claim="suspect")


def stuck(facts: Facts) -> Iterator[Finding]:
    """`stuck-process`: a process seems hung, and is restarted. The restart that comes before a revert has this id too,
    and the trial that confirms a revert has `put-back`.
    """
    signs = [(ref, *sign) for ref in _restartable(facts) if (sign := _sign(facts, ref))]
    for ref, fit, why in sorted(signs, key=lambda each: -each[1])[:MAX_RESTARTS]:
        is_busy = fit < NAMED and load_on(facts, ref)  # a restart would take capacity away
        yield _restart(ref, f"{ref} may be stuck: {why}", UNLIKELY if is_busy else fit)


def last_resorts(facts: Facts) -> Iterator[Finding]:
    """For when there is no other lead: whatever fails, or lies behind a failure that nothing logs."""
    if any(symptom.pending and symptom.size == 1 for symptom in _of_health(facts)):
        return  # what has no pod ready yet is a lead
    is_heard = any(map(facts.errors_of, facts.workloads))  # then a silent one keeps its files
    failing = [
        ref
        for ref in _restartable(facts)
        if facts.is_failing(ref)
        or any(map(facts.is_subject, facts.graph.users(ref)))
        or (ref in facts.silent_scope and not (is_heard and _has_files(facts.workloads[ref])))
    ]
    # A worker fails unseen, and no request is lost while it restarts.
    failing.sort(key=lambda ref: (bool(facts.graph.users(ref)), not facts.is_failing(ref), -facts.scope[ref]))
    for ref in failing[:MAX_RESTARTS]:
        yield _restart(ref, f"{ref} is on the failing path, and may be stuck", UNLIKELY)


def outlived(facts: Facts) -> Iterator[Finding]:
    """`back-off`: a pod is still in CrashLoopBackOff after its dependency came back, or dies of what its last run left
    behind. It is replaced.
    """
    for workload, ref, _ in facts.failures("crash"):
        pods, callees = list(map(Ref.of, facts.waiting_pods(ref))), facts.failing_callees(ref)
        if not (pods and callees.isdisjoint(facts.pod_failures)):
            continue
        at, recovered = max(((_well_since(facts, each), each) for each in callees), default=(0, None))
        if recovered and at + 1 > max(observed.error.last for observed in facts.errors_of(ref)):
            summary = f"{ref} is in CrashLoopBackOff, with no run since {recovered} came back {plans.ago(facts, at)}"
            advice = f"Wait for the next restart of {ref}, and read its log if that fails too."
            yield Finding("back-off", ref, summary, advice, [plans.deleting(*pods)], claim="failing")
        elif _has_files(workload) and not (callees or holds_data(workload) or _is_refused(facts, workload)):
            summary = f"{ref} keeps exiting, and its emptyDir may hold a lock or a damaged file from an earlier run"
            yield replace(_restart(ref, summary, POSSIBLE), remedies=[plans.deleting(*pods)])


def _of_health(facts: Facts) -> Iterator[Symptom]:
    seen = (symptom for reading in facts.evidence.readings for symptom in reading.symptoms)
    return (symptom for symptom in seen if symptom.oracle == "health" and any(map(facts.is_failing, symptom.about)))


def _has_files(workload: Json) -> bool:
    return any("emptyDir" in volume for volume in pod_spec(workload).get("volumes") or [])


def runbooks(facts: Facts) -> Iterator[Finding]:
    """`runbook`: a logged error matches a runbook's `when`. The plan runs it."""
    workloads = {str(ref): ref for ref in map(Ref.of, facts.snapshot.workloads)}
    for log, match in ((each, match) for each in facts.evidence.logs for match in each.runbooks):
        source, culprit = log.workload, workloads.get(match.workload, log.workload)
        # An error that is no longer logged may be left from an earlier incident.
        has_stopped = match.line in {e.line for e in log.errors} - {e.error.line for e in facts.errors_of(source)}
        is_down = culprit in facts.pod_failures and not facts.pod_failures[culprit].may_be_inherited
        # One error may call for like runbooks of several stores. The store that the source uses comes first.
        is_akin = plans.words_in(source.name, 2) & plans.words_in(culprit.name, 2)
        fit = NAMED if culprit in (source, *facts.graph.dependencies(source)) else FITTING if is_akin else POSSIBLE
        given = ", ".join(f"{name}={value}" for name, value in sorted(match.arguments.items()))
        run = RunRunbook(name=match.name, arguments={**match.arguments})
        plan = Plan(summary=f"Run the runbook {match.name}{given and f' with {given}'}", actions=(run,))
        summary = f"{source} logs an error for which there is the runbook {match.name}"
        advice = f"Check by hand what the runbook {match.name} reads and changes."
        evidence = [f"{source} logs: {match.line}", *filter(None, [match.description])]
        fit = UNLIKELY if has_stopped or is_down else fit
        yield Finding("runbook", culprit, summary, advice, [plan], evidence, fit=fit, victims=[source])


def _restart(ref: Ref, summary: str, fit: int) -> Finding:
    advice = f"Find out why {ref} had to be restarted: the log of the old pod is in the journal."
    return Finding(STUCK, ref, summary, advice, [plans.restarting(ref)], (), "guess", fit, is_stopgap=True)


def _sign(facts: Facts, ref: Ref) -> tuple[int, str] | None:
    callees, known = facts.failing_callees(ref), [error.meaning for _, error in facts.known_errors(ref)]
    if "exhausted" in known or "disk" in known:
        return NAMED, "it has used something up that a new pod would have afresh"
    if any(meaning in _OF_A_CONNECTION for meaning in known):
        return POSSIBLE, "it may hold too many connections, or one to a former primary"
    if not callees.isdisjoint(facts.pod_failures):
        return None
    if ref in facts.pod_failures:
        return FITTING, "its pods have served, and now fail a probe without exiting"
    if not callees and any(each.error.kind in _UNANSWERED for each in facts.errors_about(ref)):
        return FITTING, "its pods are ready, but calls to them go unanswered"
    if any(each.error.kind in _UNANSWERED for each in facts.errors_of(ref)):
        return UNLIKELY, "its calls go unanswered, and it may hold dead connections"
    is_quiet = not any(log.traffic.lines for pod in facts.snapshot.pods_of(ref) for log in facts.logs_of(pod))
    if is_quiet and not facts.all_known_errors and ref in facts.silent_scope and not facts.graph.users(ref):
        return POSSIBLE, "it works off a queue on the failing path, and has stopped logging"
    return None


def _restartable(facts: Facts) -> Iterator[Ref]:
    """Those with pods that have served and still run. The kubelet restarts whatever exits."""
    is_felt = any(symptom.oracle == "requests" for symptom in facts.symptoms)
    for ref, workload in facts.workloads.items():
        pods, failure = list(filter(is_live, facts.snapshot.pods_of(ref))), facts.pod_failures.get(ref)
        runs = all("running" in s.get("state", {}) for pod in pods for s in pod["status"].get("containerStatuses", []))
        if not (pods and runs and all(map(was_ready, pods))) or holds_data(workload) or _is_refused(facts, workload):
            continue
        if failure.may_be_inherited and not all(map(is_ready, pods)) if failure else is_felt or facts.is_failing(ref):
            yield ref


def _is_refused(facts: Facts, workload: Json) -> bool:
    """Whether a server has said what is wrong, and would tell a new process the same.

    A client may have leaked the connections or kept a former primary, but that guess is not worth losing files for.
    """
    ref = Ref.of(workload)
    return any(
        not error.is_local and (each != ref or _has_files(workload) or error.meaning not in _OF_A_CONNECTION)
        for each in (ref, *facts.graph.dependencies(ref))
        for _, error in facts.known_errors(each)
    )


def _is_in_a_cluster(host: str) -> bool:
    try:
        return not (ip_address(host).is_global or ip_address(host).is_loopback)
    except ValueError:
        return False


def _well_since(facts: Facts, ref: Ref) -> float:
    if ref.kind == "Service":
        return written_at(service) if (service := facts.get(ref)) else 0
    return min(facts.ready_times(ref), default=0)
