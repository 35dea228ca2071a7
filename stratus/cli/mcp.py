"""`stratus mcp`."""

import signal
from typing import Annotated

import typer

from stratus.cli import options as o
from stratus.cli.output import needing_extra


def mcp(
    namespace: o.Namespace = None,
    context: o.Context = None,
    kubeconfig: o.Kubeconfig = None,
    config: o.ConfigFile = None,
    prometheus: o.Prometheus = None,
    probes: o.Probes = None,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Let `try` write whatever the policy allows.")] = False,
) -> None:
    """Serve another agent over MCP on stdio. It gets the read tools, diagnose and a transactional try."""
    from stratus.config import load_config

    with needing_extra("mcp"):
        from stratus.mcp.server import build

    settings = load_config(
        config, namespace=namespace, context=context, kubeconfig=kubeconfig, prometheus=prometheus, probes=probes
    )
    server = build(settings, yes=yes)
    for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) is not signal.SIG_IGN:
            signal.signal(stop, signal.SIG_DFL)  # this process holds no transaction, and its end aborts any worker's
    server.run("stdio")
