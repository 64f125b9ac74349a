"""NodePorts: two pods on a node cannot listen on the same host port."""

from collections.abc import Iterable
from functools import partial
from typing import NamedTuple

from planner.engine.cluster.nodes import Column, Mask
from planner.engine.cluster.state import Cluster
from planner.engine.scheduler.framework import Change, Failure, Plugin, Rule
from planner.kube.pods import Pod, PodShape
from planner.kube.requests import is_sidecar

_ANY_ADDRESS = "0.0.0.0"


class NodePorts(Plugin):
    name = "NodePorts"
    unblocked_by = {Change.POD_REMOVED: "a pod that holds the host port ends", Change.NODE_ADDED: "a node is added"}

    def rule_for(self, pod: Pod) -> Rule | None:
        ports = _host_ports(pod.shape)
        return (
            _Rule(ports, self.cluster.index((NodePorts, ports), lambda: _Users(self.cluster, ports))) if ports else None
        )


class _Port(NamedTuple):
    number: int
    protocol: str
    address: str

    def clashes(self, other: "_Port") -> bool:
        return self[:2] == other[:2] and (
            self.address == other.address or _ANY_ADDRESS in (self.address, other.address)
        )


def _host_ports(shape: PodShape) -> tuple[_Port, ...]:
    spec, found = shape.spec, []
    for container in (*filter(is_sidecar, spec.get("initContainers") or ()), *(spec.get("containers") or ())):
        for port in container.get("ports") or ():
            if number := port.get("hostPort") or (spec.get("hostNetwork") and port.get("containerPort")):
                found.append(_Port(number, port.get("protocol") or "TCP", port.get("hostIP") or _ANY_ADDRESS))
    return tuple(found)


class _Users:
    """How many pods on each node hold any of some ports."""

    def __init__(self, cluster: Cluster, ports: tuple[_Port, ...]) -> None:
        self.cluster, self.ports = cluster, ports
        self.per_node: Column = cluster.nodes.zeros()
        self._clashing: dict[PodShape, bool] = {}
        for shape, placed in cluster.by_shape.items():
            if self.clashes(shape):
                for row in placed.values():
                    self.per_node[row] += 1

    def clashes(self, shape: PodShape) -> bool:
        if shape not in self._clashing:
            self._clashing[shape] = any(held.clashes(port) for held in _host_ports(shape) for port in self.ports)
        return self._clashing[shape]

    def count(self, pod: Pod, row: int, change: int) -> None:
        if self.clashes(pod.shape):
            self.per_node[row] += change


class _Rule(Rule):
    def __init__(self, ports: tuple[_Port, ...], users: _Users) -> None:
        self.ports, self.users = ports, users

    def filter(self, pod: Pod, candidates: Mask) -> Mask:
        return self.users.per_node == 0

    def minds(self, other: Pod) -> bool:
        return self.users.clashes(other.shape)

    def minded_nodes(self) -> Mask:
        return self.users.per_node > 0

    def is_local(self) -> bool:
        return True

    def failures(self, pod: Pod, failed: Mask) -> Iterable[Failure]:
        reason = "node(s) didn't have free ports for the requested pod ports"
        yield Failure(reason, failed, True, partial(self._holder, int(failed.argmax())), "port")

    def _holder(self, row: int) -> str:
        cluster = self.users.cluster
        wanted = " or ".join(f"{port.number}/{port.protocol}" for port in self.ports)
        holders = (f", as {other.full_name} does" for other in cluster.pods_on[row].values() if self.minds(other))
        example = next((f"{words} on {cluster.nodes.names[row]}" for words in holders), "")
        return f"Another pod holds host port {wanted}{example}."
