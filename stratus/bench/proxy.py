"""A proxy on loopback in front of the real API server, at which a trial can meddle with any request."""

import json
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Thread

from stratus.lab.credentials import write_kubeconfig
from stratus.tools.kube.connection import Connection, Response
from stratus.tools.kube.failures import NoReply


@dataclass
class Request:
    method: str
    url: str
    headers: dict[str, str]
    body: bytes
    arrived_at: float = field(default_factory=time.time)
    answered_at: float = 0
    reply: Response | None = None  # the API server's, whatever the client was told

    @property
    def path(self) -> str:
        return self.url.partition("?")[0]

    @property
    def is_step(self) -> bool:
        """A real write. The Lease's renewals are left out, since they come by the clock."""
        renewal = "/leases" in self.path and b"holderIdentity" not in self.body
        return self.method != "GET" and "/namespaces/" in self.path and "dryRun" not in self.url and not renewal

    @property
    def subject(self) -> str:
        """The path of the object that it is about."""
        named_in_body = self.method == "POST" and self.is_step
        return f"{self.path}/{json.loads(self.body)['metadata'].get('name')}" if named_in_body else self.path

    @property
    def role(self) -> str:
        """`object` is one of the user's; the rest is bookkeeping."""
        roles = {"/leases": "lock", "/secrets/stratus-": "witness", "/events": "event"}
        return next((role for part, role in roles.items() if part in self.subject), "object")


Meddler = Callable[[Request], Response | None]  # with no response, the client is hung up on


class Proxy(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self, upstream: Connection, kubeconfig: Path) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.meddler: Meddler = self.forward
        self.forwarded: list[Request] = []
        self.unused: dict[str, Response | None] = {}  # lists that stay empty, and the server's answer once it is known
        self.token = secrets.token_hex(16)  # it lends the lab's rights, so not to everybody on this machine
        self._upstream = upstream
        write_kubeconfig(kubeconfig, "proxy", {"server": f"http://127.0.0.1:{self.server_port}"}, self.token)

    def forward(self, request: Request) -> Response | None:
        if request.method == "GET" and (known := self.unused.get(request.path)):
            return known
        try:
            request.reply = self._upstream.send(
                request.method, request.url, None, request.body or None, request.headers
            )
        except NoReply:
            return None
        request.answered_at = time.time()
        self.forwarded.append(request)
        if request.path in self.unused and request.reply.status == 200 and b'"items":[]' in request.reply.body:
            self.unused[request.path] = request.reply
        return request.reply

    @contextmanager
    def serving(self) -> Iterator["Proxy"]:
        Thread(target=self.serve_forever, args=(0.1,), daemon=True).start()
        with self:
            try:
                yield self
            finally:
                self.shutdown()


class _Handler(BaseHTTPRequestHandler):
    server: Proxy
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self) -> None:
        try:
            super().handle()
        except ConnectionError:  # killed clients are the point
            self.close_connection = True

    def do_GET(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        headers = {name: self.headers[name] for name in ("Content-Type", "User-Agent") if name in self.headers}
        if self.headers.get("Authorization") != f"Bearer {self.server.token}":
            response: Response | None = Response(401, b"", {})
        else:
            response = self.server.meddler(Request(self.command, self.path, headers, body))
        if response is None:
            self.close_connection = True
            return
        wait = f"Retry-After: {response.headers['Retry-After']}\r\n" if "Retry-After" in response.headers else ""
        head = f"HTTP/1.1 {response.status} -\r\nContent-Length: {len(response.body)}\r\n{wait}\r\n"
        self.wfile.write(head.encode() + response.body)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_GET
