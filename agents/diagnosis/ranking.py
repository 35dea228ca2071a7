"""Runs the rules, and turns their findings into causes, best first."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import product

from stratus.agents.diagnosis.analysis.facts import Facts, quote
from stratus.agents.diagnosis.cause import Cause
from stratus.agents.diagnosis.evidence.history import FRESH_SECONDS
from stratus.agents.diagnosis.evidence.recording import Evidence
from stratus.agents.diagnosis.evidence.scope import uncalled
from stratus.agents.diagnosis.finding import Finding
from stratus.agents.diagnosis.remedies import owners, plans
from stratus.agents.diagnosis.rules import RESOLVE, REVERT, RULES, explain
from stratus.agents.diagnosis.rules.mitigate import offenders, restarts
from stratus.agents.diagnosis.scorer import ESTABLISHED, own_score, scored
from stratus.tools.kube.objects import Ref
from stratus.tools.redact import redact_text


def diagnose(evidence: Evidence) -> list[Cause]:
    """The causes, best first. The same evidence always gives the same answer."""
    facts = Facts(evidence)
    found = [*(finding for rule in RULES for finding in rule(facts)), *_off_the_graph(facts)]
    if hurt := {victim for each in found if each.claim == "outside" for victim in each.victims}:
        found = [each for each in found if each.claim == "outside" or _stands_alone(facts, each, hurt)]
    if not (facts.pod_failures or any(not each.remedies and each.claim != "guess" and each.fit for each in found)):
        has_plan = any(each.remedies for each in found)  # which may all be for innocent changes
        found += [replace(each, is_fallback=has_plan) for each in restarts.last_resorts(facts)]
    found += explain.unexplained(facts, found)
    found = [offenders.with_writer_stopped(facts, each) for each in found]
    causes = [_cause(facts, *each) for each in scored(facts, found)]
    causes.sort(key=lambda cause: (-cause.confidence, 0 if cause.stopgap else -len(cause.path)))
    return list(_without_repeats(causes))


def _off_the_graph(facts: Facts) -> Iterator[Finding]:
    """An address may be compiled in. So a failed call that names nobody may go to any Service with no known caller."""
    callers = [ref for ref in facts.workloads if any(each.names_nobody for each in facts.errors_of(ref))]
    strangers = [ref for ref in uncalled(facts.snapshot, facts.graph) if ref not in facts.scope]
    if supposed := tuple(product(callers, strangers)):
        wider = Facts(replace(facts.evidence, extra_edges=facts.evidence.extra_edges + supposed))
        doubt = f"No known call leads to it, but {plans.listed(callers)} logs failed calls that name nobody."
        for each in (finding for rule in (*REVERT, *RESOLVE) for finding in rule(wider) if finding.remedies):
            is_old = each.update and facts.onset - each.update.at > FRESH_SECONDS
            if each.subject not in facts.scope and not is_old:
                yield replace(each, evidence=[doubt, *each.evidence], is_fallback=True)


def _stands_alone(facts: Facts, finding: Finding, hurt: set[Ref]) -> bool:
    """Beside a cause outside, only a broken invariant that is not its doing is still a cause."""
    failure = facts.pod_failures.get(finding.culprit)
    if finding.culprit in hurt:
        return failure is not None and failure.kind in ("image", "reference", "memory", "start")
    passed_on = failure and failure.may_be_inherited and not hurt.isdisjoint(facts.failing_callees(finding.culprit))
    return own_score(facts, finding) >= ESTABLISHED and not passed_on


def _cause(facts: Facts, finding: Finding, score: float, deeper: Ref | None) -> Cause:
    culprit, subject = finding.culprit, finding.subject
    failure = facts.pod_failures.get(subject)
    evidence = [
        *([failure.detail] if failure else []),
        *finding.evidence,
        *plans.last_written(facts, culprit),
        *quote(facts.errors_of(subject)),
        *([] if failure else quote(facts.errors_about(subject) or facts.errors_near(subject))),
        *map(str, facts.strains(subject)),
        *facts.remarks(subject),
        *([f"The errors lead on to {deeper}, so this may only be a victim."] if deeper else []),
    ]
    owner = owners.operator_of(facts, culprit)
    detour = f" Its operator writes it, so make any change in {Ref.of(owner)}." if owner else ""
    return Cause(
        rule=finding.rule,
        culprit=culprit,
        summary=redact_text(finding.summary),
        confidence=round(score, 2),
        changed_field=finding.changed_field,
        evidence=tuple(dict.fromkeys(map(redact_text, evidence))),
        path=tuple(dict.fromkeys([culprit, *facts.graph.path(culprit, subject), *facts.path(subject)])),
        remedies=tuple(owners.where_owned(facts, plan) for plan in finding.remedies),
        advice=finding.advice + detour,
        stopgap=finding.is_stopgap,
        external=finding.claim == "outside" and not finding.remedies,
    )


def _without_repeats(causes: Iterable[Cause]) -> Iterator[Cause]:
    """Two rules may arrive at the same repair. It stays with the better cause."""
    offered: set[str] = set()
    for cause in causes:
        fresh = {}
        for plan in cause.remedies:
            if (digest := plan.digest) not in offered:
                offered.add(digest)
                fresh[digest] = plan
        if fresh or not cause.remedies:
            yield cause.model_copy(update={"remedies": tuple(fresh.values())})
