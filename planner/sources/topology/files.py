"""Tell what each of a node's files is, and put them together as one NodeTopology."""

import json
from collections.abc import Sequence
from typing import Any

import msgspec

from planner.kube.errors import InputError
from planner.kube.kinds import OWN_API, Obj, dig
from planner.kube.topology.policy import CONFIG_KEYS, manager_settings
from planner.kube.topology.read import PARTS, check_topology
from planner.kube.topology.replies import allocatable_reply, list_reply, read_allocatable, read_list, spelling
from planner.kube.written import node_topology
from planner.sources.inputs import NamedBytes
from planner.sources.text import Text
from planner.sources.topology import lscpu
from planner.sources.topology.cadvisor import read_machine
from planner.sources.topology.printed import read_printed
from planner.sources.yaml_loader import Loader

MOST_BYTES = 32 * 2**20
_EXPECTED = (
    "expected a pod-resources reply, the output of lscpu, cAdvisor's machine information, the kubelet's "
    "configuration or /configz, a NodeTopology or a NodeResourceTopology"
)


def read_node_files(node: str, files: Sequence[NamedBytes], at: str = "") -> Obj:
    """`at` is when the files were made, as far as is known. Of two that give the same part, the later wins."""
    builder = _Builder(node, at)
    for name, data in files:
        try:
            if len(data) > MOST_BYTES:
                raise InputError(f"it is larger than {MOST_BYTES // 2**20} MiB")
            builder.read(name, file_text(name, data))
        except InputError as error:
            raise error.within(source=name) from None
    return builder.finished()


def file_text(name: str, data: bytes) -> str:
    return Text(name, data).data[:].decode()


def documents(text: str) -> list[Any]:
    try:
        return [msgspec.json.decode(text)]
    except RecursionError:
        raise InputError("it is nested too deeply") from None
    except msgspec.DecodeError as error:
        if text.lstrip().startswith("{") and '"' in text[:200].partition(":")[0]:
            return _concatenated(text, error)
    return [value for value in Loader().load(text) if value is not None]


def _concatenated(text: str, error: Exception) -> list[Any]:
    """Both replies in one file, as `>>` leaves them."""
    decoder, rest = json.JSONDecoder(), text.strip()
    values: list[Any] = []
    try:
        while rest and len(values) < len(PARTS) * 2:
            value, end = decoder.raw_decode(rest)
            values.append(value)
            rest = rest[end:].lstrip()
    except (ValueError, RecursionError) as problem:
        error = problem
    if rest:
        raise InputError(f"not valid JSON; is it cut short? {error}")
    return values


def kubelet_settings(value: Any) -> Obj | None:
    """The managers' settings in a KubeletConfiguration or a /configz reply; None for anything else."""
    if not isinstance(value, dict):
        return None
    if isinstance(value.get("kubeletconfig"), dict):
        return manager_settings(value["kubeletconfig"])
    if value.get("kind") == "KubeletConfiguration" or ("kind" not in value and value.keys() & set(CONFIG_KEYS)):
        return manager_settings(value)
    return None


def cleaned(topology: Obj) -> Obj:
    """A checked NodeTopology with only the parts and settings that are read."""
    if topology.get("kind") != "NodeTopology" or topology.get("apiVersion") != OWN_API:
        raise InputError(f"expected a NodeTopology of {OWN_API}", field="kind")
    name = dig(topology, "metadata", "name")
    if not isinstance(name, str) or not name or len(name) > 253 or not name.isprintable() or "/" in name:
        raise InputError("expected the node's name", obj="NodeTopology", field="metadata.name")
    check_topology(topology)
    kept = {key: topology[key] for key in (*PARTS, "sources", "assumptions") if topology.get(key) is not None}
    if kept.keys().isdisjoint(PARTS):
        raise InputError(f"it has none of {', '.join(PARTS)}", obj=f"NodeTopology {name}")
    if "kubeletConfig" in kept:
        kept["kubeletConfig"] = manager_settings(kept["kubeletConfig"])
    return node_topology(name, **kept)


