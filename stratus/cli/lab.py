"""`stratus lab`: a real cluster to try things on."""

from typing import Annotated

import typer

from stratus.cli import options as o
from stratus.cli.output import print_json

app = typer.Typer(help="Run a real one-node Kubernetes on this machine, with no Docker.", no_args_is_help=True)


@app.command()
def up(
    kubernetes: Annotated[
        str | None, typer.Option(metavar="VERSION", help="The version to run, such as 1.33.", show_default="1.34")
    ] = None,
) -> None:
    """Start the lab, fetching its tools the first time."""
    from stratus.lab import Lab

    Lab(kubernetes=kubernetes).up(_report)
    status()


@app.command()
def down() -> None:
    """Stop the lab and delete its data. The tools stay in the cache."""
    from stratus.lab import Lab

    Lab().down(_report)
    typer.echo("The lab is stopped.")


@app.command()
def status(output: o.Output = o.Format.TEXT) -> None:
    """Say whether the lab is running and how to reach it. Exits with 1 if it is not running."""
    from stratus.lab import Lab

    lab = Lab()
    state = lab.status()
    if output is o.Format.JSON:
        outcome = "running" if state.running else "stopped"
        print_json({"outcome": outcome, **state.model_dump(mode="json")})
    elif state.running:
        typer.echo(
            f"The lab is running Kubernetes {state.kubernetes} at {state.server}.\n"
            f"  kubeconfig  {state.kubeconfig}\n"
            f"  kubectl     {lab.tool('kubectl')}\n"
            f"  Prometheus  {state.prometheus}\n"
            'To use it: export KUBECONFIG="$(stratus lab kubeconfig)"'
        )
    else:
        typer.echo("The lab is not running. Start it with `stratus lab up`.")
    if not state.running:
        raise typer.Exit(1)


@app.command()
def kubeconfig() -> None:
    """Print the path of the lab's kubeconfig."""
    from stratus.lab import Lab

    lab = Lab()
    lab.require_running()
    typer.echo(lab.kubeconfig)


def _report(message: str) -> None:
    typer.echo(f"{message} …", err=True)
