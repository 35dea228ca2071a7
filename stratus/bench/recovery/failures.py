"""The failures, each of which strikes once, at one step of a run."""

import json
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, Literal, get_args

from stratus.bench.proxy import Request
from stratus.bench.recovery.processes import Child
from stratus.bench.recovery.scripts import CONTESTED
from stratus.bench.recovery.stage import Stage
from stratus.tools.kube.connection import Response

Kind = Literal[
    "dropped",
    "reply_lost",
    "delayed",
    "very_late",
    "conflict",
    "throttled",
    "server_error",
    "outage",
    "killed",
    "killed_in_flight",
    "paused",
    "other_field",
    "same_field",
    "journal_full",
]
KINDS: tuple[Kind, ...] = get_args(Kind)

LEASE_DURATION = 3
WRITE_TIMEOUT = 3
OUTAGE = LEASE_DURATION + 1
THEIRS = "their-value"


@dataclass(frozen=True)
class Failure:
    kind: Kind
    step: int  # which write it strikes; for `journal_full`, which event
    landed: bool = False  # where both can happen, whether the write reaches the server first
    silent: bool = False  # a lost request or reply is a timeout, and not a broken connection

    @property
    def settings(self) -> dict[str, int]:
        """Shorter times than the defaults, where the trial has to wait them out."""
        if self.kind in ("outage", "killed", "killed_in_flight", "paused"):
            return {"lease_duration": LEASE_DURATION}
        return {"write_timeout": WRITE_TIMEOUT} if self.silent and self.kind in ("dropped", "reply_lost") else {}

    @property
    def edited_key(self) -> str | None:
        """The key of the contested ConfigMap that a third party sets."""
        return {"other_field": "theirs", "same_field": CONTESTED[2]}.get(self.kind)


class Saboteur:
    """The proxy's meddler for one run."""

    def __init__(self, stage: Stage, failure: Failure, while_paused: Callable[[], object]) -> None:
        self.victim: Future[Child[Any]] = Future()
        self.struck: Request | None = None
        self._stage = stage
        self._failure = failure
        self._while_paused = while_paused
        self._forward = stage.proxy.forward
        self._steps = 0
        self._held: list[Request] = []
        self._outage_until = 0.0
        self._counting = threading.Lock()
        self._done: Future[None] = Future()

    def __call__(self, request: Request) -> Response | None:
        if time.monotonic() < self._outage_until:
            return None
        with self._counting:
            self._steps += request.is_step
            due = request.is_step and self._steps - 1 == self._failure.step and self._failure.kind != "journal_full"
        if due:
            self.struck = request
            try:
                return self._strike(request)
            except Exception as error:
                self._done.set_exception(error)
                raise
            finally:
                if not self._done.done():
                    self._done.set_result(None)
        response = self._forward(request)
        if self._failure.kind == "delayed" and any(held.subject == request.subject for held in self._held):
            self.deliver()  # the read-back has its answer, and it is out of date before the writer hears it
        return response

    def wait(self) -> None:
        """Until the strike is over. If it could not be carried out, this raises why."""
        if self.struck:
            self._done.result()

    def deliver(self) -> None:
        """Let the request that was held up reach the server at last."""
        with self._counting:
            held, self._held = self._held, []
        for request in held:
            self._forward(request)

    def _strike(self, request: Request) -> Response | None:
        failure = self._failure
        match failure.kind:
            case "dropped" | "reply_lost":
                if failure.kind == "reply_lost":
                    self._forward(request)
                time.sleep(failure.silent * (WRITE_TIMEOUT + 0.5))
            case "delayed" | "very_late":
                self._held.append(request)
                return _refusal(504, "Timeout")
            case "conflict":
                return _refusal(409, "Conflict")
            case "throttled":
                return _refusal(429, "TooManyRequests", {"Retry-After": "1"})
            case "server_error":
                self._land(request)
                return _refusal(500, "InternalError")
            case "outage":
                self._land(request)
                self._outage_until = time.monotonic() + OUTAGE
            case "killed":
                self._forward(request)
                self.victim.result().signal(signal.SIGKILL)
            case "killed_in_flight":
                self._held.append(request)
                self.victim.result().signal(signal.SIGKILL)
            case "paused":
                return self._pause(request)
            case _:
                response = self._land(request)
                self._stage.cluster.patch(*CONTESTED[:2], {"data": {failure.edited_key: THEIRS}})
                return response or self._forward(request)
        return None

    def _pause(self, request: Request) -> Response | None:
        victim = self.victim.result()
        victim.signal(signal.SIGSTOP)
        try:
            response = self._land(request)
            time.sleep(LEASE_DURATION + 0.5)
            self._while_paused()
            return response or self._forward(request)
        finally:
            victim.signal(signal.SIGCONT)

    def _land(self, request: Request) -> Response | None:
        return self._forward(request) if self._failure.landed else None


def _refusal(status: int, reason: str, headers: dict[str, str] | None = None) -> Response:
    body = {"kind": "Status", "apiVersion": "v1", "code": status, "reason": reason, "message": "injected by the trial"}
    return Response(status, json.dumps(body).encode(), headers or {})