class _Builder:
    def __init__(self, node: str, at: str) -> None:
        self.node, self.at = node, at
        self.parts: Obj = {}
        self.sources: Obj = {}
        self.assumptions: list[str] = []
        self.summary: lscpu.PlainLscpu | None = None

    def put(self, origin: str, **parts: Any) -> None:
        self.parts |= parts
        self.sources |= {part: {"origin": origin} | ({"at": self.at} if self.at else {}) for part in parts}

    def read(self, name: str, text: str) -> None:
        is_json = text.lstrip().startswith("{")
        if not is_json and (replies := read_printed(text)):
            for part, reply in replies.items():
                self.put_reply(part, reply)
        elif not is_json and (listing := lscpu.read_text(text)):
            self.put_lscpu(listing)
        else:
            values = documents(text)
            if not values:
                raise InputError(f"it is empty; {_EXPECTED}")
            for value in values:
                self.read_value(name, value)

    def read_value(self, name: str, value: Any) -> None:
        if not isinstance(value, dict):
            raise InputError(_EXPECTED)
        keys = {spelling(str(key)) for key in value}
        if value.get("kind") in ("NodeTopology", "NodeResourceTopology"):
            self.put_object(value)
        elif (settings := kubelet_settings(value)) is not None:
            self.put("/configz" if "kubeletconfig" in value else "KubeletConfiguration", kubeletConfig=settings)
        elif "kind" in value:
            raise InputError(f"it holds a {value['kind']!s:.60}; {_EXPECTED}")
        elif "lscpu" in value or "cpus" in value:
            self.put_lscpu(lscpu.read_json(value))
        elif "topology" in value:
            self.put("cAdvisor", **read_machine(value))
        elif keys & {"devices", "cpuIds", "memory"} or (not value and "alloc" in name.lower()):
            self.put_reply("allocatable", value)
        elif "podResources" in keys or not value:  # a kubelet with no pods answers {}
            self.put_reply("podResources", value)
        else:
            raise InputError(_EXPECTED)

    def put_reply(self, part: str, reply: Obj) -> None:
        if part == "podResources":
            self.put("pod-resources List", podResources=list_reply(read_list(reply)))
        else:
            self.put("pod-resources GetAllocatableResources", allocatable=allocatable_reply(*read_allocatable(reply)))

    def put_lscpu(self, listing: lscpu.PlainLscpu | list[Obj]) -> None:
        if isinstance(listing, lscpu.PlainLscpu):
            self.summary = listing
        else:
            self.put("lscpu", cpus=listing)

    def put_object(self, obj: Obj) -> None:
        named = dig(obj, "metadata", "name")
        if named != self.node:
            raise InputError(f"it describes node {named!s:.253}, not {self.node}", obj=obj["kind"])
        if obj["kind"] == "NodeResourceTopology":
            check_topology(obj)
            kept = ("apiVersion", "kind", "topologyPolicies", "attributes", "zones")
            totals = {key: obj[key] for key in kept if key in obj} | {"metadata": {"name": named}}
            self.put("NodeResourceTopology", zoneTotals=totals)
            return
        obj = cleaned(obj)
        self.put("NodeTopology", **{part: obj[part] for part in PARTS if part in obj})
        self.sources |= obj.get("sources") or {}
        self.assumptions += obj.get("assumptions") or ()

    def finished(self) -> Obj:
        if self.summary and "cpus" not in self.parts:
            self.put("lscpu", cpus=self.summary.cpus())
            if self.summary.threads > 1:
                self.assumptions.append(lscpu.GUESSED_CORES)
        elif self.summary:  # a list without the Node column learns its zones from the summary
            zone_of = {cpu: zone for zone, ids in self.summary.zones.items() for cpu in ids}
            if stray := [cpu["id"] for cpu in self.parts["cpus"] if cpu["id"] not in zone_of]:
                raise InputError(f"CPU {stray[0]} is not in lscpu's summary; are all the files from one node?")
            self.parts["cpus"] = [cpu | {"numa": cpu.get("numa", zone_of[cpu["id"]])} for cpu in self.parts["cpus"]]
        if self.summary and "numaNodes" not in self.parts:
            self.put("lscpu", numaNodes=[{"id": zone} for zone in sorted(self.summary.zones)])
        if not self.parts:
            raise InputError(f"no file was given; {_EXPECTED}")
        head = node_topology(self.node)
        return cleaned(head | self.parts | {"sources": self.sources, "assumptions": self.assumptions or None})
