"""The one place that reads the files that people write: text, YAML and JSON."""

import difflib
import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ValidationError
from yaml import composer, constructor, cyaml, resolver

from stratus.tools.errors import StratusError

MAX_BYTES = 4 * 2**20
MAX_DEPTH = 64
# These two are for a whole file, with its aliases expanded.
MAX_NODES = 250_000
MAX_CHARACTERS = 4 * MAX_BYTES

M = TypeVar("M", bound=BaseModel)


class _Loader(composer.Composer, cyaml.CParser, constructor.SafeConstructor, resolver.Resolver):
    """Parses with libyaml, from which kubectl's parser descends. Its composer is not used: deep nesting crashes it.

    Keeps as text what Kubernetes does: keys, dates, a lone `=`, and `80:30`, which YAML 1.1 reads in base 60.
    """

    def __init__(self, text: str, repeats: bool) -> None:
        cyaml.CParser.__init__(self, text)
        for base in (composer.Composer, constructor.SafeConstructor, resolver.Resolver):
            base.__init__(self)
        self._repeats = repeats
        self._nodes = self._characters = self._depth = 0

    def compose_node(self, parent: yaml.Node | None, index: int) -> yaml.Node:
        event = self.peek_event()
        self._depth += 1
        self._count(event, self._depth)
        node = super().compose_node(parent, index)
        assert node is not None
        if isinstance(event, yaml.AliasEvent):
            self._count_copy(node, event, self._depth)
        elif isinstance(node, yaml.MappingNode):
            self._check_keys(node)
        self._depth -= 1
        return node

    def _count(self, place: Any, depth: int, characters: int = 0) -> None:
        self._nodes += 1
        self._characters += characters
        if depth > MAX_DEPTH:
            raise _problem(f"it nests more than {MAX_DEPTH} levels deep", place)
        if self._nodes > MAX_NODES or self._characters > MAX_CHARACTERS:
            raise _problem(f"it expands to more than {MAX_NODES:,} values or {MAX_CHARACTERS // 2**20} MiB", place)

    def _count_copy(self, node: yaml.Node, alias: yaml.AliasEvent, depth: int) -> None:
        if isinstance(node, yaml.ScalarNode):
            self._count(alias, depth, len(node.value))
            return
        self._count(alias, depth if node.end_mark else MAX_DEPTH + 1)  # with no end yet, it contains itself
        for part in node.value if isinstance(node, yaml.SequenceNode) else chain.from_iterable(node.value):
            self._count_copy(part, alias, depth + 1)

    def _check_keys(self, node: yaml.MappingNode) -> None:
        """Of repeated keys, YAML silently keeps the last."""
        keys = set()
        for key, _ in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise _problem("a key must be plain text", key)
            if key.value in keys and key.value != "<<" and not self._repeats:
                raise _problem(f"{key.value!r} is given twice", key)
            keys.add(key.value)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        if not isinstance(node, yaml.MappingNode):
            raise _problem("a mapping is expected", node)
        self.flatten_mapping(node)
        return {key.value: self.construct_object(value, deep) for key, value in node.value}

    def construct_plain(self, node: yaml.ScalarNode) -> Any:
        text, type_ = self.construct_scalar(node), node.tag.rpartition(":")[2]
        if type_ in ("timestamp", "value") or ":" in text:
            return text
        try:
            return yaml.SafeLoader.yaml_constructors[node.tag](self, node)
        except (ValueError, LookupError):
            raise _problem(f"this is not a valid {type_}", node) from None


def _problem(problem: str, place: Any) -> yaml.MarkedYAMLError:
    return yaml.MarkedYAMLError(problem=problem, problem_mark=place.start_mark)


for _type in ("timestamp", "value", "bool", "int", "float"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_type}", _Loader.construct_plain)


@dataclass(frozen=True)
class Document:
    """One YAML document, which can still say on which line a value stood."""

    data: Any
    source: str
    node: yaml.Node | None = None

    def where(self, location: Sequence[str | int] = ()) -> str:
        if self.node is None:
            return self.source
        node, line = self.node, self.node.start_mark.line
        for step in location:
            if isinstance(node, yaml.MappingNode):
                for key, value in node.value:
                    if key.value == step:
                        node, line = value, key.start_mark.line
            elif isinstance(node, yaml.SequenceNode) and isinstance(step, int) and step < len(node.value):
                node = node.value[step]
                line = node.start_mark.line
        return f"{self.source}, line {line + 1}"

    def validate(self, model: type[M]) -> M:
        try:
            return model.model_validate(self.data)
        except ValidationError as error:
            location, problem = explain(error, model)
            raise StratusError(f"{self.where(location)}: {problem}") from None


