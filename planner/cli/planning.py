"""The capacity questions: stowplan fit, domains, size, lose, sweep, waste and compare."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, NoReturn

import click
import msgspec

from planner.cli import common, planning_text
from planner.cli.answer_text import answer_text
from planner.cli.loading import loaded, show_progress
from planner.engine.results import Answer, Options
from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.kinds import OWN_API, ZONE, Obj, dig, labels_of, name_of
from planner.kube.requests import is_extended
from planner.kube.typed import convert
from planner.questions import ask, read_params
from planner.questions import compare as comparing
from planner.questions.common import Table
from planner.questions.differences import differences
from planner.questions.hardware import Hardware
from planner.questions.simulate import simulate
from planner.questions.strategies import CONFIGURATION, STRATEGIES, configured
from planner.render.summary import drafted, verdict_of
from planner.scenarios.exports import CSV_HEADER, csv_rows
from planner.scenarios.spreadsheet import csv_text
from planner.survey.pools import node_pool

Paths = tuple[str, ...]


def _question(command: Callable[..., None]) -> click.Command:
    """A command with the options that every question takes. Those named as fields of `Options` come as keywords."""
    formats = click.Choice(["table", "json", "yaml", "csv"])
    for option in (
        common.now_option,
        common.kube_version_option,
        click.option("--no-retry", is_flag=True, help="Try each pod once, even if a later event could help it."),
        common.placement_options,
        click.option("-o", "--output", type=formats, default="table", show_default=True),
        common.draft_option,
        common.snapshot_option,
    ):
        command = option(command)
    return click.command()(command)


def _labels(context: click.Context, parameter: click.Parameter, given: Paths) -> dict[str, str]:
    pairs = [pair.partition("=") for text in given for pair in text.split(",")]
    if not all(key and equals and not key.endswith("!") and "=" not in value for key, equals, value in pairs):
        raise click.BadParameter("write KEY=VALUE")
    return {key: value for key, _, value in pairs}


_selector_option = click.option(
    "-l", "--selector", multiple=True, callback=_labels, metavar="KEY=VALUE", help="Nodes with these labels. Repeats."
)
_drain_option = click.option(
    "--drain", is_flag=True, help="Drain rather than remove, so that PodDisruptionBudgets apply."
)


def _options(chosen: dict[str, Any]) -> Options:
    return Options(**{name: value for name, value in chosen.items() if value})


def _write(answer: Any, output: str, as_text: Callable[[Any], str], as_table: Callable[[], Table]) -> None:
    if output == "csv":
        sys.stdout.write(csv_text(*as_table()))
    else:
        common.emit(answer, output, as_text)


def _ask(name: str, params: Obj, snapshots: Paths, drafts: Paths, output: str, **chosen: Any) -> NoReturn:
    read_params(name, params)  # before the slow part
    options = _options(chosen)
    with loaded(snapshots, drafts, options) as (world, draft):
        answer = ask(name, world, draft, params, options, show_progress)
    common.warn(answer.warnings)
    _write(answer, output, planning_text.report_text, answer.table)
    sys.exit(0 if answer.verdict == "fits" else 1)


@_question
@click.option("--limit", type=click.IntRange(min=1), metavar="PODS", help="Stop counting here. Default: 100,000.")
@click.option("--wanted", type=click.IntRange(min=1), metavar="COPIES", help="Exit 1 if fewer fit. Default: 1.")
def fit(limit: int | None, wanted: int | None, **rest: Any) -> None:
    """Count how many copies of the draft's one pod or workload fit.

    It also says where they go, and what runs out first on each kind of node.
    """
    if not rest["drafts"]:
        raise click.UsageError("give the pod or workload to count with -f")
    _ask("fit", {"limit": limit, "wanted": wanted}, **rest)


@_question
@click.option("--label", required=True, metavar="LABEL", help="The node label, such as nvidia.com/gpu.clique.")
def domains(label: str, **rest: Any) -> None:
    """Say whether the draft fits whole inside one value of a node label.

    With or without a draft, it lists the free GPUs of each domain.
    """
    _ask("domains", {"label": label}, **rest)


@_question
@click.option("--like", multiple=True, metavar="NODE[=PRICE]", help="A node that may be copied. Repeats.")
@click.option(
    "--hardware",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A YAML or JSON description of a node that you do not own yet, or a list of them. Repeats.",
)
def size(like: Paths, hardware: tuple[Path, ...], **rest: Any) -> None:
    """Find the fewest nodes to add so that the draft and the pending pods fit.

    With a price for every candidate, it finds the cheapest mix. Exits 1 if no number of nodes would help.
    """
    candidates = [*map(_copy_of, like), *(candidate for path in hardware for candidate in _described_in(path))]
    if not candidates:
        raise click.UsageError("say what may be added, with --like NODE or --hardware FILE")
    _ask("size", {"candidates": candidates}, **rest)


def _copy_of(text: str) -> Obj:
    name, priced, price = text.partition("=")
    try:
        return {"like": name, "price": float(price) if priced else None}
    except ValueError:
        raise click.BadParameter(f"{price!r} is not a price; write NODE=12.5", param_hint="--like") from None


def _described_in(path: Path) -> list[Obj]:
    try:
        written = msgspec.yaml.decode(path.read_bytes())
    except (msgspec.DecodeError, RecursionError, ValueError) as error:
        raise InputError(f"is not YAML or JSON: {error}", source=str(path)) from None
    candidates = []
    for entry in written if isinstance(written, list) else [written]:
        price = entry.pop("price", None) if isinstance(entry, dict) else None
        try:
            candidates.append({"hardware": msgspec.to_builtins(convert(entry, Hardware)), "price": price})
        except InputError as error:
            raise error.within(source=str(path)) from None
    return candidates


@_question
@click.option("--node", "nodes", multiple=True, metavar="NAME", help="A node. Repeats.")
@click.option("--pool", "pools", multiple=True, metavar="NAME", help="Every node of a pool. Repeats.")
@click.option("--zone", "zones", multiple=True, metavar="NAME", help="Every node of a zone. Repeats.")
@_selector_option
@click.option("--device", "devices", multiple=True, metavar="NODE/DEVICE", help="A DRA device that fails. Repeats.")
@_drain_option
def lose(
    snapshots: Paths,
    drafts: Paths,
    output: str,
    nodes: Paths,
    pools: Paths,
    zones: Paths,
    selector: dict[str, str],
    devices: Paths,
    drain: bool,
    **chosen: Any,
) -> None:
    """Lose nodes or devices, and see which pods move and which are stranded.

    Exits 1 if a pod is stranded, or a PodDisruptionBudget blocks the drain.
    """
    if not (nodes or pools or zones or selector or devices):
        raise click.UsageError("say what is lost, with --node, --pool, --zone, --selector or --device")
    if not all("/" in device for device in devices):
        raise click.BadParameter("write NODE/DEVICE", param_hint="--device")
    options = _options(chosen)
    with loaded(snapshots, drafts, options) as (world, draft):
        names = [*nodes, *_members(world, "pool", pools), *_members(world, "zone", zones)]
        steps = [{"failDevice": dict(zip(("node", "device"), text.split("/", 1), strict=True))} for text in devices]
        lost: Obj = {"drain" if drain else "removeNodes": {"nodes": names, "selector": selector}}
        changes = {"apiVersion": OWN_API, "kind": "Changes", "steps": [*steps, lost] if names or selector else steps}
        try:
            answer = simulate(world, [*draft, changes], options, show_progress)
        except InputError as error:
            # The steps came from the command line, so there is no file or field to point at.
            raise (InputError(error.message) if getattr(error, "index", -1) == len(draft) else error) from None
    common.warn(answer.warnings)
    _write(answer, output, answer_text, lambda: (list(CSV_HEADER), [list(row) for row in csv_rows(answer)]))
    sys.exit(0 if verdict_of(drafted(answer)) == "fits" and not answer.blocked_evictions else 1)


def _members(world: World, noun: str, wanted: Paths) -> list[str]:
    """The nodes of these pools, or zones."""
    groups = {
        name_of(node): node_pool(labels_of(node)) if noun == "pool" else labels_of(node).get(ZONE, "")
        for node in world.cluster.objects.of("Node")
    }
    known = sorted(set(groups.values()) - {""})
    for name in wanted:
        if name not in known:
            raise InputError(f"there is no {noun} {name}; the snapshot has {', '.join(known[:20]) or 'none'}")
    return [node for node, group in groups.items() if group in wanted]


@_question
@click.option("--by", default="", metavar="LABEL", help='Lose each value of this label, or each "zone". Default: node.')
@click.option("--pool", default="", metavar="NAME", help="Try only the nodes of this pool.")
@_selector_option
@_drain_option
def sweep(by: str, pool: str, selector: dict[str, str], drain: bool, **rest: Any) -> None:
    """Lose each node or zone in turn, and rank the losses that strand pods.

    Exits 1 if there is one that the cluster cannot absorb.
    """
    label = {"zone": ZONE, "node": ""}.get(by, by)
    _ask("sweep", {"label": label, "pool": pool, "selector": selector, "mode": "drain" if drain else "remove"}, **rest)


@_question
def waste(**rest: Any) -> None:
    """Find the free GPUs that none of the cluster's own workloads could use.

    It gives the cause for each, and moves that would free whole nodes. Exits 1 if any is wasted.
    """
    _ask("waste", {}, **rest)


@_question
@click.option("--other-snapshot", multiple=True, metavar="PATH", help="The second run's cluster. Repeats.")
@click.option("--other-draft", multiple=True, metavar="PATH", help="The second run's draft. Repeats.")
@click.option("--strategies", is_flag=True, help="Compare spreading with bin-packing.")
def compare(
    snapshots: Paths,
    drafts: Paths,
    output: str,
    other_snapshot: Paths,
    other_draft: Paths,
    strategies: bool,
    **chosen: Any,
) -> None:
    """Simulate twice, with another draft, snapshot or strategy, and show what differs.

    Exits 1 unless everything drafted fits both times. To compare two snapshots' inventories, use diff.
    """
    if strategies == bool(other_snapshot or other_draft):
        raise click.UsageError("give --strategies, or else --other-draft or --other-snapshot")
    options, second = _options(chosen), (other_snapshot or snapshots, other_draft or drafts)
    if not strategies and [*snapshots, *drafts, *second[0], *second[1]].count("-") > 1:
        raise click.UsageError("standard input (-) can be read only once, and both runs would need it")
    answers: list[Answer] = []
    for inputs in [(snapshots, drafts)] if strategies else [(snapshots, drafts), second]:
        with loaded(*inputs, options) as (world, draft):
            for variant in _strategy_drafts(world, draft) if strategies else [draft]:
                answers.append(simulate(world, variant, options, show_progress))
    names = ("spreading", "bin-packing") if strategies else ("the first run", "the second run")
    found = comparing.compare(answers[0], answers[1], names)
    common.warn(dict.fromkeys(warning for answer in answers for warning in answer.warnings))
    _write(
        found,
        output,
        lambda _: planning_text.comparison_text(found, names),
        lambda: differences(found, names),
    )
    sys.exit(0 if all(verdict_of(drafted(answer)) == "fits" for answer in answers) else 1)


def _strategy_drafts(world: World, draft: list[Obj]) -> list[list[Obj]]:
    objects = world.cluster.objects
    offered = (name for node in objects.of("Node") for name in dig(node, "status", "allocatable") or ())
    resources, known = set(filter(is_extended, offered)), [*objects.of(CONFIGURATION), *draft]
    return [[*draft, configured(known, strategy, resources)] for strategy in STRATEGIES.values()]
