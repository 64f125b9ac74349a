"""Kueue's objects, read into flavors and a tree of queues."""

from functools import cached_property
from typing import NamedTuple

from planner.engine.kueue.jobs import KueueJob, QuotaGrant
from planner.engine.kueue.quota import Account, Slot
from planner.engine.kueue.reasons import QueueReason
from planner.engine.kueue.settings import NAME_LABEL, Settings
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, condition, describe, dig, labels_of, name_of, namespace_of
from planner.kube.objects import ObjectSet
from planner.kube.selectors import label_selector, matches

MULTI_CLUSTER = "kueue.x-k8s.io/multikueue"
PROVISIONING = "kueue.x-k8s.io/provisioning-request"
_DEEPEST = 100  # cohorts above a queue


class Flavor(NamedTuple):
    name: str
    labels: dict[str, str]
    taints: list[Obj]
    tolerations: list[Obj]
    topology: str
    levels: tuple[str, ...]


class ResourceGroup(NamedTuple):
    resources: tuple[str, ...]
    flavors: tuple[str, ...]


class AdmissionCheck(NamedTuple):
    name: str
    controller: str
    flavors: tuple[str, ...]  # empty for all


class Queue(Account):
    """A ClusterQueue."""

    def __init__(self, name: str, spec: Obj) -> None:
        super().__init__(name, spec)
        self.groups = [
            ResourceGroup(
                tuple(group.get("coveredResources") or ()),
                tuple(flavor.get("name") or "" for flavor in group.get("flavors") or ()),
            )
            for group in spec.get("resourceGroups") or ()
        ]
        self.group_of = {resource: group for group in self.groups for resource in group.resources}
        self.strict = spec.get("queueingStrategy") == "StrictFIFO"
        self.namespaces = label_selector(spec.get("namespaceSelector"))
        self.stop: str = spec.get("stopPolicy") or "None"

        preemption = spec.get("preemption") or {}
        fungibility = spec.get("flavorFungibility") or {}
        self.preempts_own: str = preemption.get("withinClusterQueue") or "Never"
        self.reclaims: str = preemption.get("reclaimWithinCohort") or "Never"
        self.preempts_to_borrow = dig(preemption, "borrowWithinCohort", "policy") == "LowerPriority"
        self.borrow_threshold: int | None = dig(preemption, "borrowWithinCohort", "maxPriorityThreshold")
        self.looks_past_borrowing = fungibility.get("whenCanBorrow") == "TryNextFlavor"
        self.looks_past_preempting = (fungibility.get("whenCanPreempt") or "TryNextFlavor") == "TryNextFlavor"
        self.would_rather_preempt = fungibility.get("preference") == "PreemptionOverBorrowing"

        self.checks: list[AdmissionCheck] = []
        self.only_topology = False  # every flavor has a topology, so every pod set is given nodes
        self.inactive: QueueReason | None = None
        self.doubts: tuple[QueueReason, ...] = ()

        self.running: list[QuotaGrant] = []  # in the order of eviction
        self.used_at: dict[Slot, dict[int, int]] = {}  # by priority

    def checks_on(self, flavors: set[str]) -> list[AdmissionCheck]:
        return [check for check in self.checks if not check.flavors or not flavors.isdisjoint(check.flavors)]


