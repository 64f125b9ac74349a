"""Which parts of a draft are about the fleet. Every simulation asks, so this imports almost nothing."""

from planner.kube.kinds import OCM, Obj, dig, known_kind

# The API version in which a hub serves each kind.
API_VERSIONS = {
    "ManagedCluster": f"{OCM}/v1",
    "ManagedClusterSet": f"{OCM}/v1beta2",
    "ManagedClusterSetBinding": f"{OCM}/v1beta2",
    "Placement": f"{OCM}/v1beta1",
    "PlacementDecision": f"{OCM}/v1beta1",
    "AddOnPlacementScore": f"{OCM}/v1alpha1",
}
FLEET_KINDS = tuple(API_VERSIONS)


def is_fleet_object(obj: Obj) -> bool:
    kind = known_kind(obj)
    return kind is not None and kind.group == OCM


def is_fleet_step(step: object) -> bool:
    """Whether a step of a Changes object deletes something from the hub."""
    return dig(step, "delete", "kind") in FLEET_KINDS


def steps_of(obj: Obj) -> list[Obj]:
    steps = obj.get("steps") if obj.get("kind") == "Changes" else None
    return steps if isinstance(steps, list) else []


def concerns_fleet(draft: list[Obj]) -> bool:
    others = (obj for obj in draft if obj.get("kind") not in ("Pod", "ResourceClaim"))  # drafts hold thousands of these
    return any(is_fleet_object(obj) or any(map(is_fleet_step, steps_of(obj))) for obj in others)


def changes_nodes(obj: Obj) -> bool:
    return not all(map(is_fleet_step, steps_of(obj)))


def without_fleet(draft: list[Obj]) -> list[Obj]:
    """The objects that are not only about the fleet."""
    return [obj for obj in draft if not is_fleet_object(obj) and (obj.get("kind") != "Changes" or changes_nodes(obj))]
