"""What Kueue's CRDs and webhooks refuse: in its own kinds, and in the annotations of the jobs that it queues."""

from collections.abc import Callable
from typing import Any

import msgspec

from planner.kube import structure
from planner.kube.errors import InputError
from planner.kube.kinds import HOSTNAME, KINDS, Obj, annotations_of, api_version, dig, kind_key
from planner.kube.kinds.kueue import KUEUE, WORKLOAD, Layer
from planner.kube.quantity import parse
from planner.kube.validation.report import INVALID, UNKNOWN_FIELD, Examination, Field, suggestion
from planner.kube.workloads import pod_sets

_STYLES = [f"{KUEUE}/podset-{style}-topology" for style in ("required", "preferred", "unconstrained")]
_SLICE_LEVEL, _SLICE_SIZE = f"{KUEUE}/podset-slice-required-topology", f"{KUEUE}/podset-slice-size"
_LAYERS, _GROUP = f"{_SLICE_LEVEL}-constraints", f"{KUEUE}/podset-group-name"
_FEWEST = f"{KUEUE}/job-min-parallelism"
_BOOLEANS = ("1", "t", "T", "true", "True", "TRUE", "0", "f", "F", "false", "False", "FALSE")
# What one version spells in a way that the other does not know, with the other's spelling.
_RENAMED = {
    "v1beta1": {"cohortName": "cohort", "parent": "parentName"},
    "v1beta2": {"cohort": "cohortName", "parent": "parentName", "admissionChecks": "admissionChecksStrategy"},
}


def check_object(obj: Obj, report: Examination) -> None:
    try:
        obj = structure.checked(obj)
    except InputError as error:
        report.error(error.field, INVALID, error.message)
        return
    kind = KINDS[kind_key(obj)]
    version = api_version(obj)
    root = Field(obj, "", report)
    if kind.key != "Configuration":
        older = ("v1alpha1",) if kind.key in ("Cohort", "Topology") else ()
        root["apiVersion"].one_of(*(f"{KUEUE}/{name}" for name in ("v1beta2", "v1beta1", *older)))
    if "spec" in kind.fields and kind.key != WORKLOAD:
        _check_names(root["spec"], kind.fields["spec"])
        for name, meant in _RENAMED.get(version, {}).items():
            if root["spec"][name].is_set:
                report.error(f"spec.{name}", UNKNOWN_FIELD, f'unknown field "{name}"; in {version} it is "{meant}"')
    if kind.key in _RULES and not report.errors:
        _RULES[kind.key](root)


def _check_names(field: Field, shape: Any) -> None:
    if isinstance(shape, list):
        for item in field:
            _check_names(item, shape[0])
    elif isinstance(shape, dict):
        for name in field.value or ():
            if name in shape:
                _check_names(field[name], shape[name])
            else:
                message = f'unknown field "{name:.80}"{suggestion(name, shape)}'
                field.report.error(field[name].path, UNKNOWN_FIELD, message)


def _check_quotas(spec: Field, has_parent: bool, is_queue: bool) -> None:
    resources: set[str] = set()
    flavors: set[str] = set()
    for group in spec["resourceGroups"].at_most(16):
        covered = group["coveredResources"]
        covered.need()
        group["flavors"].need()
        for seen, names in ((resources, list(covered)), (flavors, [flavor["name"] for flavor in group["flavors"]])):
            for name in names:
                name.need()
                if name.text in seen:
                    name.duplicate(name.text)
                seen.add(name.text)
        for flavor in group["flavors"]:
            if len(flavor["resources"]) != len(covered):
                flavor["resources"].invalid(f"needs one entry for each of {', '.join(covered.value or ())}")
                continue
            for quota, name in zip(flavor["resources"], covered, strict=True):
                if quota["name"].text != name.text:
                    quota["name"].invalid(f"must be {name.text}, following the order of coveredResources")
                _check_quota(quota, has_parent, is_queue)
    if spec["fairSharing"]["weight"].is_set and parse(spec["fairSharing"]["weight"].value) < 0:
        spec["fairSharing"]["weight"].invalid("must be greater than or equal to 0")


def _check_quota(quota: Field, has_parent: bool, is_queue: bool) -> None:
    nominal, borrowing, lending = quota["nominalQuota"], quota["borrowingLimit"], quota["lendingLimit"]
    if not nominal.is_set:
        nominal.required()
    for field in (nominal, borrowing, lending):
        if field.is_set and parse(field.value) < 0:
            field.invalid("must be greater than or equal to 0")
        if field.is_set and field is not nominal and not has_parent:
            field.invalid("may be set only in a cohort" if is_queue else "may be set only where there is a parent")
    if is_queue and lending.is_set and parse(lending.value) > parse(nominal.number):
        lending.invalid("must be less than or equal to the nominalQuota")


def _check_cluster_queue(obj: Field) -> None:
    spec = obj["spec"]
    _check_quotas(spec, bool(spec["cohortName"] or spec["cohort"]), is_queue=True)
    preemption, fungibility = spec["preemption"], spec["flavorFungibility"]
    policy = preemption["borrowWithinCohort"]["policy"]
    if policy.text == "LowerPriority" and preemption["reclaimWithinCohort"].text in ("", "Never"):
        policy.invalid("needs a reclaimWithinCohort other than Never")
    policies = fungibility["whenCanBorrow"], fungibility["whenCanPreempt"]
    if obj["apiVersion"].text.endswith("v1beta2"):
        for each in policies:
            each.one_of("", "MayStopSearch", "TryNextFlavor")
    if fungibility["preference"] and {policies[0].text, policies[1].text or "TryNextFlavor"} != {"TryNextFlavor"}:
        fungibility["preference"].invalid("needs whenCanBorrow and whenCanPreempt both to be TryNextFlavor")
    if not spec["namespaceSelector"].is_set:
        message = "without one no namespace may use the queue; `namespaceSelector: {}` lets in all"
        obj.report.warn("spec.namespaceSelector", "SelectsNothing", message)


