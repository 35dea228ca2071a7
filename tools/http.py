"""One way to send a request, whether straight to a host or to a Service through the API server.

Behind the service proxy a failure has two possible authors. The app's is a reply or `Unreachable`; the API server's
is a `ClusterError`, and says nothing about the app.
"""

import re
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
from urllib.parse import quote, unquote, urlsplit

import orjson
from pydantic import AfterValidator

from stratus.tools.errors import StratusError
from stratus.tools.kube.failures import ApiError, ClusterError, NoReply
from stratus.tools.kube.objects import Json, Ref
from stratus.tools.kube.reader import Reader
from stratus.tools.redact import redact_text
from stratus.tools.waiting import within

MAX_BODY = 2**20
API_SERVER_CHECK = 2.0

_FORMS = "write http(s)://HOST/PATH or svc://NAME[.NAMESPACE]:PORT/PATH"
_LABEL = r"[a-z0-9](?:[-a-z0-9]*[a-z0-9])?"
_SERVICE_URL = re.compile(rf"svc://({_LABEL})(?:\.({_LABEL}))?:({_LABEL})([/?][^#]*)?")
_NO_BACKEND = ("no endpoints available", "no service port")


class Unreachable(StratusError):
    """The request got no answer from its target."""

    @property
    def refused(self) -> bool:
        """Whether the host was reached, and nothing listens on the port."""
        return "connection refused" in self.message.lower()


class NoBackend(Unreachable):
    """The Service is missing, lacks the port or has no ready pod."""


class ProxyForbidden(StratusError):
    """Our identity may not use the service proxy."""


@dataclass(frozen=True)
class Reply:
    status: int
    body: bytes
    seconds: float
    truncated: bool = False


@dataclass(frozen=True)
class ServiceUrl:
    service: Ref
    port: str
    path: str

    @classmethod
    def parse(cls, url: str, namespace: str) -> "ServiceUrl | None":
        """The parts of a svc:// URL, or None for any other."""
        if not (match := _SERVICE_URL.fullmatch(url)):
            return None
        return cls(Ref("Service", match[1], match[2] or namespace), match[3], match[4] or "/")


def check_url(url: str) -> str:
    shown = repr(redact_text(url))
    if re.search(r"[\x00-\x20\x7f]", url):
        raise ValueError(f"{shown} has a space or a control character; percent-encode it")
    if service := ServiceUrl.parse(url, ""):
        if service.port.isdigit() and not 0 < int(service.port) < 2**16:
            raise ValueError(f"{shown} has a port outside 1 to 65535")
        if ".." in unquote(service.path.partition("?")[0]).split("/"):
            raise ValueError(f"{shown} leaves the Service; write the path without `..`")
        return url
    if re.fullmatch(r"svc://[^:/]+(/.*)?", url):
        raise ValueError(f"{shown} has no port; write svc://NAME[.NAMESPACE]:PORT/PATH")
    try:
        parts = urlsplit(url)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:
        raise ValueError(f"{shown} is not a URL; {_FORMS}")
    return url


Url = Annotated[str, AfterValidator(check_url)]


def check_headers(url: str, headers: Mapping[str, str]) -> None:
    for name, value in headers.items():
        if not re.fullmatch(r"[\w!#$%&'*+.^`|~-]+", name, re.ASCII) or not (value.isascii() and value.isprintable()):
            raise ValueError(f"the header {name!r} has a character that HTTP does not allow")
        if url.startswith("svc:") and name.lower().startswith(("authorization", "impersonate-")):
            raise ValueError(f"the API server does not pass {name} on to a Service; use an http(s):// URL")


