"""cAdvisor's machine information, which is what the kubelet itself learns its hardware from."""

import msgspec

from planner.kube.kinds import Obj
from planner.kube.quantity import written
from planner.kube.typed import decode


class _Cache(msgspec.Struct):
    id: int = 0


class _Core(msgspec.Struct):
    core_id: int
    thread_ids: list[int]
    socket_id: int = 0
    uncore_caches: list[_Cache] | None = None


class _Pages(msgspec.Struct):
    page_size: int  # KiB
    num_pages: int


class _Node(msgspec.Struct):
    node_id: int
    memory: int = 0
    hugepages: list[_Pages] | None = None
    cores: list[_Core] | None = None
    distances: list[int] | None = None


def read_machine(info: Obj) -> Obj:
    """A NodeTopology's `cpus` and `numaNodes`."""
    cpus, zones = [], []
    for node in decode(info.get("topology"), list[_Node], "topology", lax=True):
        pages = {one.page_size: one.num_pages for one in node.hugepages or ()}
        zones.append(zone_entry(node.node_id, node.distances or [], node.memory, pages))
        for core in node.cores or ():
            cache = {"l3": core.uncore_caches[0].id} if core.uncore_caches else {}
            place = {"core": min(core.thread_ids, default=0), "socket": core.socket_id, "numa": node.node_id, **cache}
            cpus += [{"id": thread, **place} for thread in core.thread_ids]
    return {"cpus": sorted(cpus, key=lambda cpu: cpu["id"]), "numaNodes": zones}


def zone_entry(zone: int, distances: list[int], memory: int, pages: dict[int, int]) -> Obj:
    """One of `numaNodes`. `pages` counts hugepages by their size in KiB."""
    hugepages = {f"hugepages-{written('memory', kib * 1024)}": kib * 1024 * n for kib, n in sorted(pages.items()) if n}
    known = {"distances": distances, "memory": memory, "hugepages": hugepages}
    return {"id": zone} | {key: value for key, value in known.items() if value}
