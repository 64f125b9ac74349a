"""Topology-aware scheduling: Kueue's own account of the nodes, and the domains that it gives a job."""

import itertools
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from planner.engine.cluster.nodes import LARGEST, Column, Mask, Rows
from planner.engine.cluster.state import Cluster
from planner.engine.kueue.jobs import Domain, PartGrant, Placed, PodKind, TopologyRequest
from planner.engine.kueue.packing import Packer, Wish
from planner.engine.kueue.queues import Flavor
from planner.engine.kueue.reasons import QueueReason
from planner.kube.kinds import HOSTNAME, has_condition
from planner.kube.pods import Pod
from planner.kube.requests import Amounts
from planner.kube.selectors import equalities

ANYWHERE = TopologyRequest("unconstrained")
UNCONSTRAINED = "kueue.x-k8s.io/podset-unconstrained-topology"
_STYLES = ("required-topology", "preferred-topology", "slice-required-topology", "slice-required-topology-constraints")
_MARKS = frozenset({UNCONSTRAINED, *(f"kueue.x-k8s.io/podset-{style}" for style in _STYLES)})

Held = dict[Domain, Counter[str]]


class _OwnPods:
    """What the pods of topology-aware jobs request. Kueue counts their job's domains in their place."""

    def __init__(self, cluster: Cluster) -> None:
        self.requested: dict[str, Counter[int]] = {}
        for placed in cluster.by_shape.values():
            for pod, row in placed.items():
                self.count(pod, row, 1)

    def count(self, pod: Pod, row: int, change: int) -> None:
        if not _MARKS.isdisjoint(pod.annotations):
            for resource, count in _with_pod(pod.shape.requests).items():
                self.requested.setdefault(resource, Counter())[row] += min(count, LARGEST) * change


class _Layout:
    """A flavor's usable nodes, as a tree of domains."""

    def __init__(self, cluster: Cluster, flavor: Flavor, held: Held) -> None:
        nodes, self._cluster, self.flavor = cluster.nodes, cluster, flavor
        self.by_host = flavor.levels[-1] == HOSTNAME
        usable = nodes.matching(equalities(flavor.labels)) & cluster.present & ~cluster.cordoned
        paths = {
            row: tuple(nodes.labels[row][level] for level in flavor.levels)
            for row in usable.nonzero()[0].tolist()
            if all(level in nodes.labels[row] for level in flavor.levels) and has_condition(nodes.objects[row], "Ready")
        }
        self._rows: Rows = np.array(sorted(paths, key=paths.__getitem__), np.intp)
        domains, self._first_rows = _runs([paths[row] for row in self._rows.tolist()])
        self.paths = domains
        self.leaves = [path[-1:] for path in domains] if self.by_host else domains
        self.leaf_of = {leaf: index for index, leaf in enumerate(self.leaves)}
        self.starts: list[Rows] = []
        for _ in flavor.levels[1:]:
            domains, starts = _runs([path[:-1] for path in domains])
            self.starts.insert(0, starts)
        self._held: dict[str, Column] = {}
        self._free: dict[str, Column] = {}
        self._seen = -1
        self._allowed: dict[PodKind, Mask] = {}
        for domain, amounts in held.items():
            self.hold(domain, amounts, 1)

    def hold(self, domain: Domain, amounts: Amounts, times: int) -> None:
        if (leaf := self.leaf_of.get(domain)) is not None:
            for resource, count in amounts.items():
                self._held_of(resource)[leaf] += min(count, LARGEST) * times

    def free(self, resource: str, emptied: bool) -> Column:
        """For each leaf. `emptied` leaves out what Kueue's own jobs hold."""
        cluster = self._cluster
        if self._seen != len(cluster.touched):
            self._free = {}
            self._seen = len(cluster.touched)
        if resource not in self._free:
            free = cluster.free(resource).copy()
            own = cluster.index(_OwnPods, lambda: _OwnPods(cluster)).requested.get(resource, Counter[int]())
            free[list(own)] += np.array(list(own.values()), np.int64)
            self._free[resource] = np.add.reduceat(free[self._rows], self._first_rows[:-1])
        return self._free[resource] if emptied else self._free[resource] - self._held_of(resource)

    def allowed(self, pods: PodKind) -> Mask:
        """Kueue looks at taints and selectors only where the leaves are nodes."""
        if pods not in self._allowed:
            nodes = self._cluster.nodes
            tolerations = pods.placement.get("tolerations") or []
            fine = nodes.required_by(pods.placement) & ~nodes.repelling(tolerations + self.flavor.tolerations)
            self._allowed[pods] = fine[self._rows[self._first_rows[:-1]]] | (not self.by_host)
        return self._allowed[pods]

    def _held_of(self, resource: str) -> Column:
        if resource not in self._held:
            self._held[resource] = np.zeros(len(self.leaves), np.int64)
        return self._held[resource]