class Setup:
    """Everything that an administrator has configured. An edit makes a new one."""

    def __init__(self, objects: ObjectSet) -> None:
        self.settings = Settings(objects)
        levels = {
            name_of(obj): tuple(level.get("nodeLabel") or "" for level in dig(obj, "spec", "levels") or ())
            for obj in objects.of("Topology")
        }
        self.flavors = {name_of(obj): _flavor(obj, levels) for obj in objects.of("ResourceFlavor")}
        self.local_queues = {(namespace_of(o), name_of(o)): o.get("spec") or {} for o in objects.of("LocalQueue")}
        self._namespaces = {name_of(obj): labels_of(obj) for obj in objects.of("Namespace")}
        self._routes: dict[tuple[str, str], tuple[Queue | None, QueueReason | None]] = {}
        self.cohorts: dict[str, Account] = {}
        self.queues: dict[str, Queue] = {}
        parents: dict[Account, str] = {}
        for obj in sorted([*objects.of("Cohort"), *objects.of("ClusterQueue")], key=name_of):
            name = name_of(obj)
            spec = obj.get("spec") or {}
            try:
                if obj["kind"] == "Cohort":
                    cohort = self.cohorts[name] = Account(name, spec)
                    parents[cohort] = spec.get("parentName") or spec.get("parent") or ""
                else:
                    queue = self.queues[name] = self._queue(name, spec, objects)
                    parents[queue] = spec.get("cohortName") or spec.get("cohort") or ""
            except InputError as error:
                raise error.within(obj=describe(obj)) from None
        self._link(parents)
        self.roots = [each for each in (*self.cohorts.values(), *self.queues.values()) if each.parent is None]
        for root in self.roots:
            root.total_up()
        # The active queues of each tree.
        self.members = {
            root: [each for each in root.subtree() if isinstance(each, Queue) and not each.inactive]
            for root in self.roots
        }
        # What is not modelled in one queue changes what the others of its tree can borrow.
        self.doubts = {root: [doubt for queue in self.members[root] for doubt in queue.doubts] for root in self.roots}

    def namespace_labels(self, namespace: str) -> dict[str, str]:
        return self._namespaces.get(namespace, {}) | {NAME_LABEL: namespace}

    @cached_property
    def on_nodes(self) -> list[Queue]:
        """The queues with a flavor that has a topology."""
        topological = {name for name, flavor in self.flavors.items() if flavor.topology}
        return [queue for queue in self.queues.values() if any(name in topological for name, _ in queue.nominal)]

    def route(self, job: KueueJob) -> tuple[Queue | None, QueueReason | None]:
        """The job's ClusterQueue, and what keeps it out of that queue's line."""
        key = job.namespace, job.local_queue
        if key not in self._routes:
            self._routes[key] = self._route(*key)
        queue, reason = self._routes[key]
        return queue, reason or job.held

    def drains(self, grant: QuotaGrant) -> QueueReason | None:
        """The stop policy that takes this job's quota away."""
        job = grant.job
        stops = ("Hold", "HoldAndDrain") if grant.checks else ("HoldAndDrain",)
        if grant.queue in self.queues and self.queues[grant.queue].stop in stops:
            return QueueReason("queue-stopped", grant.queue)
        if self.local_queues.get((job.namespace, job.local_queue), {}).get("stopPolicy") in stops:
            return QueueReason("local-queue-stopped", job.local_queue)
        return None

    def _route(self, namespace: str, name: str) -> tuple[Queue | None, QueueReason | None]:
        local = self.local_queues.get((namespace, name))
        if local is None:
            return None, QueueReason("no-local-queue", name, namespace)
        queue = self.queues.get(local.get("clusterQueue") or "")
        if queue is None:
            return None, QueueReason("no-cluster-queue", local.get("clusterQueue") or "")
        if (local.get("stopPolicy") or "None") != "None":
            return queue, QueueReason("local-queue-stopped", name)
        if not queue.inactive and not matches(queue.namespaces, self.namespace_labels(namespace)):
            return queue, QueueReason("namespace-not-selected", queue.name, namespace)
        return queue, queue.inactive

    def _queue(self, name: str, spec: Obj, objects: ObjectSet) -> Queue:
        queue = Queue(name, spec)
        faults = [QueueReason("queue-stopped", name)] if queue.stop != "None" else []
        names = [flavor for group in queue.groups for flavor in group.flavors]
        flavors = [self.flavors[flavor] for flavor in names if flavor in self.flavors]
        faults += [QueueReason("no-flavor", flavor, name) for flavor in names if flavor not in self.flavors]
        faults += [QueueReason("no-topology", f.topology, name) for f in flavors if f.topology and not f.levels]
        queue.only_topology = bool(flavors) and all(flavor.topology for flavor in flavors)

        rules = [{"name": check} for check in spec.get("admissionChecks") or ()]
        for rule in rules or dig(spec, "admissionChecksStrategy", "admissionChecks") or ():
            check = objects.get("AdmissionCheck", rule.get("name") or "")
            if check is None:
                faults.append(QueueReason("no-check", rule.get("name") or "", name))
                continue
            if condition(check, "Active").get("status") == "False":
                faults.append(QueueReason("check-inactive", name_of(check), name))
            controller = dig(check, "spec", "controllerName") or ""
            queue.checks.append(AdmissionCheck(name_of(check), controller, tuple(rule.get("onFlavors") or ())))
        queue.inactive = faults[0] if faults else None

        by_usage = dig(spec, "admissionScope", "admissionMode") == "UsageBasedAdmissionFairSharing"
        if by_usage and self.settings.by_past_usage:
            queue.doubts += (QueueReason("unmodelled", f"admission by past usage, in ClusterQueue {name}"),)
        if spec.get("concurrentAdmissionPolicy"):
            queue.doubts += (QueueReason("unmodelled", f"concurrent admission, in ClusterQueue {name}"),)
        return queue

    def _link(self, parents: dict[Account, str]) -> None:
        for name in sorted(set(parents.values()) - self.cohorts.keys() - {""}):
            self.cohorts[name] = Account(name, {})  # a cohort exists once it is named
        for account, name in parents.items():
            above = name
            for _ in range(_DEEPEST):
                above = above and parents.get(self.cohorts[above], "")
            if above and isinstance(account, Queue):
                account.inactive = QueueReason("cohort-cycle", name, account.name)
            elif name and not above:
                account.parent = self.cohorts[name]
                account.parent.children.append(account)


def _flavor(obj: Obj, levels: dict[str, tuple[str, ...]]) -> Flavor:
    spec = obj.get("spec") or {}
    topology = spec.get("topologyName") or ""
    return Flavor(
        name_of(obj),
        spec.get("nodeLabels") or {},
        spec.get("nodeTaints") or [],
        spec.get("tolerations") or [],
        topology,
        levels.get(topology, ()),
    )
