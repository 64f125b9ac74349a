"""ResourceQuotas: what each has left, and which pods and claims it refuses."""

from collections import Counter
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

from planner.engine.world import World
from planner.kube.kinds import Obj, api_group, dig, known_kind, name_of, namespace_of
from planner.kube.objects import Key
from planner.kube.pods import Pod, PodShape
from planner.kube.quantity import amount, spoken
from planner.kube.requests import container_limits, container_requests, is_extended, pod_limits, qos_class
from planner.kube.selectors import PREFERRED, REQUIRED, Requirement

_BY_CLASS = ".deviceclass.resource.k8s.io/devices"
_BY_STORAGE_CLASS = ".storageclass.storage.k8s.io/"
_MUST_BE_STATED = ("cpu", "memory", "requests.cpu", "requests.memory", "limits.cpu", "limits.memory")


def _crosses_namespaces(spec: Obj) -> bool:
    rules = [dig(spec, "affinity", field) or {} for field in ("podAffinity", "podAntiAffinity")]
    terms = [term for each in rules for term in each.get(REQUIRED) or ()]
    terms += [entry.get("podAffinityTerm") or {} for each in rules for entry in each.get(PREFERRED) or ()]
    return any(term.get("namespaces") or term.get("namespaceSelector") is not None for term in terms)


_SCOPES: dict[str, Callable[[Obj], bool]] = {
    "Terminating": lambda spec: spec.get("activeDeadlineSeconds") is not None,
    "NotTerminating": lambda spec: spec.get("activeDeadlineSeconds") is None,
    "BestEffort": lambda spec: qos_class(spec) == "BestEffort",
    "NotBestEffort": lambda spec: qos_class(spec) != "BestEffort",
    "CrossNamespacePodAffinity": _crosses_namespaces,
}


class Excess(NamedTuple):
    quota: str  # "namespace/name"
    resource: str
    wanted: int | None  # None where a container must state the resource, and does not
    used: int
    hard: int

    def __str__(self) -> str:
        if self.wanted is None:
            return f"ResourceQuota {self.quota} limits {self.resource}, so every container must state it"
        wanted, used, hard = (spoken(_unit(self.resource), count) for count in (self.wanted, self.used, self.hard))
        return f"ResourceQuota {self.quota} allows {hard} for {self.resource}; {used} used, and it adds {wanted}"


class _Quota:
    def __init__(self, obj: Obj) -> None:
        self.name = f"{namespace_of(obj)}/{name_of(obj)}"
        self.hard = {name: amount(_unit(name), value) for name, value in (dig(obj, "spec", "hard") or {}).items()}
        named = [{"scopeName": name, "operator": "Exists"} for name in dig(obj, "spec", "scopes") or ()]
        self.scopes = [*named, *(dig(obj, "spec", "scopeSelector", "matchExpressions") or ())]
        self.used: dict[str, int] = {}  # changed only through the journal

    def covers(self, spec: Obj | None) -> bool:
        """`spec` is a pod's. A quota with scopes counts nothing else."""
        return all(spec is not None and _in_scope(scope, spec) for scope in self.scopes)


