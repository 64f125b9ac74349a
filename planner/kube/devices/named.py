"""Kubernetes 1.30's named resources: a claim, its class and their parameters make one ClaimSpec."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import msgspec

from planner.kube.devices.claims import ClaimSpec, NamedExtras, Option
from planner.kube.devices.decoding import canonical
from planner.kube.kinds import DRA, Obj, name_of
from planner.kube.typed import decode

# Objects by kind, then by namespace and name.
Library = Mapping[str, Mapping[tuple[str, str], Obj]]


class Missing(Exception):
    """The claim refers to something that does not exist. The message is the scheduler's."""


class UnknownModel(Exception):
    """A request or filter has no resource model that the scheduler knows. The message is the scheduler's."""


class _Reference(msgspec.Struct, rename="camel"):
    api_group: str = ""
    kind: str = ""
    name: str = ""
    namespace: str = ""


class _Claim(msgspec.Struct, rename="camel"):
    resource_class_name: str = ""
    parameters_ref: _Reference | None = None


class _Class(msgspec.Struct, rename="camel"):
    driver_name: str = ""
    parameters_ref: _Reference | None = None
    suitable_nodes: Obj | None = None
    structured_parameters: bool = False


class _Selector(msgspec.Struct):
    selector: str = ""


class _Entry(msgspec.Struct, rename="camel"):
    """A filter, a request or a driver's class parameters."""

    driver_name: str = ""
    named_resources: _Selector | None = None
    vendor_parameters: Any = None
    parameters: Any = None


class _ClassParameters(msgspec.Struct, rename="camel"):
    filters: list[_Entry] = []
    vendor_parameters: list[_Entry] = []


class _DriverRequests(msgspec.Struct, rename="camel"):
    driver_name: str = ""
    vendor_parameters: Any = None
    requests: list[_Entry] = []


class _ClaimParameters(msgspec.Struct, rename="camel"):
    shareable: bool = False
    driver_requests: list[_DriverRequests] = []


def is_named(claim_spec: Obj | None) -> bool:
    return isinstance(claim_spec, dict) and "resourceClassName" in claim_spec


def read_named_spec(claim_spec: Obj, namespace: str, library: Library) -> ClaimSpec:
    claim = decode(claim_spec, _Claim, "spec")
    class_obj = library["ResourceClass"].get(("", claim.resource_class_name))
    if class_obj is None:
        raise Missing(f"resource class {claim.resource_class_name} does not exist")
    resource_class = decode(class_obj, _Class, "")
    if not resource_class.structured_parameters:
        driver = resource_class.driver_name
        return ClaimSpec((), unmodelled=f"the control plane controller of {driver} allocates it, not the scheduler")
    class_parameters = claim_parameters = None
    if reference := resource_class.parameters_ref:
        class_parameters = _look_up(library, "class", reference, reference.namespace)
    if claim.parameters_ref:
        claim_parameters = _look_up(library, "claim", claim.parameters_ref, namespace)
    # Without their metadata, equal parameters under different names make one spec.
    parts = [obj and {**obj, "metadata": None} for obj in (class_obj, class_parameters, claim_parameters)]
    return _combine(claim.resource_class_name, canonical(parts))


def _look_up(library: Library, owner: str, reference: _Reference, namespace: str) -> Obj:
    """The parameters themselves, or those that a driver generated from a vendor's own kind."""
    kind = f"Resource{owner.title()}Parameters"
    place = f"{namespace}/{reference.name}".lstrip("/")
    if (reference.api_group, reference.kind) == (DRA, kind):
        if found := library[kind].get((namespace, reference.name)):
            return found
        raise Missing(f"{'resource class' if owner == 'class' else 'claim'} parameters {place} not found")
    generated = []
    for (home, _), obj in library[kind].items():
        source = decode(obj.get("generatedFrom"), _Reference, "generatedFrom")
        same = (source.api_group, source.kind, source.name) == (reference.api_group, reference.kind, reference.name)
        if same and (source.namespace if owner == "class" else home) == namespace:
            generated.append(obj)
    if not generated:
        raise Missing(f"generated {owner} parameters for {reference.kind}.{reference.api_group} {place} not found")
    return min(generated, key=name_of)


@lru_cache(maxsize=512)
def _combine(class_name: str, encoded: bytes) -> ClaimSpec:
    class_obj, class_written, claim_written = msgspec.json.decode(encoded)
    resource_class = decode(class_obj, _Class, "")
    class_parameters = decode(class_written, _ClassParameters, "")
    if claim_written is None:  # any one instance of the class's driver
        anything = _DriverRequests(resource_class.driver_name, requests=[_Entry(named_resources=_Selector("true"))])
        parameters = _ClaimParameters(True, [anything])
    else:
        parameters = decode(claim_written, _ClaimParameters, "")
    filters: dict[str, tuple[str, ...]] = {}
    for entry in class_parameters.filters:
        if entry.named_resources:
            filters.setdefault(entry.driver_name, (entry.named_resources.selector,))
    requests = []
    for index, wanted in enumerate(parameters.driver_requests):
        for number, entry in enumerate(wanted.requests):
            if entry.named_resources is None:
                path = f"driverRequests[{index}].requests[{number}]"
                raise UnknownModel(f"claim parameters: {path}: no supported structured parameters found")
            option = Option("", "", class_name, (entry.named_resources.selector,), driver=wanted.driver_name)
            option.filters = filters.get(wanted.driver_name, ())
            option.vendor_parameters = entry.vendor_parameters
            requests.append((option,))
    extras = NamedExtras(
        resource_class.driver_name,
        parameters.shareable,
        resource_class.suitable_nodes,
        {entry.driver_name: entry.parameters for entry in reversed(class_parameters.vendor_parameters)},
        {wanted.driver_name: wanted.vendor_parameters for wanted in parameters.driver_requests},
    )
    return ClaimSpec(tuple(requests), named=extras)
