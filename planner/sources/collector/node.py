"""One reading of a node, as a NodeTopology."""

from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path

from planner.kube.kinds import OWN_API, Obj
from planner.kube.versions import show_time
from planner.sources.collector.kubelet import ask_kubelet, read_settings
from planner.sources.collector.sysfs import read_hardware
from planner.sources.topology.files import cleaned

_ORIGINS = {
    "cpus": "sysfs",
    "numaNodes": "sysfs",
    "kubeletConfig": "configuration file",
    "allocatable": "pod-resources GetAllocatableResources",
    "podResources": "pod-resources List",
}


def read_node(name: str, socket: Path, sysfs: Path, configs: Sequence[Path], timeout: float) -> Obj:
    parts = read_hardware(sysfs) | ({"kubeletConfig": read_settings(configs)} if configs else {})
    parts |= ask_kubelet(socket, timeout)
    now = show_time(datetime.now(UTC))
    sources = {part: {"origin": f"collector: {_ORIGINS[part]}", "at": now} for part in parts}
    head = {"apiVersion": OWN_API, "kind": "NodeTopology", "metadata": {"name": name}}
    return cleaned(head | parts | {"sources": sources})
