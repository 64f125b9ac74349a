"""One cluster: its nodes, the pods on them, and what they request."""

from array import array
from collections.abc import Callable, Hashable
from datetime import datetime
from itertools import chain
from typing import Any, Protocol, TypeVar

import numpy as np

from planner.engine.cluster.journal import Journal
from planner.engine.cluster.labelled import LabelIndex
from planner.engine.cluster.nodes import LARGEST, Column, Mask, NodeTable
from planner.kube.kinds import Obj, dig, kind_key, name_of, namespace_of
from planner.kube.objects import Key, ObjectSet
from planner.kube.pods import Labels, Pod, PodShape
from planner.kube.requests import ASSUMED, held_without_sidecars
from planner.kube.selectors import Selector
from planner.kube.versions import Version

T = TypeVar("T")


class PodIndex(Protocol):
    """Something derived from where pods are, which the cluster keeps up to date."""

    def count(self, pod: Pod, row: int, change: int) -> None: ...


class Cluster:
    def __init__(self, objects: ObjectSet, version: Version, now: datetime | None = None) -> None:
        self.snapshot = objects
        # While a draft is tried this is a copy with the draft's objects in it, so look things up each time.
        self.objects = objects
        self.version, self.now = version, now
        self.journal = Journal()
        self.nodes = NodeTable(objects.of("Node"))
        # False for a node that a planning question has taken away, or has not added yet.
        self.present: Mask = self.nodes.all()
        self.cordoned: Mask = np.array([bool(dig(n, "spec", "unschedulable")) for n in self.nodes.objects], np.bool_)
        self.cordoned_by_step: dict[str, None] = {}  # also those that were cordoned already
        # Every row that has changed, undoing included. A cache remembers how far it has read.
        self.touched = array("q")
        self.pods_on: list[dict[Key, Pod]] = [{} for _ in range(self.nodes.size)]
        self.row_of_pod: dict[Key, int] = {}
        self.by_shape: dict[PodShape, dict[Pod, int]] = {}
        self.by_labels: dict[tuple[str, Labels], dict[Pod, int]] = {}
        self._free: dict[str, Column] = {}
        self._scoring_free: dict[str, Column] = {}
        self._memo: dict[Hashable, Any] = {}
        self.layout = object()  # another one after each change of hardware
        self._charged: dict[PodShape, list[tuple[Column, int]]] = {}
        self._indexes: dict[Hashable, Any] = {}
        self._lasting: dict[Hashable, Any] = {}
        self._watchers: list[PodIndex] = []
        self._label_index: LabelIndex | None = None
        self._elsewhere: dict[str, list[Pod]] = {}  # on nodes that the snapshot lacks
        self.stuck: dict[Key, Pod] = {}  # given a node, where they cannot start
        self._load_pods()

    def _load_pods(self) -> None:
        row_of = self.nodes.row_of
        for key, pod in self.objects.pods.items():
            row = row_of.get(pod.node)
            if row is not None and not pod.finished:
                self._file(key, pod, row)
            elif pod.node and not pod.finished:
                self._elsewhere.setdefault(pod.node, []).append(pod)
        # One array operation for each column, however many shapes there are.
        wanted: dict[int, tuple[Column, list[int]]] = {}
        for number, shape in enumerate(self.by_shape):
            for column, count in self._charges(shape):
                if id(column) not in wanted:
                    wanted[id(column)] = column, [0] * len(self.by_shape)
                wanted[id(column)][1][number] += count
        rows = np.fromiter(chain.from_iterable(map(dict.values, self.by_shape.values())), np.intp)
        copies = np.array(list(map(len, self.by_shape.values())), np.intp)
        for column, counts in wanted.values():
            np.subtract.at(column, rows, np.repeat(counts, copies))

    def free(self, resource: str) -> Column:
        """What each node has left. It follows the cluster, so do not write to it. The resource "pods" counts slots."""
        if resource not in self._free:
            self._free[resource] = self.nodes.allocatable(resource).copy()
        return self._free[resource]

    def scoring_free(self, resource: str) -> Column:
        """As `free`, less the CPU and memory that scoring assumes of containers that state none."""
        if resource not in ASSUMED:
            return self.free(resource)
        if resource not in self._scoring_free:
            self._scoring_free[resource] = self.nodes.allocatable(resource).copy()
        return self._scoring_free[resource]

    def requested(self, resource: str, row: int) -> int:
        """What the pods on one node request."""
        return self.nodes.allocatable(resource).item(row) - self.free(resource).item(row)

    def node_of(self, pod: Pod) -> str:
        """Empty for a pod that waits."""
        row = self.row_of_pod.get(pod.key)
        return pod.node if row is None else self.nodes.names[row]

    def is_ready(self, pod: Pod) -> bool:
        """A pod is Ready as soon as it is given a node. One that had a node stays as the snapshot shows it."""
        if pod.key in self.row_of_pod:
            return (not pod.node or pod.ready) and pod.key not in self.stuck
        return bool(pod.node and pod.status) and pod.ready and pod.node not in self.nodes.row_of

    def selected(self, namespace: str, selector: Selector | None) -> list[dict[Pod, int]]:
        """The placed pods that match, with their rows, in one group for each set of labels."""
        if self._label_index is None:
            self._label_index = LabelIndex(self.by_labels)
        return [self.by_labels[namespace, labels] for labels in self._label_index.matching(namespace, selector)]

    def add_pod(self, pod: Pod, row: int) -> None:
        self._count(pod, row, 1)
        self.journal.record(self._count, pod, row, -1)

    def remove_pod(self, pod: Pod) -> int:
        """Take a pod off its node, whose row is returned."""
        row = self.row_of_pod[pod.key]
        placed = self.pods_on[row][pod.key]
        self._count(placed, row, -1)
        self.journal.record(self._count, placed, row, 1)
        if pod.key in self.stuck:
            self.journal.delete(self.stuck, pod.key)
        return row

    def charge(self, shape: PodShape, copies: Column) -> None:
        """Count copies of a shape against each node's resources, without making the pods."""
        self._charge(shape, copies)
        self.journal.record(self._charge, shape, -copies)

    def set_present(self, nodes: Mask, present: bool) -> None:
        """Remove a node's pods before the node."""
        self.journal.record(self._set_present, self.present, nodes)
        self._set_present(self.present | nodes if present else self.present & ~nodes, nodes)

    def set_cordoned(self, nodes: Mask, cordoned: bool) -> None:
        self.journal.record(setattr, self, "cordoned", self.cordoned)
        if cordoned:
            for name in self.nodes.names_in(nodes):
                self.journal.set(self.cordoned_by_step, name, None)
        self.cordoned = self.cordoned | nodes if cordoned else self.cordoned & ~nodes

    def put_nodes(self, nodes: list[Obj]) -> None:
        """Add nodes or replace their namesakes. `World.put` calls this, and sees to their devices and kubelets."""
        before = self.nodes
        table = self.nodes.with_nodes(nodes)
        present = table.widened(self.present, True)
        cordoned = table.widened(self.cordoned)
        for node in nodes:
            row = table.row_of[name_of(node)]
            was = row < before.size and bool(dig(before.objects[row], "spec", "unschedulable"))
            if was != bool(dig(node, "spec", "unschedulable")):
                cordoned[row] = not was

        def carried_over(columns: dict[str, Column]) -> dict[str, Column]:
            used = {name: before.allocatable(name) - free for name, free in columns.items()}
            return {name: table.allocatable(name) - table.widened(column) for name, column in used.items()}

        # Undoing goes back to the earlier columns, which nothing has touched meanwhile.
        self.journal.assign(self, nodes=table, present=present, cordoned=cordoned, _charged={})
        self.journal.assign(self, _free=carried_over(self._free), _scoring_free=carried_over(self._scoring_free))
        if table.size > before.size:
            added: list[dict[Key, Pod]] = [{} for _ in range(before.size, table.size)]
            self.journal.assign(self, _indexes={}, pods_on=self.pods_on + added)
        for row in range(before.size, table.size):
            for pod in self._elsewhere.get(table.names[row], ()):
                if self.objects.pods.get(pod.key) is pod:
                    self.add_pod(pod, row)

    def put(self, obj: Obj) -> None:
        """Add or replace an object that is not hardware, such as a volume that has just been bound."""
        self.journal.set(self.objects.by_kind.setdefault(kind_key(obj), {}), (namespace_of(obj), name_of(obj)), obj)

    def delete(self, obj: Obj) -> None:
        self.journal.delete(self.objects.by_kind.get(obj["kind"], {}), (namespace_of(obj), name_of(obj)))

    def relayout(self) -> None:
        """The nodes, their hardware or the scheduler's settings have changed: drop what was worked out from them."""
        self.journal.assign(self, _memo={}, layout=object())

    def watch(self, watcher: PodIndex) -> None:
        """Tell it of every pod that comes or goes, until this is undone."""
        self.journal.assign(self, _watchers=[*self._watchers, watcher])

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

    def lasting_index(self, key: Hashable | type, build: Callable[[], T]) -> T:
        """As `index`, and kept from one question to the next. It must shrink as pods go, and hold no column."""
        if key not in self._lasting:
            self._lasting[key] = build()
        return self._lasting[key]

    def forget(self) -> None:
        """Drop what one question has piled up, so that a cluster kept for many does not grow."""
        self._indexes.clear()
        for shape in self._charged.keys() - self.by_shape.keys():
            del self._charged[shape]
        self._free = {name: free for name, free in self._free.items() if name in self.nodes.resources or free.any()}
        self.nodes.forget()
        del self.touched[:]

    def _charge(self, shape: PodShape, copies: Column) -> None:
        for column, count in self._charges(shape):
            column -= count * copies
        self.touched.extend(copies.nonzero()[0].tolist())

    def _set_present(self, present: Mask, changed: Mask) -> None:
        self.present = present  # another array, so that caches can tell by identity
        self.touched.extend(changed.nonzero()[0].tolist())

    def _charges(self, shape: PodShape) -> list[tuple[Column, int]]:
        charges = self._charged.get(shape)
        if charges is None:
            older = self.version < (1, 32) and "initContainers" in shape.spec
            scored = held_without_sidecars(shape.spec) if older else shape.scoring_requests
            charges = self._charged[shape] = []
            for name, count in (shape.requests | {"pods": 1}).items():
                if count > 0:
                    charges.append((self.free(name), count if count < LARGEST else LARGEST))
            for name in ASSUMED:
                if (count := scored.get(name, 0)) > 0:
                    charges.append((self.scoring_free(name), count if count < LARGEST else LARGEST))
        return charges

    def _file(self, key: Key, pod: Pod, row: int) -> None:
        self.pods_on[row][key] = pod
        self.row_of_pod[key] = row
        self.by_shape.setdefault(pod.shape, {})[pod] = row
        group = self.by_labels.setdefault((pod.namespace, pod.labels), {})
        if not group and self._label_index:
            self._label_index.add(pod.namespace, pod.labels)
        group[pod] = row

    def _unfile(self, key: Key, pod: Pod, row: int) -> None:
        del self.pods_on[row][key], self.row_of_pod[key]
        _discard(self.by_shape, pod.shape, pod)
        if _discard(self.by_labels, (pod.namespace, pod.labels), pod) and self._label_index:
            self._label_index.remove(pod.namespace, pod.labels)

    def _count(self, pod: Pod, row: int, change: int) -> None:
        (self._file if change > 0 else self._unfile)((pod.namespace, pod.name), pod, row)
        for column, count in self._charges(pod.shape):
            column[row] -= count * change
        for index in self._lasting.values():
            index.count(pod, row, change)
        for index in self._indexes.values():
            index.count(pod, row, change)
        for watcher in self._watchers:
            watcher.count(pod, row, change)
        self.touched.append(row)


def _discard(groups: dict[Any, dict[Pod, int]], key: Hashable, pod: Pod) -> bool:
    """Whether it was the last of its group."""
    del groups[key][pod]
    if groups[key]:
        return False
    del groups[key]
    return True
