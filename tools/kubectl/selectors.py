"""The label selectors of `-l`. They are also matched here, since the server cannot see what is only planned."""

import re

from stratus.tools.errors import StratusError
from stratus.tools.kube.objects import Json, selects
from stratus.tools.kubectl.shapes import mapping

_REQUIREMENT = re.compile(
    r"""\s*(?: !\s*(?P<absent>[\w./-]+) | (?P<key>[\w./-]+)
    (?: \s*(?P<sign>==?|!=)\s*(?P<value>[\w.-]*) | \s+(?P<word>in|notin)\s*\((?P<values>[\w.,\s-]*)\) )? )\s*""",
    re.VERBOSE | re.ASCII,
)
_OPERATORS = {"=": "In", "==": "In", "in": "In", "!=": "NotIn", "notin": "NotIn", None: "Exists"}


def parse(text: str) -> Json:
    """The LabelSelector for text such as `app=api,tier in (web,db),!canary`."""
    expressions: list[Json] = []
    for part in re.findall(r"((?:[^,(]|\([^()]*\)|\()*+),", f"{text},"):
        if not (found := _REQUIREMENT.fullmatch(part)):
            raise StratusError(f"{text!r} is not a label selector.", "Write it like app=api,tier!=db.")
        operator = "DoesNotExist" if found["absent"] else _OPERATORS[found["sign"] or found["word"]]
        values = [value.strip() for value in (found["value"] or found["values"] or "").split(",")]
        expressions.append({"key": found["absent"] or found["key"], "operator": operator, "values": values})
    return {"matchExpressions": expressions}


def matches(selector: Json, obj: Json) -> bool:
    return selects(selector, mapping(obj, "metadata", "labels"))
