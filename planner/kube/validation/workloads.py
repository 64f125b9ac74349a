"""Rules for the objects that make pods: how many they ask for, their selectors and their templates."""

import re
from collections.abc import Callable

from planner.kube.validation.kueue import check_topology_annotations
from planner.kube.validation.metadata import check_annotations, check_label_selector, check_labels
from planner.kube.validation.pods import check_pod_spec, check_volume_claim
from planner.kube.validation.report import FORBIDDEN, INVALID, REQUIRED, Field


def check_template(template: Field) -> None:
    # The API server leaves "metadata" out of these two paths.
    check_labels(template["labels"].holding(template["metadata"]["labels"].value))
    check_annotations(template["annotations"].holding(template["metadata"]["annotations"].value))
    check_topology_annotations(template["metadata"]["annotations"])
    check_pod_spec(template["spec"])


def _selects(selector: Field, labels: dict[str, str]) -> bool:
    for each in selector["matchExpressions"]:
        key, operator = each["key"].text, each["operator"].text
        found = (
            key in labels if operator in ("Exists", "DoesNotExist") else labels.get(key) in (each["values"].value or ())
        )
        if found != (operator in ("In", "Exists")):
            return False
    return all(labels.get(key) == value.text for key, value in selector["matchLabels"].entries())


def _check_managed(obj: Field) -> None:
    spec, kind = obj["spec"], obj["kind"].text
    selector, template = spec["selector"], spec["template"]
    labels = template["metadata"]["labels"]
    for count in (spec["replicas"], spec["minReadySeconds"], spec["ordinals"]["start"]):
        count.at_least(0)
    if kind == "ReplicationController":
        given = selector.value or labels.value
        selector = selector.holding({"matchLabels": given} if given else None)
    earlier_errors = len(obj.report.errors)
    check_label_selector(selector)
    is_usable = len(obj.report.errors) == earlier_errors
    if not is_usable and kind != "DaemonSet":
        selector.invalid("invalid label selector")
    if not selector.is_set:
        if kind != "DaemonSet" or obj.report.is_draft:  # for a DaemonSet the API server faults only the labels
            selector.refused_but_harmless(REQUIRED, "Required value")
    elif not (selector["matchLabels"] or selector["matchExpressions"]):
        selector.refused_but_harmless(INVALID, "Invalid value: must not be empty")
    selects_nothing = not selector.is_set and kind != "ReplicationController" and not obj.report.is_draft
    if is_usable and (selects_nothing or not _selects(selector, labels.value or {})):
        labels.invalid("`selector` does not match template `labels`")
    check_template(template)
    if kind in ("Deployment", "StatefulSet", "DaemonSet"):
        _check_strategy(spec["strategy" if kind == "Deployment" else "updateStrategy"], kind)
    if template["spec"]["restartPolicy"]:
        template["spec"]["restartPolicy"].one_of("Always")
    if spec.since(34):
        for claim in spec["volumeClaimTemplates"]:
            check_volume_claim(claim)


def _check_strategy(strategy: Field, kind: str) -> None:
    rolling = strategy["rollingUpdate"]
    strategy["type"].one_of("", "RollingUpdate", "Recreate" if kind == "Deployment" else "OnDelete")
    if strategy["type"].text == "Recreate" and rolling.is_set:
        rolling.refused_but_harmless(FORBIDDEN, "Forbidden: may not be specified when strategy `type` is 'Recreate'")
    rolling["partition"].at_least(0)
    shares = (rolling["maxSurge"], rolling["maxUnavailable"])
    surge, unavailable = (share.holding(share.value and share.value.data) for share in shares)
    for share in (surge, unavailable):
        is_count = type(share.value) is int and share.value >= 0
        if share.is_set and not (is_count or re.fullmatch(r"[0-9]{1,9}%", str(share.value))):
            share.invalid("must be a whole number of 0 or more, or a percentage such as '25%'")
    # A DaemonSet's defaults are no surge and one unavailable; a Deployment's are a quarter of each.
    surges = surge.value not in (0, "0%") and (surge.is_set or kind == "Deployment")
    if kind != "StatefulSet" and not surges and unavailable.value in (0, "0%"):
        unavailable.invalid("may not be 0 when `maxSurge` is 0")
    elif kind == "DaemonSet" and surges and unavailable.value not in (0, "0%"):
        surge.invalid("may not be set when maxUnavailable is non-zero")


def check_job_spec(spec: Field, needs_policy: bool = True) -> None:
    for name in ("parallelism", "completions", "backoffLimit"):
        spec[name].at_least(0)
    spec["completionMode"].one_of("", "NonIndexed", "Indexed")
    if spec["completionMode"].text == "Indexed" and spec["parallelism"].is_set and not spec["completions"].is_set:
        spec["completions"].refused_but_harmless(REQUIRED, "Required value: when completion mode is Indexed")
    check_label_selector(spec["selector"])
    check_template(spec["template"])
    policy = spec["template"]["spec"]["restartPolicy"]
    if needs_policy and policy.text in ("", "Always"):
        policy.refused_but_harmless(REQUIRED, 'Required value: valid values: "OnFailure", "Never"')


def _check_job(obj: Field) -> None:
    spec = obj["spec"]
    if len(obj["metadata"]["name"].text) > 63 and not spec["manualSelector"]:
        message = "Invalid value: the Job's name becomes a label, so it must be no more than 63 characters"
        spec["template"]["labels"].refused_but_harmless(INVALID, message)
    check_job_spec(spec)


def _check_cron_job(obj: Field) -> None:
    name = obj["metadata"]["name"]
    if len(name.text) > 52:  # its Jobs' names add 11 more
        name.refused_but_harmless(INVALID, "Invalid value: must be no more than 52 characters")
    if not obj["spec"]["schedule"]:
        obj["spec"]["schedule"].refused_but_harmless(REQUIRED, "Required value")
    check_job_spec(obj["spec"]["jobTemplate"]["spec"])


RULES: dict[str, Callable[[Field], None]] = {
    **dict.fromkeys(("Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "ReplicationController"), _check_managed),
    "Job": _check_job,
    "CronJob": _check_cron_job,
}