class Quotas:
    """Ask only after the draft's quotas are in the cluster. A namespace without one costs a lookup."""

    def __init__(self, world: World) -> None:
        self.world, self._journal = world, world.journal
        self._by_namespace: dict[str, list[_Quota]] = {}
        self._uncharged: dict[Key, None] = {}
        self._usages: dict[PodShape, Counter[str]] = {}

    def charge(self, pod: Pod, force: bool = False) -> Excess | None:
        """Count the pod, unless a quota refuses it."""
        if not (quotas := self._covering(pod.namespace, pod.shape.spec)):
            return None
        usage = self._pod_usage(pod)
        if not force and (excess := _unstated(quotas, pod.shape) or _excess(quotas, usage)):
            return excess
        self._add(quotas, usage, 1)
        if pod.key in self._uncharged:
            self._journal.delete(self._uncharged, pod.key)
        return None

    def never_charged(self, pod: Pod) -> None:
        self._journal.set(self._uncharged, pod.key, None)

    def exists(self, pod: Pod) -> bool:
        """False for a pod that the API server refused."""
        return pod.key not in self._uncharged

    def release(self, pod: Pod) -> bool:
        """Whether that leaves more room in some quota."""
        if not self.exists(pod):
            self._journal.delete(self._uncharged, pod.key)
            return False
        if quotas := not pod.finished and self._covering(pod.namespace, pod.shape.spec):
            self._add(quotas, self._pod_usage(pod), -1)
        return bool(quotas)

    def room_for(self, pod: Pod) -> int | None:
        """How many more like it the quotas allow; None for any number."""
        quotas = self._covering(pod.namespace, pod.shape.spec)
        usage = self._pod_usage(pod)
        if _unstated(quotas, pod.shape):
            return 0
        room = [(hard - q.used[name]) // usage[name] for q in quotas for name, hard in q.hard.items() if usage[name]]
        return max(min(room), 0) if room else None

    def charge_copies(self, pod: Pod, copies: int) -> None:
        self._add(self._covering(pod.namespace, pod.shape.spec), self._pod_usage(pod), copies)

    def charge_object(self, obj: Obj) -> Excess | None:
        """For a new object that is not a pod."""
        if not (quotas := self._written and self._covering(namespace_of(obj), None)):
            return None
        excess = _excess(quotas, usage := _object_usage(obj))
        if not excess:
            self._add(quotas, usage, 1)
        return excess

    def counts(self, obj: Obj) -> bool:
        """Whether a quota limits how many such objects there are."""
        return any(quota.hard.keys() & _object_usage(obj).keys() for quota in self._covering(namespace_of(obj), None))

    def release_object(self, obj: Obj) -> None:
        self._add(self._covering(namespace_of(obj), None), _object_usage(obj), -1)
        if obj["kind"] == "ResourceQuota":
            others = [q for q in self._in(namespace_of(obj)) if q.name != f"{namespace_of(obj)}/{name_of(obj)}"]
            self._journal.set(self._by_namespace, namespace_of(obj), others)

    def _add(self, quotas: list[_Quota], usage: Counter[str], times: int) -> None:
        for quota in quotas:
            for name in quota.hard.keys() & usage.keys():
                self._journal.set(quota.used, name, quota.used[name] + usage[name] * times)

    def _covering(self, namespace: str, spec: Obj | None) -> list[_Quota]:
        quotas = self._in(namespace)
        return quotas and [quota for quota in quotas if quota.covers(spec)]

    def _in(self, namespace: str) -> list[_Quota]:
        if namespace not in self._by_namespace:
            self._by_namespace[namespace] = list(map(self._read, self._written.get(namespace, ())))
        return self._by_namespace[namespace]

    @cached_property
    def _written(self) -> dict[str, list[Obj]]:
        found: dict[str, list[Obj]] = {}
        for (namespace, _), obj in self.world.cluster.objects.by_kind.get("ResourceQuota", {}).items():
            found.setdefault(namespace, []).append(obj)
        return found

    def _read(self, obj: Obj) -> _Quota:
        """Usage starts as the quota reports it. What it does not report is counted from the snapshot."""
        quota = _Quota(obj)
        snapshot = self.world.snapshot
        namespace = namespace_of(obj)
        stored = snapshot.get("ResourceQuota", name_of(obj), namespace)
        reported = dig(stored, "status", "used") if stored and _Quota(stored).scopes == quota.scopes else None
        counted: Counter[str] = Counter()
        if quota.hard.keys() - (reported or {}).keys():
            for pod in self.world.owners.selected(namespace, ()):
                counted.update(self._pod_usage(pod) if quota.covers(pod.shape.spec) else ())
            if quota.covers(None):
                for other in self._others(namespace):
                    counted.update(_object_usage(other))
        quota.used = {name: counted[name] for name in quota.hard}
        quota.used |= {name: amount(_unit(name), value) for name, value in (reported or {}).items()}
        return quota

    def _others(self, namespace: str) -> Iterable[Obj]:
        """Without the claims that were made for pods, which are counted with those."""
        for obj in self.world.owners.objects_in.get(namespace, ()):
            if not (obj["kind"] == "ResourceClaim" and dig(obj, "metadata", "ownerReferences")):
                yield obj

    def _pod_usage(self, pod: Pod) -> Counter[str]:
        if pod.shape not in self._usages:
            requests = pod.shape.requests
            limits = pod_limits(pod.shape.spec)
            # A quota may name a device in any way, but only "requests.NAME" is ever charged.
            usage = {f"requests.{name}": count for name, count in requests.items()}
            usage |= {name: count for name, count in requests.items() if not is_extended(name)}
            usage |= {f"limits.{name}": limits.get(name, 0) for name in ("cpu", "memory", "ephemeral-storage")}
            self._usages[pod.shape] = Counter(usage | {"pods": 1, "count/pods": 1})
        total = self._usages[pod.shape]
        for name in (use.template for use in pod.claims if use.template):
            template = self.world.devices.library["ResourceClaimTemplate"].get((pod.namespace, name))
            total = total + _claim_usage(dig(template, "spec", "spec"))
        return total


def _unit(name: str) -> str:
    """The resource whose units a quota's entry is in."""
    return name.rpartition(_BY_STORAGE_CLASS)[2].removeprefix("requests.").removeprefix("limits.")


def _in_scope(scope: Obj, spec: Obj) -> bool:
    name = scope.get("scopeName")
    if name == "PriorityClass":
        wanted = Requirement("", scope.get("operator", ""), tuple(scope.get("values") or ()))
        return wanted.accepts(spec.get("priorityClassName") or None)
    return name in _SCOPES and _SCOPES[name](spec)


def _excess(quotas: list[_Quota], usage: Counter[str]) -> Excess | None:
    for quota in quotas:
        for name, hard in quota.hard.items():
            if usage[name] and quota.used[name] + usage[name] > hard:
                return Excess(quota.name, name, usage[name], quota.used[name], hard)
    return None


def _unstated(quotas: list[_Quota], shape: PodShape) -> Excess | None:
    if shape.spec.get("resources"):  # the pod's own resources stand for its containers'
        return None
    for quota in quotas:
        for name in _MUST_BE_STATED:
            stated = container_limits if name.startswith("limits.") else container_requests
            if name in quota.hard and any(_unit(name) not in stated(container) for container in shape.containers):
                return Excess(quota.name, name, None, quota.used[name], quota.hard[name])
    return None


def _object_usage(obj: Obj) -> Counter[str]:
    kind = known_kind(obj)
    key, plural = (kind.key, kind.plural) if kind else ("", _plural(str(obj.get("kind"))))
    if key == "ResourceClaim":
        return _claim_usage(obj.get("spec"))
    group = api_group(obj)
    usage = Counter([f"count/{plural}.{group}"] if group else [f"count/{plural}", plural])
    if key == "Service":
        usage.update(_service_usage(obj.get("spec") or {}))
    if key == "PersistentVolumeClaim":
        size = amount("storage", dig(obj, "spec", "resources", "requests", "storage") or 0)
        of_class = f"{dig(obj, 'spec', 'storageClassName')}{_BY_STORAGE_CLASS}"
        usage.update({"requests.storage": size, f"{of_class}requests.storage": size, of_class + plural: 1})
    return usage


def _plural(kind: str) -> str:
    """As nearly every kind forms it."""
    name = kind.lower()
    if name.endswith("y") and name[-2:-1] not in "aeiou":
        return f"{name[:-1]}ies"
    return name if name == "endpoints" else name + ("es" if name.endswith(("s", "x", "ch", "sh")) else "s")


def _service_usage(spec: Obj) -> dict[str, int]:
    ports = spec.get("ports") or ()
    is_balanced = spec.get("type") == "LoadBalancer"
    if not is_balanced and spec.get("type") != "NodePort":
        return {}
    if is_balanced and spec.get("allocateLoadBalancerNodePorts") is False:
        ports = [port for port in ports if port.get("nodePort")]
    return {"services.loadbalancers": int(is_balanced), "services.nodeports": len(ports)}


def _claim_usage(spec: Obj | None) -> Counter[str]:
    """Quota charges the most that a claim could take: 32 devices for All, and each class's largest alternative."""
    usage = Counter({"count/resourceclaims.resource.k8s.io": 1})
    for request in dig(spec, "devices", "requests") or ():
        most: Counter[str] = Counter()
        for choice in request.get("firstAvailable") or [request.get("exactly") or request]:
            count = 32 if choice.get("allocationMode") == "All" else choice.get("count") or 1
            most |= Counter({f"{choice.get('deviceClassName')}{_BY_CLASS}": count})
        usage.update(most)
    return usage
