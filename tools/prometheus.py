"""Reads from Prometheus and Alertmanager: queries, alert rules and alerts."""

import os
import ssl
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from io import BytesIO
from pathlib import Path
from typing import Any, Self

import orjson
from pydantic import Field, model_validator

from stratus.tools.errors import StratusError
from stratus.tools.files import read_text
from stratus.tools.http import Http, Unreachable, Url, check_headers, check_url
from stratus.tools.kube.objects import Json, parse_time
from stratus.tools.model import Model, Seconds
from stratus.tools.redact import redact_text

MAX_REPLY = 32 * 2**20

Labels = dict[str, str]


class MonitoringError(StratusError):
    """Prometheus or Alertmanager is dead, is something else, or refused the request."""

    def __init__(self, message: str, remedy: str = "", status: int = 0) -> None:
        super().__init__(message, remedy)
        self.status = status


class Endpoint(Model):
    """Where a monitoring server is and how to get in. A URL alone will do."""

    url: Url = Field(description="The server's root, with its path prefix if it has one.")
    token_env: str | None = Field(None, description="The environment variable that holds a bearer token.")
    token_file: Path | None = Field(None, description="The file that holds a bearer token; read for each request.")
    ca_file: Path | None = Field(None, description="The PEM file of a private certificate authority.")
    headers: dict[str, str] = Field({}, description="Extra headers, such as X-Scope-OrgID for a tenant.")
    timeout: Seconds = Field(4, gt=0, description="How long one request may take.")

    @model_validator(mode="before")
    @classmethod
    def _from_url(cls, value: Any) -> Any:
        return {"url": check_url(value)} if isinstance(value, str) else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.token_env and self.token_file:
            raise ValueError("give token_env or token_file, not both")
        if "?" in self.url or "#" in self.url:
            raise ValueError("give the server's root, with no query")
        check_headers(self.url, self.headers | ({"Authorization": ""} if self.token_env or self.token_file else {}))
        return self


@dataclass(frozen=True)
class Sample:
    labels: Labels
    value: float


@dataclass(frozen=True)
class Alert:
    labels: Labels
    summary: str = ""
    since: float | None = None
    pending: bool = False

    @property
    def name(self) -> str:
        return self.labels.get("alertname", "")


@dataclass(frozen=True)
class Rule:
    name: str
    query: str
    labels: Labels = field(default_factory=dict)
    health: str = "ok"  # `unknown` until its first evaluation, `err` if the last one failed
    alerts: tuple[Alert, ...] = ()


class Server:
    product: str

    def __init__(self, http: Http, endpoint: Endpoint) -> None:
        self._http = http
        self._endpoint = endpoint
        self._title = f"{self.product} at {redact_text(endpoint.url)}"
        self._remedy = f"Check the `{self.product.lower()}` setting, with its path prefix; `stratus init` looks for it."

    def _get(self, path: str) -> Any:
        endpoint = self._endpoint
        try:
            reply = self._http.send(
                endpoint.url.rstrip("/") + path,
                headers=endpoint.headers | self._authorization(),
                timeout=endpoint.timeout,
                limit=MAX_REPLY,
                ca_file=self._ca_file,
            )
        except Unreachable as error:
            remedy = "Set ca_file to its authority's certificate." if "CERTIFICATE" in error.message else self._remedy
            raise MonitoringError(f"Cannot reach {self._title}: {error.message}.", remedy) from None
        if reply.truncated:
            raise MonitoringError(f"{self._title} sent more than {MAX_REPLY // 2**20} MiB.", "Narrow the query.")
        if reply.status in (401, 403):
            remedy = "Give it credentials with token_env, token_file or headers."
            raise MonitoringError(f"{self._title} answered {reply.status}.", remedy, reply.status)
        try:
            content = orjson.loads(reply.body)
        except orjson.JSONDecodeError:
            content = None
        if reply.status != 200:
            said = f": {str(content['error'])[:300]}" if isinstance(content, dict) and "error" in content else ""
            raise MonitoringError(f"{self._title} answered {reply.status}{said}.", self._remedy, reply.status)
        return content

    def _parse(self, read: Callable[[], Any]) -> Any:
        try:
            return read()
        except (LookupError, TypeError, ValueError, AttributeError):
            raise MonitoringError(f"{self._title} does not answer like {self.product}.", self._remedy) from None

    def _authorization(self) -> dict[str, str]:
        variable, file = self._endpoint.token_env, self._endpoint.token_file
        if not variable and not file:
            return {}
        try:
            token = (read_text(file) if file else os.environ.get(str(variable), "")).strip()
        except StratusError as error:
            raise MonitoringError(error.message, "Check token_file.") from None
        if not (token and token.isascii() and token.isprintable()):
            raise MonitoringError(f"There is no token for {self.product} in {file or f'${variable}'}.", "Put it there.")
        return {"Authorization": f"Bearer {token}"}

    @cached_property
    def _ca_file(self) -> Path | None:
        if file := self._endpoint.ca_file:
            try:
                ssl.create_default_context(cafile=file.expanduser())
            except OSError:
                raise MonitoringError(f"Cannot read a certificate from {file}.", "Check ca_file.") from None
        return file


