"""A claim as the form describes it, and the manifests that it stands for."""

import json
from dataclasses import dataclass, field

from planner.kube import versions
from planner.kube.kinds import DRA, Obj
from planner.kube.versions import Version

NO_WORKLOAD = "none"
WORKLOADS = {"Deployment": "A Deployment", "Job": "A Job", "Pod": "One Pod", NO_WORKLOAD: "The claim alone"}
OPERATORS = {"==": "is", "!=": "is not", ">=": "is at least", "<=": "is at most"}
ALL = "all"


@dataclass
class Request:
    name: str
    device_class: str
    count: str = "1"  # as typed: a number, or ALL
    expressions: list[str] = field(default_factory=list)


@dataclass
class ClaimSketch:
    name: str
    requests: list[Request]
    namespace: str = "default"
    match_attribute: str = ""
    workload: str = "Deployment"
    replicas: str = "2"
    cpu: str = "1"
    memory: str = "1Gi"
    tolerated: list[str] = field(default_factory=list)  # taint keys


def selector(name: str, kind: str, operator: str, value: str, *, guarded: bool = False) -> str:
    """CEL that compares the attribute or capacity "domain/name", whose type is `kind`, with a typed value.

    Reading what a device lacks is an error, not a mismatch; `guarded` first asks whether it is there.
    """
    domain, _, short = name.rpartition("/")
    owner = f"device.{'capacity' if kind == 'quantity' else 'attributes'}[{_quoted(domain)}]"
    subject = f"{owner}.{short}" if short.isidentifier() and short not in _RESERVED else f"{owner}[{_quoted(short)}]"
    literal = _literal(kind.removesuffix("s"), value)
    if kind.endswith("s"):
        found = f"{literal} in {subject}"
        test = f"!({found})" if operator == "!=" else found
    elif kind in ("quantity", "version"):
        test = f"{subject}.compareTo({literal}) {operator} 0"
    else:
        test = f"{subject} {operator} {literal}"
    return f"{_quoted(short)} in {owner} && {test}" if guarded else test


def operators_for(kind: str) -> dict[str, str]:
    if kind.endswith("s"):
        return {"==": "includes", "!=": "excludes"}
    if kind in ("quantity", "version"):
        return {symbol: OPERATORS[symbol] for symbol in (">=", "<=", "==", "!=")}
    return OPERATORS if kind == "int" else {symbol: OPERATORS[symbol] for symbol in ("==", "!=")}


_RESERVED = ("in", "true", "false", "null", "namespace", "package", "function", "import", "loop", "var", "void")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _literal(kind: str, value: str) -> str:
    if kind in ("quantity", "version"):
        return f"{'semver' if kind == 'version' else 'quantity'}({_quoted(value)})"
    whole = kind == "int" and isinstance(_number(value), int)
    return value if whole or (kind == "bool" and value in ("true", "false")) else _quoted(value)


def _number(text: str) -> int | str:
    """Text that is no number stays text, for validation to point at."""
    return int(text) if text.isascii() and text.removeprefix("-").isdecimal() and len(text) < 19 else text


def manifests(claim: ClaimSketch, version: Version) -> list[Obj]:
    """The claim or its template, in the API version that this release prefers, and the workload around it."""
    api = versions.preferred_dra(version)
    devices: Obj = {"requests": [_request(each, nested=version >= (1, 33)) for each in claim.requests]}
    if claim.match_attribute:
        devices["constraints"] = [{"matchAttribute": claim.match_attribute}]
    head = {"apiVersion": f"{DRA}/{api}", "kind": "ResourceClaim", "metadata": _metadata(claim)}
    if claim.workload == NO_WORKLOAD:
        return [head | {"spec": {"devices": devices}}]
    template = head | {"kind": "ResourceClaimTemplate", "spec": {"spec": {"devices": devices}}}
    resources = {"requests": requests_of(claim), "claims": [{"name": "devices"}]}
    uses = {"resourceClaims": [{"name": "devices", "resourceClaimTemplateName": claim.name}]}
    return [template, workload(claim, resources, uses)]


def requests_of(claim: ClaimSketch) -> dict[str, str]:
    return {name: amount for name, amount in (("cpu", claim.cpu), ("memory", claim.memory)) if amount}


def workload(claim: ClaimSketch, resources: Obj, more: Obj | None = None) -> Obj:
    """A workload of one container with these resources, and `more` in its pod's spec."""
    spec: Obj = {"containers": [{"name": "main", "image": "registry.example.com/app:1", "resources": resources}]}
    spec |= more or {}
    if claim.tolerated:
        spec["tolerations"] = [{"key": key, "operator": "Exists"} for key in claim.tolerated]
    head = {"apiVersion": "v1", "kind": claim.workload, "metadata": _metadata(claim)}
    if claim.workload == "Pod":
        return head | {"spec": spec}
    count = _number(claim.replicas)
    if claim.workload == "Job":
        job = {"parallelism": count, "completions": count, "template": {"spec": spec | {"restartPolicy": "Never"}}}
        return head | {"apiVersion": "batch/v1", "spec": job}
    template = {"metadata": {"labels": {"app": claim.name}}, "spec": spec}
    body = {"replicas": count, "selector": {"matchLabels": {"app": claim.name}}, "template": template}
    return head | {"apiVersion": "apps/v1", "spec": body}


def _metadata(claim: ClaimSketch) -> Obj:
    return {"name": claim.name, "namespace": claim.namespace}


def _request(request: Request, nested: bool) -> Obj:
    wanted: Obj = {"deviceClassName": request.device_class}
    wanted |= {"allocationMode": "All"} if request.count.lower() == ALL else {"count": _number(request.count)}
    if request.expressions:
        wanted["selectors"] = [{"cel": {"expression": expression}} for expression in request.expressions]
    return {"name": request.name, **({"exactly": wanted} if nested else wanted)}
