"""`stratus demo`."""

from typing import Annotated

import typer

from stratus.cli import options as o


def demo(
    context: Annotated[str | None, typer.Option(help="Use this cluster of yours in place of the lab.")] = None,
    kubeconfig: o.Kubeconfig = None,
    keep: Annotated[bool, typer.Option(help="Leave the shop, and the lab, running afterwards.")] = False,
    output: o.Output = o.Format.TEXT,
) -> None:
    """Start the lab, break the sample shop, and watch the repair."""
    from stratus.cli.demo.play import Demo
    from stratus.cli.screen import Screen

    if kubeconfig and not context:
        raise typer.BadParameter("also name the cluster with --context", param_hint="--kubeconfig")
    screen = Screen(output)
    show = Demo(screen, keep=keep)
    report = show.on_cluster(kubeconfig, context) if context else show.here()
    screen.conclude(report)
    raise typer.Exit(0 if report.outcome == "incident" else report.exit_code)  # a recording is only diagnosed
