"""One reading of a node, as a NodeTopology."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from planner.kube.kinds import Obj
from planner.kube.versions import show_time
from planner.kube.written import node_topology
from planner.sources.collector.kubelet import ask_kubelet
from planner.sources.collector.settings import read_settings
from planner.sources.collector.sysfs import read_hardware
from planner.sources.topology.files import cleaned

_ORIGINS = {
    "cpus": "sysfs",
    "numaNodes": "sysfs",
    "allocatable": "pod-resources GetAllocatableResources",
    "podResources": "pod-resources List",
}


def read_node(name: str, socket: Path, sysfs: Path, root: Path, configs: Sequence[Path], timeout: float) -> Obj:
    settings = read_settings(root, configs)
    parts = read_hardware(sysfs) | ({} if settings.values is None else {"kubeletConfig": settings.values})
    parts |= ask_kubelet(socket, timeout)
    now = show_time(datetime.now(UTC))
    origins = _ORIGINS | {"kubeletConfig": settings.origin}
    sources = {part: {"origin": f"collector: {origins[part]}", "at": now} for part in parts}
    head = node_topology(name)
    return cleaned(head | parts | {"sources": sources, "assumptions": [settings.doubt] if settings.doubt else None})
