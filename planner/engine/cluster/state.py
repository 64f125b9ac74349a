"""One cluster: its nodes, the pods on them, and what they request."""

from array import array
from collections.abc import Callable, Hashable
from datetime import datetime
from typing import Any, Protocol, TypeVar

import numpy as np

from planner.engine.cluster.journal import Journal
from planner.engine.cluster.nodes import LARGEST, Column, Mask, NodeTable
from planner.kube.kinds import Obj, dig, kind_key, name_of, namespace_of
from planner.kube.objects import Key, ObjectSet
from planner.kube.pods import Labels, Pod, PodShape
from planner.kube.requests import held_without_sidecars
from planner.kube.versions import Version

T = TypeVar("T")


class PodIndex(Protocol):
    """Something derived from where pods are, which the cluster keeps up to date."""

    def count(self, pod: Pod, row: int, change: int) -> None: ...


class Cluster:
    def __init__(self, objects: ObjectSet, version: Version, now: datetime | None = None) -> None:
        # While a draft is tried this is a copy with the draft's objects in it, so look things up each time.
        self.objects = objects
        self.version, self.now = version, now
        self.journal = Journal()
        self.nodes = NodeTable(objects.of("Node"))
        # False for a node that a planning question has taken away, or has not added yet.
        self.present: Mask = self.nodes.all()
        self.cordoned: Mask = np.array([bool(dig(n, "spec", "unschedulable")) for n in self.nodes.objects], np.bool_)
        # Every row that has changed, undoing included. A cache remembers how far it has read.
        self.touched = array("q")
        self.pods_on: list[dict[Key, Pod]] = [{} for _ in range(self.nodes.size)]
        self.row_of_pod: dict[Key, int] = {}
        self.by_shape: dict[PodShape, dict[Pod, int]] = {}
        self.by_labels: dict[tuple[str, Labels], dict[Pod, int]] = {}
        self._requested: dict[str, Column] = {}
        self._scoring_requested: dict[str, Column] = {}
        self._memo: dict[Hashable, Any] = {}
        self._charged: dict[PodShape, list[tuple[Column, int]]] = {}
        self._indexes: dict[Hashable, Any] = {}
        self._load_pods()

    def _load_pods(self) -> None:
        row_of = self.nodes.row_of
        for key, pod in self.objects.pods.items():
            row = row_of.get(pod.node)
            if row is not None and not pod.finished:
                self._file(key, pod, row)
        for shape, placed in self.by_shape.items():
            rows = list(placed.values())
            for column, count in self._charges(shape):
                np.add.at(column, rows, count)

    def requested(self, resource: str) -> Column:
        """What the pods on each node request. The resource "pods" counts them."""
        if resource not in self._requested:
            self._requested[resource] = self.nodes.zeros()
        return self._requested[resource]

    def scoring_requested(self, resource: str) -> Column:
        """As `requested`, with the CPU and memory that scoring assumes of containers that state none."""
        if resource not in ("cpu", "memory"):
            return self.requested(resource)
        if resource not in self._scoring_requested:
            self._scoring_requested[resource] = self.nodes.zeros()
        return self._scoring_requested[resource]

    def free(self, resource: str) -> Column:
        return self.nodes.allocatable(resource) - self.requested(resource)

    def add_pod(self, pod: Pod, row: int) -> None:
        self._count(pod, row, 1)
        self.journal.record(self._count, pod, row, -1)

    def remove_pod(self, pod: Pod) -> int:
        """Take a pod off its node, whose row is returned."""
        row = self.row_of_pod[pod.key]
        placed = self.pods_on[row][pod.key]
        self._count(placed, row, -1)
        self.journal.record(self._count, placed, row, 1)
        return row

    def charge(self, shape: PodShape, copies: Column) -> None:
        """Count copies of a shape against each node's resources, without making the pods."""
        self._charge(shape, copies)
        self.journal.record(self._charge, shape, -copies)

    def set_present(self, row: int, present: bool) -> None:
        """Remove a node's pods before the node."""
        self.journal.record(self._set_present, row, bool(self.present[row]))
        self._set_present(row, present)

    def set_cordoned(self, nodes: Mask, cordoned: bool) -> None:
        self.journal.record(setattr, self, "cordoned", self.cordoned)
        self.cordoned = self.cordoned | nodes if cordoned else self.cordoned & ~nodes

    def put(self, obj: Obj) -> None:
        """Add or replace an object that is not hardware, such as a volume that has just been bound."""
        self.journal.set(self.objects.by_kind.setdefault(kind_key(obj), {}), (namespace_of(obj), name_of(obj)), obj)

    def use_objects(self, objects: ObjectSet) -> None:
        """Look objects up in another set that has the same nodes and hardware."""
        self.journal.record(setattr, self, "objects", self.objects)
        self.objects = objects

    def memo(self, key: Hashable, build: Callable[[], T]) -> T:
        """Keep something that depends only on the nodes and their hardware."""
        if key not in self._memo:
            self._memo[key] = build()
        return self._memo[key]

    def index(self, key: Hashable | type, build: Callable[[], T]) -> T:
        """Build a `PodIndex` from the pods as they are now, and tell it of every later change."""
        if key not in self._indexes:
            self._indexes[key] = build()
        return self._indexes[key]

    def forget(self) -> None:
        """Drop what one question has piled up, so that a cluster kept for many does not grow."""
        self._indexes.clear()
        self._charged = {shape: charges for shape, charges in self._charged.items() if shape in self.by_shape}

    def _charge(self, shape: PodShape, copies: Column) -> None:
        for column, count in self._charges(shape):
            column += count * copies
        self.touched.extend(copies.nonzero()[0].tolist())

    def _set_present(self, row: int, present: bool) -> None:
        self.present = self.present.copy()  # a new array, so that caches can tell by identity
        self.present[row] = present
        self.touched.append(row)

    def _charges(self, shape: PodShape) -> list[tuple[Column, int]]:
        charges = self._charged.get(shape)
        if charges is None:
            charges = [(self.requested(name), count) for name, count in (shape.requests | {"pods": 1}).items()]
            older = self.version < (1, 32) and "initContainers" in shape.spec
            scored = held_without_sidecars(shape.spec) if older else shape.scoring_requests
            charges += [(self.scoring_requested(name), scored.get(name, 0)) for name in ("cpu", "memory")]
            charges = self._charged[shape] = [(column, min(count, LARGEST)) for column, count in charges if count > 0]
        return charges

    def _file(self, key: Key, pod: Pod, row: int) -> None:
        self.pods_on[row][key] = pod
        self.row_of_pod[key] = row
        self.by_shape.setdefault(pod.shape, {})[pod] = row
        self.by_labels.setdefault((pod.namespace, pod.labels), {})[pod] = row

    def _unfile(self, key: Key, pod: Pod, row: int) -> None:
        del self.pods_on[row][key], self.row_of_pod[key]
        _discard(self.by_shape, pod.shape, pod)
        _discard(self.by_labels, (pod.namespace, pod.labels), pod)

    def _count(self, pod: Pod, row: int, change: int) -> None:
        (self._file if change > 0 else self._unfile)((pod.namespace, pod.name), pod, row)
        for column, count in self._charges(pod.shape):
            column[row] += count * change
        for index in self._indexes.values():
            index.count(pod, row, change)
        self.touched.append(row)


def _discard(groups: dict[Any, dict[Pod, int]], key: Hashable, pod: Pod) -> None:
    del groups[key][pod]
    if not groups[key]:
        del groups[key]