class Topologies:
    def __init__(self, cluster: Cluster, flavors: dict[str, Flavor]) -> None:
        self._cluster, self._flavors = cluster, flavors
        self._held: dict[str, Held] = {}  # by scope
        self._layouts: dict[str, _Layout] = {}
        self._built_for: tuple[object, ...] = (None, None, None)

    def hold(self, parts: Iterable[PartGrant], sign: int = 1) -> None:
        """Not journalled: the caller takes it back, or records how to."""
        for part in parts:
            if part.placed:
                scope = self._scope(part.placed.flavor)
                amounts = _with_pod(part.pods.requests)
                held = self._held.setdefault(scope, {})
                layouts = [layout for name, layout in self._layouts.items() if self._scope(name) == scope]
                for domain, pods in part.placed.domains.items():
                    held.setdefault(domain, Counter()).update({name: n * pods * sign for name, n in amounts.items()})
                    for layout in layouts:
                        layout.hold(domain, amounts, pods * sign)

    def has_room(self, parts: Iterable[PartGrant]) -> bool:
        """Whether domains that were chosen earlier are still free."""
        for part in parts:
            if part.placed:
                layout = self._layout(part.placed.flavor)
                room = _copies(self._free(layout, [part], False), part.pods.requests)
                if any(room[layout.leaf_of[domain]] < pods for domain, pods in part.placed.domains.items()):
                    return False
        return True

    def place(self, wanted: Sequence[tuple[str, PartGrant]], emptied: bool = False) -> dict[str, Placed] | QueueReason:
        """Domains for each pod set, which comes with its flavor. `emptied` asks as if Kueue had admitted nothing."""
        teams: dict[tuple[str, object], list[PartGrant]] = {}
        for index, (flavor, part) in enumerate(sorted(wanted, key=lambda pair: pair[0])):
            teams.setdefault((flavor, (part.pods.topology or ANYWHERE).group or index), []).append(part)
        done: list[PartGrant] = []
        for (flavor, _), team in teams.items():
            found = self._place_team(self._layout(flavor), team, done, emptied)
            if isinstance(found, QueueReason):
                return found
            done += found
        return {part.name: part.placed for part in done if part.placed}

    def lost(self, part: PartGrant) -> list[Domain]:
        """The nodes of a pod set that are gone, cordoned or tainted against it."""
        if part.placed is None or not (layout := self._layout(part.placed.flavor)).by_host:
            return []
        allowed = layout.allowed(part.pods)
        leaf_of = layout.leaf_of
        return [domain for domain in part.placed.domains if domain not in leaf_of or not allowed[leaf_of[domain]]]

    def _place_team(
        self, layout: _Layout, team: list[PartGrant], done: list[PartGrant], emptied: bool
    ) -> list[PartGrant] | QueueReason:
        workers, *leaders = sorted(team[:2], key=lambda part: -part.size)
        flavor = layout.flavor
        request = workers.pods.topology or ANYWHERE
        failure = QueueReason("no-domain", flavor.name, request.level, workers.size, pod_set=workers.name)
        wish = _wish(request, workers.size, flavor.levels)
        if not layout.leaves or wish is None:
            return failure
        free = self._free(layout, team, emptied)
        for part in done:
            if part.placed and self._scope(part.placed.flavor) == self._scope(flavor.name):
                _subtract(free, layout, part.pods.requests, part.placed.domains)
        allowed = layout.allowed(workers.pods)
        leader = None
        if leaders:
            its = _with_pod(leaders[0].pods.requests)
            leads = allowed & (_copies(free, leaders[0].pods.requests) > 0)
            rest = {name: column - leads * min(its.get(name, 0), LARGEST) for name, column in free.items()}
            leader = leads, _copies(rest, workers.pods.requests) * allowed
        packer = Packer(layout.starts, wish, _copies(free, workers.pods.requests) * allowed, leader)
        packing = packer.pack()
        if packing is None:
            return failure._replace(detail=request.level if request.style == "required" else "", found=packer.most())
        levels = flavor.levels[-1:] if layout.by_host else flavor.levels

        def given(part: PartGrant, pods: dict[int, int]) -> PartGrant:
            domains = {layout.leaves[leaf]: pods[leaf] for leaf in sorted(pods)}
            return part._replace(placed=Placed(flavor.name, levels, domains))

        led = [] if packing.leader is None else [given(leaders[0], {packing.leader: 1})]
        return [given(workers, packing.pods), *led]

    @staticmethod
    def _free(layout: _Layout, parts: list[PartGrant], emptied: bool) -> dict[str, Column]:
        names = {name for part in parts for name in _with_pod(part.pods.requests)}
        return {name: layout.free(name, emptied).copy() for name in names}

    def _scope(self, flavor: str) -> str:
        """Flavors that reach down to nodes share one account of them. Each other flavor keeps its own."""
        return "" if flavor in self._flavors and self._flavors[flavor].levels[-1:] == (HOSTNAME,) else flavor

    def _layout(self, flavor: str) -> _Layout:
        cluster = self._cluster
        now = (cluster.nodes, cluster.present, cluster.cordoned)
        if any(one is not other for one, other in zip(now, self._built_for, strict=True)):
            self._layouts, self._built_for = {}, now
        if flavor not in self._layouts:
            self._layouts[flavor] = _Layout(cluster, self._flavors[flavor], self._held.get(self._scope(flavor), {}))
        return self._layouts[flavor]


