"""The eviction API: whether a pod may go now, by disruption budgets that follow the pods as they move."""

from functools import cached_property

from planner.engine.cluster.labelled import CachedSelectorIndex
from planner.engine.cluster.owners import Ref, owner_of, owners_of, parent_of
from planner.engine.events import EvictionRefused, RefusalCode
from planner.engine.scheduler.budgets import Allowances, desired_healthy
from planner.engine.world import World
from planner.kube.kinds import Obj, dig, namespace_of
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod
from planner.kube.selectors import label_selector, matches
from planner.kube.workloads.kubevirt import migrates

_MACHINE = "VirtualMachineInstance"
_WITHOUT_SCALE = ("DaemonSet", "Job", "Node")


class _LiveBudget:
    def __init__(self, world: World, obj: Obj) -> None:
        self.world = world
        self.ref = Ref.of(obj)
        self.name = f"{self.ref.namespace}/{self.ref.name}"
        self.spec = obj.get("spec") or {}
        self.selector = label_selector(self.spec.get("selector"))
        self.status = obj.get("status") or {}
        self.healthy: int | None = None  # counted when first needed, and kept up to date from then on
        # Each controller whose scale is expected, with how many pods it had. One that we cannot read keeps that many.
        self._owners: dict[Ref, int] = {}
        self._correction = self._healthy_at_first = 0

    def begin(self) -> None:
        cluster, snapshot = self.world.cluster, self.world.snapshot
        before = self.world.owners.selected(self.ref.namespace, self.selector)
        placed = [pod for group in cluster.selected(self.ref.namespace, self.selector) for pod in group]
        self.healthy = sum(map(_starts, placed))
        for owner in filter(None, (_scaled_by(snapshot, pod) for pod in before)):
            self._owners[owner] = self._owners.get(owner, 0) + 1
        # The status knows of pods and scales that the snapshot may lack, so it is where we start from.
        allowed = self.status.get("disruptionsAllowed")
        self._healthy_at_first = sum(bool(pod.node) and pod.ready for pod in before)
        if allowed is not None and not self.status.get("disruptedPods"):
            slack = self._healthy_at_first - self._desired(snapshot)
            self._correction = allowed - slack if allowed > 0 or slack > 0 else 0
        for pod in placed:
            self.notice(pod)
        self.healthy += sum(pod.ready and pod.node not in cluster.nodes.row_of for pod in before if pod.node)

    def notice(self, pod: Pod) -> None:
        if not pod.node and (owner := _scaled_by(self.world.cluster.objects, pod)):
            self._owners.setdefault(owner, 0)

    def _desired(self, objects: ObjectSet) -> int:
        expected = 0
        for owner, pods in self._owners.items():
            found = owner.find(objects)
            replicas = dig(found, "spec", "replicas")
            deleted = found is None and owner.find(self.world.snapshot)
            if not deleted:
                expected += pods if replicas is None else replicas
        return desired_healthy(self.spec, expected)

    def _standing(self) -> tuple[int, int]:
        """Its healthy pods, and how many must stay."""
        cluster = self.world.cluster
        if self.healthy is None:
            self.begin()
        stuck = (each for each in cluster.stuck.values() if each.namespace == self.ref.namespace)
        healthy = (self.healthy or 0) - sum(matches(self.selector, each.labels) for each in stuck)
        return healthy, self._desired(cluster.objects) - self._correction

    def allowance(self) -> int:
        healthy, desired = self._standing()
        return 0 if self._why_none(healthy, desired) else healthy - desired

    def refusal(self, pod: Pod, node: str) -> EvictionRefused | None:
        healthy, desired = self._standing()
        ready = self.world.cluster.is_ready(pod)
        code = self._why_none(healthy, desired)
        if not ready and self.spec.get("unhealthyPodEvictionPolicy") == "AlwaysAllow":
            return None
        if not ready and code != "uncountable":
            code = None if code is None or healthy >= desired > 0 else "unready"
        return code and EvictionRefused(pod, node, code, self.ref, healthy, desired)

    def _why_none(self, healthy: int, desired: int) -> RefusalCode | None:
        """Why it allows no disruption now."""
        by_scale = self.spec.get("maxUnavailable") is not None or isinstance(self.spec.get("minAvailable"), str)
        uncountable = not self._owners or any(owner.kind in _WITHOUT_SCALE for owner in self._owners)
        if by_scale and uncountable and not self.status.get("disruptionsAllowed"):
            return "uncountable"
        if healthy > desired:
            return None
        return "stalled" if healthy < self._healthy_at_first else "no-disruption"


