"""Rules for requests, limits and the claims that a pod uses."""

import math
from collections import Counter
from collections.abc import Collection
from fractions import Fraction

from planner.kube import names, quantity
from planner.kube.errors import InputError
from planner.kube.validation.report import UNKNOWN_FIELD, Field, suggestion

_STANDARD = ("cpu", "memory", "ephemeral-storage")
_HUGE_PAGES = "hugepages-"


def _is_native(name: str) -> bool:
    return "/" not in name or "kubernetes.io/" in name


def is_extended(name: str) -> bool:
    return not (_is_native(name) or name.startswith("requests.") or names.qualified_name(f"requests.{name}"))


def _check_name(name: Field, pod_level: bool) -> None:
    text = name.text
    name.check(names.qualified_name)
    if "/" not in text and text not in _STANDARD and not text.startswith(_HUGE_PAGES):
        advice = suggestion(text, _STANDARD) or "; a device has a domain, as in nvidia.com/gpu"
        name.invalid(f"must be a standard resource or have a domain{advice}")
    elif pod_level and not text.startswith(_HUGE_PAGES):
        name.one_of("cpu", "memory")
    elif not _is_native(text) and not is_extended(text):
        name.invalid("is not a valid extended resource name")


def _check_amount(name: str, amount: Field) -> None:
    amount.at_least(0)
    if is_extended(name) and math.ceil(amount.value * 1000) % 1000:
        amount.invalid("must be an integer")
    if name.startswith(_HUGE_PAGES) and not _is_whole_pages(name, amount.value):
        amount.invalid(f"must be a whole number of pages of {name.removeprefix(_HUGE_PAGES)}")


def _is_whole_pages(name: str, amount: Fraction) -> bool:
    try:
        size = quantity.parse(name.removeprefix(_HUGE_PAGES))
    except InputError:
        return False
    return size > 0 and size.denominator == 1 and math.ceil(amount) % size == 0


def warn_of_milli_bytes(amounts: Field) -> None:
    for name, amount in amounts.entries():
        text = str(amount.value)
        if quantity.is_bytes(name) and text.endswith("m") and amount:
            message = f'"{text}" is {float(amount.value):g} bytes, as m means a thousandth; did you mean {text[:-1]}Mi?'
            amount.report.warn(amount.path, "SuspiciousQuantity", message)


def check_resources(resources: Field, copy_limits: bool = False, pod_level: bool = False) -> None:
    """In a Pod, but not in a template, a limit is also the default request."""
    limits, requests = resources["limits"], resources["requests"]
    warn_of_milli_bytes(limits)
    warn_of_milli_bytes(requests)
    unreadable = resources.report.unreadable
    if copy_limits:
        readable = {name: limit.value for name, limit in limits.entries() if limit.path not in unreadable}
        requests = requests.holding(readable | (requests.value or {}))
    for amounts in (limits, requests):
        for name, amount in amounts.entries():
            _check_name(amount.holding(name), pod_level)
            _check_amount(name, amount)
    for name, request in requests.entries():
        limit = limits.entry(name)
        exact = not _is_native(name) or name.startswith(_HUGE_PAGES)
        if {limit.path, request.path} & unreadable:
            continue
        if not limit.is_set:
            if exact:
                limits.required(f"{name} cannot be overcommitted, so it needs a limit equal to its request")
        elif exact and request.value != limit.value:
            requests.holding(request.value).invalid(f"must be equal to {name} limit of {limit.value}")
        elif request.value > limit.value:
            requests.holding(request.value).invalid(f"must be less than or equal to {name} limit of {limit.value}")
    used = {*(limits.value or ()), *(requests.value or ())}
    if any(name.startswith(_HUGE_PAGES) for name in used) and not used & {"cpu", "memory"}:
        resources.forbidden("HugePages require cpu or memory")


