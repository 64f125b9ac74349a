"""Simulate the fleet's part of a draft: apply its changes, decide what they re-queue, then its own Placements."""

from collections import defaultdict
from datetime import datetime

from planner.engine.fleet import changes
from planner.engine.fleet.checks import check_fleet_draft
from planner.engine.fleet.decide import decide
from planner.engine.fleet.draft import changes_nodes
from planner.engine.fleet.hub import Hub, time_of
from planner.engine.fleet.requeue import Index
from planner.engine.fleet.results import FleetAnswer, Impact, Latent, PlacementResult, Requeued, Route, Verdict
from planner.engine.wording import counted, listed, plural
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, describe
from planner.kube.objects import Key, ObjectSet

_BALANCE = "Balance scores clusters by other placements' decisions, and those change"


def simulate_fleet(objects: ObjectSet, draft: list[Obj], now: datetime | None = None) -> FleetAnswer:
    """`now` defaults to the snapshot's time. The objects are left as they were."""
    if errors := check_fleet_draft(draft, advise=False):
        raise InputError(errors[0].message, obj=describe(draft[errors[0].index]), field=errors[0].field)
    now = now or time_of(objects)
    applied = changes.apply(objects, draft, now)
    hub = Hub(applied.objects, now)
    index = Index(hub)
    routes: dict[Key, dict[Route, None]] = defaultdict(dict)
    for number, event in enumerate(applied.events):
        for key, route in index.requeued(number, event):
            routes[key][route] = None

    requeued = sorted(routes.keys() - applied.placements)
    results = {key: _settle(hub, key) for key in (*requeued, *applied.placements)}
    for key in applied.placements:
        results[key].drafted = True

    impact = Impact([event.change for event in applied.events], untouched=len(hub.placements) - len(results))
    if applied.events or impact.untouched:
        before = Hub(objects, now)
        impact.requeued = [_requeued(before, results[key], list(routes[key])) for key in requeued]
        impact.drafted = _drafted(objects, applied, now, results, routes)
        impact.latent = _latent(before, index, applied.events, results)
    placements = [results[key] for key in (*applied.placements, *requeued)]
    short = [results[key] for key in requeued if _falls_short(results[key])]
    hidden = bool(applied.events and objects.info.forbidden("Placement"))
    warnings = _warnings(hub, applied.events, placements, hidden)
    if applied.placements and any(map(changes_nodes, draft)):
        warnings.append("A draft with a Placement is about the fleet, so its steps that change nodes are left out.")
    return FleetAnswer(
        summary=_summary(placements, impact, short),
        verdict=_verdict(placements, short, hidden),
        placements=placements,
        impact=impact if impact.changes or impact.latent else None,
        warnings=warnings,
    )


def _settle(hub: Hub, key: Key) -> PlacementResult:
    result = decide(hub, key)
    hub.record(key, result.groups)
    return result


def _falls_short(result: PlacementResult) -> bool:
    return result.state != "satisfied" and bool(result.lost)


def _requeued(before: Hub, result: PlacementResult, through: list[Route]) -> Requeued:
    key, note = (result.namespace, result.name), ""
    if result.state != "satisfied":
        note = result.summary
    elif key not in before.groups:
        note = "The snapshot holds no PlacementDecision for it, so every cluster counts as gained."
    elif (result.gained or result.lost) and decide(before, key).clusters == result.clusters:
        note = "Its decisions in the snapshot are out of date: it would move like this without the changes too."
    return Requeued(*key, through, result.gained, result.lost, note)


def _drafted(
    objects: ObjectSet,
    applied: changes.Applied,
    now: datetime,
    results: dict[Key, PlacementResult],
    routes: dict[Key, dict[Route, None]],
) -> list[Requeued]:
    """What the changes do to the drafted Placements, found by deciding those without the changes as well.

    New sets and bindings stay in for that: they are usually what a new Placement needs to get anything at all.
    """
    groundwork = {
        number: event.new
        for number, event in enumerate(applied.events)
        if event.new and not event.old and event.change.kind in ("ManagedClusterSet", "ManagedClusterSetBinding")
    }
    reached = {key: [r for r in routes.get(key, ()) if r.change not in groundwork] for key in applied.placements}
    if not any(reached.values()):
        return []
    unchanged = objects.copy()
    for obj in (*groundwork.values(), *(applied.objects.by_kind["Placement"][key] for key in applied.placements)):
        unchanged.put(obj)
    hub = Hub(unchanged, now)
    found = []
    for key, through in reached.items():
        without, result = set(_settle(hub, key).clusters), set(results[key].clusters)
        if through:
            found.append(Requeued(*key, through, sorted(result - without), sorted(without - result)))
    return found


