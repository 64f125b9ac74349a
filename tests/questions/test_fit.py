import pytest

from planner.engine.world import World
from planner.kube.errors import InputError
from planner.questions import ask
from planner.sources.files import read_draft, read_snapshot
from tests.questions.hardware import CLASSES, NICS, NVIDIA, PAIR, ROOT, USES_PAIR, asked, dra_node, numa_node
from tests.support import custom
from tests.support.build import HOST, claim, claim_template, device_class, node, obj, pod, request, workload
from tests.support.simulation import priority_class, running

NODES = [
    node("a", labels={"pool": "small"}),
    node("b", cpu="64", labels={"pool": "wide"}),
    running("old", "a", cpu="3"),
]


def test_it_counts_copies_and_says_what_runs_out_on_each_kind_of_node():
    answer = asked("fit", NODES, [pod("p", cpu="2", memory="10Gi")])
    assert (answer.count, answer.nodes) == (5, {"a": 2, "b": 3})
    assert [(kind.kind.split()[0], kind.runs_out[0].reason) for kind in answer.kinds] == [
        ("wide", "memory"),
        ("small", "CPU"),
    ]


def test_dividing_and_placing_one_by_one_agree():
    spread = [{"maxSkew": 1, "topologyKey": HOST, "whenUnsatisfiable": "ScheduleAnyway", "labelSelector": {}}]
    one_by_one = asked("fit", NODES, [pod("p", cpu="300m", topologySpreadConstraints=spread)])
    assert asked("fit", NODES, [pod("p", cpu="300m")]).nodes == one_by_one.nodes == {"a": 16, "b": 32}


def test_a_workload_is_counted_whole():
    answer = asked("fit", NODES, [workload("web", 2, cpu="2", memory="10Gi")])
    assert (answer.count, answer.pods, answer.spare_pods) == (2, 4, 1)


def test_pending_pods_go_first_and_nothing_is_preempted():
    snapshot = [node("a"), running("old", "a", cpu="2"), pod("waiting", cpu="2"), priority_class("high", 9)]
    assert asked("fit", snapshot, [pod("p", cpu="2", priorityClassName="high")]).count == 2


def test_each_copy_gets_its_own_claim():
    cluster = [*CLASSES, *dra_node("a", "xxyz", "xyy")]
    user = pod("p", resourceClaims=[{"name": "gpu", "resourceClaimName": "one"}])
    assert asked("fit", cluster, [claim("one", request("gpu", NVIDIA)), user]).count == 4
    assert asked("fit", cluster, [PAIR, pod("p", resourceClaims=USES_PAIR)]).count == 2
    assert asked("fit", cluster, [PAIR]).count == 2


def test_a_kubelets_refusal_ends_the_count():
    # The node has 7 CPUs, but its zones have 3 and 4.
    answer = asked("fit", numa_node("a"), [pod("p", cpu="2", guaranteed=True)])
    assert (answer.count, answer.explanation.cause) == (3, "find no node with enough free CPU")
    answer = asked("fit", [*numa_node("a"), *numa_node("b")], [pod("p", cpu="5", guaranteed=True)])
    assert (answer.count, answer.topology_aware_count) == (0, 0)
    assert answer.kinds[0].runs_out[0].reason == "room in one NUMA zone"


def test_within_counts_whole_jobs_for_each_domain():
    racks = [node(name, labels={"rack": name[0]}) for name in ("a1", "b1", "b2", "b3")]
    job = workload("job", 2, cpu="8")
    assert (asked("fit", racks, [job]).count, asked("fit", racks, [job], {"within": "rack"}).count) == (2, 1)


def test_the_limit_and_unknown_pods_give_a_lower_bound():
    limited = asked("fit", NODES, [workload("web", 2)], limit=4)
    assert (limited.count, limited.at_least) == (2, True)
    assert asked("fit", NODES, [pod("p", schedulerName="volcano")]).verdict == "unknown"


def test_the_draft_must_hold_one_thing():
    with pytest.raises(InputError, match="Pod/p and Pod/q"):
        asked("fit", NODES, [pod("p"), pod("q")])


@pytest.mark.parametrize(
    ("folder", "nic_class", "count", "cause"),
    [
        ("aws_eks_examples", "efa.networking.k8s.aws", 4, ""),
        ("oci_oke_examples/BM.GPU.GB200-v3.4", NICS, 0, "pcieRoot"),
        ("azure_aks_examples/gb300", NICS, 0, "pcieRoot"),
    ],
)
def test_an_aligned_pair_on_real_cloud_nodes(shared, folder, nic_class, count, cause):
    root = shared / "samples/dranet" / folder
    objects = read_snapshot(sorted(root.rglob("resourceslice*.yaml")))
    classes = [document.obj for document in read_draft(sorted(root.rglob("device*class*.yaml")))]
    for found in (*CLASSES, device_class(nic_class, NICS), *classes):
        objects.add(found)
    objects.add(node(objects.of("ResourceSlice")[0]["spec"]["nodeName"], cpu="96", memory="1Ti"))
    pair = claim_template(
        "pair", request("gpu", NVIDIA), request("nic", nic_class), constraints=[{"matchAttribute": ROOT}]
    )
    answer = ask("fit", World(objects), [pair, pod("p", resourceClaims=USES_PAIR)])
    assert answer.count == count
    assert cause in answer.explanation.summary


def test_a_running_namesake_keeps_its_room():
    answer = asked("fit", [node("a"), running("p", "a", cpu="4")], [pod("p", cpu="2")])
    assert answer.count == 2


@pytest.mark.parametrize(
    "made",
    [
        obj("apps.nvidia.com/v1alpha1", "NIMService", "llm", spec={}),
        obj("trainer.kubeflow.org/v1alpha1", "TrainJob", "llm", spec={"runtimeRef": {"name": "missing"}}),
    ],
)
def test_a_workload_whose_pods_are_not_known_has_no_count(made):
    answer = asked("fit", NODES, [made])
    assert (answer.verdict, answer.count, answer.subject) == ("unknown", 0, f"{made['kind']}/llm")


def test_a_job_set_in_stages_counts_as_its_largest_stage():
    def fit(*requests):
        first, second = ({"resources": {"requests": each}} for each in requests)
        jobs = custom.replicated_job("a", container=first), custom.replicated_job("b", container=second, after="a")
        return asked("fit", [node("n", cpu="8")], [custom.job_set(*jobs)])

    assert fit({"cpu": "4"}, {"cpu": "1"}).count == fit({"cpu": "1"}, {"cpu": "4"}).count == 2
    assert fit({"cpu": "4"}, {"cpu": "1", "memory": "1Gi"}).verdict == "unknown"
