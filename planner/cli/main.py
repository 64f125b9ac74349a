"""The entry point. A command's module is imported only when it runs, so that none pays for another's imports."""

import gc
import importlib
import os
import sys
import traceback
from typing import Any

import click

from planner import __version__
from planner.cli import failures
from planner.cli.common import PLUGIN_NAME

# Each command is the attribute of that name in this module of planner.cli. Any other is a question.
COMMANDS = {
    "validate": "validate",
    "compare": "compare",
    "diff": "diff",
    "fleet": "fleet",
    "snapshot": "snapshot",
    "collect": "collect",
    "topology": "collect",
    "upload": "upload",
    "serve": "serve",
    "manage": "serve",
    "token": "token",
}


class LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        from planner.cli import questions

        return [*questions.names(), *COMMANDS]

    def get_command(self, ctx: click.Context, name: str) -> click.Command | None:
        if name not in COMMANDS:
            from planner.cli import questions

            return questions.command_for(name)
        return getattr(importlib.import_module(f"planner.cli.{COMMANDS[name]}"), name)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise failures.OutputClosed from None


@click.group(cls=LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="stowplan")
def stowplan() -> None:
    """Learn whether a workload fits a Kubernetes cluster, where, and why not."""


def main(name: str = "stowplan") -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # NumPy would start a thread per core, which nothing here uses
    gc.set_threshold(100_000)  # or importing alone would set off a hundred collections that find nothing
    failures.prepare_output()
    try:
        try:
            sys.exit(stowplan(prog_name=name, standalone_mode=False))
        except SystemExit:
            sys.stdout.flush()  # an answer that cannot be written is a failure
            raise
    except (Exception, KeyboardInterrupt) as error:
        traceback.clear_frames(error.__traceback__)  # gives back the memory, if that is what ran out
        sys.exit(failures.report(error))


def kubectl_plugin() -> None:
    """`kubectl stowplan`, whose questions are about the current context unless they name another cluster."""
    main(PLUGIN_NAME)
