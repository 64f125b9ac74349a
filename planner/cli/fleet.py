"""stowplan fleet: show a hub, write a draft's PlacementDecisions, and try its workload on the candidate clusters."""

import sys
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import click

from planner.cli import common, fleet_text
from planner.engine.fleet import manifests
from planner.engine.fleet.draft import FLEET_KINDS, concerns_fleet, workload_of
from planner.engine.fleet.groups import placement_decisions
from planner.engine.fleet.overview import overview
from planner.engine.fleet.results import FleetAnswer
from planner.engine.fleet.selecting import is_label_key, is_label_value, is_object_name
from planner.engine.fleet.simulate import simulate_fleet
from planner.kube import quantity, versions
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, dig, namespace_of
from planner.kube.objects import ObjectSet
from planner.sources.files import read_draft, read_snapshot
from planner.sources.writing import dump_yaml_documents


@click.group()
def fleet() -> None:
    """Open Cluster Management hubs. To decide a Placement, or see what a change moves, use `simulate`."""


@fleet.command()
@common.snapshot_option
@common.output_option()
@common.now_option
def show(snapshots: tuple[str, ...], output: str, now: str | None) -> None:
    """List a hub's sets, clusters and placements."""
    found = overview(_hub(snapshots), _moment(now))
    common.warn(f"The import could not read {kind}." for kind in found.hidden)
    common.emit(found, output, fleet_text.overview_text)


@fleet.command()
@common.snapshot_option
@common.draft_option
@common.now_option
def decisions(snapshots: tuple[str, ...], drafts: tuple[str, ...], now: str | None) -> None:
    """Print the PlacementDecisions of the drafted and re-queued placements, as YAML."""
    answer = _decide(_hub(snapshots), _draft(drafts), now)
    sys.stdout.write(dump_yaml_documents([obj for each in answer.placements for obj in placement_decisions(each)]))
    sys.exit(0 if answer.verdict == "fits" else 1)


@fleet.command()
@click.option("-s", "--snapshot", "hubs", multiple=True, metavar="PATH", help="The hub, if there is one. Repeats.")
@common.draft_option
@click.option(
    "-c",
    "--cluster",
    "clusters",
    multiple=True,
    required=True,
    metavar="NAME=PATH",
    help="A cluster's snapshot. Repeats.",
)
@click.option(
    "-l", "--label", "labels", multiple=True, metavar="NAME:KEY=VALUE", help="With no hub: its label. Repeats."
)
@click.option("--scores", metavar="NAME", help="Print the fit as AddOnPlacementScores of this name instead.")
@click.option("--valid-hours", type=click.IntRange(1, 8760), help="Let those scores expire. Default: never.")
@common.output_option()
@common.now_option
def fit(
    hubs: tuple[str, ...],
    drafts: tuple[str, ...],
    clusters: tuple[str, ...],
    labels: tuple[str, ...],
    scores: str | None,
    valid_hours: int | None,
    output: str,
    now: str | None,
) -> None:
    """Decide the draft's Placements, and try its workload on each candidate cluster's snapshot."""
    from planner.engine.results import Options, no_progress
    from planner.engine.world import World
    from planner.questions import fleet_fit
    from planner.questions.simulate import simulate

    draft = _draft(drafts)
    paths = _snapshot_paths(clusters)
    workload = workload_of(draft)
    if not workload or not any(obj["kind"] == "Placement" for obj in draft):
        raise InputError("the draft needs a Placement and a workload, such as a Deployment")
    if scores is not None and not is_object_name(scores):
        raise InputError("must be lowercase letters, digits, '-' and '.'", field="--scores")
    if hubs and labels:
        raise InputError("the hub has its clusters' labels; to change one, draft its ManagedCluster", field="--label")
    hub = _hub(hubs) if hubs else _stand_in(paths, _labels(labels, paths), draft)
    common.warn(f"The hub has no ManagedCluster {name}." for name in paths if not hub.get("ManagedCluster", name))
    placements = [each for each in _decide(hub, draft, now).placements if each.drafted]
    common.warn(each.summary for each in placements if each.state != "satisfied")
    candidates = {name for each in placements for name in fleet_fit.candidates_of(each)}
    fits = {}
    for name in sorted(candidates & paths.keys()):
        answer = simulate(World(read_snapshot(paths[name]), now=_moment(now)), workload, Options(), no_progress)
        common.warn(f"{name}: {warning}" for warning in answer.warnings)
        fits[name] = fleet_fit.fit_from(name, answer)
    compared = [fleet_fit.compare(each, fits) for each in placements]
    if scores:
        until = (_moment(now) or datetime.now(UTC)) + timedelta(hours=valid_hours) if valid_hours else None
        sys.stdout.write(dump_yaml_documents(fleet_fit.score_objects(fits.values(), scores, until)))
    else:
        common.emit({"placements": compared}, output, lambda _: fleet_text.fits_text(compared))
    sys.exit(0 if all(each.verdict == "fits" for each in compared) else 1)


def _moment(now: str | None) -> datetime | None:
    return versions.parse_time(now) if now else None


def _hub(paths: tuple[str, ...]) -> ObjectSet:
    objects = read_snapshot(paths)
    if not any(map(objects.of, FLEET_KINDS)):
        raise InputError("it holds no Open Cluster Management objects, so it is not a hub", source=", ".join(paths))
    return objects


def _draft(paths: tuple[str, ...]) -> list[Obj]:
    draft = [document.obj for document in read_draft(paths)]
    if not concerns_fleet(draft):
        raise InputError("give -f a draft that holds a Placement or a change to the hub")
    return draft


def _decide(hub: ObjectSet, draft: list[Obj], now: str | None) -> FleetAnswer:
    answer = simulate_fleet(hub, draft, _moment(now))
    common.warn(answer.warnings)
    return answer


def _snapshot_paths(pairs: Iterable[str]) -> dict[str, list[str]]:
    paths: dict[str, list[str]] = {}
    for pair in pairs:
        name, _, path = pair.partition("=")
        if not name or not path:
            raise InputError(f"{pair!r} should be NAME=PATH, as in east=east.json", field="--cluster")
        paths.setdefault(name, []).append(path)
    return paths


def _labels(given: Iterable[str], clusters: Iterable[str]) -> dict[str, dict[str, str]]:
    labels: dict[str, dict[str, str]] = {name: {} for name in clusters}
    for text in given:
        name, _, label = text.partition(":")
        key, _, value = label.partition("=")
        if name not in labels or not is_label_key(key) or not is_label_value(value):
            raise InputError(f"{text!r} should be NAME:KEY=VALUE, with a NAME given to --cluster", field="--label")
        labels[name][key] = value
    return labels


def _stand_in(paths: dict[str, list[str]], labels: dict[str, dict[str, str]], draft: list[Obj]) -> ObjectSet:
    """With no hub, the given clusters are the fleet. Each is read again later, so that only one is in memory."""
    members = []
    for name, files in paths.items():
        if "-" in files:
            raise InputError(
                "without a hub a snapshot is read twice, so it cannot be standard input", field="--cluster"
            )
        objects = read_snapshot(files)
        rooms = [quantity.amounts(dig(node, "status", "allocatable")) for node in objects.of("Node")]
        cpu, memory = (sum(room.get(resource, 0) for room in rooms) for resource in ("cpu", "memory"))
        version = f"v{versions.show(objects.kube_version()[0])}.0"
        members.append(manifests.Imported(name, labels[name], version, cpu, memory))
    namespaces = {namespace_of(obj) for obj in draft if obj["kind"] == "Placement"}
    return ObjectSet(manifests.stand_in_hub(members, sorted(namespaces)))
