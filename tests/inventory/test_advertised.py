"""Physical devices, models and shares, from each way that nodes advertise them."""

import json

import pytest

from planner.engine.results import Options, no_progress
from planner.engine.world import World
from planner.kube.objects import ObjectSet
from planner.questions import ask
from planner.survey.asked import GpuCounter
from planner.survey.node.view import node_detail
from planner.survey.snapshot import survey
from tests.support.build import device, node, node_slice, pod
from tests.support.simulation import answer_for

GPU, GKE = "nvidia.com/gpu", "cloud.google.com/gke-"
L4_SHARED = {f"{GKE}accelerator": "nvidia-l4", f"{GKE}max-shared-clients-per-gpu": "8"}
TIME_SHARED = L4_SHARED | {f"{GKE}gpu-sharing-strategy": "time-sharing"}
GKE_MPS = L4_SHARED | {f"{GKE}gpu-sharing-strategy": "mps"}
SLICED = {f"{GPU}.product": "Tesla-T4-SHARED", f"{GPU}.replicas": "4", f"{GPU}.sharing-strategy": "time-slicing"}
MPS = SLICED | {f"{GPU}.sharing-strategy": "mps"}
MI300X = {"amd.com/gpu.product-name": "AMD_Instinct_MI300X_OAM"}
KOORDINATOR = {f"koordinator.sh/{name}": "400" for name in ("gpu", "gpu-core", "gpu-memory-ratio", "gpu.shared")}
NEURON = {"aws.amazon.com/neuron": "6", "aws.amazon.com/neurondevice": "6", "aws.amazon.com/neuroncore": "12"}
INF2 = {"node.kubernetes.io/instance-type": "inf2.24xlarge"}
HAMI = {"hami.io/node-nvidia-register": "GPU-a,10,40960,100,NVIDIA-A100,0,true:GPU-b,10,40960,100,NVIDIA-A100,0,true:"}
HAMI_JSON = {
    "hami.io/node-nvidia-register": json.dumps([{"count": 10, "devmem": 15360, "type": "NVIDIA-Tesla T4"}] * 3)
}
VOLCANO = {"volcano.sh/node-vgpu-register": "GPU-a,10,15360,NVIDIA-Tesla-T4,true,hami-core:"}
VGPU = {"volcano.sh/vgpu-number": "10", "volcano.sh/vgpu-memory": "15360", "volcano.sh/vgpu-cores": "100"}


def machine(resources, labels=None, annotations=None, name="n"):
    made = node(name, labels=labels, extra=resources)
    made["metadata"]["annotations"] = annotations or {}
    return made


def single_mig(product):
    return {f"{GPU}.product": product, f"{GPU}.count": "28", "nvidia.com/mig.strategy": "single"}


