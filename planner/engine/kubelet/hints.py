"""The Topology Manager: one set of zones that suits every resource of a container or pod."""

from typing import NamedTuple

from planner.engine.kubelet.machine import Machine, ZoneMask

# For one resource: the sets of zones that could supply it, and whether each is preferred.
Hints = dict[ZoneMask, bool]


class Affinity(NamedTuple):
    mask: ZoneMask  # 0: anywhere
    preferred: bool


ANYWHERE = Affinity(0, False)


class KubeletRefusal(Exception):
    def __init__(self, reason: str, message: str) -> None:
        super().__init__(message)
        self.reason, self.message = reason, message


def failure(cause: str) -> KubeletRefusal:
    return KubeletRefusal("UnexpectedAdmissionError", f"Allocate failed due to {cause}, which is unexpected")


def align(machine: Machine, resources: list[Hints]) -> Affinity:
    """The policy's choice, or a Refusal. Resources with no preference are left out of `resources`."""
    policy = machine.policy.topology
    if policy == "single-numa-node":
        resources = [{mask: good for mask, good in hints.items() if mask.bit_count() == 1} for hints in resources]
    best = _best_preferred(machine, resources)
    if best is None and policy != "best-effort":
        raise KubeletRefusal("TopologyAffinityError", "Resources cannot be allocated with Topology locality")
    if best is None:
        return Affinity(_best_compromise(machine, resources), False)
    return Affinity(0 if policy == "single-numa-node" and best == machine.all_zones else best, True)


def _best_preferred(machine: Machine, resources: list[Hints]) -> ZoneMask | None:
    """A merged hint is preferred only where every resource prefers the very same zones."""
    if not resources:
        return machine.all_zones
    shared = [mask for mask in resources[0] if all(hints.get(mask) for hints in resources)]
    return min(shared, key=lambda mask: (mask.bit_count(), _closeness(machine, mask))) if shared else None


def _best_compromise(machine: Machine, resources: list[Hints]) -> ZoneMask:
    """The best intersection of one hint from each resource.

    The kubelet walks every combination, 255^n of them on 8 zones. Only the distinct intersections matter, and
    there are never more of those than there are sets of zones.
    """
    offered = [hints for hints in resources if hints]
    reachable = {machine.all_zones}
    for hints in offered:
        reachable = {so_far & mask for so_far in reachable for mask in hints} - {0}
    if not reachable:
        return machine.all_zones
    # As wide as the most demanding resource needs; else the widest below that; else the narrowest above.
    needed = max((min(mask.bit_count() for mask in hints) for hints in offered), default=0)
    width = min({mask.bit_count() for mask in reachable}, key=lambda n: (n > needed, abs(n - needed)))
    return min((mask for mask in reachable if mask.bit_count() == width), key=lambda m: _closeness(machine, m))


def _closeness(machine: Machine, mask: ZoneMask) -> tuple[int, int]:
    policy = machine.policy
    return (machine.spread(mask) if policy.prefer_closest and policy.topology != "single-numa-node" else 0, mask)
