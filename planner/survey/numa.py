"""The cluster page's NUMA overview: what is free in each zone, and which running pods straddle zones."""

from collections.abc import Mapping

from planner.engine.world import World
from planner.survey.node.numa import numa_summaries
from planner.survey.results import MisalignedPod, NumaOverview, ZoneRoom

_NODES_LISTED, _PODS_KEPT = 24, 50


def numa_overview(world: World, pool_of: Mapping[str, str]) -> NumaOverview | None:
    """None if no node's topology is known."""
    summaries = numa_summaries(world)
    if not summaries:
        return None
    by_pool = len(summaries) > _NODES_LISTED
    rooms: dict[tuple[str, str, int], ZoneRoom] = {}
    for node, summary in summaries.items():
        for zone in summary.zones:
            key = (pool_of[node] if by_pool else node, summary.policy, zone.id)
            room = rooms.setdefault(key, ZoneRoom(*key, {}, {}))
            for resource, total in zone.total.items():
                room.total[resource] = room.total.get(resource, 0) + total
                room.free[resource] = room.free.get(resource, 0) + zone.free.get(resource, 0)
    misaligned = [
        MisalignedPod(node, found.pod, found.message) for node, one in summaries.items() for found in one.misaligned
    ]
    zones = [rooms[key] for key in sorted(rooms)]
    return NumaOverview(len(summaries), by_pool, zones, len(misaligned), misaligned[:_PODS_KEPT])
