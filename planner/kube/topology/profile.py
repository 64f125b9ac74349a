"""The kubelet settings that OpenShift derives from a node's PerformanceProfile."""

import msgspec

from planner.kube.errors import InputError
from planner.kube.kinds import Obj, annotations_of, describe, dig, labels_of, name_of
from planner.kube.objects import ObjectSet
from planner.kube.topology.cpulist import format_cpu_list, parse_cpu_list
from planner.kube.topology.policy import FULL_CORES, manager_settings, read_policy, withheld

_SNIPPET, _LEFT_TO_DRA = "kubeletconfig.experimental", "performance.openshift.io/dra-resource-management"
_DEFAULTS = {
    "kubeReserved": {"memory": "500Mi"},
    "systemReserved": {"memory": "500Mi"},
    "evictionHard": {"memory.available": "100Mi"},
}


def profile_of(objects: ObjectSet, node: str) -> Obj | None:
    """A node can carry two roles' labels. It then belongs to the custom pool, not to `worker`."""
    profiles = objects.of("PerformanceProfile")
    labels = labels_of(objects.get("Node", node) or {}) if profiles else {}
    ranked = []
    for profile in profiles:
        selector = dig(profile, "spec", "nodeSelector")
        if selector and selector.items() <= labels.items():
            ranked.append(("node-role.kubernetes.io/worker" in selector, name_of(profile), profile))
    return min(ranked, key=lambda entry: entry[:2])[2] if ranked else None


def settings_of(profile: Obj) -> Obj:
    try:
        return _settings(profile)
    except InputError as error:
        raise error.within(obj=describe(profile)) from None


def _settings(profile: Obj) -> Obj:
    settings = _snippet(profile)
    if annotations_of(profile).get(_LEFT_TO_DRA) == "true":
        return settings | {"topologyManagerPolicy": "none", "cpuManagerPolicy": "none", "memoryManagerPolicy": "None"}
    policy = dig(profile, "spec", "numa", "topologyPolicy") or "best-effort"
    settings |= {key: default | settings.get(key, {}) for key, default in _DEFAULTS.items()}
    settings |= {"cpuManagerPolicy": "static", "topologyManagerPolicy": policy}
    if reserved := _reserved_cpus(profile):
        settings["reservedSystemCPUs"] = reserved
    if policy in ("restricted", "single-numa-node"):
        kept_back = [{"numaNode": 0, "limits": {"memory": str(withheld(settings, {})["memory"])}}]
        settings = {"reservedMemory": kept_back} | settings | {"memoryManagerPolicy": "Static"}
    if policy == "single-numa-node":
        settings["cpuManagerPolicyOptions"] = {FULL_CORES: "true"} | settings.get("cpuManagerPolicyOptions", {})
    read_policy(settings)
    return settings


def _snippet(profile: Obj) -> Obj:
    field = f"metadata.annotations[{_SNIPPET}]"
    try:
        settings = manager_settings(msgspec.json.decode(annotations_of(profile).get(_SNIPPET) or "{}", type=dict))
        read_policy(settings)
    except (msgspec.DecodeError, RecursionError):
        raise InputError("expected kubelet settings as a JSON object", field=field) from None
    except InputError as error:
        raise error.within(field=field) from None
    return settings


def _reserved_cpus(profile: Obj) -> str:
    cpus: set[int] = set()
    names = ["reserved", "ovsDpdk"]
    if dig(profile, "spec", "workloadHints", "mixedCpus"):
        names.append("shared")
    for name in names:
        try:
            cpus |= parse_cpu_list(dig(profile, "spec", "cpu", name) or "")
        except InputError as error:
            raise error.within(field=f"spec.cpu.{name}") from None
    return format_cpu_list(sorted(cpus))
