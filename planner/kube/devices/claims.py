"""What a ResourceClaim asks for, from v1alpha3 to v1. `named` turns v1alpha2 claims into the same thing."""

from functools import lru_cache
from typing import Any, Literal

import msgspec

from planner.kube.devices.capacity import Amounts, read_amounts
from planner.kube.devices.classes import WrittenSelector, expressions
from planner.kube.devices.decoding import canonical, unknown_field, written_fields
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.typed import decode

MOST_DEVICES = 32  # in one claim
MOST_ALTERNATIVES = 8  # in one request


class Option(msgspec.Struct, eq=False):
    """A request, or one alternative of a request with `firstAvailable`."""

    request: str
    name: str  # "gpu", or "gpu/large" for an alternative
    device_class: str
    selectors: tuple[str, ...] = ()
    count: int | None = 1  # None asks for all
    admin: bool = False
    tolerations: list[Obj] = []
    capacity: Amounts = ()
    # v1alpha2 only: a request goes to one driver, under the class's filter for that driver.
    driver: str | None = None
    filters: tuple[str, ...] = ()
    vendor_parameters: Any = None


class Constraint(msgspec.Struct, frozen=True):
    kind: Literal["matchAttribute", "distinctAttribute"]
    attribute: str
    requests: tuple[str, ...] = ()  # empty for all

    def covers(self, option: Option) -> bool:
        return not self.requests or option.request in self.requests or option.name in self.requests


class NamedExtras(msgspec.Struct):
    """What a v1alpha2 allocation records beside its instances."""

    driver: str
    shareable: bool
    suitable_nodes: Obj | None
    class_parameters: dict[str, Any]  # by driver
    claim_parameters: dict[str, Any]


class ClaimSpec(msgspec.Struct, eq=False):
    """Equal specs are usually one object, so that caches can go by identity."""

    requests: tuple[tuple[Option, ...], ...]  # each request's alternatives, best first
    constraints: tuple[Constraint, ...] = ()
    config: list[Obj] = []
    unmodelled: str = ""  # why we cannot tell how it would be allocated
    named: NamedExtras | None = None

    @property
    def options(self) -> list[Option]:
        return [option for request in self.requests for option in request]


class _Capacity(msgspec.Struct):
    requests: dict[str, Any] = {}


class _Exact(msgspec.Struct, rename="camel"):
    name: str = ""
    device_class_name: str = ""
    selectors: list[WrittenSelector] = []
    allocation_mode: str = ""
    count: int = 0
    admin_access: bool = False
    tolerations: list[Obj] = []
    capacity: _Capacity | None = None


class _Request(msgspec.Struct, rename="camel"):
    name: str = ""
    exactly: Obj | None = None
    first_available: list[Obj] = []


class _Constraint(msgspec.Struct, rename="camel"):
    requests: tuple[str, ...] = ()
    match_attribute: str = ""
    distinct_attribute: str = ""


class _Devices(msgspec.Struct):
    requests: list[Obj] = []
    constraints: list[Obj] = []
    config: list[Obj] = []


class _Spec(msgspec.Struct):
    devices: Obj = {}
    controller: str = ""


_EXACT_FIELDS = written_fields(_Exact)
_REQUEST_FIELDS = written_fields(_Request)


def read_claim_spec(spec: Obj | None) -> ClaimSpec:
    return _read_claim_spec(canonical(spec))


@lru_cache(maxsize=2048)
def _read_claim_spec(encoded: bytes) -> ClaimSpec:
    written = msgspec.json.decode(encoded)
    spec = decode(written, _Spec, "spec")
    devices = decode(spec.devices, _Devices, "spec.devices")
    # What we do not model, by the path of the part that holds it.
    unknown = {
        "spec": unknown_field(written, written_fields(_Spec)),
        "spec.devices": unknown_field(spec.devices, written_fields(_Devices)),
    }
    requests = tuple(
        _read_request(request, f"spec.devices.requests[{index}]", unknown)
        for index, request in enumerate(devices.requests)
    )
    constraints = tuple(
        _read_constraint(constraint, f"spec.devices.constraints[{index}]", unknown)
        for index, constraint in enumerate(devices.constraints)
    )
    unmodelled = next((f"{path}.{field} is not modelled" for path, field in unknown.items() if field), "")
    if spec.controller:
        unmodelled = f"the control plane controller of {spec.controller} allocates it, not the scheduler"
    return ClaimSpec(requests, constraints, devices.config, unmodelled)


def _read_request(written: Obj, path: str, unknown: dict[str, str]) -> tuple[Option, ...]:
    request = decode(written, _Request, path)
    if request.first_available:
        unknown[path] = unknown_field(written, _REQUEST_FIELDS | _EXACT_FIELDS)
        return tuple(
            _read_option(
                request.name, f"{request.name}/{each.get('name')}", each, f"{path}.firstAvailable[{i}]", unknown
            )
            for i, each in enumerate(request.first_available)
        )
    if request.exactly is None:  # up to v1beta1 the fields sit in the request itself
        return (_read_option(request.name, request.name, written, path, unknown),)
    unknown[path] = unknown_field(written, _REQUEST_FIELDS)
    return (_read_option(request.name, request.name, request.exactly, f"{path}.exactly", unknown),)


def _read_option(request: str, name: str, written: Obj, path: str, unknown: dict[str, str]) -> Option:
    exact = decode(written, _Exact, path)
    if exact.count < 0:
        raise InputError("must be greater than zero", field=f"{path}.count")
    selectors = expressions(exact.selectors)
    unknown[path] = unknown_field(written, _EXACT_FIELDS)
    if exact.allocation_mode not in ("", "ExactCount", "All"):
        unknown[path] = f"allocationMode {exact.allocation_mode}"
    elif "" in selectors:
        unknown[path] = "selectors without a CEL expression"
    return Option(
        request,
        name,
        exact.device_class_name,
        selectors,
        None if exact.allocation_mode == "All" else exact.count or 1,
        exact.admin_access,
        exact.tolerations,
        read_amounts(exact.capacity.requests, f"{path}.capacity.requests") if exact.capacity else (),
    )


def _read_constraint(written: Obj, path: str, unknown: dict[str, str]) -> Constraint:
    constraint = decode(written, _Constraint, path)
    unknown[path] = unknown_field(written, written_fields(_Constraint))
    if constraint.distinct_attribute and not constraint.match_attribute:
        return Constraint("distinctAttribute", constraint.distinct_attribute, constraint.requests)
    return Constraint("matchAttribute", constraint.match_attribute, constraint.requests)
