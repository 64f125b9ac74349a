"""Rules for where a pod may go: affinity, tolerations and topology spread."""

import re

from planner.kube import names
from planner.kube.validation.metadata import check_label_selector, check_labels, check_node_selector, check_node_term
from planner.kube.validation.report import Field

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


def check_placement(spec: Field) -> None:
    check_labels(spec["nodeSelector"])
    nodes = spec["affinity"]["nodeAffinity"]
    check_node_selector(nodes[_REQUIRED])
    for preferred in nodes[_PREFERRED]:
        _check_weight(preferred["weight"])
        check_node_term(preferred["preference"], check_values=False)
    for pods in (spec["affinity"]["podAffinity"], spec["affinity"]["podAntiAffinity"]):
        for term in pods[_REQUIRED]:
            _check_pod_term(term)
        for preferred in pods[_PREFERRED]:
            _check_weight(preferred["weight"])
            _check_pod_term(preferred["podAffinityTerm"])
    for toleration in spec["tolerations"]:
        _check_toleration(toleration)
    _check_spread(spec["topologySpreadConstraints"])


def _check_weight(weight: Field) -> None:
    if not 1 <= weight.number <= 100:
        weight.holding(weight.number).invalid("must be in the range 1-100")


def _check_pod_term(term: Field) -> None:
    check_label_selector(term["labelSelector"])
    check_label_selector(term["namespaceSelector"])
    for namespace in term["namespaces"]:
        term["namespace"].holding(namespace.text).check(names.dns_label)
    for field in ("matchLabelKeys", "mismatchLabelKeys"):
        _check_label_keys(term[field], term["labelSelector"])
    for key in term["matchLabelKeys"]:
        if key.text in (term["mismatchLabelKeys"].value or ()):
            key.invalid("is in both matchLabelKeys and mismatchLabelKeys")
    if not term["topologyKey"]:
        term["topologyKey"].required("can not be empty")
    term["topologyKey"].check(names.qualified_name)


def _check_label_keys(keys: Field, selector: Field) -> None:
    if keys and not selector.is_set:
        keys.forbidden("must not be specified when labelSelector is not set")
        return
    for key in keys:
        key.check(names.qualified_name)


def _check_toleration(toleration: Field) -> None:
    key, operator, value, effect = (toleration[name] for name in ("key", "operator", "value", "effect"))
    if key:
        key.check(names.qualified_name)
    elif operator.text != "Exists":
        operator.invalid("must be Exists when `key` is empty, which tolerates every taint")
    if toleration["tolerationSeconds"].is_set and effect.text != "NoExecute":
        effect.invalid("must be 'NoExecute' when `tolerationSeconds` is set")
    # The API server reports a bad value under `operator`.
    if operator.text in ("", "Equal"):
        operator.holding(value.text).check(names.label_value)
    elif operator.text == "Exists":
        if value:
            operator.invalid("value must be empty when `operator` is 'Exists'")
    elif operator.text in ("Gt", "Lt") and toleration.since(35):
        if not re.fullmatch("0|-?[1-9][0-9]{0,18}", value.text):
            value.invalid("must be a whole number when `operator` is 'Gt' or 'Lt'")
    else:
        operator.one_of("Equal", "Exists")
    effect.one_of("", "NoSchedule", "PreferNoSchedule", "NoExecute")


def _check_spread(constraints: Field) -> None:
    pairs = [(each["topologyKey"].text, each["whenUnsatisfiable"].text) for each in constraints]
    last = {pair: index for index, pair in enumerate(pairs)}
    for index, constraint in enumerate(constraints):
        constraint["maxSkew"].at_least(1)
        constraint["topologyKey"].need()
        constraint["whenUnsatisfiable"].one_of("DoNotSchedule", "ScheduleAnyway")
        if last[pairs[index]] != index:
            constraint["{topologyKey, whenUnsatisfiable}"].duplicate(", ".join(pairs[index]))
        if constraint["minDomains"].is_set:
            constraint["minDomains"].at_least(1)
            if pairs[index][1] != "DoNotSchedule":
                constraint["minDomains"].invalid("can only be used with whenUnsatisfiable: DoNotSchedule")
        for policy in (constraint["nodeAffinityPolicy"], constraint["nodeTaintsPolicy"]):
            if policy.is_set:
                policy.one_of("Honor", "Ignore")
        _check_label_keys(constraint["matchLabelKeys"], constraint["labelSelector"])
        check_label_selector(constraint["labelSelector"])
