"""Names for objects, and the parts of an object that somebody chose."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any

from stratus.tools.kube.kinds import BUILT_IN

Json = dict[str, Any]

LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"
REVISION = "deployment.kubernetes.io/revision"
BOOKKEEPING = "stratus.dev/bookkeeping"  # the label on Stratus's own Leases and Secrets
CREATED_BY = "stratus.dev/transaction"  # the label by which a create that arrives late is recognised
FENCE = "stratus.dev/fence"  # a passing label; an annotation would be copied into a Deployment's history

_NOT_IN_NAMES = frozenset("/%?#")
_CHOSEN_METADATA = ("name", "namespace", "labels", "annotations", "ownerReferences", "finalizers")
_CONTROLLER_ANNOTATIONS = (REVISION, "deprecated.daemonset.template.generation")


@dataclass(frozen=True, order=True, slots=True)
class Ref:
    """One object. `api_version` may be left out for a built-in kind; `namespace` is empty if it is cluster-scoped."""

    kind: str
    name: str
    namespace: str = ""
    api_version: str = ""

    def __post_init__(self) -> None:
        if self.name in ("", ".", "..") or not _NOT_IN_NAMES.isdisjoint(self.name + self.namespace):
            raise ValueError(f"{self.name!r} is not the name of an object")
        built_in = BUILT_IN.get(self.kind)
        if built_in and self.api_version in ("", built_in.api_version):
            object.__setattr__(self, "api_version", built_in.api_version)
            object.__setattr__(self, "namespace", self.namespace if built_in.namespaced else "")

    @classmethod
    def of(cls, obj: Json) -> "Ref":
        metadata = obj["metadata"]
        return _ref(obj["kind"], metadata["name"], metadata.get("namespace", ""), obj.get("apiVersion", ""))

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def is_built_in(self) -> bool:
        """A custom resource may have the same kind as a built-in one."""
        return self.kind in BUILT_IN and BUILT_IN[self.kind].api_version == self.api_version

    @property
    def qualified_kind(self) -> str:
        """As kubectl takes it: `Deployment.apps`."""
        return f"{self.kind}.{self.group}".rstrip(".")

    def __str__(self) -> str:
        return f"{self.kind}/{self.name}"


_ref = lru_cache(4096)(Ref)  # a large namespace asks for the same few thousand again and again


def name_of(obj: Json) -> str:
    return str(obj["metadata"]["name"])


def labels_of(obj: Json) -> dict[str, str]:
    return obj.get("metadata", {}).get("labels") or {}


def annotations_of(obj: Json) -> dict[str, str]:
    return obj.get("metadata", {}).get("annotations") or {}


def controller_of(obj: Json) -> Json | None:
    """The owner reference of whatever controls the object."""
    return next((owner for owner in obj["metadata"].get("ownerReferences") or [] if owner.get("controller")), None)


def is_terminating(obj: Json) -> bool:
    return "deletionTimestamp" in obj["metadata"]


def condition(obj: Json, kind: str) -> Json:
    """The status condition of that type, or an empty one."""
    return next((c for c in obj.get("status", {}).get("conditions") or [] if c.get("type") == kind), {})


def turned_at(obj: Json, kind: str) -> float:
    """When the condition took its present status; 0 if that is not known."""
    return parse_time(at) if (at := condition(obj, kind).get("lastTransitionTime")) else 0


def essence(obj: Json) -> Json:
    """The object without its status and the fields that the server keeps up by itself."""
    metadata = {key: value for key, value in obj["metadata"].items() if key in _CHOSEN_METADATA}
    metadata["annotations"] = {k: v for k, v in annotations_of(obj).items() if k not in _CONTROLLER_ANNOTATIONS}
    metadata["labels"] = {key: value for key, value in labels_of(obj).items() if key != FENCE}
    return {key: value for key, value in obj.items() if key != "status"} | {
        "metadata": {key: value for key, value in metadata.items() if value}
    }


def selects(selector: Json | None, labels: Mapping[str, str]) -> bool:
    """Whether a LabelSelector matches. An empty one matches everything, and an absent one nothing."""
    if selector is None:
        return False
    return all(labels.get(key) == value for key, value in (selector.get("matchLabels") or {}).items()) and all(
        _holds(expression, labels) for expression in selector.get("matchExpressions") or []
    )


def _holds(expression: Json, labels: Mapping[str, str]) -> bool:
    value, values = labels.get(expression["key"]), expression.get("values") or []
    match expression["operator"]:
        case "In":
            return value in values
        case "NotIn":
            return value not in values
        case "Exists":
            return value is not None
        case "DoesNotExist":
            return value is None
        case operator:  # Gt and Lt, which only node affinity has
            if value is None or not value.lstrip("-").isdigit():
                return False
            return int(value) > int(values[0]) if operator == "Gt" else int(value) < int(values[0])


def parse_time(text: str) -> float:
    return datetime.fromisoformat(text).timestamp()


def format_time(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")


def created_at(obj: Json) -> float:
    return parse_time(obj["metadata"]["creationTimestamp"])
