"""Compare what a user wrote with what the API server stored, which has defaults and its own spelling of quantities."""

from typing import Any

from planner.kube.errors import InputError
from planner.kube.meta import Obj
from planner.kube.quantity import parse

_DEFAULTS: dict[str, Any] = {
    # A pod and its containers
    "dnsPolicy": "ClusterFirst",
    "schedulerName": "default-scheduler",
    "terminationGracePeriodSeconds": 30,
    "terminationMessagePath": "/dev/termination-log",
    "terminationMessagePolicy": "File",
    "protocol": "TCP",
    "hostPort": 0,
    **dict.fromkeys(("hostNetwork", "hostPID", "hostIPC", "stdin", "stdinOnce", "tty", "readOnly"), False),
    # Probes and env
    "initialDelaySeconds": 0,
    "timeoutSeconds": 1,
    "periodSeconds": 10,
    "successThreshold": 1,
    "failureThreshold": 3,
    "scheme": "HTTP",
    "apiVersion": "v1",
    "divisor": "0",
    # Volumes
    "defaultMode": 0o644,
    "expirationSeconds": 3600,
    "volumeMode": "Filesystem",
    "iscsiInterface": "default",
    "keyring": "/etc/ceph/keyring",
    "volumeBindingMode": "Immediate",
    "reclaimPolicy": "Delete",
    # Workloads
    "strategy": {"type": "RollingUpdate", "rollingUpdate": {"maxSurge": "25%", "maxUnavailable": "25%"}},
    "updateStrategy": {"rollingUpdate": {"maxSurge": 0, "maxUnavailable": 1}},
    "partition": 0,
    "whenDeleted": "Retain",
    "whenScaled": "Retain",
    "podManagementPolicy": "OrderedReady",
    "completionMode": "NonIndexed",
    "preemptionPolicy": "PreemptLowerPriority",
}
# Defaults of a name that means something else in other places, by the field that holds it.
_DEFAULTS_IN: dict[str, Obj] = {
    "spec": {"restartPolicy": "Always"},
    "updateStrategy": {"type": "RollingUpdate"},
    "httpGet": {"path": "/"},
    "rbd": {"pool": "rbd", "user": "admin"},
    "onPodConditions": {"status": "True"},
}
# Their keys are users' words, and an empty value counts.
_FREE_MAPS = frozenset({"labels", "annotations", "nodeSelector", "matchLabels", "volumeAttributes", "options"})
_AMOUNTS = frozenset({"requests", "limits", "overhead"})
_QUANTITIES = frozenset({"sizeLimit", "divisor"})
# An empty selector matches everything, and an absent one nothing.
_SELECTORS = frozenset({"labelSelector", "namespaceSelector"})


def plain(value: Any, field: str = "") -> Any:
    """The value without defaults and empty fields. `field` is the name that it stands under."""
    if isinstance(value, list):
        return [plain(item, field) for item in value]
    if not isinstance(value, dict):
        return _exact(value) if field in _QUANTITIES else value
    if field in _FREE_MAPS:
        return value
    if field in _AMOUNTS:
        return {name: _exact(amount) for name, amount in value.items()}
    local = _DEFAULTS_IN.get(field, _DEFAULTS)
    result = {}
    for key, written in value.items():
        item = plain(written, key)
        is_empty = item is None or item in ("", []) or (item == {} and key not in _SELECTORS)
        if not is_empty and item != local.get(key, _DEFAULTS.get(key)):
            result[key] = item
    if "serviceAccount" in result:  # an older name, which the API server writes beside the newer
        result.setdefault("serviceAccountName", result.pop("serviceAccount"))
    for image, policy in (("image", "imagePullPolicy"), ("reference", "pullPolicy")):
        if policy in result and result[policy] == _pull_policy(str(result.get(image) or "")):
            del result[policy]
    return result


def _exact(quantity: Any) -> Any:
    try:
        return str(parse(quantity))
    except InputError:
        return quantity


def _pull_policy(image: str) -> str:
    name, pinned, _ = image.partition("@")
    tag = name.rpartition("/")[2].partition(":")[2]
    return "Always" if tag == "latest" or (image and not tag and not pinned) else "IfNotPresent"


def contained(part: Any, whole: Any) -> bool:
    """Whether `whole` says all that `part` does. Both are plain."""
    if isinstance(part, dict) and isinstance(whole, dict):
        return all(contained(item, whole.get(key)) for key, item in part.items())
    if isinstance(part, list) and isinstance(whole, list) and all(isinstance(item, dict) for item in part):
        return all(any(contained(item, other) for other in whole) for item in part)
    return bool(part == whole)
