"""The status that the scheduler would write to a claim that the simulation allocated."""

import uuid
from functools import lru_cache

import msgspec

from planner.engine.dra.claim import Claim, Grant
from planner.engine.dra.hardware import Hardware
from planner.kube.devices.allocations import DeviceResult
from planner.kube.devices.capacity import show_amounts
from planner.kube.devices.claims import NamedExtras, Option
from planner.kube.devices.slices import Device
from planner.kube.kinds import HOSTNAME, Obj

FINALIZER = "resource.kubernetes.io/delete-protection"


def allocation_node_selector(grant: Grant) -> Obj | None:
    """The nodes that reach every device. A slice's selector has exactly one term."""
    if grant.spec.named:
        return _only("matchExpressions", HOSTNAME, grant.node)
    term: dict[str, list[Obj]] = {}
    for _, device in grant.picks:
        if device.where.node or device.binds_to_node:
            return _only("matchFields", "metadata.name", grant.node)
        terms = (device.where.selector or {}).get("nodeSelectorTerms") or []
        if len(terms) > 1:  # no API server stores this, and the node that was chosen is surely right
            return _only("matchFields", "metadata.name", grant.node)
        if not terms:
            continue
        for field, requirements in terms[0].items():
            for requirement in requirements or ():
                if requirement not in term.setdefault(field, []):
                    term[field].append(requirement)
    return {"nodeSelectorTerms": [term]} if term else None


@lru_cache(maxsize=8192)
def _only(field: str, key: str, node: str) -> Obj:
    return {"nodeSelectorTerms": [{field: [{"key": key, "operator": "In", "values": [node]}]}]}


def claim_with_status(claim: Claim, hardware: Hardware) -> Obj:
    obj = {key: value for key, value in claim.obj.items() if key != "status"}
    obj["metadata"] = {**obj["metadata"], "namespace": claim.key[0], "name": claim.key[1]}
    # An owner that exists only in the simulation has no uid to refer to.
    if not all(owner.get("uid") for owner in obj["metadata"].get("ownerReferences") or ()):
        del obj["metadata"]["ownerReferences"]
    if claim.allocation is None:
        return obj | {"status": {}}
    if claim.grant is None:
        status = dict(claim.obj["status"])
    else:
        obj["metadata"]["finalizers"] = list(dict.fromkeys([*(obj["metadata"].get("finalizers") or ()), FINALIZER]))
        if extras := claim.grant.spec.named:
            status = {"driverName": extras.driver, "allocation": _named_allocation(claim.grant, extras)}
        else:
            status = {"allocation": _allocation(claim, claim.grant, claim.allocation.results, hardware)}
    status.pop("reservedFor", None)
    if claim.consumers:
        status["reservedFor"] = [msgspec.to_builtins(consumer) for consumer in claim.consumers]
    return obj | {"status": status}


def _allocation(claim: Claim, grant: Grant, results: tuple[DeviceResult, ...], hardware: Hardware) -> Obj:
    written = [
        _result(f"{claim.full_name}/{index}", result, *pick, hardware)
        for index, (result, pick) in enumerate(zip(results, grant.picks, strict=True))
    ]
    devices = _present(results=written, config=_config(grant, hardware))
    return {"devices": devices} | _present(nodeSelector=allocation_node_selector(grant))


def _result(identity: str, result: DeviceResult, option: Option, device: Device, hardware: Hardware) -> Obj:
    return {"request": option.name, "driver": device.driver, "pool": device.pool, "device": device.name} | _present(
        adminAccess=option.admin and hardware.version >= (1, 32),
        tolerations=hardware.version >= (1, 35) and option.tolerations,
        bindingConditions=list(device.binding_conditions),
        bindingFailureConditions=list(device.binding_failure_conditions),
        shareID=result.share is not None and str(uuid.uuid5(uuid.NAMESPACE_URL, identity)),
        consumedCapacity=show_amounts(result.share or ()),
    )


def _config(grant: Grant, hardware: Hardware) -> list[Obj]:
    """Each class's configuration, then the claim's own for the requests and alternatives that were chosen."""
    picked = {option.name for option, _ in grant.picks}
    chosen = [next((each for each in request if each.name in picked), request[0]) for request in grant.spec.requests]
    by_class: dict[str, list[str]] = {}
    for option in chosen:
        by_class.setdefault(option.device_class, []).append(option.name)
    if hardware.version >= (1, 34):
        from_classes = list(by_class.items())
    else:  # once for each request, without saying which
        from_classes = [(option.device_class, []) for option in chosen]
    config = [
        {"source": "FromClass", **_present(requests=requests), **entry}
        for name, requests in from_classes
        for entry in hardware.classes[name].config
    ]
    names = {name for option in chosen for name in (option.request, option.name)}
    config += [
        {"source": "FromClaim", **entry}
        for entry in grant.spec.config
        if not entry.get("requests") or names.intersection(entry["requests"])
    ]
    if hardware.version >= (1, 37):
        for entry in config:
            if all({option.request, option.name}.intersection(entry.get("requests") or ()) for option in chosen):
                entry.pop("requests", None)
    return config


def _named_allocation(grant: Grant, extras: NamedExtras) -> Obj:
    by_driver: dict[str, list[Obj]] = {}
    for option, device in grant.picks:
        result = {"vendorRequestParameters": option.vendor_parameters, "namedResources": {"name": device.name}}
        by_driver.setdefault(device.driver, []).append(result)
    handles = [
        {
            "driverName": driver,
            "structuredData": {
                "vendorClassParameters": extras.class_parameters.get(driver),
                "vendorClaimParameters": extras.claim_parameters.get(driver),
                "nodeName": grant.node,
                "results": results,
            },
        }
        for driver, results in by_driver.items()
    ]
    return _present(
        resourceHandles=handles, availableOnNodes=allocation_node_selector(grant), shareable=extras.shareable
    )


def _present(**fields: object) -> Obj:
    return {name: value for name, value in fields.items() if value}
