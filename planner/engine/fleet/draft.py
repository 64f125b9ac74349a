"""Which parts of a draft are about the fleet. Every simulation asks, so this imports almost nothing."""

from planner.kube.kinds import OCM, Obj, dig, kind_key, known_kind, unexpanded
from planner.kube.workloads import WORKLOAD_KINDS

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
_WORKLOADS = WORKLOAD_KINDS | {"Pod", "ResourceClaim"}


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


def workload_of(draft: list[Obj]) -> list[Obj]:
    """What to try on each member cluster. Empty if the draft holds nothing that runs."""
    rest = [obj for obj in without_fleet(draft) if obj["kind"] != "Changes"]  # those name one cluster's nodes
    return rest if any(kind_key(obj) in _WORKLOADS or unexpanded(obj) for obj in rest) else []
