"""Warn when a draft's pods would exceed a ResourceQuota."""

from collections import Counter
from collections.abc import Callable, Iterable

from planner.engine.simulation.stage import Stage
from planner.kube.kinds import Obj, dig, name_of, namespace_of
from planner.kube.pods import Pod
from planner.kube.quantity import amount, spoken
from planner.kube.requests import pod_limits, qos_class
from planner.kube.selectors import Requirement

_BY_CLASS = ".deviceclass.resource.k8s.io/devices"
_SCOPES: dict[str, Callable[[Obj], bool]] = {
    "Terminating": lambda spec: spec.get("activeDeadlineSeconds") is not None,
    "NotTerminating": lambda spec: spec.get("activeDeadlineSeconds") is None,
    "BestEffort": lambda spec: qos_class(spec) == "BestEffort",
    "NotBestEffort": lambda spec: qos_class(spec) != "BestEffort",
}


def quota_warnings(stage: Stage) -> list[str]:
    objects, warnings = stage.edit.objects, []
    for quota in objects.of("ResourceQuota"):
        namespace = namespace_of(quota)
        drafted = [e.pod for e in stage.queue if e.origin == "draft" and _covers(quota, e.pod)]
        claims = [c for c in stage.edit.claims if c["kind"] == "ResourceClaim" and namespace_of(c) == namespace]
        if not drafted and not claims:
            continue
        added = _usage(stage, drafted)
        for claim in claims:
            if not objects.get("ResourceClaim", name_of(claim), namespace):
                added.update(_claim_usage(claim.get("spec")))
        freed = _usage(stage, (pod for pod in stage.edit.ended.values() if _covers(quota, pod) and not pod.finished))
        reported = dig(quota, "status", "used")
        covered = (pod for pod in objects.pods.values() if _covers(quota, pod) and not pod.finished)
        counted = Counter[str]() if reported else _usage(stage, covered)
        title = f"ResourceQuota {namespace}/{name_of(quota)}"
        for name, hard in (dig(quota, "spec", "hard") or {}).items():
            resource = name.removeprefix("requests.").removeprefix("limits.")
            used = (amount(resource, reported.get(name, 0)) if reported else counted[name]) - freed[name]
            if added[name] and used + added[name] > amount(resource, hard):
                warnings.append(
                    f"{title} would be exceeded for {name}: {spoken(resource, used)} used and "
                    f"{spoken(resource, added[name])} drafted, of {spoken(resource, amount(resource, hard))}. "
                    "The API server would refuse what goes past it."
                )
            elif resource in ("cpu", "memory") and any(not _pod_usage(pod)[name] for pod in drafted):
                warnings.append(f"{title} limits {name}, so the API server would refuse drafted pods that state none.")
    return warnings


def _covers(quota: Obj, pod: Pod) -> bool:
    if pod.namespace != namespace_of(quota):
        return False
    spec = pod.shape.spec
    named = [{"scopeName": name, "operator": "Exists"} for name in dig(quota, "spec", "scopes") or ()]
    for scope in (*named, *(dig(quota, "spec", "scopeSelector", "matchExpressions") or ())):
        if scope.get("scopeName") == "PriorityClass":
            wanted = Requirement("", scope.get("operator", ""), tuple(scope.get("values") or ()))
            if not wanted.accepts(spec.get("priorityClassName") or None):
                return False
        elif scope.get("scopeName") not in _SCOPES or not _SCOPES[scope["scopeName"]](spec):
            return False
    return True


def _usage(stage: Stage, pods: Iterable[Pod]) -> Counter[str]:
    templates = {(namespace_of(c), name_of(c)): c for c in stage.edit.claims if c["kind"] == "ResourceClaimTemplate"}
    total: Counter[str] = Counter()
    for pod in pods:
        total.update(_pod_usage(pod))
        for name in (use.template for use in pod.claims if use.template):
            template = templates.get((pod.namespace, name))
            template = template or stage.edit.objects.get("ResourceClaimTemplate", name, pod.namespace)
            total.update(_claim_usage(dig(template, "spec", "spec")))
    return total


def _pod_usage(pod: Pod) -> Counter[str]:
    requests = pod.shape.requests
    usage = Counter(requests | {"pods": 1, "count/pods": 1} | {f"requests.{name}": n for name, n in requests.items()})
    usage.update({f"limits.{name}": count for name, count in pod_limits(pod.shape.spec).items()})
    return usage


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