class Http:
    def __init__(self, reader: Reader, namespace: str) -> None:
        self._reader = reader
        self.namespace = namespace  # of svc:// URLs that name none

    def send(
        self,
        url: str,
        *,
        method: str = "GET",
        body: bytes | None = None,
        headers: Mapping[str, str] | None = None,
        timeout: float = 5,
        limit: int = MAX_BODY,
        ca_file: Path | None = None,
    ) -> Reply:
        """One request, once, with no redirect followed. `timeout` covers all of it, and `limit` cuts the body."""
        started = time.monotonic()
        if target := ServiceUrl.parse(url, self.namespace):
            status, content = self._proxied(target, method, body, headers, timeout, max(limit + 1, 4096))
        else:
            try:
                status, content = within(timeout, lambda: _direct(url, method, body, headers, timeout, limit, ca_file))
            except TimeoutError:
                raise Unreachable(f"no answer in {timeout:g} s") from None
        return Reply(status, content[:limit], time.monotonic() - started, len(content) > limit)

    def _proxied(
        self,
        target: ServiceUrl,
        method: str,
        body: bytes | None,
        headers: Mapping[str, str] | None,
        timeout: float,
        limit: int,
    ) -> tuple[int, bytes]:
        path = quote(target.path, safe="%/?&=:@!$'()*+,;")
        try:
            reply = within(
                timeout,
                lambda: self._reader.proxy(
                    target.service,
                    target.port,
                    path,
                    method=method,
                    body=body,
                    headers=headers,
                    timeout=timeout,
                    limit=limit,
                ),
            )
        except (TimeoutError, NoReply) as error:
            if isinstance(error, NoReply) and not error.sent:
                raise
            self._require_api_server(target.service)
            broke = isinstance(error, NoReply) and not error.timed_out
            raise Unreachable("the connection broke" if broke else f"no answer in {timeout:g} s") from None
        if reply.status == 429 and reply.body.startswith(b"Too many requests, please try again later"):
            raise ApiError(429, "TooManyRequests", "it is shedding load")
        if reply.status >= 400 and reply.is_status:
            raise _blame(reply.status, orjson.loads(reply.body), target)
        return reply.status, reply.body

    def _require_api_server(self, service: Ref) -> None:
        """Silence is the app's only if the API server answers something else."""
        try:
            within(API_SERVER_CHECK, lambda: self._reader.get(service))
        except TimeoutError:
            raise ClusterError(f"The API server at {self._reader.server} does not answer.") from None
        except ApiError as error:
            if error.transient:
                raise


def _blame(status: int, failure: Json, target: ServiceUrl) -> StratusError:
    message = str(failure.get("message", ""))
    if status == 403:
        problem = f"This identity may not use services/proxy in namespace {target.service.namespace}."
        return ProxyForbidden(problem, "`stratus init --rbac` prints the roles that Stratus needs.")
    if status == 404 or message.startswith(_NO_BACKEND):
        return NoBackend(message)
    if message.startswith("error trying to reach service") and "No agent available" not in message:  # Konnectivity
        return Unreachable(message.partition(": ")[2])
    return ApiError(status, failure.get("reason", ""), message)


def _direct(
    url: str,
    method: str,
    body: bytes | None,
    headers: Mapping[str, str] | None,
    timeout: float,
    limit: int,
    ca_file: Path | None,
) -> tuple[int, bytes]:
    """On a new connection each time, since a kept one may lead to a pod that new callers no longer reach."""
    import requests  # slow to import, and many runs have only svc:// URLs

    deadline, content = time.monotonic() + timeout, bytearray()
    try:
        with requests.request(
            method,
            url,
            data=body,
            headers=dict(headers or {}),
            auth=None if urlsplit(url).username else lambda request: request,  # or ~/.netrc would replace a token
            timeout=timeout,
            verify=str(ca_file.expanduser()) if ca_file else True,
            allow_redirects=False,
            stream=True,
        ) as response:
            for chunk in response.iter_content(16384):
                content += chunk
                if time.monotonic() > deadline:
                    raise TimeoutError
                if len(content) > limit:
                    break
            return response.status_code, bytes(content)
    except requests.Timeout:
        raise TimeoutError from None
    except requests.RequestException as error:
        raise Unreachable(_root_cause(error)) from None


def _root_cause(error: BaseException) -> str:
    while cause := error.__cause__ or error.__context__:
        error = cause
    return redact_text(str(getattr(error, "strerror", None) or error))