class Prometheus(Server):
    product = "Prometheus"

    def check(self) -> None:
        self.query("vector(1)")

    def query(self, promql: str) -> list[Sample]:
        """The value of an expression now."""

        def read() -> list[Sample]:
            result = self._client.custom_query(promql)
            if result and not isinstance(result[0], dict):  # a scalar
                return [Sample({}, float(result[1]))]
            if result and "value" not in result[0]:
                raise MonitoringError(f"{promql!r} gives no plain number.", "Wrap it in a function such as rate().")
            return [Sample(series["metric"], float(series["value"][1])) for series in result]

        return list(self._parse(read))

    def rules(self) -> list[Rule]:
        """The alert rules, each with its pending and firing alerts. A server that only answers queries has none."""
        try:
            content = self._get("/api/v1/rules?type=alert")
        except MonitoringError as error:
            if error.status not in (404, 501):
                raise
            self.check()
            return []

        def read() -> list[Rule]:
            groups = content["data"]["groups"] or []
            return [_rule(rule) for group in groups for rule in group["rules"] or [] if rule["type"] == "alerting"]

        return list(self._parse(read))

    def _complete(self, path: str) -> bytes:
        """The client drops warnings, and would pass a partial answer off as whole."""
        content = self._get(path)
        if partial := [warning for warning in content.get("warnings") or [] if not warning.startswith("PromQL ")]:
            raise MonitoringError(f"{self._title} gave a partial answer: {partial[0][:300]}.")
        return orjson.dumps(content)

    @cached_property
    def _client(self) -> Any:
        """The library's client on our transport, which has svc://, a deadline and no slow retries."""
        import requests
        from prometheus_api_client import PrometheusConnect

        fetch = self._complete

        class Adapter(requests.adapters.HTTPAdapter):
            def send(self, request: requests.PreparedRequest, *_: Any, **__: Any) -> requests.Response:
                response = requests.Response()
                response.status_code, response.raw = 200, BytesIO(fetch(request.path_url))
                return response

        root = "http://prometheus.invalid"  # never dialled; requests encodes a query only for http URLs
        session = requests.Session()
        session.trust_env = False
        client = PrometheusConnect(root, session=session)
        session.mount(root, Adapter())  # after the client, which mounts its own
        return client


class Alertmanager(Server):
    product = "Alertmanager"

    def check(self) -> None:
        self.alerts()

    def alerts(self) -> list[Alert]:
        """Every firing alert, silenced and inhibited ones too."""
        content = self._get("/api/v2/alerts?active=true&silenced=true&inhibited=true")
        return list(self._parse(lambda: [_alert(alert) for alert in content[:]]))  # only a list can be sliced


def _rule(rule: Json) -> Rule:
    alerts = tuple(_alert(alert) for alert in rule.get("alerts") or [] if alert.get("state") != "inactive")
    return Rule(rule["name"], rule["query"], rule.get("labels") or {}, rule.get("health", "ok"), alerts)


def _alert(alert: Json) -> Alert:
    notes, since = alert.get("annotations") or {}, alert.get("activeAt") or alert.get("startsAt")
    summary = notes.get("summary") or notes.get("description") or notes.get("message") or ""
    return Alert(dict(alert["labels"]), summary, parse_time(since) if since else None, alert.get("state") == "pending")