def _container_requests(spec: Field, copy_limits: bool) -> Counter[str]:
    """What the containers need together: those that run for good, or an init container beside earlier sidecars."""

    def own(container: Field) -> dict[str, int]:
        limits = container["resources"]["limits"].value if copy_limits else None
        return (limits or {}) | (container["resources"]["requests"].value or {})

    running, peak = Counter[str](), Counter[str]()
    for container in spec["initContainers"]:
        if container["restartPolicy"].text == "Always":
            running.update(own(container))
        else:
            peak |= running + Counter(own(container))
    for container in spec["containers"]:
        running.update(own(container))
    return running | peak


def check_pod_resources(spec: Field, is_pod: bool) -> None:
    resources = spec["resources"]
    if not resources:
        return
    needed = _container_requests(spec, is_pod)
    if is_pod and resources["limits"]:
        limits = {name: limit.value for name, limit in resources["limits"].entries() if _is_pod_level(name)}
        summed = {name: needed[name] for name in ("cpu", "memory") if name in needed}
        resources = resources.holding(
            resources.value | {"requests": limits | summed | (resources["requests"].value or {})}
        )
    if resources["claims"].is_set:
        resources["claims"].forbidden("claims cannot be set for the whole pod")
    check_resources(resources, pod_level=True)
    for name, request in resources["requests"].entries():
        if request.value < needed[name]:
            total = quantity.written(name, math.ceil(needed[name] * (1000 if name == "cpu" else 1)))
            request.invalid(f"must be greater than or equal to aggregate container requests of {total}")
    for index, container in enumerate(spec["containers"]):
        for name, limit in container["resources"]["limits"].entries():
            ceiling = resources["limits"].entry(name)
            if ceiling.is_set and limit.value > ceiling.value:
                place = Field(limit.value, f"{resources.path}.containers[{index}][{name}].limits", spec.report)
                place.invalid(f"must be less than or equal to pod limits of {ceiling.value}")


def _is_pod_level(name: str) -> bool:
    return name in ("cpu", "memory") or name.startswith(_HUGE_PAGES)


def check_pod_claims(claims: Field) -> set[str]:
    """Returns the names that containers may use."""
    claims.unique("name")
    for claim in claims:
        claim["name"].need(names.dns_label)
        source = _claim_source(claim)
        given = [source[key] for key in ("resourceClaimName", "resourceClaimTemplateName") if source[key].is_set]
        unreadable = any(path.startswith(f"{claim.path}.") for path in claim.report.unreadable)
        if len(given) != 1 and not unreadable:
            source.invalid("must specify exactly one of resourceClaimName and resourceClaimTemplateName")
        for name in given:
            name.check(names.dns_subdomain)
    return {claim["name"].text for claim in claims}


def _claim_source(claim: Field) -> Field:
    """Only 1.30 nests the claim's name under `source`."""
    source = claim["source"]
    flat = {key: value for key, value in claim.value.items() if key not in ("name", "source")}
    if source.is_set and claim.since(31):
        written = ", ".join(f"{key}: {value}" for key, value in ({"name": claim["name"].text} | source.value).items())
        message = f'unknown field "source": it was removed in Kubernetes 1.31; write {{{written}}}'
        claim.report.error(source.path, UNKNOWN_FIELD, message)
        return claim.holding(source.value | flat)
    if claim.since(31):
        return claim
    for key, value in flat.items():
        message = f'unknown field "{key}": on Kubernetes 1.30 write source: {{{key}: {value}}}'
        claim.report.error(claim[key].path, UNKNOWN_FIELD, message)
    return source.holding(flat | (source.value or {}))


def check_used_claims(used: Field, declared: Collection[str]) -> None:
    seen: dict[str, set[str]] = {}
    for claim in used:
        name, request = claim["name"].text, claim["request"].text
        if not name:
            claim.required("name")
            continue
        earlier = seen.setdefault(name, set())
        # No request means the whole claim, which overlaps every other use of it.
        if earlier and (not request or earlier & {"", request}):
            claim.duplicate(f"{name}/{request}".rstrip("/"))
        if request and "" not in earlier:
            claim["request"].check(names.dns_label)
        earlier.add(request)
        if name not in declared:
            claim.not_found(name, f"must be one of the names in the pod's resourceClaims{suggestion(name, declared)}")
