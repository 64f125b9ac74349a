"""Features that a node declares in `status.declaredFeatures`, and which of them a pod needs."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from planner.kube.kinds import Obj, dig
from planner.kube.pods import PodShape
from planner.kube.versions import Version


class Feature(NamedTuple):
    name: str
    # None for a feature that no pod spec calls for when it is scheduled: it guards updates or devices.
    needed_by: Callable[[PodShape], bool] | None = None
    # After this release every node has the feature, and no longer declares it.
    max_version: Version | None = None


def _restarts_all_containers(shape: PodShape) -> bool:
    rules = (rule for container in shape.containers for rule in container.get("restartPolicyRules") or ())
    return any(rule.get("action") == "RestartAllContainers" for rule in rules)


def _user_namespace_on_host_network(shape: PodShape) -> bool:
    return bool(shape.spec.get("hostNetwork")) and shape.spec.get("hostUsers") is False


def _sets_bind_mount_options(shape: PodShape) -> bool:
    mounts = (mount for container in shape.containers for mount in container.get("volumeMounts") or ())
    return any(mount.get("bindMountOptions") for mount in mounts)


FEATURES = [
    Feature("RestartAllContainersOnContainerExits", _restarts_all_containers),
    Feature("UserNamespacesHostNetworkSupport", _user_namespace_on_host_network),
    Feature("VolumeBindMountOptions", _sets_bind_mount_options),
    Feature("InPlacePodLevelResourcesVerticalScaling"),
    Feature("InPlacePodVerticalScalingInitContainers"),
    Feature("InPlacePodVerticalScalingMemoryBackedVolumes"),
    Feature("ExtendWebSocketsToKubelet"),
    Feature("DRANodeAllocatableResources"),
    Feature("DRAOptionalNodeOperations"),
]


def needed_features(shape: PodShape, version: Version | None, registry: Iterable[Feature] = FEATURES) -> list[str]:
    if version is None:
        raise ValueError("target version cannot be nil")
    return sorted(
        feature.name
        for feature in registry
        if feature.needed_by and version <= (feature.max_version or version) and feature.needed_by(shape)
    )


def declared_features(node: Obj) -> frozenset[str]:
    return frozenset(dig(node, "status", "declaredFeatures") or ())
