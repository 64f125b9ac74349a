"""stowplan compare"""

import sys
from typing import Any, NoReturn

import click
import msgspec

from planner.cli import common, flags
from planner.cli.ask_server import ask_server
from planner.cli.loading import loaded
from planner.cli.places import Place, place_of, place_options
from planner.engine.results import Options
from planner.engine.world import World
from planner.kube.kinds import Obj, dig
from planner.kube.requests import is_extended
from planner.questions import ask
from planner.questions import compare as comparing
from planner.questions.differences import differences, with_totals
from planner.questions.inputs import PLACING, option_inputs
from planner.questions.replay import checked_trace
from planner.questions.replaying.answer import ReplayAnswer
from planner.questions.replaying.comparing import compare_replays
from planner.questions.simulate import passes, simulate
from planner.questions.strategies import CONFIGURATION, STRATEGIES, configured
from planner.render.spreadsheet import csv_text
from planner.render.text import shortened, table

Paths = tuple[str, ...]
_OPTIONS = option_inputs(PLACING)


@click.command(params=flags.parameters(_OPTIONS))
@place_options
@common.draft_option
@common.output_option("csv")
@click.option("--other-snapshot", multiple=True, metavar="PATH", help="The second run's cluster. Repeats.")
@click.option("--other-draft", multiple=True, metavar="PATH", help="The second run's draft. Repeats.")
@click.option("--strategies", is_flag=True, help="Compare spreading with bin-packing.")
@click.option("--jobs", metavar="FILE", help="Compare two replays of this trace.")
@click.option("--empty", is_flag=True, help="With --jobs: start without the snapshot's own jobs.")
def compare(
    drafts: Paths,
    output: str,
    other_snapshot: Paths,
    other_draft: Paths,
    strategies: bool,
    jobs: str | None,
    empty: bool,
    **chosen: Any,
) -> None:
    """Simulate or replay twice, with another draft, snapshot or strategy, and show what differs.

    Exits 1 unless everything drafted fits both times. To compare two snapshots' inventories, use diff.
    """
    if strategies == bool(other_snapshot or other_draft):
        raise click.UsageError("give --strategies, or else --other-draft or --other-snapshot")
    options = Options(**flags.values(_OPTIONS, chosen))
    place = place_of(chosen)
    if strategies and place.cluster:
        raise click.UsageError("--strategies needs the cluster itself: give -s or --context, or use the Plan page")
    runs = [(place, drafts)]
    if not strategies:
        runs.append((Place(other_snapshot) if other_snapshot else place, other_draft or drafts))
    if not strategies and [path for where, files in runs for path in (*where.snapshots, *files)].count("-") > 1:
        raise click.UsageError("standard input (-) can be read only once, and both runs would need it")
    question, params = ("replay", {"jobs": checked_trace(jobs), "empty": empty}) if jobs else ("simulate", {})
    answers: list[Any] = []
    for where, files in runs:
        own = msgspec.structs.replace(options, namespace=options.namespace or where.namespace())
        if where.cluster:
            answers.append(ask_server(where, question, files, params, own).answer)
            continue
        with loaded(where, files, own) as (world, draft):
            variants = _strategy_drafts(world, draft) if strategies else [draft]
            for variant in variants:
                if jobs:
                    answers.append(ask(question, world, variant, params, own, common.show_progress))
                else:
                    answers.append(simulate(world, variant, own, common.show_progress))
    names = ("spreading", "bin-packing") if strategies else ("the first run", "the second run")
    common.warn(dict.fromkeys(warning for answer in answers for warning in answer.warnings))
    if jobs:
        _show_replays(answers, names, output)
    found = comparing.compare(answers[0], answers[1], names)
    if output == "csv":
        sys.stdout.write(csv_text(*with_totals(found, names)))
    else:
        common.emit(found, output, lambda _: _as_text(found, names))
    sys.exit(0 if all(map(passes, answers)) else 1)


def _show_replays(answers: list[ReplayAnswer], names: tuple[str, str], output: str) -> NoReturn:
    found = compare_replays(answers[0], answers[1], names)
    if output == "csv":
        sys.stdout.write(csv_text(*found.table(names)))
    else:
        common.emit(found, output, lambda _: found.text(names))
    sys.exit(0 if all(answer.known for answer in answers) else 1)


def _as_text(found: comparing.Comparison, names: tuple[str, str]) -> str:
    facts = {
        "pods placed": "placed",
        "not placed": "unplaced",
        "nodes used": "nodes",
        "most on a node": "most_on_a_node",
        "devices taken": "devices",
        "pods preempted": "preempted",
    }
    totals = [[label, getattr(found.first, field), getattr(found.second, field)] for label, field in facts.items()]
    sections = [found.summary, table(["", *names], totals), shortened(*differences(found, names))]
    return "\n\n".join(filter(None, sections))


def _strategy_drafts(world: World, draft: list[Obj]) -> list[list[Obj]]:
    objects = world.cluster.objects
    offered = (name for node in objects.of("Node") for name in dig(node, "status", "allocatable") or ())
    resources = set(filter(is_extended, offered))
    known = [*objects.of(CONFIGURATION), *draft]
    return [[*draft, configured(known, strategy, resources)] for strategy in STRATEGIES.values()]