def _wish(request: TopologyRequest, pods: int, levels: tuple[str, ...]) -> Wish | None:
    """None for slices that do not nest."""
    slices = tuple((levels.index(level), size) for level, size in request.slices) or ((len(levels) - 1, 1),)
    if request.level:
        level = levels.index(request.level)
    elif request.slices:
        level = 0
    else:
        level = len(levels) - 1
    nested = all(a < b and outer % inner == 0 for (a, outer), (b, inner) in itertools.pairwise(slices))
    return Wish(pods, level, request.style, slices) if nested and level <= slices[0][0] else None


def _with_pod(requests: Amounts) -> Amounts:
    return {name: count for name, count in requests.items() if count > 0} | {"pods": 1}


def _copies(free: dict[str, Column], requests: Amounts) -> Column:
    each = [free[name] // min(count, LARGEST + 1) for name, count in _with_pod(requests).items()]
    return np.maximum(np.minimum.reduce(each), 0)


def _subtract(free: dict[str, Column], layout: _Layout, requests: Amounts, domains: dict[Domain, int]) -> None:
    for domain, pods in domains.items():
        for name, count in _with_pod(requests).items():
            if name in free and domain in layout.leaf_of:
                free[name][layout.leaf_of[domain]] -= count * pods


def _runs(items: list[Domain]) -> tuple[list[Domain], Rows]:
    """The distinct items of a sorted list, and where each begins. The last start is the length."""
    starts = [index for index, item in enumerate(items) if index == 0 or item != items[index - 1]]
    return [items[index] for index in starts], np.array([*starts, len(items)], np.intp)