class Evictions:
    """Ask only after the draft's budgets are in the cluster."""

    def __init__(self, world: World) -> None:
        self.world = world
        self._watching = False
        self._followed: set[_LiveBudget] = set()
        self._changed: set[_LiveBudget] = set()  # since `_allowances` was brought up to date
        self._allowances = Allowances()
        world.cluster.watch(self)

    def follow_budgets_of(self, pod: Pod) -> None:
        """The pod is being taken from its node, so its budgets' status is out of date from here on."""
        for budget in self._index.covering(pod):
            if budget not in self._followed:
                self._watching = True
                self._followed.add(budget)
                self._changed.add(budget)
                self.world.journal.record(self._unfollow, budget)

    def _unfollow(self, budget: _LiveBudget) -> None:
        self._followed.remove(budget)
        self._allowances.set(budget.name, None)

    def recount(self) -> None:
        """A workload's scale may have changed."""
        if self._followed:
            self._changed.update(self._followed)
            self.world.journal.record(self._changed.update, self._followed)

    def allowances(self) -> Allowances:
        """Of the followed budgets."""
        for budget in self._changed & self._followed:
            self._allowances.set(budget.name, budget.allowance())
        self._changed.clear()
        return self._allowances

    def refusal(self, pod: Pod) -> EvictionRefused | None:
        """None if the pod may be evicted now."""
        cluster = self.world.cluster
        node = self.world.cluster.node_of(pod)
        if pod.deleting or (pod.node and pod.status.get("phase") == "Pending"):
            return None
        if (
            (owner := owner_of(pod))
            and owner.kind == _MACHINE
            and _must_migrate_and_cannot(owner.find(cluster.objects))
        ):
            return EvictionRefused(pod, node, "cannot-migrate", owner)
        self._watching = True
        budgets = [budget for budget in self._index.covering(pod) if budget.ref.find(cluster.objects)]
        if len(budgets) > 1:
            return EvictionRefused(pod, node, "two-budgets", min(budget.ref for budget in budgets))
        return budgets[0].refusal(pod, node) if budgets else None

    def count(self, pod: Pod, row: int, change: int) -> None:
        if not self._watching:
            return
        for budget in self._index.covering(pod):
            if budget.healthy is not None:
                budget.healthy += change * _starts(pod)
                self._changed.add(budget)
                if change > 0:
                    budget.notice(pod)

    @cached_property
    def _index(self) -> CachedSelectorIndex[_LiveBudget]:
        index: CachedSelectorIndex[_LiveBudget] = CachedSelectorIndex()
        for obj in self.world.cluster.objects.of("PodDisruptionBudget"):
            # KubeVirt's own budgets only hold a pod for as long as its machine migrates.
            if (parent := parent_of(obj)) is None or parent.kind != _MACHINE:
                budget = _LiveBudget(self.world, obj)
                index.add(namespace_of(obj), budget.selector, budget)
        return index


def allowance_by_spec(world: World, budget: Obj) -> tuple[int, int] | None:
    """Its healthy pods in the snapshot, and how many must stay. None if that takes a scale which we cannot read."""
    spec = budget.get("spec") or {}
    snapshot = world.snapshot
    pods = world.owners.selected(namespace_of(budget), label_selector(spec.get("selector")))
    expected = 0
    if spec.get("maxUnavailable") is not None or isinstance(spec.get("minAvailable"), str):
        owners = {_scaled_by(snapshot, pod) for pod in {pod.owner: pod for pod in pods}.values()}
        scales = [dig(owner.find(snapshot), "spec", "replicas") if owner else None for owner in owners]
        if None in scales or not (expected := sum(filter(None, scales))):
            return None
    return sum(bool(pod.node) and pod.ready for pod in pods), desired_healthy(spec, expected)


def _starts(pod: Pod) -> bool:
    """Whether a pod with a node is Ready, unless it is stuck."""
    return not pod.node or pod.ready


def _scaled_by(objects: ObjectSet, pod: Pod) -> Ref | None:
    chain = owners_of(objects, pod)
    deployment = chain[1:] and chain[0].kind == "ReplicaSet" and chain[1].kind == "Deployment"
    return chain[1] if deployment else next(iter(chain), None)


def _must_migrate_and_cannot(machine: Obj | None) -> bool:
    return dig(machine, "spec", "evictionStrategy") == "LiveMigrate" and not migrates(machine or {})
