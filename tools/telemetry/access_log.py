"""Reads one line of an access log, in the formats that common servers, proxies and frameworks write by default."""

import re
from typing import NamedTuple

_METHOD = r"(?P<method>GET|HEAD|POST|PUT|PATCH|DELETE|OPTIONS)"
_PATH = r'(?P<path>/[^\s"?\\]*)'
_STATUS = r"(?P<status>[1-5]\d\d)\b"
_FORMATS = [
    re.compile(pattern)
    for pattern in (
        # The common log format and its relatives: nginx, Apache, gunicorn, uvicorn, Envoy, Traefik; and morgan's.
        rf'\b{_METHOD} {_PATH}\S*(?: HTTP/[\d.]+"?)?(?: -)? {_STATUS}',
        rf'\| {_STATUS} \|.*\| {_METHOD} +"{_PATH}',  # Gin
        rf"\bCompleted {_STATUS} [A-Z][\w ]* in \d",  # Rails, which names the path on another line
    )
]
# JSON and logfmt, where the fields come in any order.
_IS = r'"?[:=] ?"?'
_STATUS_FIELD = re.compile(rf"(?i:status(?:_?code)?|response_?code){_IS}{_STATUS}")
_METHOD_FIELD = re.compile(rf"\b{_METHOD}\b")
_PATH_FIELD = re.compile(rf"(?:(?i:path|ur[il]|route|target){_IS}|[A-Z]{{3}} ){_PATH}")
_VARIABLE = re.compile(r"/(?!v\d+(?:/|$))[^/]*\d[^/]*")
# The combined format has it after the referrer. A server may leave it out when its handler has crashed.
_AGENT = re.compile(rf'"[^"]*" "\w|(?i:user[_-]?agent){_IS}(?!null)\w')
ROUTE_DEPTH = 3
PROBE_AGENT = "stratus-probe"


class Probed(NamedTuple):
    service: str
    method: str
    path: str  # without its query


class Access(NamedTuple):
    method: str
    path: str  # without its query
    status: int

    @property
    def route(self) -> str:
        return route_of(self.method, self.path)

    @property
    def failed(self) -> bool:
        return is_server_error(self.status)

    @property
    def refused(self) -> bool:
        return 400 <= self.status < 500


def parse(line: str) -> Access | None:
    for pattern in _FORMATS:
        if match := pattern.search(line):
            fields = match.groupdict()
            return Access(fields.get("method", ""), fields.get("path", ""), int(match["status"]))
    if (status := _STATUS_FIELD.search(line)) and (method := _METHOD_FIELD.search(line)):
        path = _PATH_FIELD.search(line)
        return Access(method["method"], path["path"], int(status["status"])) if path else None
    return None


def has_agent(line: str) -> bool:
    return bool(_AGENT.search(line))


def is_from_user(line: str) -> bool:
    """As far as its user agent tells, where one is logged."""
    return not any(agent in line for agent in ("kube-probe/", "Prometheus/", PROBE_AGENT))


def route_of(method: str, path: str) -> str:
    """What requests for different items have in common: `GET /orders/*`."""
    head = "/".join(path.partition("?")[0].split("/")[: ROUTE_DEPTH + 1])
    return f"{method} {_VARIABLE.sub('/*', head)[:80]}".strip()


def is_server_error(status: int) -> bool:
    """501 and 505 answer a client that asks for what the server never offered."""
    return status >= 500 and status not in (501, 505)
