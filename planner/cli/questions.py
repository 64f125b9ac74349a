"""The command of each question, made from its record."""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import click

from planner.cli import common, flags
from planner.cli.loading import loaded
from planner.cli.places import place_of, place_options
from planner.engine.results import Answer, Options
from planner.questions import ask, every_question, find_question, read_params
from planner.questions.record import Question
from planner.render.spreadsheet import csv_text

_FOR_REVIEW = ("markdown", "junit")

_claims_option = click.option(
    "--claims-file",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    help="Write the allocated ResourceClaims here, with the status that the scheduler would give them.",
)


def names() -> list[str]:
    return list(every_question())


def command_for(name: str) -> click.Command | None:
    if (question := find_question(name)) is None:
        return None
    command = click.Command(name, help=question.help, callback=partial(_answer, name, question))
    place_options(command)
    if question.draft != "none":
        common.draft_option(command)
    common.output_option("csv", *_FOR_REVIEW)(command)
    command.params += flags.parameters([*question.param_inputs, *question.option_inputs])
    if "claims" in question.options:
        _claims_option(command)
    return command


def _answer(
    name: str,
    question: Question,
    output: str,
    drafts: tuple[str, ...] = (),
    claims_file: Path | None = None,
    **given: Any,
) -> None:
    place = place_of(given)
    if question.draft == "one workload" and not drafts:
        raise click.UsageError("give the pod or workload with -f")
    params = flags.values(question.param_inputs, given)
    read_params(name, params)  # before the slow part
    chosen = flags.values(question.option_inputs, given)
    if "namespace" in question.options:
        chosen["namespace"] = chosen.get("namespace") or place.namespace()
    if "gpu_totals" in question.options:
        chosen["gpu_totals"] = output in _FOR_REVIEW
    options = Options(**chosen, claims=claims_file is not None)
    basis = link = ""
    if place.cluster:
        from planner.cli.ask_server import ask_server  # slow to import, as is the next

        answer, basis, link = ask_server(place, name, drafts, params, options)
    else:
        with loaded(place, drafts, options) as (world, draft):
            world.last_question = question.answer is Answer  # one simulation, which need not be undone
            answer = ask(name, world, draft, params, options, common.show_progress)
    if claims_file:
        _write_claims(answer, claims_file)
    common.warn(answer.warnings)
    if output == "csv":
        sys.stdout.write(csv_text(*question.table(answer)))
    elif output in _FOR_REVIEW:
        from planner.cli.reviewing import review_text

        sys.stdout.write(review_text(output, question, answer, options, basis, link))
    else:
        common.emit(answer, output, lambda found: question.text(found, options))
    sys.exit(0 if question.passes(answer) else 1)


def _write_claims(answer: Answer, path: Path) -> None:
    from planner.sources.writing import dump_yaml_documents

    try:
        path.write_text(dump_yaml_documents(answer.resource_claims), encoding="utf-8")
    except OSError as error:
        raise click.UsageError(f"cannot write {path}: {error.strerror}") from None
