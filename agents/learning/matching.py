"""Turns a playbook into causes: finds the workloads that show its signature, and fills in its plan for each."""

import contextlib
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from stratus.agents.diagnosis.analysis.facts import Facts
from stratus.agents.diagnosis.cause import Cause
from stratus.agents.learning.notation import fill, fits, parameters_in, parse_field
from stratus.agents.learning.playbook import ROLES, Playbook, PlaybookAction, Signature
from stratus.oracles.reading import Symptom
from stratus.tools.actions import Action, Create, Edit, Plan, Restart
from stratus.tools.fields import Change, FieldConflict, apply, diff, lookup
from stratus.tools.kube.objects import Json, Ref
from stratus.tools.kube.workloads import containers_of
from stratus.tools.redact import redact_text

RULE_PREFIX = "playbook-"
MAX_REMEDIES = 3
_KINDS = {"service": "Service", "configmap": "ConfigMap"}


class Misfit(Exception):
    """The plan cannot be filled in for these objects."""


def causes_from(name: str, playbook: Playbook, facts: Facts) -> Iterator[Cause]:
    for ref, workload in facts.workloads.items():
        if (seen := _shown_by(playbook.when, facts, workload)) is None:
            continue
        plans: dict[str, Plan] = {}
        for bound in _bindings(playbook, facts, workload):
            with contextlib.suppress(Misfit, FieldConflict, ValueError):
                plan = Plan(summary=f"{ref}: {playbook.summary}", actions=_actions(playbook.plan, facts, ref, bound))
                plans.setdefault(plan.digest, plan)
        if plans:
            origin = [f"It was learned from {', '.join(playbook.learned_from)}."] if playbook.learned_from else []
            yield Cause(
                rule=RULE_PREFIX + name,
                culprit=ref,
                summary=f"{ref} shows the fault that the playbook {name} repairs",
                confidence=playbook.confidence,
                evidence=(*map(redact_text, seen), *origin),
                path=facts.path(ref),
                remedies=tuple(plans.values())[:MAX_REMEDIES],
            )


def neighbours(facts: Facts, workload: Ref, role: str) -> list[Ref]:
    """The Services in front of a workload, or the ConfigMaps that it reads."""
    near = facts.graph.users(workload) if role == "service" else facts.graph.uses(workload)
    return [ref for ref in near if ref.kind == _KINDS[role]]


def symptoms_of(facts: Facts, workload: Ref) -> list[Symptom]:
    own = {workload, *neighbours(facts, workload, "service")}
    return [symptom for symptom in facts.symptoms if own & set(symptom.about)]


def label(symptom: Symptom) -> str:
    """What a signature calls it: an alert by its name, anything else by its oracle."""
    return symptom.subject.partition("{")[0] if symptom.oracle == "alerts" else symptom.oracle


def _shown_by(when: Signature, facts: Facts, workload: Json) -> list[str] | None:
    """A line of evidence for each part of the signature, or nothing if a part does not hold."""
    ref = Ref.of(workload)
    failure = facts.pod_failures.get(ref)
    own = {each.error.line: f"{ref} logs: {each.error.line}" for each in facts.errors_of(ref)}
    callers = {each.error.line: f"{each.source} logs: {each.error.line}" for each in facts.errors_about(ref)}
    images = {each.get("image", ""): f"{ref} runs {each.get('image')}." for each in containers_of(workload)}
    wanted: list[tuple[str | None, Mapping[str, str]]] = [
        *((f"*{pattern}*", own) for pattern in when.logs),
        *((f"*{pattern}*", callers) for pattern in when.callers_log),
        (when.trouble, {failure.kind: failure.detail} if failure else {}),
        (when.status and f"*{when.status}*", {failure.detail: failure.detail} if failure else {}),
        (when.symptom, {label(each): f"{each.subject}: {each.detail}" for each in symptoms_of(facts, ref)}),
        (when.image, images),
    ]
    seen = [next((line for text, line in facts.items() if fits(want, text)), "") for want, facts in wanted if want]
    return list(dict.fromkeys(seen)) if all(seen) else None


