"""Keeps credentials out of everything that is stored, shown or sent.

Three things are hidden: the values of Secrets wherever an object or a change carries them, any text that equals a
credential which this process has seen, and whatever looks like a credential by its name or its shape.
"""

import base64
import binascii
import json
import re
import threading
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import quote, unquote

from stratus.tools.fields import Change, Item
from stratus.tools.kube.objects import LAST_APPLIED, Json, name_of
from stratus.tools.kube.workloads import containers_of

HIDDEN = "<redacted>"
SHORTEST_KNOWN_VALUE = 6  # hiding every "true" or "5432" would ruin the text and give the value away
LONGEST_KNOWN_VALUE = 8192
LONGEST_CACHED = 1024

_SECRET_FIELDS = ("data", "stringData")
_WORDS = (
    r"(?:passw(?:or)?d|passphrase|(?<![a-z])pass|pwd|secret|token|credentials?|secret_key_base"
    r"|(?:api|access|account|private|secret|encryption|signing|master|license)[_.-]?key)(?:_?\d{1,2})?"
)
_SENSITIVE_NAME = re.compile(rf"(?:{_WORDS}|^(?:proxy-)?authorization|^(?:set-)?cookie)$", re.IGNORECASE)
_SENSITIVE_FLAG = re.compile(rf"--?[\w.-]*(?:{_WORDS}|requirepass)$", re.IGNORECASE)
_QUOTE = r"""\\{0,3}["']"""  # also in JSON within JSON
# Each has two groups: what leads up to a credential, and the credential.
_SHAPES = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(://[^\s:/@]{0,128}:)([^\s/]{1,256})(?=@)",
        r"((?<![\w.-])[\w.-]{1,64}:)([^\s/]{1,256})(?=@(?:tcp|unix)\()",
        r"(\b(?:bearer|authorization\W{1,6}(?:basic|token)) )([\w.~+/=-]{8,})",
        rf"""({_WORDS}(?:{_QUOTE})? ?[=:] ?\\{{0,3}}")((?![\s,:}}\]])[^"\\\n]{{1,256}})(?=\\{{0,3}}")""",
        rf"""({_WORDS}(?:{_QUOTE})? ?[=:] ?')((?![\s,:}}\]])[^'\n]{{1,256}})(?=')""",
        rf"""({_WORDS}(?:{_QUOTE})?(?: ?= ?|: ?(?={_QUOTE}))(?:{_QUOTE})?)([^\s"'&,;\\]+)""",
        rf"""({_WORDS}(?:{_QUOTE})?(?:,|\n|\\n) {{0,40}}(?:{_QUOTE})?value(?:{_QUOTE})?: ?(?:{_QUOTE})?)([^\s"'\\]+)""",
        r"((?:passw(?:or)?d|api[_-]?key|[_-]token|_secret|(?:access|secret)_key): )([^\s\"',;\\]+)",
        r"((?:(?:^|(?<=\s)|--)requirepass|--password|--token) )([^\s\"'\\-][^\s\"'\\]*)",
        r"()(?<![\w-])(eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*|(?-i:A[KS]IA[0-9A-Z]{16}|AIza[\w-]{35}))",
        r"()(?<![\w-])((?:gh[pousr]_|github_pat_|glpat-|sk-|[rs]k_live_|xox[abp]-)[\w-]{20,})",
        r"(hooks\.slack\.com/services/)([\w/]+)",
        r"()(-----BEGIN [A-Z ]*PRIVATE KEY-----(?:[^-]|-(?!-))*(?:-----END [A-Z ]*PRIVATE KEY-----)?)",
    )
]
# Default passwords that are also what things are called.
_COMMON_WORDS = frozenset(
    {"password", "secret", "default", "example", "postgres", "postgresql", "mongodb", "mariadb", "rabbitmq"}
    | {"elastic", "grafana", "keycloak"}
)

_known: frozenset[str] = frozenset()
_learning = threading.Lock()


def remember(secrets: Iterable[Json]) -> None:
    """From now on, hide these Secrets' values in any text."""
    values: set[str] = set()
    for secret in secrets:
        plain = {key: str(value) for key, value in (secret.get("stringData") or {}).items()}
        encoded = {key: str(value) for key, value in (secret.get("data") or {}).items()}
        values.update(encoded.values())
        about = str([secret.get("metadata", {}).get(field) for field in ("name", "namespace", "labels")])
        for key, value in [*plain.items(), *((key, _decoded(value)) for key, value in encoded.items())]:
            if not _is_word(value) or (_is_credential(key, value) and value not in about):
                values.add(value)
            if len(value) <= LONGEST_KNOWN_VALUE:
                values.update(_credentials_within(value))
    _learn(values)


