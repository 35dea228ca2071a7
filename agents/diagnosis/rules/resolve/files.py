"""Files in a ConfigMap that the program which reads them cannot parse."""

import re
import tomllib
from collections.abc import Callable, Iterator
from pathlib import PurePosixPath
from typing import NamedTuple

import orjson
import yaml

from stratus.agents.diagnosis.analysis.facts import Facts
from stratus.agents.diagnosis.analysis.relevance import NAMED, UNLIKELY
from stratus.agents.diagnosis.finding import Finding
from stratus.agents.diagnosis.remedies import plans
from stratus.tools.graph.variables import Setting, settings_of

_PARSE_ERROR = re.compile(
    r"(?i)(json|ya?ml|toml)[\w.]*(error|exception)|\b(json|yaml|toml): |pars(e|ing)|unmarshal|syntax"
)
_NGINX_ERROR = re.compile(r"\[emerg\] .* in \S*/([^/\s]+):(\d+)")
_TRAILING_COMMA = re.compile(r'("(?:[^"\\]|\\.)*+")|,(?=\s*[}\]])')
_READERS: dict[str, Callable[[str], object]] = {".json": orjson.loads, ".toml": tomllib.loads}
# Parsing builds nothing, so tags and aliases cost nothing.
_READERS |= dict.fromkeys((".yaml", ".yml"), lambda text: list(yaml.parse(text, yaml.SafeLoader)))


class Flaw(NamedTuple):
    problem: str
    mended: str = ""  # the file's text, where the correction leaves what it says
    mending: str = ""
    fit: int = NAMED


def malformed(facts: Facts) -> Iterator[Finding]:
    """`malformed-file`: a failing workload's JSON, YAML or TOML does not parse, its nginx directive lacks a semicolon,
    or its shell script has Windows line ends. The plan corrects the file, or takes its last edit back.
    """
    for workload, ref, failure in facts.failures():
        said = "\n".join(each.error.line for each in facts.errors_of(ref) if not each.service)
        has_run = failure.may_be_inherited or failure.kind == "start"
        for file in settings_of(facts.snapshot, workload):
            config = facts.get(file.holder) if file.holder.kind == "ConfigMap" else None
            flaw = config and (_syntax(file, said) or _semicolon(file, said) or (has_run and _line_ends(file)))
            if not (config and flaw):
                continue
            remedies = plans.reverting(facts, config, file.path)
            if flaw.mended:
                change = plans.setting(config, file.path, flaw.mended)
                remedies.insert(0, plans.edit(facts, config, [change], f"{file.holder}: {flaw.mending}"))
            summary = f"{file.name} in {file.holder}, which {ref} reads, {flaw.problem}"
            advice = f"Correct {file.name} in {file.holder} and at its source, and restart {ref}."
            yield Finding("malformed-file", file.holder, summary, advice, remedies, fit=flaw.fit, victims=[ref])


def _syntax(file: Setting, said: str) -> Flaw | None:
    if not (_PARSE_ERROR.search(said) and (problem := _problem(file.name, file.text))):
        return None
    mended = _TRAILING_COMMA.sub(r"\1", file.text)
    is_mended = file.name.endswith(".json") and not _problem(file.name, mended)
    # A template that is filled in as the pod starts never did parse.
    fit = UNLIKELY if re.search(r"\{\{|\$\{", file.text) else NAMED
    return Flaw(f"does not parse{problem}", mended * is_mended, f"remove the trailing comma from {file.name}", fit)


def _semicolon(file: Setting, said: str) -> Flaw | None:
    lines, at = file.text.split("\n"), int(dict(_NGINX_ERROR.findall(said)).get(file.name, 0))
    # It notices on that line or on the next one that has anything.
    near = [n for n, line in enumerate(lines[:at]) if line.partition("#")[0].strip()][-2:]
    open_ended = [n for n in near if "#" not in lines[n] and lines[n].rstrip()[-1] not in ";{}"]
    if len(open_ended) != 1:
        return None
    n = open_ended[0]
    mended = "\n".join([*lines[:n], f"{lines[n].rstrip()};", *lines[n + 1 :]])
    return Flaw(f"lacks a semicolon in line {n + 1}", mended, f"end line {n + 1} of {file.name} with a semicolon")


def _line_ends(file: Setting) -> Flaw | None:
    if "\r\n" in file.text and (file.name.endswith(".sh") or file.text.startswith("#!")):
        return Flaw("has Windows line ends", file.text.replace("\r\n", "\n"), f"give {file.name} Unix line ends")
    return None


def _problem(name: str, text: str) -> str:
    """Only where it is, since a parser's message quotes the file."""
    try:
        _READERS.get(PurePosixPath(name).suffix, str)(text)
    except (ValueError, RecursionError, yaml.YAMLError) as error:
        lines = re.findall(r"\bline (\d+),? column", str(error))
        return f" at line {lines[-1]}" if lines else " at all"
    return ""
