"""A workload that the API server refuses. Only rights that somebody once wrote down are given back.

A log is anybody's text, so it never decides what a Role holds.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from stratus.agents.diagnosis.analysis.facts import Facts
from stratus.agents.diagnosis.analysis.relevance import NAMED, POSSIBLE, UNLIKELY
from stratus.agents.diagnosis.evidence.grants import GRANT_KINDS, account_of, accounts_in, role_of
from stratus.agents.diagnosis.finding import Finding
from stratus.agents.diagnosis.inference.subject import POD
from stratus.agents.diagnosis.remedies import plans
from stratus.tools.actions import Create, Plan
from stratus.tools.fields import apply
from stratus.tools.kube.objects import Json, Ref, name_of

_REFUSAL = re.compile(r'cannot (\w+) resource \\*"([\w/.-]+)\\*" in API group \\*"([\w.-]*)\\*"( at the cluster)?')
_BARE_REFUSAL = re.compile(r"\b403\W+Forbidden")
_NAMED = re.compile(r'"([\w.-]+)\\*" is forbidden')


@dataclass(frozen=True)
class _Need:
    account: str
    verb: str = ""  # where the log does not say, any right may be the one
    resource: str = ""
    group: str = ""
    is_cluster_wide: bool = False
    name: str = ""

    def is_met_by(self, role: Json | None) -> bool:
        asked = {"verbs": self.verb, "resources": self.resource, "apiGroups": self.group}
        rules = [] if self.is_cluster_wide else (role or {}).get("rules") or []
        if not self.verb:
            return bool(rules)
        rules = [rule for rule in rules if self.name in (rule.get("resourceNames") or [self.name])]
        return any(all({word, "*"} & set(rule.get(key) or ()) for key, word in asked.items()) for rule in rules)


def refused(facts: Facts) -> Iterator[Finding]:
    """`api-access`: a log shows an RBAC refusal, or a bare 403 in a workload whose own ServiceAccount has no Role.
    The plan restores or binds what somebody once wrote. No rule is written from a log.
    """
    for ref, workload in facts.workloads.items():
        account = account_of(workload)
        if found := next(filter(None, (_REFUSAL.search(each.error.line) for each in facts.errors_of(ref))), None):
            named = _NAMED.search(found.string)
            need = _Need(account, found[1], found[2], found[3], bool(found[4]), named[1] if named else "")
            culprit, why, plan = next(_repairs(facts, workload, need), (ref, "", None))
            summary = f"{ref} may not {need.verb} {need.resource} as ServiceAccount/{account}{why}"
            advice = f"If it should, bind ServiceAccount/{account} to a {'Cluster' * need.is_cluster_wide}Role that "
            advice += f"allows `{need.verb}` on `{'.'.join(filter(None, [need.resource, need.group]))}`."
            # Its own change goes back before rights are given.
            moved = any("serviceAccountName" in c.path for u in facts.recent_updates(workload) for c in u.reverts)
            fit = UNLIKELY if moved else NAMED if plan else POSSIBLE
            yield Finding("api-access", culprit, summary, advice, [plan] if plan else [], fit=fit, victims=[ref])
        elif account != "default" and any(_BARE_REFUSAL.search(each.error.line) for each in facts.errors_of(ref)):
            for culprit, why, plan in islice(_repairs(facts, workload, _Need(account)), 1):
                summary = f"{ref} is refused with a 403, and ServiceAccount/{account} has no Role here{why}"
                advice = f"If the API server is what refuses, bind ServiceAccount/{account} to the Role that it needs."
                yield Finding("api-access", culprit, summary, advice, [plan], (), "suspect", POSSIBLE, [ref])


def _repairs(facts: Facts, workload: Json, need: _Need) -> Iterator[tuple[Ref, str, Plan]]:
    roles, bindings = facts.snapshot.all("Role"), facts.snapshot.all("RoleBinding")
    own = [role for role in roles if any(need.account in accounts_in(b) for b in _bindings_of(role, bindings))]
    granting = [role for role in roles if need.is_met_by(role)]
    if any(role in own for role in granting) or {*GRANT_KINDS, "ServiceAccount"} & facts.snapshot.forbidden:
        return
    for obj in [*own, *(binding for role in granting for binding in _bindings_of(role, bindings))]:
        for update in facts.updates(obj):
            before = apply(obj, update.reverts)
            if need.is_met_by(before) or need.account in accounts_in(before):
                ref, lost = Ref.of(obj), "that right" if obj in own else "that account"
                yield ref, f": {ref} has lost {lost}", plans.edit(facts, obj, update.reverts)
    yield from _restorations(facts, need)
    # Which credentials a workload may read is not for a guess.
    spare = {name for role in granting for b in _bindings_of(role, bindings) for name in accounts_in(b) if name}
    spare -= {
        name for role in filter(_opens_secrets, roles) for b in _bindings_of(role, bindings) for name in accounts_in(b)
    }
    spare -= set(map(account_of, facts.snapshot.workloads))
    if len(spare) == 1 and name_of(workload) in (name := spare.pop()) and facts.snapshot.get("ServiceAccount", name):
        changes = [plans.setting(workload, (*POD, field), name) for field in ("serviceAccountName", "serviceAccount")]
        yield Ref.of(workload), f": its namesake ServiceAccount/{name} may", plans.edit(facts, workload, changes)
    idle = [role for role in granting if not any(_is_in_use(facts, b) for b in _bindings_of(role, bindings))]
    if len(idle) == 1 and not _opens_secrets(idle[0]):
        ref = Ref.of(idle[0])
        role = {"apiGroup": ref.group, "kind": "Role", "name": ref.name}
        subjects = [{"kind": "ServiceAccount", "name": need.account, "namespace": ref.namespace}]
        made = Ref("RoleBinding", f"{ref.name}-{need.account}", ref.namespace)
        binding = plans.manifest(made, roleRef=role, subjects=subjects)
        plan = Plan(summary=f"Bind {ref} to ServiceAccount/{need.account}", actions=(Create(manifest=binding),))
        yield ref, f": {ref} allows it, but is bound to nobody", plan


def _restorations(facts: Facts, need: _Need) -> Iterator[tuple[Ref, str, Plan]]:
    """A binding, its Role or both have gone, and the baseline or Helm has a copy."""
    refs = sorted({Ref.of(copy.object) for copy in facts.evidence.copies if copy.object["kind"] in GRANT_KINDS})
    lost = [facts.copies(ref)[0].object for ref in refs if not facts.get(ref)]
    known = [*facts.snapshot.all(*GRANT_KINDS), *lost]
    for role in (each for each in known if need.is_met_by(each)):
        for binding in _bindings_of(role, known):
            if need.account in accounts_in(binding) and (gone := [each for each in (role, binding) if each in lost]):
                names, actions = " and ".join(str(Ref.of(each)) for each in gone), [Create(manifest=m) for m in gone]
                plan = Plan(summary=f"Create {names} again", actions=tuple(actions))
                yield Ref.of(gone[0]), f": {Ref.of(gone[0])} has been deleted", plan


def _opens_secrets(role: Json) -> bool:
    return any({"secrets", "*"} & set(rule.get("resources") or ()) for rule in role.get("rules") or [])


def _bindings_of(role: Json, bindings: list[Json]) -> list[Json]:
    return [each for each in bindings if role_of(each) == name_of(role)]


def _is_in_use(facts: Facts, binding: Json) -> bool:
    """Of a user, a group or another namespace's account there is no telling, so they count."""
    return any(name is None or facts.snapshot.get("ServiceAccount", name) for name in accounts_in(binding))
