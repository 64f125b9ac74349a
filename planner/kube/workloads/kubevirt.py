"""KubeVirt's virtual machines, each as the launcher pod that KubeVirt's default settings give it."""

import math
from collections import Counter
from collections.abc import Iterator

from planner.kube.fields import AMOUNTS, ANY, DIGESTED, LABELS, METADATA, QUANTITY, flags, numbers, text
from planner.kube.meta import Obj, dig, name_of, with_field
from planner.kube.pod_fields import POD_SPEC, VOLUME_CLAIM_SPEC
from planner.kube.quantity import amounts, parse, written
from planner.kube.record import Kind, Lookup, PodSet, Undetermined, Workload
from planner.kube.workloads import parts

_MIB = 2**20
_LAUNCHER_MIB = 248  # its processes and an I/O thread
_VCPUS_PER_CPU = 10
_DISK_REQUESTS, _DISK_LIMITS = {"cpu": "1m", "memory": "1M"}, {"cpu": "10m", "memory": "40M"}
_FIXED = ("LiveMigratable", "False")
_PASSED_ON = (
    "nodeSelector",
    "affinity",
    "tolerations",
    "topologySpreadConstraints",
    "schedulerName",
    "priorityClassName",
    "resourceClaims",
)
_PASSTHROUGH = [text("name deviceName claimName requestName")]
_CPU = (
    numbers("cores sockets threads guest")
    | flags("dedicatedCpuPlacement dedicatedCPUPlacement isolateEmulatorThread")
    | text("model")
)
_MEMORY = {"guest": QUANTITY, "hugepages": text("pageSize")}
_DEVICES = flags("autoattachGraphicsDevice autoattachPodInterface") | {
    "gpus": _PASSTHROUGH,
    "hostDevices": _PASSTHROUGH,
    "interfaces": [text("name model") | {"sriov": {}}],
}
_RESOURCES = {"requests": AMOUNTS, "limits": AMOUNTS, "overcommitGuestOverhead": bool}
_INSTANCE = {field: POD_SPEC[field] for field in _PASSED_ON} | {
    "architecture": str,
    "evictionStrategy": str,
    "domain": {"cpu": _CPU, "memory": _MEMORY, "resources": _RESOURCES, "devices": _DEVICES},
    "networks": [{"name": str, "multus": text("networkName")}],
    "volumes": [
        {"name": str, "persistentVolumeClaim": text("claimName"), "dataVolume": text("name"), "containerDisk": {}}
    ],
}
_MACHINE = {
    "running": bool,
    "runStrategy": str,
    "instancetype": text("kind name"),
    "dataVolumeTemplates": [{"metadata": METADATA, "spec": {"pvc": VOLUME_CLAIM_SPEC, "storage": VOLUME_CLAIM_SPEC}}],
    "template": {"metadata": METADATA, "spec": _INSTANCE, DIGESTED: ANY},
}
_TYPE = {
    "spec": {"cpu": _CPU, "memory": _MEMORY, "gpus": _PASSTHROUGH, "hostDevices": _PASSTHROUGH, "nodeSelector": LABELS}
}


def _launcher(name: str, instance: Obj) -> PodSet:
    spec = instance.get("spec") or {}
    domain, volumes = spec.get("domain") or {}, spec.get("volumes") or ()
    requests, limits = _resources(domain)
    compute = parts.container("compute", "virt-launcher", _as_written(requests), _as_written(limits))
    disks = [
        parts.container(f"volume{each.get('name')}", "disk", _DISK_REQUESTS, _DISK_LIMITS)
        for each in volumes
        if "containerDisk" in each
    ]
    claims = {
        each.get("name") or "": dig(each, "persistentVolumeClaim", "claimName") or dig(each, "dataVolume", "name")
        for each in volumes
    }
    pod = {field: spec[field] for field in _PASSED_ON if field in spec} | {
        "nodeSelector": _node_labels(spec) | (spec.get("nodeSelector") or {}),
        "containers": [compute, *disks],
        "volumes": [parts.claim_volume(volume, claim) for volume, claim in claims.items() if claim],
    }
    template = {"metadata": instance.get("metadata") or {}, "spec": pod}
    names = (dig(each, "multus", "networkName") for each in spec.get("networks") or ())
    if networks := [name for name in names if name]:
        template = with_field(template, ("metadata", "annotations", "k8s.v1.cni.cncf.io/networks"), ",".join(networks))
    template = parts.labelled(template, {"vm.kubevirt.io/name": name})
    return PodSet(f"virt-launcher-{name}", template, 1, {"kubevirt.io": "virt-launcher"})


def _as_written(counts: dict[str, int]) -> dict[str, str]:
    return {resource: written(resource, count) for resource, count in counts.items()}


def _is_pinned(cpu: Obj) -> bool:
    return bool(cpu.get("dedicatedCpuPlacement") or cpu.get("dedicatedCPUPlacement"))


def _node_labels(spec: Obj) -> dict[str, str]:
    cpu = dig(spec, "domain", "cpu") or {}
    marks = ["kubevirt.io/schedulable", *(["cpumanager"] if _is_pinned(cpu) else [])]
    if cpu.get("model") not in (None, "host-model", "host-passthrough"):
        marks.append(f"cpu-model.node.kubevirt.io/{cpu['model']}")
    labels = dict.fromkeys(marks, "true")
    if "architecture" in spec:
        labels["kubernetes.io/arch"] = spec["architecture"]
    return labels