def explain(error: ValidationError, model: type[BaseModel]) -> tuple[Sequence[str | int], str]:
    """Where the first problem is, and what it is in plain words. A typo comes first, as it often causes the rest."""
    first = min(error.errors(), key=lambda problem: problem["type"] != "extra_forbidden")
    name = ".".join(map(str, first["loc"]))
    if first["type"] != "extra_forbidden":
        problem = first["msg"].removeprefix("Value error, ").rstrip(".")
        return first["loc"], f"{name}: {problem}." if name else f"{problem}."
    schema = model.model_json_schema()
    known = {key for part in [schema, *schema.get("$defs", {}).values()] for key in part.get("properties", {})}
    typed = str(first["loc"][-1])
    close = difflib.get_close_matches(typed, known - {typed}, n=1)
    return first["loc"], f"unknown key {name!r}. " + (f"Did you mean {close[0]!r}?" if close else "Remove it.")


def read_bytes(path: Path, limit: int = MAX_BYTES) -> bytes:
    try:
        with path.expanduser().open("rb") as file:
            content = file.read(limit + 1)
    except (OSError, ValueError, RuntimeError) as error:  # also a NUL in the name, or ~ of an unknown user
        cause = getattr(error, "strerror", None) or "no such file"
        raise StratusError(f"Cannot read {path}: {cause}.", "Check the path.") from None
    _check_size(content, str(path), limit)
    return content


def read_text(path: Path) -> str:
    return _decode(read_bytes(path), str(path))


def read_documents(path: Path) -> list[Document]:
    return parse_documents(read_bytes(path), str(path))


def read_document(path: Path) -> Document:
    """The file's only document; an empty file is an empty mapping."""
    documents = read_documents(path)
    if len(documents) > 1:
        raise StratusError(f"{documents[1].where()}: a second document starts here.", "Keep one to a file.")
    return documents[0] if documents else Document({}, str(path))


def parse_documents(content: bytes | str, source: str, *, repeats: bool = False) -> list[Document]:
    """With `repeats`, a key may be given twice, and the last one counts."""
    _check_size(content, source, MAX_BYTES)
    text = content if isinstance(content, str) else _decode(content, source)
    try:
        return [document for document in _load(text, source, repeats) if document.data is not None]
    except yaml.MarkedYAMLError as error:
        lines = text.rstrip().split("\n")
        number = min(error.problem_mark.line + 1 if error.problem_mark else 1, len(lines))
        raise StratusError(f"{source}, line {number}: {error.problem}.", _remedy(text, lines[number - 1])) from None
    except yaml.reader.ReaderError as error:
        number = text.encode()[: error.position].count(b"\n") + 1
        raise StratusError(f"{source}, line {number}: {error.reason}.", "Save it as plain UTF-8.") from None
    except ValueError as error:
        raise StratusError(f"{source}: {error}.", "Correct the YAML.") from None


def _remedy(text: str, line: str) -> str:
    if "\xa0" in text:
        return "It holds no-break spaces: replace them with plain ones."
    return "Indent with spaces, not tabs." if line.lstrip(" ").startswith("\t") else "Correct the YAML."


def _check_size(content: bytes | str, source: str, limit: int) -> None:
    if len(content) > limit:
        raise StratusError(f"{source} is larger than the limit of {limit // 2**20} MiB.")


def _decode(content: bytes, source: str) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""
    try:
        return content.decode(json.detect_encoding(content))
    except UnicodeDecodeError as error:
        line = error.object[: error.start].count(b"\n") + 1
        raise StratusError(f"{source}, line {line}: this is not Unicode text.", "Save it as UTF-8.") from None


def _load(text: str, source: str, repeats: bool) -> Iterator[Document]:
    try:  # JSON is not quite YAML 1.1: it allows tabs, `1e3`, and characters escaped as two halves
        data = json.loads(text)
    except (ValueError, RecursionError):
        yield from _load_yaml(text, source, repeats)
    else:  # YAML still supplies the lines and the checks
        lookalike = re.sub(r"\\u[dD]", r"\\u0", re.sub("[\t\x7f-\x9f\u2028\u2029\ufffe\uffff]", " ", text))
        yield replace(next(_load_yaml(lookalike, source, repeats)), data=data)


def _load_yaml(text: str, source: str, repeats: bool) -> Iterator[Document]:
    loader = _Loader(text, repeats)
    while loader.check_node():
        node = loader.get_node()
        assert node is not None
        yield Document(loader.construct_document(node), source, node)
