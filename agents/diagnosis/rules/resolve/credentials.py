"""Credentials that are missing or refused. No rule sees their values."""

import re
from collections.abc import Iterator
from copy import deepcopy

from stratus.agents.diagnosis.analysis.correlation import was_edited
from stratus.agents.diagnosis.analysis.facts import Facts
from stratus.agents.diagnosis.analysis.relevance import POSSIBLE
from stratus.agents.diagnosis.evidence.copies import nodes
from stratus.agents.diagnosis.evidence.stores import has_claim
from stratus.agents.diagnosis.finding import Claim, Finding
from stratus.agents.diagnosis.remedies import plans
from stratus.tools.actions import Plan, Trim
from stratus.tools.fields import diff
from stratus.tools.kube.objects import Json, Ref, created_at, name_of
from stratus.tools.kube.workloads import config_keys, config_references, config_uses, pod_spec
from stratus.tools.spelling import nearest

MOST_TRIED = 2
_QUOTES_A_NEWLINE = re.compile(r"\\n['\"]|%0A|(?i:invalid header)")


def padded(facts: Facts) -> Iterator[Finding]:
    """`padded-secret`: a credential ends in a newline.

    A credential that was encoded with `echo` and no `-n`, if it is new, refused or quoted in an error.
    """
    for ref, workload in facts.workloads.items():
        uses = [use for use in config_uses(workload) if use.kind == "Secret"]
        is_quoted = any(_QUOTES_A_NEWLINE.search(each.error.line) for each in facts.errors_of(ref))
        for name, key in facts.evidence.padded_keys if facts.errors_of(ref) else ():
            secret = facts.snapshot.ref("Secret", name)
            is_new = any(was_edited(facts, each) for each in facts.objects([secret]))
            is_sent = any(use.name == name and use.key in ("", key) for use in uses)
            if is_sent and (is_quoted or is_new or _is_refused(facts, ref)):
                trim = Plan(summary=f"{secret}: take the newline off {key}", actions=(Trim(target=secret, key=key),))
                summary = f"The value of {key} in {secret} ends in a newline, and {ref} sends it"
                advice = f"Write the key {key} of {secret} again without the newline at its end, and restart {ref}."
                remedies = [] if has_claim(workload) else [plans.then(trim, plans.restarting(ref))]
                yield Finding("padded-secret", secret, summary, advice, remedies, (), "suspect", victims=[ref])


def successors(facts: Facts) -> Iterator[Finding]:
    """`other-secret`: a Secret is missing, or what it holds is refused or has expired, and a like-named one has the
    same keys. The plan uses that one, as `widen`.
    """
    known = facts.all_known_errors
    ends = {end for o, e in known if e.meaning == "certificate" for end in (o.source, facts.server_in(o, e))}
    for ref, workload in facts.workloads.items() if "Secret" not in facts.snapshot.forbidden else ():
        failure = facts.pod_failures.get(ref)
        for name in (name for kind, name in config_references(workload) if kind == "Secret"):
            is_missing = bool(failure and failure.kind == "reference" and not facts.snapshot.get("Secret", name))
            is_doubted = is_missing or ref in ends or _is_refused(facts, ref)
            if is_doubted and (others := _like(facts, workload, name)[:MOST_TRIED]):
                state = "does not exist" if is_missing else "may be out of date"
                summary = f"{ref} uses Secret/{name}, which {state}, and Secret/{others[0]} may have replaced it"
                advice = f"Find out which of Secret/{name} and Secret/{others[0]} {ref} is meant to have."
                remedies = [_switching(facts, workload, name, other) for other in others]
                claim: Claim = "broken" if is_missing else "suspect"
                yield Finding("other-secret", ref, summary, advice, remedies, (), claim, POSSIBLE, [ref])


def _is_refused(facts: Facts, client: Ref) -> bool:
    is_known = any(error.meaning == "credentials" for _, error in facts.known_errors(client))
    return is_known or any(each.error.kind == "auth" for each in facts.errors_of(client))


def _like(facts: Facts, workload: Json, name: str) -> list[str]:
    """Those of a like name that it does not have yet, and that have the keys which it needs. Newest first."""
    present, uses = facts.snapshot.get("Secret", name) or {}, [u for u in config_uses(workload) if u.kind == "Secret"]
    needed = {key for use in uses if use.name == name for key in ([use.key] if use.key else config_keys(present))}
    return [
        name_of(secret)
        for secret in sorted(facts.snapshot.all("Secret"), key=created_at, reverse=True)
        if needed <= config_keys(secret) and _is_namesake(facts, Ref.of(secret), name)
        if all(use.name != name_of(secret) for use in uses)
    ]


def _is_namesake(facts: Facts, secret: Ref, name: str) -> bool:
    """A word may have been added or a number changed. If a word differs, only one that nothing uses can be meant."""
    own, theirs = ({word for word in plans.words_in(each, 2) if word.isalpha()} for each in (name, secret.name))
    is_renamed = len(own ^ theirs) == 2 and not facts.graph.users(secret)
    return bool(nearest(name, [secret.name]) or (own & theirs and (own <= theirs or theirs <= own or is_renamed)))


def _switching(facts: Facts, workload: Json, name: str, other: str) -> Plan:
    switched = deepcopy(workload)
    for path, reference in nodes(pod_spec(switched), ("spec",)):
        if path[-1] in ("secret", "secretRef", "secretKeyRef"):
            reference.update({field: other for field in ("name", "secretName") if reference.get(field) == name})
    return plans.edit(facts, workload, diff(workload, switched))
