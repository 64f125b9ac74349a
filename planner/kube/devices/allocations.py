"""A ResourceClaim's status: the devices it was given, and who has reserved it."""

from typing import Any

import msgspec

from planner.kube.devices.capacity import Amounts, read_amounts
from planner.kube.devices.slices import DeviceId
from planner.kube.kinds import Obj, dig
from planner.kube.typed import decode


class DeviceResult(msgspec.Struct, frozen=True, gc=False):
    """One device of an allocation."""

    request: str
    device: DeviceId
    admin: bool = False
    share: Amounts | None = None  # None when it takes the whole device


class Consumer(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    resource: str = ""
    name: str = ""
    uid: str = ""
    api_group: str = ""


class Allocation(msgspec.Struct, frozen=True, gc=False):
    results: tuple[DeviceResult, ...]
    node_selector: Obj | None  # None when every node can use it
    shareable: bool = True


class _Result(msgspec.Struct, rename="camel"):
    driver: str
    pool: str
    device: str
    request: str = ""
    admin_access: bool = False
    share_id: str | None = msgspec.field(default=None, name="shareID")
    consumed_capacity: dict[str, Any] = {}


class _Results(msgspec.Struct):
    results: list[_Result] = []


class _Instance(msgspec.Struct):
    name: str = ""


class _NamedResult(msgspec.Struct, rename="camel"):
    named_resources: _Instance | None = None


class _HandleData(msgspec.Struct, rename="camel"):
    node_name: str = ""
    results: list[_NamedResult] = []


class _Handle(msgspec.Struct, rename="camel"):
    driver_name: str = ""
    structured_data: _HandleData | None = None


class _Allocation(msgspec.Struct, rename="camel"):
    devices: _Results | None = None
    node_selector: Obj | None = None
    resource_handles: list[_Handle] = []
    available_on_nodes: Obj | None = None
    shareable: bool = False


class _Status(msgspec.Struct, rename="camel"):
    allocation: _Allocation | None = None
    reserved_for: tuple[Consumer, ...] = ()
    driver_name: str = ""


def read_status(claim: Obj) -> tuple[Allocation | None, tuple[Consumer, ...]]:
    if not claim.get("status"):
        return None, ()
    status = decode(claim["status"], _Status, "status")
    written = status.allocation
    if written is None:
        return None, ()
    if dig(claim, "spec", "resourceClassName") is not None:
        results = _named_results(written, status.driver_name)
        return Allocation(results, written.available_on_nodes, written.shareable), status.reserved_for
    results = tuple(_result(each, claim) for each in (written.devices.results if written.devices else ()))
    return Allocation(results, written.node_selector), status.reserved_for


def _result(written: _Result, claim: Obj) -> DeviceResult:
    share = None
    if written.share_id is not None:
        share = read_amounts(written.consumed_capacity, "status.allocation.devices.results[].consumedCapacity")
    admin = written.admin_access
    if claim.get("apiVersion") == "resource.k8s.io/v1alpha3" and not admin:  # 1.31 says so only in the request
        requests = dig(claim, "spec", "devices", "requests") or ()
        admin = any(dig(each, "name") == written.request and dig(each, "adminAccess") for each in requests)
    return DeviceResult(written.request, (written.driver, written.pool, written.device), admin, share)


def _named_results(written: _Allocation, claim_driver: str) -> tuple[DeviceResult, ...]:
    """A handle names its own driver, which under a meta driver is not the claim's. Opaque handles hold nothing."""
    return tuple(
        DeviceResult(
            "", (handle.driver_name or claim_driver, handle.structured_data.node_name, result.named_resources.name)
        )
        for handle in written.resource_handles
        if handle.structured_data
        for result in handle.structured_data.results
        if result.named_resources
    )
