"""Scheduler configurations that spread pods or pack them, for comparing the two."""

import copy
from collections.abc import Iterable

from planner.kube.kinds import Obj
from planner.kube.structure import checked

CONFIGURATION = "KubeSchedulerConfiguration"
STRATEGIES = {"spreading": "LeastAllocated", "bin-packing": "MostAllocated"}


def configured(objects: Iterable[Obj], strategy: str, device_resources: Iterable[str]) -> Obj:
    """The last configuration among the objects, with this scoring in every profile and the rest as it was."""
    base = next((checked(obj) for obj in reversed(list(objects)) if obj["kind"] == CONFIGURATION), {})
    resources = ["cpu", "memory", *sorted(set(device_resources))]
    profiles = copy.deepcopy(base.get("profiles")) or [{"schedulerName": "default-scheduler"}]
    for profile in profiles:
        scoring = {"type": strategy, "resources": [{"name": name, "weight": 1} for name in resources]}
        _arguments(profile, "NodeResourcesFit")["scoringStrategy"] = scoring
        if strategy == "MostAllocated":
            # Both of these defaults pull replicas apart, and together they outweigh the packing.
            _arguments(profile, "PodTopologySpread").update(defaultingType="List", defaultConstraints=[])
            score = profile.setdefault("plugins", {}).setdefault("score", {})
            score.setdefault("disabled", []).append({"name": "NodeResourcesBalancedAllocation"})
    return {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": CONFIGURATION, **base, "profiles": profiles}


def _arguments(profile: Obj, plugin: str) -> Obj:
    entries = profile.setdefault("pluginConfig", [])
    entry = next((entry for entry in entries if entry.get("name") == plugin), None)
    if entry is None:
        entry = {"name": plugin}
        entries.append(entry)
    return entry.setdefault("args", {})
