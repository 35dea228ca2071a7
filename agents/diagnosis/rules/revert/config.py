"""ConfigMaps and Secrets that changed under a failing workload, and files that differ from their peers'."""

import difflib
from collections.abc import Iterator

from stratus.agents.diagnosis.analysis.correlation import is_on_failing_path, is_recent
from stratus.agents.diagnosis.analysis.facts import Facts
from stratus.agents.diagnosis.analysis.pod_failures import started_at
from stratus.agents.diagnosis.analysis.relevance import FITTING, NAMED, POSSIBLE, UNLIKELY, parts_of
from stratus.agents.diagnosis.evidence import history
from stratus.agents.diagnosis.evidence.copies import is_whole
from stratus.agents.diagnosis.evidence.stores import has_claim
from stratus.agents.diagnosis.finding import Claim, Finding
from stratus.agents.diagnosis.inference.subject import consensus
from stratus.agents.diagnosis.remedies import plans
from stratus.agents.diagnosis.remedies.plans import MAX_NARROW
from stratus.agents.diagnosis.rules.revert.flags import flags_in
from stratus.tools.actions import Plan
from stratus.tools.fields import Change
from stratus.tools.graph.variables import settings_of
from stratus.tools.kube.objects import Json, Ref, created_at, is_terminating
from stratus.tools.kube.workloads import containers_of
from stratus.tools.redact import redact_text

ALIKE = 0.6  # the share of their lines that two files must have in common to be compared


def changed(facts: Facts) -> Iterator[Finding]:
    """`config-change`: a ConfigMap or Secret changed. It goes back and its readers restart. A Secret goes back only
    from Helm or its last apply, as `widen`.
    """
    for config in facts.in_scope("ConfigMap", "Secret"):
        ref, at = Ref.of(config), history.written_at(config)
        updates = facts.updates(config) if ref.kind == "ConfigMap" else []
        keys = next((copy.changed_keys for copy in facts.copies(ref)), ())
        readers = [reader for reader in plans.readers_of(facts, ref) if _may_hurt(facts, reader)]
        # An old edit does its harm only when a pod next starts.
        is_timely = is_recent(facts, at) or (updates and any(reader in facts.pod_failures for reader in readers))
        if not (readers and is_timely and (updates or keys or at > created_at(config))):
            continue
        reader = max(
            readers, key=lambda r: (r in facts.pod_failures, facts.is_failing(r), -len(facts.failing_callees(r)))
        )
        said = facts.said_around(reader)
        parts = [p for p in parts_of(facts, reader, updates) if not any(flags_in(c.before) for c in p.reverts)]
        narrow = [hunk for part in parts for hunk in _hunks(part.reverts, said)]
        remedies = [plans.edit(facts, config, reverts) for reverts in narrow[:MAX_NARROW]]
        remedies += [plans.edit(facts, config, part.update.reverts) for part in parts]
        evidence = [*plans.changelog(facts, ref, parts), *(f"The value of {key} has changed." for key in keys)]
        summary = f"{ref}, which {reader} reads, changed {plans.ago(facts, at)}"
        written = history.keys_last_written(config)
        fit = parts[0].relevance if parts else POSSIBLE if ref.kind == "ConfigMap" and not updates else UNLIKELY
        if written and not updates:
            evidence.append(f"That edit wrote {', '.join(written[:5])}, and no earlier copy is left.")
            remedies += plans.taking_back(facts, config) if ref.kind == "ConfigMap" else ()
        advice = (
            f"Restore {', '.join(written[:5] or keys) or 'the data'} in {ref} from its source, and restart {reader}."
        )
        # A database keeps its password in its data, and its old pod may hold the last copy of that.
        keepers = [each for each in readers if ref.kind == "Secret" and has_claim(facts.get(each) or {"spec": {}})]
        if stale := [each for each in _stale(facts, readers, at) if each not in keepers]:
            names = ", ".join(map(str, stale))
            evidence.append(f"The pods of {names} are older than that, and may still hold the earlier values.")
            if not remedies or all(_cannot_have_read(facts, each, ref, at) for each in readers):
                remedies, summary = (
                    [],
                    f"{ref} changed {plans.ago(facts, at)}, and {names} has not been restarted since",
                )
                advice = f"If the new values in {ref} are right, restart {names}. If not, restore it from its source."
            remedies.append(plans.restarting(*stale, purpose=f" to read {ref} again"))
        restoring = list(_restoring(facts, ref, readers, at))
        remedies, fit = remedies + restoring, FITTING if restoring else fit
        if ref.kind == "Secret" and not facts.signs(reader).isdisjoint(("auth", "credentials", "certificate")):
            fit = NAMED if remedies else POSSIBLE  # with no plan, the error itself says more
        is_down = reader in facts.pod_failures and fit >= POSSIBLE and ref.kind == "ConfigMap"
        fit = max(fit, FITTING) if is_down or (narrow and _is_quoted(narrow[0][0], said)) else fit
        claim: Claim = "failing" if is_down and fit == NAMED and parts else "suspect"
        update = history.Update("", at, ())
        yield Finding("config-change", ref, summary, advice, remedies, evidence, claim, fit, [reader], update)