def _resources(domain: Obj) -> tuple[dict[str, int], dict[str, int]]:
    cpu, devices = domain.get("cpu") or {}, domain.get("devices") or {}
    limits = amounts(dig(domain, "resources", "limits"))
    requests = limits | amounts(dig(domain, "resources", "requests"))
    shape = [count for field in ("cores", "sockets", "threads", "guest") if (count := parts.number(cpu, field, 0))]
    vcpus = math.prod(shape) if shape else max(math.ceil(limits.get("cpu", requests.get("cpu", 0)) / 1000), 1)
    guest = int(parse(dig(domain, "memory", "guest") or 0))
    memory = requests.get("memory") or guest
    passed = [each.get("deviceName") for field in ("gpus", "hostDevices") for each in devices.get(field) or ()]
    has_vfio = bool(passed) or any("sriov" in each for each in devices.get("interfaces") or ())
    mib = _LAUNCHER_MIB + 8 * vcpus
    if devices.get("autoattachGraphicsDevice") is not False:
        mib += 32
    if has_vfio:
        mib += 1024
    if _is_pinned(cpu):
        mib += 100
    overhead = memory // 512 + mib * _MIB

    whole = Counter(filter(None, passed)) + Counter(f"devices.kubevirt.io/{name}" for name in _host_devices(devices))
    if page_size := dig(domain, "memory", "hugepages", "pageSize"):
        whole[f"hugepages-{page_size}"] = pages = min(memory, guest or memory)
        memory -= pages
    requests["memory"] = memory + (0 if dig(domain, "resources", "overcommitGuestOverhead") else overhead)
    requests["ephemeral-storage"] = requests.get("ephemeral-storage", 0) + 50_000_000
    requests.setdefault("cpu", vcpus * 1000 // _VCPUS_PER_CPU)
    limits.pop("ephemeral-storage", None)
    if "memory" in limits:
        limits["memory"] += overhead
    if _is_pinned(cpu):
        whole |= Counter(cpu=(vcpus + bool(cpu.get("isolateEmulatorThread"))) * 1000, memory=requests["memory"])
    return requests | whole, limits | whole


def _host_devices(devices: Obj) -> list[str]:
    interfaces = devices.get("interfaces") or ([] if devices.get("autoattachPodInterface") is False else [{}])
    has_virtio = any(each.get("model", "virtio") == "virtio" and "sriov" not in each for each in interfaces)
    return ["kvm", *(["tun"] if interfaces else []), *(["vhost-net"] if has_virtio else [])]


def _machine(machine: Obj, objects: Lookup) -> Iterator[PodSet]:
    name, spec = parts.name_and_spec(machine)
    instance = spec.get("template") or {}
    if reference := spec.get("instancetype"):
        is_local = (reference.get("kind") or "").lower().startswith("virtualmachineinstancetype")
        kind = "VirtualMachineInstancetype" if is_local else "VirtualMachineClusterInstancetype"
        title = reference.get("name") or ""
        size = dig(objects.get(kind, title, parts.namespace(machine) if is_local else ""), "spec")
        if not size:
            raise Undetermined(f"its {kind} {title} is in neither the snapshot nor the draft")
        devices = {field: size[field] for field in ("gpus", "hostDevices") if field in size}
        domain = {"cpu": size.get("cpu"), "memory": size.get("memory"), "devices": devices}
        instance = parts.overlaid(instance, {"spec": {"domain": domain, "nodeSelector": size.get("nodeSelector")}})
    yield _launcher(name, instance)


def _instance(instance: Obj, objects: Lookup) -> Iterator[PodSet]:
    marks = {field: value for field, value in instance["metadata"].items() if field == "labels"}
    yield _launcher(name_of(instance), {"metadata": marks, "spec": instance.get("spec")})


def migrates(instance: Obj) -> bool | None:
    """Whether an eviction makes it migrate live. None where that is up to the cluster's default, or to others."""
    strategy = dig(instance, "spec", "evictionStrategy")
    conditions = dig(instance, "status", "conditions") or ()
    if strategy == "None" or any((each.get("type"), each.get("status")) == _FIXED for each in conditions):
        return False
    return True if strategy in ("LiveMigrate", "LiveMigrateIfPossible") else None


def _is_stopped(machine: Obj) -> bool:
    spec = machine.get("spec") or {}
    return not spec.get("running") and spec.get("runStrategy") in (None, "Halted")


def _disks(machine: Obj, objects: Lookup) -> Iterator[Obj]:
    for volume in dig(machine, "spec", "dataVolumeTemplates") or ():
        spec = dig(volume, "spec", "pvc") or dig(volume, "spec", "storage") or {}
        yield parts.volume_claim(machine, name_of(volume), {"accessModes": ["ReadWriteOnce"]} | spec)


_WORKLOAD = Workload(_machine, stopped=_is_stopped, rolls=False)
_TYPES = "instancetype.kubevirt.io"
KINDS = [
    Kind(
        "VirtualMachine", "kubevirt.io", "virtualmachines", True, {"spec": _MACHINE}, workload=_WORKLOAD, makes=_disks
    ),
    Kind(
        "VirtualMachineInstance",
        "kubevirt.io",
        "virtualmachineinstances",
        True,
        {"spec": _INSTANCE, "status": parts.STATUS},
        workload=Workload(_instance, rolls=False),
    ),
    Kind("VirtualMachineInstancetype", _TYPES, "virtualmachineinstancetypes", True, _TYPE),
    Kind("VirtualMachineClusterInstancetype", _TYPES, "virtualmachineclusterinstancetypes", False, _TYPE),
]