NODES = {
    "GKE": (machine({GPU: "8"}, {f"{GKE}accelerator": "nvidia-h100-80gb"}), 8, "NVIDIA H100 80GB"),
    "Karpenter": (machine({GPU: "4"}, {"karpenter.k8s.aws/instance-gpu-name": "a10g"}), 4, "NVIDIA A10G"),
    "GKE time-sharing": (machine({GPU: "16"}, TIME_SHARED), 2, "NVIDIA L4"),
    "GKE shares of MIG": (
        machine(
            {GPU: "56"}, TIME_SHARED | {f"{GKE}accelerator": "nvidia-tesla-a100", f"{GKE}gpu-partition-size": "1g.5gb"}
        ),
        1,
        "NVIDIA Tesla A100 (partitioned)",
    ),
    "time slicing": (machine({GPU: "8"}, SLICED), 2, "Tesla T4"),
    "some GPUs renamed and shared": (machine({GPU: "4", f"{GPU}.shared": "8"}, SLICED), 6, "Tesla T4"),
    "shares told by a cloud's count": (machine({GPU: "40"}, {"karpenter.k8s.aws/instance-gpu-count": "4"}), 4, GPU),
    "single MIG, seven each": (machine({GPU: "28"}, single_mig("A100-80GB-MIG-1g.10gb")), 4, "A100 80GB (partitioned)"),
    "single MIG, four each": (machine({GPU: "28"}, single_mig("A100-40GB-MIG-1g.10gb")), 7, "A100 40GB (partitioned)"),
    "single MIG on an A30": (machine({GPU: "28"}, single_mig("A30-MIG-2g.12gb")), 14, "A30 (partitioned)"),
    "mixed MIG without labels": (
        machine({"nvidia.com/mig-1g.10gb": "4", "nvidia.com/mig-2g.20gb": "2", "nvidia.com/mig-3g.40gb": "2"}),
        2,
        "NVIDIA GPU (partitioned)",
    ),
    "HAMi": (machine({GPU: "20"}, None, HAMI), 2, "NVIDIA A100"),
    "HAMi's JSON": (machine({GPU: "30"}, None, HAMI_JSON), 3, "NVIDIA Tesla T4"),
    "HAMi uninstalled": (machine({GPU: "2"}, None, HAMI), 2, GPU),
    "HAMi garbled": (machine({GPU: "2"}, None, {"hami.io/node-nvidia-register": "GPU-a,x"}), 2, GPU),
    "Volcano": (machine(VGPU, None, VOLCANO), 1, "NVIDIA Tesla T4"),
    "Volcano beside NVIDIA's plugin": (machine(VGPU | {GPU: "1"}, None, VOLCANO), 1, "NVIDIA Tesla T4"),
    "Koordinator": (machine(KOORDINATOR | {GPU: "4"}), 4, GPU),
    "Koordinator alone": (machine(KOORDINATOR, {"node.koordinator.sh/gpu-model": "NVIDIA-H20"}), 4, "NVIDIA H20"),
    "Alibaba's shares": (machine({"aliyun.com/gpu-count": "2", "aliyun.com/gpu-mem": "30"}), 2, "aliyun.com/gpu-count"),
    "AMD": (machine({"amd.com/gpu": "8"}, MI300X), 8, "AMD Instinct MI300X OAM"),
    "AMD partitions": (
        machine({"amd.com/gpu": "64"}, MI300X | {"amd.com/compute-memory-partition": "cpx_nps4"}),
        8,
        "AMD Instinct MI300X OAM (partitioned)",
    ),
    "AMD's mixed names": (machine({"amd.com/dpx_nps2": "16"}), 8, "AMD GPU (partitioned)"),
    "Intel shares": (
        machine(
            {"gpu.intel.com/i915": "20", "gpu.intel.com/tiles": "2", "gpu.intel.com/i915_monitoring": "1"},
            {"gpu.intel.com/device-id.0380-56c0.count": "2", "gpu.intel.com/product": "Flex_170"},
        ),
        2,
        "Intel Flex 170",
    ),
    "Neuron": (machine(NEURON, INF2), 6, "AWS Inferentia2"),
    "Neuron cores alone": (machine({"aws.amazon.com/neuroncore": "12"}, INF2), 6, "AWS Inferentia2"),
    "Ascend": (machine({"huawei.com/Ascend910": "8", "huawei.com/npu-core": "256"}), 8, "Ascend 910"),
    "Ascend vNPUs": (machine({"huawei.com/Ascend310P-2c": "8"}), 2, "Ascend 310P (partitioned)"),
    "passthrough": (
        machine({"nvidia.com/GA102GL_A10": "2", GPU: "0", "nvidia.com/GA102_HIGH_DEFINITION_AUDIO_CONTROLLER": "2"}),
        2,
        "NVIDIA A10",
    ),
    "TPU": (machine({"google.com/tpu": "4"}, {f"{GKE}tpu-accelerator": "tpu-v5p-slice"}), 4, "TPU V5P Slice"),
}


@pytest.mark.parametrize(("made", "gpus", "model"), NODES.values(), ids=NODES)
def test_an_idle_node_has_all_its_physical_gpus_free(made, gpus, model):
    (found,) = survey(World(ObjectSet([made]))).nodes
    assert (found.gpus, found.gpus_free, found.model) == (gpus, gpus, model)


