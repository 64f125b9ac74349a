"""Options and output that the offline commands share."""

import sys
from collections.abc import Callable, Iterable
from typing import Any

import click
import msgspec

from planner.engine.wording import printable

PLUGIN_NAME = "kubectl stowplan"

SNAPSHOT_HELP = "The cluster: a file, a folder, an archive or - for standard input. Repeats."


def output_option(*more: str) -> Callable[[Any], Any]:
    formats = click.Choice(["table", "json", "yaml", *more])
    return click.option("-o", "--output", type=formats, default="table", show_default=True)


snapshot_option = click.option(
    "-s", "--snapshot", "snapshots", multiple=True, required=True, metavar="PATH", help=SNAPSHOT_HELP
)
draft_option = click.option(
    "-f", "--filename", "drafts", multiple=True, metavar="PATH", help="The draft, in the same forms. Repeats."
)
now_option = click.option("--now", metavar="RFC3339", help="The time to assume. Default: the snapshot's.")


def warn(warnings: Iterable[object]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {printable(str(warning))}", err=True)


def show_progress(fraction: float, text: str) -> None:
    """One line on a terminal, overwritten as the work goes on."""
    if sys.stderr.isatty():
        click.echo(f"\r\x1b[K{printable(text)}", err=True, nl=False)


def emit(answer: Any, output: str, as_text: Callable[[Any], str]) -> None:
    """Write an answer (a msgspec Struct or plain data) to standard output."""
    if output == "json":
        click.echo(msgspec.json.format(msgspec.json.encode(answer), indent=2), nl=False)  # a newline would copy it all
        click.echo()
    elif output == "yaml":
        from planner.sources.writing import dump_yaml

        sys.stdout.write(dump_yaml(msgspec.json.decode(msgspec.json.encode(answer))))
    else:
        sys.stdout.write(printable(as_text(answer)) + "\n")