def _latent(
    before: Hub, index: Index, events: list[changes.HubEvent], decided: dict[Key, PlacementResult]
) -> list[Latent]:
    """Only placements that the indexes point to are tried, and only those that would really differ are listed."""
    suspects = {key: why for event in events for key, why in index.overlooked(event)}
    if +before.load != +index.hub.load:
        suspects = dict.fromkeys(index.balanced, _BALANCE) | suspects
    latent = []
    for key in sorted(suspects.keys() - decided.keys()):
        result = decide(index.hub, key)
        if (result.gained or result.lost) and result.clusters != decide(before, key).clusters:
            latent.append(Latent(*key, suspects[key], result.gained, result.lost))
    return latent


def _verdict(placements: list[PlacementResult], short: list[PlacementResult], hidden: bool) -> Verdict:
    if short or any(each.drafted and each.state not in ("satisfied", "unknown") for each in placements):
        return "does-not-fit"
    return "unknown" if hidden or any(each.state == "unknown" for each in placements) else "fits"


def _summary(placements: list[PlacementResult], impact: Impact, short: list[PlacementResult]) -> str:
    drafted = [each for each in placements if each.drafted]
    sentences = [each.summary for each in drafted]
    if len(drafted) > 1:
        satisfied = sum(each.state == "satisfied" for each in drafted)
        sentences = [f"{satisfied} of {len(drafted)} drafted Placements get the clusters they ask for."]
    if impact.changes:
        # New sets and bindings only prepare for a drafted Placement. Any other change is itself the question.
        leads = bool(impact.drafted or any(each.gained or each.lost for each in impact.requeued))
        sentences.insert(0 if leads else len(sentences), _impact_sentence(impact, short))
    if impact.latent:
        later = listed((f"{each.namespace}/{each.name}" for each in impact.latent), 3)
        sentences.append(f"It would also move {later}, when next decided.")
    return " ".join(sentences) or "The draft changes nothing on the hub."


def _impact_sentence(impact: Impact, short: list[PlacementResult]) -> str:
    subject = f"The {len(impact.changes)} changes re-queue"
    if len(impact.changes) == 1:
        change = impact.changes[0]
        subject = f"{change.action.rstrip('e').capitalize()}ing {change.kind} {change.key} re-queues"
    reached = impact.requeued + impact.drafted
    if not reached:
        return f"{subject} no placement."
    moved = [f"{each.namespace}/{each.name}" for each in reached if each.gained or each.lost]
    text = f"{subject} {counted(len(reached), 'placement')} and moves {listed(moved, 3) or 'none'}"
    return f"{text}, leaving {listed((each.key for each in short), 3)} short of clusters." if short else f"{text}."


def _warnings(hub: Hub, events: list[changes.HubEvent], placements: list[PlacementResult], hidden: bool) -> list[str]:
    warnings = [
        f"{event.change.kind} {event.change.key} is not in the snapshot; its deletion is followed by its key alone."
        for event in events
        if not event.old and not event.new
    ]
    if hidden:
        warnings.append("The import could not read Placements, so those that the changes reach are unknown.")
    if events:
        warnings += [
            f"ManagedClusterSet {name} is invalid ({fault}). Until it is mended, no change to a cluster or a score "
            "re-queues any placement."
            for name, fault in hub.broken_sets.items()
        ]
    sharing = defaultdict(list)
    for placement in placements:
        for warning in placement.warnings:
            sharing[warning].append(placement.key)
    return warnings + [f"{plural('Placement', len(keys))} {listed(keys, 3)}: {text}" for text, keys in sharing.items()]