def remember_variables(objects: Iterable[Json]) -> None:
    """The same for credentials that are written out in a container's variables, which its log may repeat."""
    objects = list(objects)
    names = set(map(name_of, objects))  # TLS_SECRET often holds the name of one
    variables = [variable for obj in objects for each in containers_of(obj) for variable in each.get("env") or []]
    values = {v["value"] for v in variables if _is_credential(v.get("name"), v.get("value"))}
    _learn(value for value in values - names if not _is_word(value) and not value.startswith(("/", "$(")))


def _learn(values: Iterable[str]) -> None:
    global _known
    fitting = {value for value in values if SHORTEST_KNOWN_VALUE <= len(value) <= LONGEST_KNOWN_VALUE}
    if new := fitting - _known - _COMMON_WORDS - {HIDDEN}:
        with _learning:
            _known |= {spelling for value in new for spelling in _spellings(value)}
            _redacted_before.cache_clear()  # or it would hold on to every earlier set


def _spellings(value: str) -> Iterator[str]:
    """As it appears in plain text, in JSON, in a URL and in base64."""
    raw = value.encode(errors="replace")
    yield from (value, json.dumps(value)[1:-1], json.dumps(value, ensure_ascii=False)[1:-1])
    yield from (quote(raw, safe=""), base64.b64encode(raw).decode())


def _decoded(encoded: str) -> str:
    try:
        return base64.b64decode(encoded).decode().strip()
    except (binascii.Error, ValueError):
        return encoded


@lru_cache(4096)  # every reading of the oracles brings the same Secrets again
def _credentials_within(value: str) -> tuple[str, ...]:
    """A Secret may hold a URL, a whole file or a key of many lines, of which a log shows only a part."""
    parts = [match[2] for shape in _SHAPES for match in shape.finditer(value)]
    parts += re.findall(r"(?m)^[\w+/=]{20,}$", value)
    return tuple(part for found in parts for part in (found, unquote(found)) if not _is_word(part))


def _is_word(value: str) -> bool:
    """Secrets also hold user and host names, such as `postgres`, that a report cannot do without."""
    return len(value) <= 12 and value.isalpha() and value.islower()


def redact_text(text: str) -> str:
    return (_redacted_before if len(text) <= LONGEST_CACHED else _redacted)(text, _known)


def _redacted(text: str, known: frozenset[str]) -> str:
    for value in sorted((value for value in known if value in text), key=len, reverse=True):
        text = text.replace(value, HIDDEN)
    for shape in _SHAPES:
        text = shape.sub(rf"\1{HIDDEN}", text)
    return text


_redacted_before = lru_cache(8192)(_redacted)  # `watch` meets the same objects at every look


def redact_object(value: Any) -> Any:
    """A redacted copy of any JSON value."""
    if isinstance(value, str):
        return redact_text(value)
    if isinstance(value, list | tuple):
        flags = [False, *(isinstance(item, str) and bool(_SENSITIVE_FLAG.match(item)) for item in value)]
        return [HIDDEN if after_flag else redact_object(item) for item, after_flag in zip(value, flags, strict=False)]
    if not isinstance(value, dict):
        return value
    result: Json = {key: HIDDEN if _is_credential(key, item) else redact_object(item) for key, item in value.items()}
    if value.get("value") and _is_credential(value.get("name"), value["value"]):
        result["value"] = HIDDEN
    if value.get("kind") == "Secret" and "metadata" in value:
        result |= {field: _hide(value[field]) for field in _SECRET_FIELDS if field in value}
        if isinstance(metadata := result["metadata"], dict) and isinstance(metadata.get("annotations"), dict):
            # Deploy tools keep a copy of the object in an annotation, each under a name of its own.
            notes = metadata["annotations"].items()
            metadata["annotations"] = {k: v for k, v in notes if k != LAST_APPLIED and not str(v).startswith("{")}
    return result


def redact_change(kind: str, change: Change) -> Change:
    names = [step.value if isinstance(step, Item) else step for step in change.path]
    secret = kind == "Secret" and bool(names) and (names[0] in _SECRET_FIELDS or LAST_APPLIED in names)
    named = names[-2:-1] if names[-1:] == ["value"] else names[-1:]

    def clean(value: Any) -> Any:
        if secret or any(_is_credential(name, value) for name in named):
            return _hide(value)
        if isinstance(value, dict) and LAST_APPLIED in value:
            value = value | {LAST_APPLIED: HIDDEN}
        return redact_object(value)

    return change.model_copy(update={"before": clean(change.before), "after": clean(change.after)})


def _is_credential(name: Any, value: Any) -> bool:
    return isinstance(name, str) and isinstance(value, str) and _is_sensitive(name)


@lru_cache(4096)
def _is_sensitive(name: str) -> bool:
    return bool(_SENSITIVE_NAME.search(name))


def _hide(value: Any) -> Any:
    return dict.fromkeys(value, HIDDEN) if isinstance(value, dict) else None if value is None else HIDDEN
