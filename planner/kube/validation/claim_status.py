"""Rules for an update of a ResourceClaim's status."""

import ipaddress
import re
from collections.abc import Callable, Collection

from planner.kube import names
from planner.kube.validation import claims
from planner.kube.validation import device_fields as shared
from planner.kube.validation.metadata import check_immutable, check_node_selector
from planner.kube.validation.report import Field

_UUID = re.compile("[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_REASON = re.compile("[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?")


def check_status(status: Field, old: Field) -> None:
    """`old` is the whole stored claim, since a status update cannot change anything else."""
    known = claims.request_names(old["spec"])
    for each in (status, old["status"]):
        for result in each["allocation"]["devices"]["results"]:
            claims.default_tolerations(result["tolerations"])
    check_lifecycle(status, old, lambda allocation: _check_allocation(allocation, known))
    allocated = {_identity(result) for result in status["allocation"]["devices"]["results"]}
    seen = set()
    for device in status["devices"]:
        _check_device_status(device)
        identity = _identity(device)
        if identity not in allocated:
            device.holding(identity).invalid("must be an allocated device in the claim")
        if identity in seen:
            (device if device.since(35) else device["deviceID"]).duplicate(identity)
        seen.add(identity)


def check_lifecycle(status: Field, old: Field, check_allocation: Callable[[Field], None]) -> None:
    """Allocation, reservation and deallocation must follow one another in order, in every API version."""
    allocation, reserved, releasing = status["allocation"], status["reservedFor"], status["deallocationRequested"]
    before = old["status"]
    for consumer in shared.distinct_items(reserved, 256 if status.since(32) else 32, "uid"):
        for name in ("resource", "name", "uid"):
            consumer[name].need()
    if reserved and not allocation.is_set:
        reserved.forbidden("may not be specified when `allocated` is not set")
    elif releasing or old["metadata"]["deletionTimestamp"]:
        earlier = before["reservedFor"].value or []
        if any(consumer.value not in earlier for consumer in reserved):
            reserved.forbidden(
                "new entries may not be added while `deallocationRequested` or `deletionTimestamp` are set"
            )
    if allocation.is_set and before["allocation"].is_set:
        check_immutable(allocation, before["allocation"])
    if allocation.is_set and not (before["allocation"].is_set and status.since(32)):
        check_allocation(allocation)
    if releasing and reserved and not before["deallocationRequested"]:
        releasing.forbidden("deallocation cannot be requested while `reservedFor` is set")
    if releasing and not allocation.is_set:
        status.forbidden("`allocation` must be set when `deallocationRequested` is set")
    if before["deallocationRequested"] and not releasing and allocation.is_set:
        releasing.forbidden("may not be cleared when `allocation` is set")


def _identity(device: Field) -> str:
    return "/".join(device[name].text for name in ("driver", "pool", "device", "shareID")).rstrip("/")


def _check_identity(device: Field) -> None:
    shared.check_driver(device["driver"])
    shared.check_pool(device["pool"])
    device["device"].check(names.dns_label)
    if device["shareID"].is_set and not _UUID.fullmatch(device["shareID"].text):
        device["shareID"].invalid("must be a UUID in lower case, with dashes")


def _check_allocation(allocation: Field, known: Collection[str]) -> None:
    for result in allocation["devices"]["results"].at_most(32):
        claims.check_reference(result["request"], known)
        _check_identity(result)
        shared.check_binding_conditions(result)
    for config in allocation["devices"]["config"].at_most(64):
        if config["source"]:
            config["source"].one_of("FromClaim", "FromClass")
        else:
            config["source"].required()
        claims.check_references(config["requests"], known)
        shared.check_config(config)
    check_node_selector(allocation["nodeSelector"])
    if allocation["controller"]:
        shared.check_driver(allocation["controller"])


def _check_device_status(device: Field) -> None:
    _check_identity(device)
    device["conditions"].unique("type")
    for condition in device["conditions"].at_most(8):
        condition["type"].check(names.qualified_name)
        condition["status"].one_of("False", "True", "Unknown")
        condition["observedGeneration"].at_least(0)
        condition["lastTransitionTime"].need()
        condition["reason"].need(lambda text: [] if _REASON.fullmatch(text) else ["must be one word, as in NotReady"])
        condition["reason"].fits_bytes(1024)
        condition["message"].fits_bytes(32 * 1024)
    if device["data"].is_set:
        shared.check_raw(device["data"])
    network = device["networkData"]
    network["interfaceName"].fits_bytes(256)
    network["hardwareAddress"].fits_bytes(128)
    for address in shared.distinct_items(network["ips"], 16):
        address.check(_interface_address)


def _interface_address(text: str) -> list[str]:
    try:
        canonical = str(ipaddress.ip_interface(text))
    except ValueError:
        return ["must be an address with a prefix length, such as 10.9.8.7/24 or 2001:db8::1/64"]
    return [] if canonical == text else [f'must be an address with a prefix length in canonical form: "{canonical}"']
