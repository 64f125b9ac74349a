"""Rules for the spec of a ResourceClaim from Kubernetes 1.31, and for DeviceClasses and DeviceTaintRules."""

from collections.abc import Collection

from planner.kube import names
from planner.kube.kinds import Obj
from planner.kube.validation import device_fields as shared
from planner.kube.validation.decoding import MISPLACED
from planner.kube.validation.metadata import check_node_selector
from planner.kube.validation.report import Field, suggestion
from planner.kube.validation.resources import is_extended


def normalize_spec(spec: Field, api: str) -> None:
    """Apply defaults, and move requests into the shape that the release validates: it names fields by that shape."""
    for request in spec["devices"]["requests"]:
        fields: Obj = request.value
        if api in ("v1alpha3", "v1beta1"):
            if fields.get("deviceClassName") or not (spec.since(33) or fields.get("firstAvailable")):
                _default_amount(fields)
            own = [key for key in fields if key not in ("name", "firstAvailable")]
            if any(fields[key] or fields[key] is False for key in own):
                fields["exactly"] = {key: fields.pop(key) for key in own}
        elif "exactly" in fields:
            _default_amount(fields["exactly"])
        for alternative in request["firstAvailable"]:
            _default_amount(alternative.value)
        for wanted in (request["exactly"], *request["firstAvailable"]):
            default_tolerations(wanted["tolerations"])


def _default_amount(wanted: Obj) -> None:
    wanted["allocationMode"] = wanted.get("allocationMode") or "ExactCount"
    if wanted["allocationMode"] == "ExactCount":
        wanted["count"] = wanted.get("count") or 1


def default_tolerations(tolerations: Field) -> None:
    for toleration in tolerations:
        toleration.value["operator"] = toleration["operator"].text or "Equal"


def request_names(spec: Field) -> set[str]:
    """What a constraint, a configuration or a result may refer to."""
    requests = list(spec["devices"]["requests"])
    nested = {
        f"{request['name'].text}/{each['name'].text}" for request in requests for each in request["firstAvailable"]
    }
    return nested | {request["name"].text for request in requests}


def check_reference(reference: Field, known: Collection[str]) -> None:
    if reference.text not in known:
        problem = 'must name a request in the claim, or a request and an alternative as "request/alternative"'
        reference.holding(reference.text).invalid(problem + suggestion(reference.text, list(known)[:300]))
    else:
        for part in reference.text.split("/"):
            reference.holding(part).check(names.dns_label)


def check_references(references: Field, known: Collection[str]) -> None:
    for reference in shared.distinct_items(references, 32):
        check_reference(reference, known)


def check_spec(spec: Field, stored: bool = False) -> None:
    """`stored` is for an update, where CEL and sizes are not judged again."""
    devices = spec["devices"]
    known = request_names(spec)
    for request in shared.distinct_items(devices["requests"], 32, "name"):
        _check_request(request, stored)
    for constraint in devices["constraints"].at_most(32):
        check_references(constraint["requests"], known)
        given = [constraint[name] for name in ("matchAttribute", "distinctAttribute") if constraint[name].is_set]
        if given:
            shared.check_attribute_name(given[0], needs_domain=True)
        elif spec.since(34):
            constraint.required("either matchAttribute or distinctAttribute is required")
        else:
            constraint["matchAttribute"].required()
    for config in devices["config"].at_most(32):
        check_references(config["requests"], known)
        shared.check_config(config, stored)
    if spec["controller"]:
        shared.check_driver(spec["controller"])


def _check_request(request: Field, stored: bool) -> None:
    request["name"].check(names.dns_label)
    exactly, alternatives = request["exactly"], request["firstAvailable"]
    if alternatives and exactly.is_set and request.since(33):
        request.invalid("exactly one of `exactly` or `firstAvailable` is required, but both are set")
        if request.since(35):
            return
    for alternative in shared.distinct_items(alternatives, 8, "name"):
        alternative["name"].check(names.dns_label)
        _check_wanted(alternative, stored)
    if exactly.is_set:
        _check_wanted(exactly if request.since(33) else request.holding(exactly.value), stored)
    elif not alternatives and not {exactly.path, alternatives.path} & request.report.unreadable:
        misplaced = ", ".join(request[MISPLACED].value or ())
        advice = f"; in this API version, move {misplaced} under `exactly`" if misplaced else ""
        request.required(f"exactly one of `exactly` or `firstAvailable` is required{advice}")


def _check_wanted(wanted: Field, stored: bool) -> None:
    wanted["deviceClassName"].need(names.dns_subdomain)
    shared.check_selectors(wanted["selectors"], stored)
    mode, count = wanted["allocationMode"], wanted["count"]
    mode.one_of("All", "ExactCount")
    if mode.text == "All" and count:
        count.invalid("must not be specified when allocationMode is 'All'")
    elif mode.text == "ExactCount" and count.number <= 0:
        count.invalid("must be greater than zero")
    shared.check_tolerations(wanted["tolerations"])


def check_class(device_class: Field) -> None:
    spec = device_class["spec"]
    shared.check_selectors(spec["selectors"])
    for config in spec["config"].at_most(32):
        shared.check_config(config)
    check_node_selector(spec["suitableNodes"])
    resource = spec["extendedResourceName"]
    if resource.is_set and not is_extended(resource.text):
        resource.invalid("must be an extended resource name, such as example.com/gpu")


def check_taint_rule(rule: Field) -> None:
    selector = rule["spec"]["deviceSelector"]
    if selector["deviceClassName"].is_set:
        selector["deviceClassName"].check(names.dns_subdomain)
    if selector["driver"].is_set:
        shared.check_driver(selector["driver"])
    if selector["pool"].is_set:
        shared.check_pool(selector["pool"])
    if selector["device"].is_set:
        selector["device"].check(names.dns_label)
    shared.check_selectors(selector["selectors"])
    shared.check_taint(rule["spec"]["taint"])
