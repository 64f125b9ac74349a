"""Rules for Kubernetes 1.30's resource.k8s.io/v1alpha2, with its named resources."""

from planner.kube import names
from planner.kube.validation import device_fields as shared
from planner.kube.validation.claim_status import check_lifecycle
from planner.kube.validation.metadata import check_node_selector
from planner.kube.validation.report import Field
from planner.kube.validation.slices import semantic_version

_ONE_MODEL = "exactly one structured model field must be set: namedResources"


def normalize_spec(spec: Field, api: str) -> None:
    spec.value["allocationMode"] = spec["allocationMode"].text or "WaitForFirstConsumer"


def check_spec(spec: Field, stored: bool = False) -> None:
    spec["resourceClassName"].check(names.dns_subdomain)
    _check_reference(spec["parametersRef"])
    spec["allocationMode"].one_of("Immediate", "WaitForFirstConsumer")


def _check_reference(reference: Field) -> None:
    if reference.is_set:
        reference["kind"].need()
        reference["name"].need()
        if reference["namespace"]:
            reference["namespace"].check(names.dns_label)


def check_status(status: Field, old: Field) -> None:
    if status["driverName"]:
        shared.check_driver(status["driverName"])
    elif status["allocation"].is_set:
        status["driverName"].required("must be specified when `allocation` is set")
    check_lifecycle(status, old, _check_allocation)
    if status["allocation"].is_set and not status["allocation"]["shareable"] and len(status["reservedFor"]) > 1:
        status["reservedFor"].forbidden("may not be reserved more than once")


def _check_allocation(allocation: Field) -> None:
    for handle in allocation["resourceHandles"].at_most(32):
        shared.check_driver(handle["driverName"])
        handle["data"].fits_bytes(16 * 1024)
        structured = handle["structuredData"]
        if handle["data"] and structured.is_set:
            handle.invalid("data and structuredData are mutually exclusive")
        if structured["nodeName"]:
            structured["nodeName"].check(names.dns_subdomain)
        for result in structured["results"]:
            if result["namedResources"].is_set:
                result["namedResources"]["name"].check(names.dns_subdomain)
            else:
                result.required(_ONE_MODEL)
    check_node_selector(allocation["availableOnNodes"])


def check_class(obj: Field) -> None:
    shared.check_driver(obj["driverName"])
    _check_reference(obj["parametersRef"])
    check_node_selector(obj["suitableNodes"])


def _check_selecting(owner: Field) -> None:
    selector = owner["namedResources"]["selector"]
    if not owner["namedResources"].is_set:
        owner.required(_ONE_MODEL)
    elif selector:
        shared.check_expression(selector)
    else:
        selector.required()


def _check_drivers(entries: Field) -> None:
    entries.unique("driverName")
    for entry in entries:
        shared.check_driver(entry["driverName"])


def check_claim_parameters(obj: Field) -> None:
    _check_reference(obj["generatedFrom"])
    _check_drivers(obj["driverRequests"])
    for driver in obj["driverRequests"]:
        driver["requests"].need()
        for request in driver["requests"]:
            _check_selecting(request)


def check_class_parameters(obj: Field) -> None:
    _check_reference(obj["generatedFrom"])
    # 1.30 calls this field "parameters" in its errors.
    _check_drivers(obj["parameters"].holding(obj["vendorParameters"].value))
    _check_drivers(obj["filters"])
    for each in obj["filters"]:
        _check_selecting(each)


def check_slice(obj: Field) -> None:
    if obj["nodeName"]:
        obj["nodeName"].check(names.dns_subdomain)
    shared.check_driver(obj["driverName"])
    if not obj["namedResources"].is_set:
        # The model has no path of its own, and the API server prints that as <nil>.
        Field(None, "<nil>", obj.report).required(_ONE_MODEL)
    instances = obj["namedResources"]["instances"]
    instances.unique("name")
    for instance in instances:
        instance["name"].check(names.dns_subdomain)
        instance["attributes"].unique("name")
        for attribute in instance["attributes"]:
            attribute["name"].check(names.dns_subdomain)
            if attribute["version"].is_set:
                attribute["version"].check(semantic_version)
            given = attribute.value.keys() - {"name"}
            if len(given) != 1:
                (attribute.invalid if given else attribute.required)("exactly one value must be set")
