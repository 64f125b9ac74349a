"""Drop what is sensitive or bulky from an object, before anything keeps it."""

import re
from typing import Any

from planner.kube.kinds import Obj
from planner.kube.topology.policy import manager_settings

_METADATA_DROPPED = ("managedFields", "resourceVersion", "selfLink")
# Tools keep whole copies of an object, env values included, in annotations of their own.
_COPIES = ("last-applied", "lastapplied", "original", "applied-configuration", "objectset.rio.cattle.io/applied")
# Sidecar injectors and agents take env values and settings in annotations, so other projects' may hold only a word.
_WORD = re.compile(r"[-\w.,:/+]*")
_FREE_TEXT_KEY = re.compile(r"(?:[^/]*\.)?(?:kubernetes|k8s|cncf|multus-cni|open-cluster-management)\.io/")
_CHANGE_CAUSE = "kubernetes.io/change-cause"  # a command line, such as `kubectl set env`
_COPIED_FIELDS = ('"env"', '"args"', '"command"', "env:", "args:", "command:")
_LONGEST_ANNOTATION = 4096
_CONTAINER_LISTS = ("containers", "initContainers")
# Probes and hooks hold commands and header values.
_CONTAINER_DROPPED = frozenset(
    {"env", "envFrom", "command", "args", "livenessProbe", "readinessProbe", "startupProbe", "lifecycle"}
    | {"volumeMounts", "terminationMessagePath", "terminationMessagePolicy"}
)
_SPEC_DROPPED = frozenset({"ephemeralContainers", "imagePullSecrets", "volumes"})
# No scheduler reads these volumes, and their names differ from pod to pod.
_VOLUMES_DROPPED = frozenset({"secret", "configMap", "projected", "downwardAPI", "emptyDir"})
# Fields of training jobs and storage objects that hold arguments or may hold credentials.
_DROPPED_ANYWHERE = frozenset(
    {"env", "envFrom", "command", "args", "rayStartParams", "redisPassword", "rdzvConf"}
    | {"volumeAttributes", "options", "mountOptions"}
)
_WITH_NESTED_FIELDS = frozenset(
    {"Deployment", "ReplicaSet", "StatefulSet", "DaemonSet", "Job", "CronJob", "ReplicationController"}
    | {"JobSet", "LeaderWorkerSet", "PyTorchJob", "MPIJob", "RayCluster", "PersistentVolume"}
)


def scrub(obj: Obj) -> Obj:
    """A copy of any object but a Pod, which `Pod.from_object` scrubs as it reads it."""
    kind, result = obj["kind"], dict(obj)
    if "metadata" in obj:
        result["metadata"] = scrub_metadata(obj["metadata"] or {})
    if kind in _WITH_NESTED_FIELDS and "spec" in obj:
        result["spec"] = _scrub_nested(obj["spec"])
    elif kind == "NetworkAttachmentDefinition":
        result.pop("spec", None)  # the CNI config may hold credentials; we need only an annotation
    elif kind == "NodeTopology" and isinstance(obj.get("kubeletConfig"), dict):
        result["kubeletConfig"] = manager_settings(obj["kubeletConfig"])  # a whole /configz can hold credentials
    elif kind == "StorageClass":
        result = _without(result, frozenset({"parameters", "mountOptions"}))
    elif kind == "KubeSchedulerConfiguration" and obj.get("extenders"):
        result["extenders"] = [
            _without(extender, frozenset({"tlsConfig", "urlPrefix"})) for extender in obj["extenders"]
        ]
    return result


def scrub_metadata(metadata: Obj) -> Obj:
    result = metadata.copy()
    for field in _METADATA_DROPPED:
        result.pop(field, None)
    if annotations := result.get("annotations"):
        result["annotations"] = {key: value for key, value in annotations.items() if _keeps(key, str(value))}
    return result


def _keeps(key: str, value: str) -> bool:
    if len(value) > _LONGEST_ANNOTATION or any(mark in key.lower() for mark in _COPIES):
        return False
    if _WORD.fullmatch(value):
        return True
    own = key != _CHANGE_CAUSE and _FREE_TEXT_KEY.match(key)
    return bool(own) and not any(field in value for field in _COPIED_FIELDS)


def scrub_pod_spec(spec: Obj) -> Obj:
    result = _without(spec, _SPEC_DROPPED)
    for field in _CONTAINER_LISTS:
        if containers := spec.get(field):
            result[field] = [_scrub_container(container) for container in containers]
    if volumes := [_scrub_nested(v) for v in spec.get("volumes") or () if _VOLUMES_DROPPED.isdisjoint(v)]:
        result["volumes"] = volumes
    return result


def _scrub_container(container: Obj) -> Obj:
    result = _without(container, _CONTAINER_DROPPED)
    # Mount options need a declared feature of the node.
    if mounts := [mount for mount in container.get("volumeMounts") or () if "bindMountOptions" in mount]:
        result["volumeMounts"] = mounts
    return result


def _scrub_nested(value: Any) -> Any:
    if isinstance(value, list):
        return [_scrub_nested(item) for item in value]
    if not isinstance(value, dict):
        return value
    if isinstance(value.get("containers"), list):
        return scrub_pod_spec(value)
    result = {}
    for key, item in value.items():
        if key == "metadata" and isinstance(item, dict):
            result[key] = scrub_metadata(item)
        elif key in ("selector", "matchLabels"):  # their keys are users' words, which may be "env"
            result[key] = item
        elif key not in _DROPPED_ANYWHERE:
            result[key] = _scrub_nested(item)
    return result


def _without(value: Obj, dropped: frozenset[str]) -> Obj:
    if dropped.isdisjoint(value):
        return value.copy()
    return {key: item for key, item in value.items() if key not in dropped}
