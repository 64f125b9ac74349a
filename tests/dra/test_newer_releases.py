"""What 1.35 to 1.37 add, as their source and API definitions have it."""

import pytest

from planner.engine.results import Options
from planner.questions.simulate import simulate
from tests.dra.support import ask, cluster, gpus, held, user, world
from tests.support.build import GPU, claim, claim_template, device, device_class, node, node_slice, obj, pod, request
from tests.support.simulation import answer_for, configuration, nodes_of

STORAGE = "storage.k8s.io/v1"


def server(version):
    return {"apiVersion": "stowplan/v1", "kind": "SnapshotInfo", "serverVersion": version}


def partitions(*groups):
    def part(index, names):
        use = {"counterSet": "card", "counters": {"memory": {"value": "1"}}, "compatibilityGroups": list(names)}
        return device(f"part-{index}") | {"consumesCounters": [use]}

    counters = [{"name": "card", "counters": {"memory": {"value": "8"}}}]
    return node_slice("a", [part(*each) for each in enumerate(groups)], sharedCounters=counters)


@pytest.mark.parametrize(
    ("groups", "count", "given"),
    [
        (("m", "v"), 2, []),
        (("m", "v", "v"), 2, ["part-1", "part-2"]),
        (("", "m", ""), 2, ["part-0", "part-2"]),
        (("ab", "bc", "ac"), 2, ["part-0", "part-1"]),
        (("ab", "bc", "ac"), 3, []),
    ],
)
def test_partitions_of_one_card_share_a_compatibility_group(groups, count, given):
    (result,) = ask(cluster(partitions(*groups), version="1.37"), request(count=count)).pods
    assert [each.device for each in result.devices] == given


def test_a_partition_in_use_rules_out_other_groups():
    snapshot = cluster(partitions("m", "v", "m"), held("first", "part-0"), version="1.37")
    assert [each.device for each in ask(snapshot, request()).pods[0].devices] == ["part-2"]


@pytest.mark.parametrize(
    ("version", "verdict", "warned"),
    [("v1.36.1", "unknown", False), ("v1.36.2", "fits", False), ("v1.35", "fits", True), ("v1.37.0", "fits", False)],
)
def test_all_partitions_crash_some_patch_releases(version, verdict, warned):
    answer = ask([*cluster(partitions("")), server(version)], request(allocationMode="All"))
    assert (answer.verdict, any("crashes" in text for text in answer.warnings)) == (verdict, warned)


THREE_CPUS = [
    {"nodeAllocatableResources": {"cpu": {"mapping": {"deviceMultiplier": "3"}}}},
    {"nodeAllocatableResources": {"cpu": {"overhead": {"perPod": "3"}}}},
    {"nodeAllocatableResourceMappings": {"cpu": {"allocationMultiplier": "3"}}},
]


@pytest.mark.parametrize("footprint", THREE_CPUS)
def test_devices_use_up_their_nodes_cpus(footprint):
    ours = world(cluster(node_slice("a", [each | footprint for each in gpus(4)]), version="1.37"))
    draft = [claim_template("t"), *(user(name, template="t") for name in "pqr"), pod("big", "2"), pod("small", "1")]
    answer = simulate(ours, draft, Options())
    assert [result.name for result in answer.pods if result.node] == ["p", "q", "small"]
    assert "Insufficient cpu" in answer.pods[2].message
    assert ours.cluster.requested("cpu", 0) == 0


def test_consumed_capacity_is_multiplied():
    mapping = {"cpu": {"mapping": {"capacityKey": "cores", "capacityMultiplier": "2"}}}
    cores = {"allowMultipleAllocations": True, "capacity": {"cores": {"value": "8"}}}
    snapshot = cluster(node_slice("a", [device("d") | cores | {"nodeAllocatableResources": mapping}]), version="1.37")
    verdicts = [ask(snapshot, request(capacity={"requests": {"cores": count}})).verdict for count in "34"]
    assert verdicts == ["fits", "does-not-fit"]


@pytest.mark.parametrize("recorded", [True, False])
def test_a_running_pod_holds_its_devices_cpus_until_it_goes(recorded):
    running = user("old", "c", nodeName="a")
    if recorded:
        entry = {"resourceClaimName": "c", "mapping": [{"name": "cpu", "quantity": "3"}]}
        running["status"] = {"nodeAllocatableResourceClaimStatuses": [entry]}
    published = node_slice("a", [device("d") | ({} if recorded else THREE_CPUS[0])])
    ours = world(cluster(published, held("c", "d", by="old"), running, version="1.37"))
    assert ours.cluster.requested("cpu", 0) == 3100
    ours.remove_pod(ours.cluster.objects.pods["default", "old"])
    assert ours.cluster.requested("cpu", 0) == 0