@pytest.mark.parametrize(
    ("scheme", "asked", "used", "free"),
    [
        ("GKE time-sharing", {GPU: "1"}, 0.125, 1),
        ("Koordinator", {"koordinator.sh/gpu-core": "50", "koordinator.sh/gpu-memory-ratio": "50"}, 0.5, 3),
        ("Koordinator", {GPU: "2"}, 2, 2),
        ("Koordinator alone", {"koordinator.sh/gpu": "150"}, 1.5, 2),
        ("HAMi", {GPU: "1", "nvidia.com/gpumem": "10240"}, 0.25, 1),
        ("HAMi", {GPU: "2"}, 2, 0),
        ("Volcano", {"volcano.sh/vgpu-number": "1", "volcano.sh/vgpu-memory": "3072"}, 0.2, 0),
        ("Neuron", {"aws.amazon.com/neuroncore": "3"}, 1.5, 4),
        ("AMD partitions", {"amd.com/gpu": "2"}, 0.25, 6),
    ],
)
def test_a_pod_uses_what_its_requests_amount_to(scheme, asked, used, free):
    world = World(ObjectSet([NODES[scheme][0], pod("p", nodeName="n", extra=asked), pod("waits", extra=asked)]))
    gpus = survey(world).summary.totals.gpus
    assert (gpus.used, gpus.free) == (used, free)
    assert list(map(GpuCounter(world).by_plugin, world.cluster.objects.pods.values())) == [used, used]


def test_virtual_gpus_that_hide_their_number_are_in_no_total_and_the_report_says_so():
    found = survey(World(ObjectSet([machine(VGPU)])))
    assert found.summary.totals.gpus.total == 0
    assert "gpus-not-counted" in {group.code for group in found.report.suspicious}


@pytest.mark.parametrize(
    ("labels", "shares", "status"),
    [(MPS, 4, "rejected"), (TIME_SHARED, 8, "rejected"), (GKE_MPS, 16, "rejected"), (GKE_MPS, 8, "scheduled")],
)
def test_a_container_gets_one_share_at_most(labels, shares, status):
    answer = answer_for(
        [machine({GPU: str(shares)}, labels)], [pod("one", extra={GPU: "1"}), pod("two", extra={GPU: "2"})]
    )
    assert [result.status for result in answer.pods] == ["scheduled", status]


def test_several_time_slices_are_given_with_a_warning():
    answer = answer_for([machine({GPU: "4"}, SLICED)], [pod("p", extra={GPU: "2"})])
    assert answer.verdict == "fits" and "may all be of one GPU" in " ".join(answer.warnings)


def test_what_hami_would_do_is_unknown():
    nodes = [NODES["HAMi"][0], machine({GPU: "2"}, {"pool": "plain"}, name="plain")]
    draft = [
        pod("part", extra={GPU: "1", "nvidia.com/gpumem": "3000"}),
        pod("elsewhere", extra={GPU: "1"}, nodeSelector={"pool": "plain"}),
        pod("no-gpu"),
    ]
    assert [result.status for result in answer_for(nodes, draft).pods] == ["unknown", "scheduled", "scheduled"]


@pytest.mark.parametrize("scheme", ["Koordinator", "Neuron", "Volcano beside NVIDIA's plugin", "Intel shares"])
def test_other_names_for_the_same_devices_are_not_listed(scheme):
    world = World(ObjectSet([NODES[scheme][0]]))
    assert len(survey(world).summary.totals.devices) == 1
    assert len({device.driver for device in node_detail(world, "n").devices}) == 1


def test_gpus_that_a_driver_and_a_plugin_both_offer_count_once():
    published = node_slice("n", [device(f"gpu-{index}") for index in range(4)], "gpu.nvidia.com")
    found = survey(World(ObjectSet([machine({GPU: "4"}), published, pod("p", nodeName="n", extra={GPU: "1"})])))
    assert [(each.gpus, each.gpus_used, each.gpus_free) for each in found.nodes] == [(4, 1, 3)]


def test_gpus_that_a_driver_and_a_plugin_both_offer_are_used_under_one_name():
    gpus = [device(f"gpu-{index}", productName="NVIDIA H100 80GB HBM3") for index in range(4)]
    labels = {f"{GPU}.product": "NVIDIA-H100-80GB-HBM3-PCIe"}
    cluster = [node("n", labels=labels, extra={GPU: "4"}), node_slice("n", gpus, "gpu.nvidia.com")]
    world = World(ObjectSet([*cluster, pod("p", nodeName="n", extra={GPU: "1"})]))
    answer = ask("usage", world, [], {}, Options(), no_progress)
    assert [(model.name, model.total, model.used) for model in answer.models] == [("NVIDIA H100 80GB HBM3", 4, 1)]
    assert answer.groups[0].models == {"NVIDIA H100 80GB HBM3": 1}