def _check_flavor(obj: Field) -> None:
    spec = obj["spec"]
    spec["tolerations"].at_most(8)
    for taint in spec["nodeTaints"].at_most(8):
        taint["key"].need()
        taint["effect"].need()
    if spec["topologyName"] and not spec["nodeLabels"]:
        spec["nodeLabels"].required("a flavor with a topology needs at least one")


def _check_topology(obj: Field) -> None:
    levels = obj["spec"]["levels"]
    levels.need()
    levels.unique("nodeLabel")
    for index, level in enumerate(levels.at_most(16), 1):
        level["nodeLabel"].need()
        if level["nodeLabel"].text == HOSTNAME and index < len(levels):
            level["nodeLabel"].invalid("may only be the lowest level")


def _check_workload(obj: Field) -> None:
    sets = obj["spec"]["podSets"]
    sets.need()
    sets.unique("name")
    for each in sets:
        each["count"].at_least(0)
        each["template"]["spec"]["containers"].need()
        if each["minCount"].is_set and not 1 <= each["minCount"].value <= (each["count"].value or 1):
            each["minCount"].invalid("must be from 1 to the count")


_RULES: dict[str, Callable[[Field], None]] = {
    "ClusterQueue": _check_cluster_queue,
    "Cohort": lambda obj: _check_quotas(obj["spec"], bool(obj["spec"]["parentName"] or obj["spec"]["parent"]), False),
    "LocalQueue": lambda obj: obj["spec"]["clusterQueue"].need(),
    "ResourceFlavor": _check_flavor,
    "Topology": _check_topology,
    "AdmissionCheck": lambda obj: obj["spec"]["controllerName"].need(),
    "WorkloadPriorityClass": lambda obj: None if obj["value"].is_set else obj["value"].required(),
    WORKLOAD: _check_workload,
}


def check_topology_annotations(notes: Field) -> None:
    """Of one pod template."""
    styles = [notes.entry(key) for key in _STYLES]
    required, preferred, unconstrained = styles
    level, size, layers, group = (notes.entry(key) for key in (_SLICE_LEVEL, _SLICE_SIZE, _LAYERS, _GROUP))
    if sum(style.is_set for style in styles) > 1:
        notes.invalid("a topology is required, preferred or unconstrained, and only one of them")
    for label in (required, preferred, level):
        if label.is_set:
            label.need()
    if unconstrained.is_set and unconstrained.text not in _BOOLEANS:
        unconstrained.invalid("must be true or false")
    if level.is_set != size.is_set:
        missing = size if level.is_set else level
        missing.required("a slice needs both its level and its size")
    elif size.is_set and not _is_count(size.text):
        size.invalid("must be a whole number of 1 or more")
    if group.is_set and (level.is_set or layers.is_set or not (required or preferred)):
        group.forbidden("a group needs a required or preferred topology, and no slices")
    if layers.is_set and level.is_set:
        layers.forbidden(f"may not be set together with {_SLICE_LEVEL}")
    elif layers.is_set:
        _check_layers(layers)


def _check_layers(field: Field) -> None:
    try:
        layers = msgspec.json.decode(field.text, type=list[Layer])
    except msgspec.DecodeError:
        field.invalid('must be a JSON list such as [{"topology": "example.com/rack", "size": 8}]')
        return
    if not 1 <= len(layers) == len({layer.topology for layer in layers}) <= 3:
        field.invalid("must have from 1 to 3 entries, each of another level")
    elif any(a.size < 1 or b.size < 1 or a.size % b.size for a, b in zip(layers, layers[1:] or layers, strict=False)):
        field.invalid("each size must be 1 or more, and divide the one before it")


def check_job(obj: Obj, report: Examination) -> None:
    """What depends on a whole workload's pod sets. Its other fields have passed."""
    spec = Field(obj.get("spec"), "spec", report)
    fewest = annotations_of(obj).get(_FEWEST) if kind_key(obj) == "Job" else None
    parallelism = spec["parallelism"].value or 1
    if fewest is not None and not (_is_count(fewest) and int(fewest) < parallelism):
        field = Field(fewest, f"metadata.annotations[{_FEWEST}]", spec.report)
        field.invalid(f"must be a whole number of 1 or more, and below the parallelism of {parallelism}")
    if f"{KUEUE}/podset-".encode() not in msgspec.json.encode(obj.get("spec")):
        return
    try:
        found = pod_sets(structure.checked(obj))
    except InputError:  # whoever expands it says why
        return
    sizes: dict[str, int] = {}
    notes: dict[str, dict[str, str]] = {}
    for each in found:
        if each.part == found[0].part:
            sizes[each.name] = sizes.get(each.name, 0) + each.replicas
            notes[each.name] = dig(each.template, "metadata", "annotations") or {}
    for name, own in notes.items():
        if _is_count(own.get(_SLICE_SIZE, "")) and int(own[_SLICE_SIZE]) > sizes[name]:
            spec.invalid(f"the pod set {name} has fewer pods than its {_SLICE_SIZE}")
        team = [other for other in notes if _GROUP in own and notes[other].get(_GROUP) == own[_GROUP]]
        asked = {tuple(notes[other].get(style) for style in _STYLES) for other in team}
        if team and (len(team) != 2 or min(sizes[other] for other in team) != 1 or len(asked) != 1):
            spec.invalid(f"the group {own[_GROUP]} must be two pod sets with the same topology, one of a single pod")


def _is_count(text: str) -> bool:
    return text.isascii() and text.isdecimal() and len(text) < 10 and int(text) > 0
