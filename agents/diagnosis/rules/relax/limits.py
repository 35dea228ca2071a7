"""A limit in a program's own settings that its errors name, grown in at most three steps."""

import re
from collections.abc import Iterator
from functools import partial

from stratus.agents.diagnosis.analysis.correlation import on_failing_path
from stratus.agents.diagnosis.analysis.facts import PERSISTENT, Facts
from stratus.agents.diagnosis.analysis.relevance import POSSIBLE
from stratus.agents.diagnosis.evidence import history, options
from stratus.agents.diagnosis.evidence.quantities import amount
from stratus.agents.diagnosis.evidence.stores import has_claim, holds_data
from stratus.agents.diagnosis.finding import Finding
from stratus.agents.diagnosis.remedies import plans
from stratus.tools.fields import lookup
from stratus.tools.graph.variables import Setting, settings_of
from stratus.tools.kube.managed_fields import MANAGER
from stratus.tools.kube.objects import Json, Ref
from stratus.tools.kube.workloads import containers_of
from stratus.tools.telemetry.known_errors import known_error

_NUMBER = re.compile(
    r"""(?<![\w.])([A-Za-z][\w.-]{0,60}?)(["']?[\s=:]{1,9}["']?|(?<=Xmx))([1-9]\d{0,11})([A-Za-z]{0,3})\b(?![.:]\d)"""
)
_LIMIT = re.compile(r"(?i)max|limit|size|pool|timeout|deadline|quota|capacity|connections|workers|threads|burst")
_REACHED = re.compile(r"(?i)exceed|too (many|large|big|long|small|low)|limit|\bmax|\bfull\b|exhaust|timed? ?out")
_MEMORY = re.compile(r"(?i)mem|xmx|heap|space")


def named(facts: Facts) -> Iterator[Finding]:
    """`named-limit`: an error names a program's own limit, such as `client_max_body_size`. It is raised in up to three
    steps, unless Stratus has raised it before or it belongs to a store with no PersistentVolumeClaim.
    """
    known = [(o, facts.server_in(o, k)) for o, k in facts.all_known_errors]
    for ref, workload in on_failing_path(facts).items():
        # A store with no disk would lose its data to the restart.
        if holds_data(workload) and not has_claim(workload):
            continue
        errors = [each.error for each in (*facts.errors_of(ref), *(o for o, server in known if server == ref))]
        lines = [error.line for error in errors if error.count >= PERSISTENT or ref in facts.pod_failures]
        for setting in settings_of(facts.snapshot, workload) if lines else ():
            holder, prefix = facts.get(setting.holder), f"{setting.name}=" if setting.is_variable else ""
            # What has been raised and is reached again keeps climbing, and no limit will do.
            if not holder or holder["kind"] == "Secret" or history.last_write(holder).get("manager") == MANAGER:
                continue
            for match in _NUMBER.finditer(prefix + setting.text):
                if any(_names(line, match[1], match[3]) for line in lines):
                    yield _raising(facts, workload, holder, setting, match)


def _names(line: str, name: str, value: str) -> bool:
    """By what the error is known to be about, or by quoting the setting's name or its value."""
    if known := known_error(line):
        return bool(known.setting and re.search(known.setting, name, re.IGNORECASE))
    words, said = plans.words_in(name), plans.words_in(line)
    has_value = re.search(rf"(?<![\w.:/#*-]){value}(?![\d.:/#-])", line)
    is_quoted = (len(words) > 1 and words <= said) or (has_value and words & said)
    return bool(is_quoted and _LIMIT.search(name) and _REACHED.search(line.replace(name, "")))


def _raising(facts: Facts, workload: Json, holder: Json, setting: Setting, match: re.Match[str]) -> Finding:
    name, now, unit, ref = match[1], int(match[3]), match[4], Ref.of(workload)
    sizes = [now * factor for factor in (4, 16, 64)]  # a count or a time that is too low is often far too low
    if _MEMORY.search(name):
        room = max(amount(lookup(each, ("resources", "limits", "memory"))) for each in containers_of(workload))
        sizes = [now * f for f in (2, 4, 8) if not room or amount(f"{now * f}{unit and unit[0].upper() + 'i'}") < room]

    def grown(size: int, text: str) -> str:
        prefix = f"{setting.name}=" if setting.is_variable else ""
        own = _NUMBER.sub(
            lambda m: f"{name}{m[2]}{size}{unit}" if m.group(1, 3) == match.group(1, 3) else m[0], prefix + text
        )
        return own.removeprefix(prefix)

    values = [options.rewritten(lookup(holder, setting.path), partial(grown, size)) for size in sizes]
    remedies = [plans.setting_of(facts, holder, setting.path, value) for value in values]
    summary = f"{ref} runs into its own limit: {name} is {now}{unit}"
    advice = f"Find out what uses up {name} in {setting.holder}. If that use is right, raise it at its source."
    return Finding("named-limit", setting.holder, summary, advice, remedies, (), "suspect", POSSIBLE, [ref])
