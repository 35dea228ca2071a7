"""What has no safe repair, put so that a person knows the object, the value and the next command."""

import re
from collections.abc import Iterator, Sequence

from stratus.agents.diagnosis.analysis.correlation import is_on_failing_path
from stratus.agents.diagnosis.analysis.facts import Facts
from stratus.agents.diagnosis.analysis.relevance import FITTING, POSSIBLE, UNLIKELY
from stratus.agents.diagnosis.finding import Finding
from stratus.agents.diagnosis.inference.subject import POD
from stratus.agents.diagnosis.remedies import plans
from stratus.tools.fields import diff, lookup
from stratus.tools.kube.objects import Ref, condition, created_at, is_terminating, name_of, parse_time
from stratus.tools.kube.workloads import config_keys, config_uses, pod_spec
from stratus.tools.telemetry.known_errors import Meaning

_CREDENTIAL = re.compile(r"(?i)pass|pwd|auth|cred|secret|token|ur[li]|dsn")
_WORDING: dict[Meaning, str] = {
    "credentials": "{server} refuses the credentials of {client}",
    "permission": "{server} denies {client} a privilege",
    "connections": "{server} has no connection left for {client}",
    "lock": "{client} waits for a lock that is held in {server}",
    "slow": "{server} cancels the queries of {client} as too slow",
    "read-only": "{server} takes no writes from {client}",
    "full": "{server} is full, and refuses {client}",
    "schema": "{client} expects something that {server} does not have",
    "size": "A message between {client} and {server} is over a size limit",
    "certificate": "A certificate between {client} and {server} is not accepted",
    "disk": "A volume of {client} is full",
    "exhausted": "{client} has run out of files, threads or pooled connections",
    "overload": "{client} has more requests than it can take",
}


def known_errors(facts: Facts) -> Iterator[Finding]:
    """`error-MEANING`, as in `error-lock`: a log has one of the known errors. It blames the server or the Secret's key,
    and gives the next step.

    One finding for each culprit and meaning, as told by the client nearest the symptom.
    """
    told: set[tuple[Ref, Meaning]] = set()
    for client in sorted(facts.workloads, key=facts.scope.__getitem__):
        for observed, error in facts.known_errors(client):
            server = facts.server_in(observed, error)
            culprit, advice, line = server or client, error.next_step, observed.error.line
            if (culprit, error.meaning) in told:
                continue
            told.add((culprit, error.meaning))
            if server and not error.is_local:
                advice = f"On {server} in the namespace {server.namespace}: {advice}"
            if error.meaning == "credentials" and (source := _credentials_of(facts, client, server)):
                culprit = source[0]
                advice = f"Check the key {source[1]} of {culprit}, and restart {client} if you change it. {advice}"
            other = "its client" if server == client and not error.is_local else client
            problem = _WORDING[error.meaning].format(client=other, server=server or error.system or "a server")
            summary = f"{problem}: {line[match.start() if (match := error.search(line)) else 0 :][: plans.MAX_VALUE]}"
            fit = FITTING if is_on_failing_path(facts, client) else UNLIKELY
            yield Finding(f"error-{error.meaning}", culprit, summary, advice, (), (), "suspect", fit, [client])


def failed_jobs(facts: Facts) -> Iterator[Finding]:
    """`failed-job`: a Job has failed. There is no plan.

    A change would show only at the next run. Each Job keeps the template that it ran with.
    """
    for symptom in (each for each in facts.symptoms if each.oracle == "health"):
        for ref in (ref for ref in symptom.about if ref.kind in ("CronJob", "Job", "Pod")):
            runs = sorted(
                (job for job in facts.snapshot.all("Job") if facts.snapshot.owner_of(job) == ref), key=created_at
            )
            good = [job for job in runs if condition(job, "Complete").get("status") == "True"]
            reverts = diff(pod_spec(runs[-1]), pod_spec(good[-1])) if good else []
            changes = [plans.narrate(ref, each.model_copy(update={"path": (*POD, *each.path)})) for each in reverts]
            evidence = [symptom.detail, *(f"Since its last run that succeeded, {change}." for change in changes[:5])]
            summary = f"{ref} fails: {changes[0] if changes else symptom.detail}"
            advice = f"Correct {ref} and run it again. Stratus does not, since a run cannot be undone."
            yield Finding("failed-job", ref, summary, advice, (), evidence, "suspect", UNLIKELY)


