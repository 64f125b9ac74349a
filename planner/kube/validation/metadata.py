"""Rules for metadata, labels and selectors, which every kind shares."""

from planner.kube import names
from planner.kube.kinds import DRA, Kind
from planner.kube.validation.decoding import differences
from planner.kube.validation.report import INVALID, Field, Format, suggestion

_MAX_ANNOTATION_BYTES = 256 * 1024
_PLAIN_FINALIZERS = ("kubernetes", "orphan", "foregroundDeletion")
# Only these need a domain in other finalizers. Custom resources, such as a hub's, often have none.
_STRICT_GROUPS = ("", "apps", "batch", "scheduling.k8s.io", "storage.k8s.io", DRA)


def check_metadata(meta: Field, kind: Kind, name_format: Format = names.dns_subdomain) -> None:
    if meta["generateName"]:
        meta["generateName"].check(lambda prefix: name_format(names.as_prefix(prefix)))
    if meta["name"]:
        meta["name"].check(name_format)
    elif meta["generateName"]:
        meta["name"].holding(meta["generateName"].text[:58] + "x" * 5).check(name_format)
    else:
        meta["name"].required("name or generateName is required")
    if kind.namespaced:
        meta["namespace"].need(names.dns_label)
    check_labels(meta["labels"])
    check_annotations(meta["annotations"])
    _check_owners(meta["ownerReferences"])
    finalizers = meta["finalizers"]
    for finalizer in finalizers:
        finalizers.holding(finalizer.text).check(names.qualified_name)
        if kind.group in _STRICT_GROUPS and "/" not in finalizer.text and finalizer.text not in _PLAIN_FINALIZERS:
            finalizer.invalid("needs a domain, as in example.com/name")
    if {"orphan", "foregroundDeletion"} <= set(finalizers.value or ()):
        finalizers.invalid("orphan and foregroundDeletion cannot both be set")


def _check_owners(owners: Field) -> None:
    for owner in owners:
        for name in ("apiVersion", "kind", "name", "uid"):
            if not owner[name]:
                owners.holding(None)[name].refused_but_harmless(INVALID, "Invalid value: must not be empty")
    if sum(bool(owner["controller"]) for owner in owners) > 1:
        owners.invalid("only one owner can be the controller")


def check_metadata_update(meta: Field, old: Field) -> None:
    for name in ("name", "namespace"):
        check_immutable(meta[name], old[name])
    for name in ("uid", "deletionGracePeriodSeconds"):
        if meta[name]:
            check_immutable(meta[name], old[name])
    if meta["deletionTimestamp"] and not old["deletionTimestamp"]:
        meta["deletionTimestamp"].invalid("field is immutable")
    added = set(meta["finalizers"].value or ()) - set(old["finalizers"].value or ())
    if added and old["deletionTimestamp"]:
        meta["finalizers"].forbidden(f"none can be added while the object is being deleted: {', '.join(sorted(added))}")


def immutable_message(new: Field, old: Field) -> str:
    """Empty if nothing has changed."""
    changed = differences(new.value, old.value, new.path)
    if changed in ([], [new.path]):
        return "field is immutable" if changed else ""
    return f"field is immutable; changed: {', '.join(changed[:5])}{', ...' if changed[5:] else ''}"


def check_immutable(new: Field, old: Field) -> None:
    if message := immutable_message(new, old):
        new.invalid(message)


def check_template_metadata(meta: Field) -> None:
    check_labels(meta["labels"])
    check_annotations(meta["annotations"])
    for name in meta.value or ():
        if name not in ("labels", "annotations") and meta[name]:
            meta[name].forbidden("a template may have only labels and annotations")


def check_labels(labels: Field) -> None:
    for key, value in labels.entries():
        labels.holding(key).check(names.qualified_name)
        labels.holding(value.text).check(names.label_value)


def check_annotations(annotations: Field) -> None:
    size = 0
    for key, value in annotations.entries():
        annotations.holding(key).check(lambda text: names.qualified_name(text.lower()))
        size += names.byte_length(key) + names.byte_length(value.text)
    if size > _MAX_ANNOTATION_BYTES:
        annotations.too_long(_MAX_ANNOTATION_BYTES)


def _check_requirement(requirement: Field, operators: tuple[str, ...], check_values: bool = True) -> None:
    operator, values = requirement["operator"], requirement["values"]
    if operator.text not in operators:
        operator.invalid(f"must be one of {', '.join(operators)}{suggestion(operator.text, operators)}")
    elif operator.text in ("In", "NotIn") and not values:
        values.required("must be specified when `operator` is 'In' or 'NotIn'")
    elif operator.text in ("Exists", "DoesNotExist") and values:
        values.forbidden("may not be specified when `operator` is 'Exists' or 'DoesNotExist'")
    elif operator.text in ("Gt", "Lt") and len(values) != 1:
        values.required("must be a single value when `operator` is 'Lt' or 'Gt'")
    requirement["key"].check(names.qualified_name)
    if check_values:
        for value in values:
            value.check(names.label_value)


def check_label_selector(selector: Field) -> None:
    check_labels(selector["matchLabels"])
    for requirement in selector["matchExpressions"]:
        _check_requirement(requirement, ("In", "NotIn", "Exists", "DoesNotExist"))


def check_node_selector(selector: Field) -> None:
    if selector.is_set and not selector["nodeSelectorTerms"]:
        selector["nodeSelectorTerms"].required("must have at least one node selector term")
    for term in selector["nodeSelectorTerms"]:
        check_node_term(term, check_values=term.since(33))


def check_node_term(term: Field, check_values: bool) -> None:
    for requirement in term["matchExpressions"]:
        _check_requirement(requirement, ("In", "NotIn", "Exists", "DoesNotExist", "Gt", "Lt"), check_values)
    for requirement in term["matchFields"]:
        if requirement["operator"].text not in ("In", "NotIn"):
            requirement["operator"].invalid("must be In or NotIn")
        elif len(requirement["values"]) != 1:
            requirement["values"].required("must be exactly one value in a node field selector")
        if requirement["key"].text != "metadata.name":
            requirement["key"].invalid("the only node field that can be selected is metadata.name")
            continue
        for value in requirement["values"]:
            value.check(names.dns_subdomain)
