"""Settings that cannot be what was meant: an unknown database, or a repeat."""

import re
from collections.abc import Iterator
from functools import partial

from stratus.agents.diagnosis.analysis.correlation import on_failing_path, was_edited
from stratus.agents.diagnosis.analysis.facts import Facts, ObservedError
from stratus.agents.diagnosis.analysis.relevance import NAMED, UNLIKELY
from stratus.agents.diagnosis.evidence import options
from stratus.agents.diagnosis.finding import Finding
from stratus.agents.diagnosis.remedies import plans
from stratus.tools.fields import lookup
from stratus.tools.graph.variables import container_paths, settings_of
from stratus.tools.kube.objects import Json, Ref
from stratus.tools.spelling import nearest

# As PostgreSQL and MySQL say it, also inside a line of JSON.
_UNKNOWN = re.compile(r"""database \\?"([\w-]+)\\?" does not exist|Unknown database '([\w-]+)'""")
_DECLARES = re.compile(r"(?:^|_)(?:DB|DATABASE)(?:_?NAME)?$")


def databases(facts: Facts) -> Iterator[Finding]:
    """`wrong-database`: a setting names a database that does not exist."""
    for ref, workload in facts.workloads.items():
        for observed, said in ((each, m) for each in facts.errors_of(ref) if (m := _UNKNOWN.search(each.error.line))):
            wrong, declared = said[1] or said[2], _declared(facts, observed)
            word = re.compile(rf"(?<![\w.-]){re.escape(wrong)}(?![\w.@:-])")
            uses = [each for each in settings_of(facts.snapshot, workload) for _ in word.findall(each.text)]
            if len(set(uses)) != 1 or len(declared) != 1 or wrong in declared:
                continue
            (right, server), setting, remedies = declared.popitem(), uses[0], []
            holder = facts.get(setting.holder) or {}
            # Rows in the wrong database cannot be taken back. So only just after an edit, and to a name much alike.
            if (right in wrong or nearest(wrong, [right])) and was_edited(facts, holder) and len(uses) == 1:
                new = options.rewritten(lookup(holder, setting.path), partial(word.sub, right))
                remedies.append(plans.setting_of(facts, holder, setting.path, new))
            summary = f"{ref} asks for the database {wrong}, but {server} is set up with {right}"
            advice = f"Correct {setting.name} in {setting.holder}, or create the database {wrong}."
            yield Finding("wrong-database", setting.holder, summary, advice, remedies, victims=[ref])


def repeats(facts: Facts) -> Iterator[Finding]:
    """`shadowed-variable`: an environment variable is set twice."""
    for ref, workload in on_failing_path(facts).items():
        # A repeat that has always been there, or that the baseline saw working, may well be meant.
        edits = [c.path for u in facts.updates(workload) if not u.has_worked for c in u.reverts]
        for path, container in container_paths(workload):
            env, fit = container.get("env") or [], NAMED if (*path, "env") in edits else UNLIKELY
            for index in _repeats(env):
                name = env[index]["name"]
                change = plans.setting(workload, (*path, "env"), [*env[:index], *env[index + 1 :]])
                plan = plans.edit(facts, workload, [change], f"{ref}: remove the later {name}")
                summary = f"{ref} sets {name} twice, and the later value hides the earlier"
                advice = f"Keep one definition of {name} in {ref}."
                yield Finding("shadowed-variable", ref, summary, advice, [plan], (), "suspect", fit, [ref])


def _declared(facts: Facts, observed: ObservedError) -> dict[str, Ref]:
    """The databases that the server is set up with. If the error names no server, any that the caller dials."""
    dialled = [observed.service] if observed.service else facts.graph.uses(observed.source)
    servers = [server for service in dialled if service.kind == "Service" for server in facts.graph.uses(service)]
    return {
        setting.text: server
        for server in servers
        for setting in settings_of(facts.snapshot, facts.get(server) or {})
        if setting.is_variable and _DECLARES.search(setting.name) and re.fullmatch(r"[\w-]+", setting.text)
    }


def _repeats(env: list[Json]) -> list[int]:
    """Where a name gets its last value, if it had another before. One that builds on the earlier hides nothing."""
    last = {variable["name"]: index for index, variable in enumerate(env)}
    return [
        index
        for name, index in last.items()
        if any(each["name"] == name and each != env[index] for each in env[:index])
        and f"$({name})" not in env[index].get("value", "")
    ]