def test_preemption_frees_the_cpus_that_a_victims_devices_hold():
    published = node_slice("a", [device("d") | THREE_CPUS[0]])
    snapshot = cluster(published, held("c", "d", by="old"), user("old", "c", nodeName="a", priority=-1), version="1.37")
    assert answer_for(snapshot, [pod("big", "8")]).pods[0].preempted == ["default/old"]


def test_a_mapped_devices_claim_has_one_pod():
    snapshot = cluster(node_slice("a", [device("d") | THREE_CPUS[0]]), version="1.37")
    answer = answer_for(snapshot, [claim("c"), user("p", "c"), user("q", "c")])
    assert nodes_of(answer) == {"p": "a", "q": None} and "cannot be shared" in answer.pods[1].message


@pytest.mark.parametrize(("version", "chosen"), [("1.34", "aba"), ("1.36", "bba")])
def test_resource_scores_count_a_classs_devices(version, chosen):
    strategy = {"type": "MostAllocated", "resources": [{"name": "nvidia.com/gpu", "weight": 1}]}
    packing = configuration({"pluginConfig": [{"name": "NodeResourcesFit", "args": {"scoringStrategy": strategy}}]})
    hardware = [
        node_slice("a", gpus(8)),
        node_slice("b", gpus(2)),
        device_class(GPU, extendedResourceName="nvidia.com/gpu"),
    ]
    snapshot = cluster(*hardware, packing, nodes="ab", version=version)
    answer = answer_for(snapshot, [pod(name, extra={"nvidia.com/gpu": "1"}) for name in "pqr"])
    assert "".join(result.node for result in answer.pods) == chosen


@pytest.mark.parametrize(("version", "chosen"), [("v1.35.0", "a"), ("v1.36.0", "b")])
def test_an_image_volume_draws_a_pod_to_its_image(version, chosen):
    holding = node("b", status={"images": [{"names": ["example.com/model:1"], "sizeBytes": 2**32}]})
    drafted = pod("p", volumes=[{"name": "m", "image": {"reference": "example.com/model:1"}}])
    assert nodes_of(answer_for([server(version), node("a"), holding], [drafted])) == {"p": chosen}


def with_volumes(name, *sizes):
    spec = {"accessModes": ["ReadWriteOnce"], "storageClassName": "disk"}
    templates = ({"spec": spec | {"resources": {"requests": {"storage": size}}}} for size in sizes)
    return pod(
        name, volumes=[{"name": f"v{i}", "ephemeral": {"volumeClaimTemplate": t}} for i, t in enumerate(templates)]
    )


DISK = obj(STORAGE, "StorageClass", "disk", provisioner="disk.example.com", volumeBindingMode="WaitForFirstConsumer")


def test_a_driver_can_keep_pods_off_nodes_that_lack_it():
    driver = obj(STORAGE, "CSIDriver", "disk.example.com", spec={"preventPodSchedulingIfMissing": True})
    installed = obj(STORAGE, "CSINode", "b", spec={"drivers": [{"name": "disk.example.com"}]})
    draft = [with_volumes("p", "1Gi")]
    assert nodes_of(answer_for([node("a"), node("b"), DISK, driver, installed], draft)) == {"p": "b"}
    assert "CSI driver is not installed" in answer_for([node("a"), DISK, driver], draft).pods[0].message


def test_storage_capacity_is_used_up():
    driver = obj(STORAGE, "CSIDriver", "disk.example.com", spec={"storageCapacity": True})
    space = obj(
        STORAGE, "CSIStorageCapacity", "c", "default", storageClassName="disk", capacity="100Gi", nodeTopology={}
    )
    ours = world([node("a"), DISK, driver, space])
    draft = [
        with_volumes("both", "60Gi", "60Gi"),
        with_volumes("p", "60Gi"),
        with_volumes("q", "60Gi"),
        with_volumes("r", "40Gi"),
    ]
    for _ in range(2):
        assert nodes_of(simulate(ours, draft, Options())) == {"both": None, "p": "a", "q": None, "r": "a"}


@pytest.mark.parametrize(("policy", "placed"), [({"gang": {}}, 0), ({"gang": {"minCount": 2}}, 2), ({"basic": {}}, 2)])
def test_a_job_can_be_a_gang(policy, placed):
    template = {"spec": pod("p", "3", restartPolicy="Never")["spec"]}
    spec = {"parallelism": 3, "template": template, "scheduling": {"schedulingPolicy": policy}}
    answer = answer_for([server("v1.37.0"), node("a")], [obj("batch/v1", "Job", "train", "default", spec=spec)])
    assert sum(result.status == "scheduled" for result in answer.pods) == placed