def released_volumes(facts: Facts) -> Iterator[Finding]:
    """`released-volume`: a PersistentVolume is Released. A binding cannot be undone, so it only advises."""
    for volume in facts.snapshot.all("PersistentVolume"):
        claim = facts.snapshot.ref("PersistentVolumeClaim", volume["spec"]["claimRef"]["name"])
        phases = [lookup(each, ("status", "phase")) for each in (volume, facts.get(claim))]
        if claim in facts.scope and phases == ["Released", "Pending"]:
            summary = f"{Ref.of(volume)} is still reserved for a PVC that was deleted, so the new {claim} cannot bind"
            advice = f"If the old data should be used again, run `kubectl patch pv {name_of(volume)} --type=json -p "
            advice += """'[{"op":"remove","path":"/spec/claimRef/uid"}]'`. Stratus does not: a binding is for good."""
            yield Finding("released-volume", Ref.of(volume), summary, advice, victims=facts.graph.users(claim))


def held_pods(facts: Facts) -> Iterator[Finding]:
    """`held-pod`: a finalizer keeps a deleted pod, and so its StatefulSet from making a new one. It only advises."""
    for ref in (ref for ref in facts.workloads if ref.kind == "StatefulSet" and facts.is_failing(ref)):
        for pod in filter(is_terminating, facts.snapshot.pods_of(ref)):
            is_overdue = parse_time(pod["metadata"]["deletionTimestamp"]) < facts.now
            if is_overdue and (finalizers := ", ".join(pod["metadata"].get("finalizers") or ())):
                summary = f"The finalizer {finalizers} keeps {Ref.of(pod)}, so {ref} cannot replace it"
                command = f"""{plans.kubectl("patch", Ref.of(pod))} -p '{{"metadata":{{"finalizers":null}}}}'"""
                advice = (
                    f"If its controller is gone, run `{command}`. Stratus does not: that skips a clean-up for good."
                )
                yield Finding("held-pod", ref, summary, advice)


def unexplained(facts: Facts, found: Sequence[Finding]) -> list[Finding]:
    """`unexplained`: no rule explains the symptom. The advice has the next command.

    Where a trail of errors ends and no rule has anything to say, a person should at least know where to look.
    """
    blamed = {each.culprit for each in found if not each.is_stopgap}
    explained = {ref for each in found if not each.remedies for ref in (each.culprit, *facts.path(each.subject))}
    findings = []
    for ref in facts.workloads:
        about = facts.errors_about(ref)
        if not facts.errors_around(ref) or facts.failing_callees(ref) or ref in explained:
            continue
        nearby = {ref, *facts.graph.users(ref), *facts.graph.uses(ref), *(observed.source for observed in about)}
        nearby.update(config for observed in about for config in facts.graph.uses(observed.source))
        nearby |= set() if about else facts.graph.dependencies(ref)  # its errors may only pass theirs on
        summary = f"The errors lead to {ref}, but nothing in its objects explains them"
        advice = f"Read its log: `kubectl -n {ref.namespace} logs {str(ref).lower()}`. Check its data, its "
        advice += "credentials, the NetworkPolicies around it, and whatever it calls outside the namespace."
        fit, is_fallback = POSSIBLE if about else UNLIKELY, bool(nearby & blamed)
        findings.append(Finding("unexplained", ref, summary, advice, claim="guess", fit=fit, is_fallback=is_fallback))
    return findings


def _credentials_of(facts: Facts, client: Ref, server: Ref | None) -> tuple[Ref, str] | None:
    """The key of a Secret that it most likely sends to this server."""
    keys = [
        (facts.snapshot.ref("Secret", use.name), key)
        for use in config_uses(facts.workloads[client])
        if use.kind == "Secret"
        for key in ([use.key] if use.key else sorted(config_keys(facts.snapshot.get("Secret", use.name) or {})))
        if _CREDENTIAL.search(key)
    ]
    words = plans.words_in(server.name, 2) if server else set()
    return max(keys, key=lambda each: len(words & plans.words_in(f"{each[0].name} {each[1]}", 2)), default=None)