def _restoring(facts: Facts, secret: Ref, readers: list[Ref], changed_at: float) -> Iterator[Plan]:
    """Only if a reader has the new values and fails for no other known reason: the Secret may be rightly rotated."""
    having = [each for each in readers if not _cannot_have_read(facts, each, secret, changed_at)]
    refusing = {each for each in having if any(seen.error.kind == "auth" for seen in facts.errors_about(each))}
    hurt = [each for each in having if facts.errors_of(each) or each in facts.pod_failures or each in refusing]
    meanings = {error.meaning for each in hurt for _, error in facts.known_errors(each)}
    action = next((each for each in facts.evidence.restorable if each.target == secret), None)
    if action and hurt and meanings <= {"credentials", "certificate", "permission"}:
        plan = Plan(
            summary=f"{secret}: restore {', '.join(action.keys)} from {action.release or 'the last apply'}",
            actions=(action,),
        )
        yield plans.then(plan, plans.restarting(*having))


def odd_files(facts: Facts) -> Iterator[Finding]:
    """`odd-file`: a failing workload's file differs slightly from that of others with its image.

    With no history: a failing workload's file, where others with its image agree on a slightly different one.
    """
    for ref, workload in facts.workloads.items():
        if not (facts.is_failing(ref) and _may_hurt(facts, ref)):
            continue
        peers = [each for each in facts.sound_workloads if each is not workload and _images(each) == _images(workload)]
        theirs = [_files(facts, peer) for peer in peers]
        for key, (config, text) in _files(facts, workload).items():
            usual = consensus(files[key][1] for files in theirs if key in files)
            if usual and usual != text and is_whole(redact_text(usual)) and _matcher(text, usual).ratio() >= ALIKE:
                hunks = _hunks((plans.setting(config, ("data", key), usual),), facts.said_around(ref))
                remedies = [plans.edit(facts, config, hunk) for hunk in hunks[:MAX_NARROW]]
                summary = f"{ref} is on the failing path, and its {key} is unlike that of the others with its image"
                advice = f"Compare {key} in {Ref.of(config)} with its source."
                yield Finding("odd-file", Ref.of(config), summary, advice, remedies, (), "suspect", POSSIBLE, [ref])


def _images(workload: Json) -> set[str]:
    return {container.get("image", "") for container in containers_of(workload)}


def _files(facts: Facts, workload: Json) -> dict[str, tuple[Json, str]]:
    mounted = [s for s in settings_of(facts.snapshot, workload) if s.holder.kind == "ConfigMap" and not s.is_variable]
    return {setting.name: (config, setting.text) for setting in mounted if (config := facts.get(setting.holder))}


def _matcher(one: str, other: str) -> "difflib.SequenceMatcher[str]":
    return difflib.SequenceMatcher(None, one.splitlines(keepends=True), other.splitlines(keepends=True))


def _hunks(reverts: tuple[Change, ...], said: str) -> list[tuple[Change, ...]]:
    """A file's separate edits, each to go back alone, and those that an error quotes first."""
    change = reverts[0]
    if len(reverts) > 1 or not (isinstance(change.before, str) and isinstance(change.after, str)):
        return [reverts]
    now, then = change.before.splitlines(keepends=True), change.after.splitlines(keepends=True)
    spans = []
    for tag, i, j, k, m in _matcher(change.before, change.after).get_opcodes():
        line_by_line = j - i == m - k <= MAX_NARROW
        if tag != "equal":
            spans += [(i + n, i + n + 1, k + n, k + n + 1) for n in range(j - i)] if line_by_line else [(i, j, k, m)]
    hunks = [change.model_copy(update={"after": "".join([*now[:i], *then[k:m], *now[j:]])}) for i, j, k, m in spans]
    return [(hunk,) for hunk in sorted(hunks, key=lambda hunk: not _is_quoted(hunk, said))]


def _is_quoted(change: Change, said: str) -> bool:
    if not (isinstance(change.before, str) and isinstance(change.after, str)):
        return False
    lines = " ".join(set(change.before.splitlines()) - set(change.after.splitlines()))
    return not plans.words_in(lines).isdisjoint(plans.words_in(said))


def _may_hurt(facts: Facts, reader: Ref) -> bool:
    failure = facts.pod_failures.get(reader)
    return (
        failure.may_be_inherited or failure.kind in ("reference", "memory", "storage")
        if failure
        else is_on_failing_path(facts, reader)
    )


def _stale(facts: Facts, readers: list[Ref], changed_at: float) -> list[Ref]:
    """The readers with older pods. Where another has moved on, they may fail it without a word of their own."""
    old = [reader for reader in readers if any(at < changed_at for at in _starts(facts, reader))]
    split = any(at >= changed_at for reader in readers for at in _starts(facts, reader))
    return [reader for reader in old if reader not in facts.pod_failures and (split or facts.is_failing(reader))]


def _cannot_have_read(facts: Facts, reader: Ref, config: Ref, changed_at: float) -> bool:
    """Variables are read once, so then no edit of them is to blame."""
    settings = [each for each in settings_of(facts.snapshot, facts.get(reader) or {}) if each.holder == config]
    older = reader not in facts.pod_failures and all(at < changed_at for at in _starts(facts, reader))
    return older and bool(settings or config.kind == "Secret") and all(each.is_variable for each in settings)


def _starts(facts: Facts, workload: Ref) -> Iterator[float]:
    """When each of its containers read its variables."""
    for pod in (pod for pod in facts.snapshot.pods_of(workload) if not is_terminating(pod)):
        yield from (started_at(pod, status) for status in pod.get("status", {}).get("containerStatuses") or [{}])
