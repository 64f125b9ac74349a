"""The prioritizers and their weights. Scores run from -100 to 100, truncated from floats as the controller's are."""

from collections import Counter
from typing import NamedTuple

from planner.engine.fleet.hub import Hub
from planner.engine.fleet.members import Member
from planner.engine.fleet.results import Prioritizer
from planner.engine.fleet.schema import BUILT_INS, AddOn, PlacementSpec
from planner.engine.fleet.selecting import Misconfigured
from planner.kube.objects import Key

RESOURCES = {"ResourceAllocatableCPU": "cpu", "ResourceAllocatableMemory": "memory"}


class Weighted(NamedTuple):
    name: str
    weight: int
    add_on: AddOn | None = None


def weights(spec: PlacementSpec) -> list[Weighted]:
    """The prioritizers in force. Repeated add-ons add up; of a repeated built-in, the last counts."""
    policy = spec.prioritizer_policy
    if policy.mode not in ("", "Additive", "Exact"):
        raise Misconfigured(f"{policy.mode!r} is not a mode; use Additive or Exact", "spec.prioritizerPolicy.mode")
    defaults = () if policy.mode == "Exact" else ("Balance", "Steady")
    written: dict[object, tuple[str, Weighted]] = {name: ("", Weighted(name, 1)) for name in defaults}
    for index, configuration in enumerate(policy.configurations):
        field = f"spec.prioritizerPolicy.configurations[{index}].scoreCoordinate"
        coordinate, weight = configuration.score_coordinate, configuration.weight
        if coordinate is None:
            raise Misconfigured("this field is required", field)
        if coordinate.type == "BuiltIn":
            # The controller tells coordinates apart by the address of their addOn, even for a built-in.
            written[index if coordinate.add_on else coordinate.built_in] = field, Weighted(coordinate.built_in, weight)
        elif add_on := coordinate.add_on:
            written[index] = field, Weighted(f"AddOn/{add_on.resource_name}/{add_on.score_name}", weight, add_on)
        else:
            written["AddOn", coordinate.built_in] = field, Weighted("AddOn", weight)
    for field, entry in written.values():
        if entry.weight and not entry.add_on and entry.name not in BUILT_INS:
            raise Misconfigured(_fault(entry.name), field)
    return [entry for _, entry in written.values() if entry.weight]


def _fault(name: str) -> str:
    if name == "AddOn":
        return "the type AddOn needs an addOn with resourceName and scoreName"
    if not name:
        return "it names no builtIn; for an add-on's score, write type: AddOn"
    return f"{name!r} is not a built-in prioritizer; use one of {', '.join(BUILT_INS)}"


def score(hub: Hub, key: Key, entry: Weighted, clusters: list[Member], current: frozenset[str]) -> Prioritizer:
    if entry.add_on:
        scores = _add_on(hub, entry.add_on, clusters)
    elif entry.name == "Steady":
        scores = {cluster.name: 100 for cluster in clusters if cluster.name in current}
    elif entry.name == "Balance":
        scores = _balance(hub, key, clusters)
    else:
        scores = _allocatable(RESOURCES[entry.name], clusters)
    return Prioritizer(entry.name, entry.weight, scores)


def _add_on(hub: Hub, add_on: AddOn, clusters: list[Member]) -> dict[str, int]:
    scores = {}
    for cluster in clusters:
        found = hub.scores.get((cluster.name, add_on.resource_name))
        if found and not found.expired(hub.now) and add_on.score_name in found.values:
            scores[cluster.name] = found.values[add_on.score_name]
    return scores


def _balance(hub: Hub, key: Key, clusters: list[Member]) -> dict[str, int]:
    """The more of other placements' decisions name a cluster, the lower it scores."""
    others = Counter(hub.load)
    others.subtract(hub.decided(key))
    busiest = max(others.values(), default=0)
    by_count = [100] + [2 * int(100 * (0.5 - count / busiest)) for count in range(1, busiest + 1)]
    return {cluster.name: by_count[others.get(cluster.name, 0)] for cluster in clusters}


def _allocatable(resource: str, clusters: list[Member]) -> dict[str, int]:
    has = {cluster.name: cluster.allocatable[resource] for cluster in clusters if resource in cluster.allocatable}
    least = min(has.values(), default=0)
    most = max(has.values(), default=0)
    if least == most:
        return dict.fromkeys(has, 100)
    return {name: int(((amount - least) / (most - least) - 0.5) * 2.0 * 100.0) for name, amount in has.items()}