def _bindings(playbook: Playbook, facts: Facts, workload: Json) -> Iterator[dict[str, str]]:
    """Each way to choose the parameters that the plan uses."""
    ref, failure = Ref.of(workload), facts.pod_failures.get(Ref.of(workload))
    containers = [container["name"] for container in containers_of(workload)]
    choices = {
        "container": sorted(containers, key=lambda name: not failure or name != failure.container),
        **{role: [each.name for each in neighbours(facts, ref, role)] for role in _KINDS},
    }
    used = parameters_in([step.model_dump(mode="json") for step in playbook.plan])
    open_ = [name for name in choices if name in used or any(step.target == name for step in playbook.plan)]
    for values in itertools.product(*(choices[name] for name in open_)):
        yield {"namespace": ref.namespace, "workload": ref.name, **dict(zip(open_, values, strict=True))}


def _actions(
    steps: Sequence[PlaybookAction], facts: Facts, workload: Ref, bound: Mapping[str, str]
) -> tuple[Action, ...]:
    """One action for each object, with the restarts last so that the new pods see the rest."""
    drafts: dict[Ref, Json] = {}
    created: list[Action] = []
    restarts: list[Action] = []
    for step in steps:
        if step.action == "create":
            manifest = fill(step.value, bound)
            manifest["metadata"]["namespace"] = workload.namespace
            created += [] if facts.get(Ref.of(manifest)) else [Create(manifest=manifest)]
            continue
        target = _target(str(step.target), workload, bound)
        if (live := facts.get(target)) is None:
            raise Misfit
        if step.action == "restart":
            restarts.append(Restart(target=target))
        else:
            drafts[target] = _edited(drafts.get(target, live), step, bound)
    edits = [Edit(target=ref, changes=tuple(diff(facts.get(ref), draft))) for ref, draft in drafts.items()]
    writes = [*created, *(edit for edit in edits if edit.changes)]
    if not writes and len(restarts) < len(steps):  # the repair is in place already, so this is another fault
        raise Misfit
    return (*writes, *restarts)


def _target(text: str, workload: Ref, bound: Mapping[str, str]) -> Ref:
    if text == "workload":
        return workload
    kind, name = (_KINDS[text], bound[text]) if text in ROLES else fill(text, bound).split("/")
    return Ref(kind, name, workload.namespace)


def _edited(obj: Json, step: PlaybookAction, bound: Mapping[str, str]) -> Json:
    path = parse_field(fill(step.field, bound))
    for at, key in enumerate(path):  # a mapping has no items and a text no keys, whatever a playbook says
        if not isinstance(lookup(obj, path[:at]), dict | None if isinstance(key, str) else list | None):
            raise Misfit
    current = lookup(obj, path)
    value = fill(step.value, bound)
    if step.action == "replace":
        value = _replaced(current, fill(step.old, bound), fill(step.new, bound))
    edited: Json = apply(obj, [Change(path=path, before=current, after=value)])
    return edited


def _replaced(current: Any, old: list[str], new: list[str]) -> Any:
    """A list's words or a text's lines, with the one run that fits `old` replaced. No `old` means at the end."""
    if isinstance(current, str):
        lines = _replaced(current.splitlines(), old, new) or []
        ending = "\r\n" if "\r\n" in current else "\n"
        return ending.join(lines) + (ending if current.endswith("\n") else "")
    if not isinstance(current, list | None) or not all(isinstance(word, str) for word in current or ()):
        raise Misfit
    words = current or []
    runs = [at for at in range(len(words) - len(old) + 1) if all(map(fits, old, words[at : at + len(old)]))]
    if len(new) > len(old) and any(words[at : at + len(new)] == new for at in range(len(words))):
        return current
    if old and len(runs) != 1:
        raise Misfit
    return [*words[: runs[-1]], *new, *words[runs[-1] + len(old) :]] or None
