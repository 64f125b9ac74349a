"""stowplan simulate"""

import sys
from pathlib import Path
from typing import Any

import click

from planner.cli import common
from planner.cli.answer_text import answer_text
from planner.cli.loading import loaded, show_progress
from planner.engine.results import Answer, Options
from planner.questions import ask
from planner.render.summary import drafted, verdict_of


@click.command()
@common.snapshot_option
@common.draft_option
@common.output_option
@click.option("--explain", is_flag=True, help="Give every node's verdict and scores, for every pod.")
@click.option("--explain-pod", default="", metavar="NAMESPACE/NAME", help="The same for one pod.")
@click.option("--no-retry", is_flag=True, help="Try each pod once, even if a later event could help it.")
@common.kube_version_option
@common.now_option
@common.placement_options
@click.option(
    "--claims-file",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write the allocated ResourceClaims here, with the status that the scheduler would give them.",
)
def simulate(
    snapshots: tuple[str, ...], drafts: tuple[str, ...], output: str, claims_file: Path | None, **chosen: Any
) -> None:
    """Apply a draft over a snapshot, and say where each pod goes or why it does not fit.

    Without a draft, it explains the snapshot's pending pods.
    """
    options = Options(**{name: value for name, value in chosen.items() if value}, claims=claims_file is not None)
    with loaded(snapshots, drafts, options) as (world, draft):
        world.last_question = True
        answer = ask("simulate", world, draft, None, options, show_progress)
    if claims_file:
        from planner.sources.writing import dump_yaml_documents

        try:
            claims_file.write_text(dump_yaml_documents(answer.resource_claims), encoding="utf-8")
        except OSError as error:
            raise click.UsageError(f"cannot write {claims_file}: {error.strerror}") from None
    common.warn(answer.warnings)
    common.emit(answer, output, lambda found: answer_text(found, options.explain))
    sys.exit(0 if _all_drafted_fits(answer) else 1)


def _all_drafted_fits(answer: Answer) -> bool:
    """Pods that were already pending are not the draft's failure."""
    whole = answer.placements or answer.impact or answer.blocked_evictions
    return (answer.verdict if whole else verdict_of(drafted(answer))) == "fits"
