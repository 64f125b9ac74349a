"""Whether a drafted pod template is the one that is running, although only the running one has been defaulted."""

from typing import Any

from planner.kube.kinds import Obj
from planner.kube.quantity import amounts
from planner.kube.scrub import scrub_metadata, scrub_pod_spec

_DEFAULTS = {
    "dnsPolicy": "ClusterFirst",
    "restartPolicy": "Always",
    "schedulerName": "default-scheduler",
    "terminationGracePeriodSeconds": 30,
    "protocol": "TCP",
    "volumeMode": "Filesystem",
}
# Filled in from other fields, or by the Job controller.
_DERIVED = frozenset(
    {"imagePullPolicy", "serviceAccount", "creationTimestamp"}
    | {"controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name"}
)


def same_template(one: Obj, other: Obj) -> bool:
    """Env values and arguments are not compared, since a snapshot does not keep them."""
    return bool(_essence(one) == _essence(other))


def _essence(template: Obj) -> Any:
    labels = scrub_metadata(template.get("metadata") or {}).get("labels")
    return _plain({"labels": labels, "spec": scrub_pod_spec(template.get("spec") or {})})


def _plain(value: Any) -> Any:
    if isinstance(value, list):
        return [_plain(item) for item in value]
    if not isinstance(value, dict):
        return value
    kept = {
        key: amounts(item) if key in ("requests", "limits") and isinstance(item, dict) else _plain(item)
        for key, item in value.items()
        if key not in _DERIVED and _DEFAULTS.get(key) != item
    }
    return {key: item for key, item in kept.items() if item not in (None, "", [], {})}
