"""The managers, and the state that `Kubelets` keeps."""

import random
from functools import reduce
from itertools import product
from operator import and_

import pytest

from planner.engine.kubelet.hints import align
from planner.engine.kubelet.node import NodeState
from planner.kube.errors import InputError
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod
from planner.kube.topology.edit import empty_copy, with_kubelet_config
from tests.support import build
from tests.topology.machines import VF, admit, answer, container, machine, pinned, world, zone_totals


def cpus_of(admission, name="app"):
    return admission.containers[name].cpus


@pytest.mark.parametrize(
    ("policy", "reason"),
    [
        ("none", None),
        ("best-effort", None),
        ("restricted", "TopologyAffinityError"),
        ("single-numa-node", "TopologyAffinityError"),
    ],
)
def test_policies_differ_on_a_pod_that_must_straddle(policy, reason):
    place = world(*machine(held={"old": {"cpuIds": [4]}}, topologyManagerPolicy=policy))
    assert admit(place, pinned("p", 4)).reason == reason


@pytest.mark.parametrize(("scope", "reason"), [("container", None), ("pod", "TopologyAffinityError")])
def test_pod_scope_aligns_all_containers_together(scope, reason):
    pod = pinned("p", 1, containers=[container("a", 3), container("b", 3)])
    assert admit(world(*machine(topologyManagerScope=scope)), pod).reason == reason


def test_an_init_containers_cpus_are_reused_but_a_sidecars_are_not():
    inits = [container("init", 2), container("side", 1, restartPolicy="Always")]
    admission = admit(world(*machine()), pinned("p", 2, initContainers=inits))
    assert admission.init_containers["init"].cpus == [1, 2]
    assert (cpus_of(admission, "side"), cpus_of(admission)) == ([1], [2, 3])


def test_whole_cores_only():
    place = world(*machine(threads=2, cpuManagerPolicyOptions={"full-pcpus-only": "true"}))
    assert admit(place, pinned("odd", 3)).reason == "SMTAlignmentError"
    assert cpus_of(admit(place, pinned("even", 2))) == [1, 9]


def test_spreading_over_cores_avoids_sibling_threads():
    place = world(*machine(threads=2, cpuManagerPolicyOptions={"distribute-cpus-across-cores": "true"}))
    assert cpus_of(admit(place, pinned("p", 3))) == [1, 2, 3]


def test_aligning_by_socket_prefers_zones_of_one_socket():
    config = {"zones": 4, "sockets": 2, "topologyManagerPolicy": "restricted"}
    held = {"old": {"cpuIds": [4, 8, 12]}}
    assert not admit(world(*machine(held=held, **config)), pinned("p", 4)).admitted
    options = {"align-by-socket": "true"}
    assert admit(world(*machine(held=held, cpuManagerPolicyOptions=options, **config)), pinned("p", 4)).numa == [0, 1]


@pytest.mark.parametrize(("version", "zones"), [("v1.34.3", [1, 2, 3, 7]), ("v1.37.0", [1, 2, 3, 4])])
def test_an_older_kubelet_spreads_to_the_last_zone(version, zones):
    options = {"distribute-cpus-across-numa": "true"}
    node, topology = machine(zones=8, topologyManagerPolicy="none", cpuManagerPolicyOptions=options)
    node["status"]["nodeInfo"]["kubeletVersion"] = version
    assert admit(world(node, topology), pinned("p", 16)).numa == zones


def test_memory_cannot_span_a_zone_where_some_is_pinned_alone():
    place = world(*machine(memory=8, topologyManagerPolicy="best-effort"))
    assert admit(place, pinned("small", 1)).containers["app"].memory == {"memory": [0]}
    refused = admit(place, pinned("large", 1, memory="10Gi"))
    assert refused.reason == "UnexpectedAdmissionError"
    assert any("cannot span NUMA node 0" in warning for warning in refused.warnings)


def test_a_refusal_has_needed_against_free_and_takes_nothing():
    place = world(*machine(vfs=[(0,), (1,)]))
    refused = admit(place, pinned("p", 2, vfs=2))
    table = [(row.resource, row.needed, row.free) for row in refused.zones]
    assert table == [("cpu", 2000, {0: 3000, 1: 4000}), (VF, 2, {0: 1, 1: 1})]
    assert place.kubelets.state(0).holdings == {}


def test_totals_are_checked_after_the_managers():
    assert admit(world(*machine()), build.pod("p", "7500m")).reason == "OutOfcpu"
    assert admit(world(*machine()), pinned("p", 8)).reason == "TopologyAffinityError"


def test_a_fork_is_undone_even_for_a_node_first_read_inside_it():
    place = world(*machine(held={"old": {"cpuIds": [4, 5, 6, 7]}}), pinned("old", 4, nodeName="n"))
    pod, everywhere = Pod.from_object(pinned("p", 4)), place.cluster.nodes.all()
    with place.journal.fork():
        place.remove_pod(place.cluster.objects.pods["default", "old"])
        assert place.kubelets.would_admit(pod, everywhere)[0]
        assert cpus_of(admit(place, pinned("p", 4))) == [4, 5, 6, 7]
    assert list(place.kubelets.state(0).holdings) == [("default", "old")]
    assert not place.kubelets.would_admit(pod, everywhere)[0]


def test_nodes_in_one_state_are_asked_once(monkeypatch):
    nodes = [obj for number in range(20) for obj in machine(f"n{number:02}")]
    place = world(*nodes, *machine("tight", held={"old": {"cpuIds": [4]}}), build.node("unknown"))
    asked, attempt = [], NodeState.attempt
    monkeypatch.setattr(NodeState, "attempt", lambda self, demand: asked.append(self) or attempt(self, demand))
    admitting = place.kubelets.would_admit(Pod.from_object(pinned("p", 4)), place.cluster.nodes.all())
    assert place.cluster.nodes.names_in(~admitting) == ["tight"]
    assert len(asked) == 2


def test_settings_alone_do_not_make_a_node_known():
    settings = build.obj("stowplan/v1", "NodeTopology", "n", kubeletConfig={"cpuManagerPolicy": "static"})
    assert admit(world(build.node("n"), settings), pinned("p", 2)) is None


def test_eight_zones_and_five_resources_merge():
    """255 hints for each resource would be 10^12 combinations."""
    node, topology = machine(zones=8, memory=8, vfs=[(zone,) for zone in range(8)], topologyManagerPolicy="best-effort")
    others = {f"example.com/{name}": "1" for name in "ab"}
    topology["allocatable"]["devices"] += [
        entry | {"resourceName": name} for name in others for entry in topology["allocatable"]["devices"]
    ]
    node["status"]["allocatable"].update(dict.fromkeys(others, "8"))
    admission = admit(world(node, topology), build.pod("p", "6", guaranteed=True, extra={VF: "1"} | others))
    assert admission.numa == [0, 1]


def test_merging_gives_the_best_of_all_combinations():
    empty = world(*machine(zones=4, topologyManagerPolicy="best-effort")).kubelets.state(0).machine
    rng = random.Random(1)
    for _ in range(200):
        hints = [dict.fromkeys(rng.sample(range(1, 16), rng.randint(1, 4)), False) for _ in range(3)]
        needed = max(min(mask.bit_count() for mask in offered) for offered in hints)
        merged = {reduce(and_, combination) for combination in product(*hints)} - {0} or {15}
        best = min(merged, key=lambda mask: (mask.bit_count() > needed, abs(mask.bit_count() - needed), mask))
        assert align(empty, hints).mask == best


def test_a_pod_that_the_kubelet_has_not_listed_is_estimated():
    admission = admit(world(*machine(), pinned("new", 4, nodeName="n")), pinned("p", 4))
    assert admission.reason == "TopologyAffinityError"
    assert any("has not listed default/new" in warning for warning in admission.warnings)


def test_a_list_older_than_the_snapshot_drops_pods_that_have_gone():
    node, topology = machine(held={"gone": {"cpuIds": [4]}})
    topology["sources"] = {"podResources": {"at": "2026-01-01T00:00:00Z"}}
    taken = {"apiVersion": "stowplan/v1", "kind": "SnapshotInfo", "takenAt": "2026-01-02T00:00:00Z"}
    assert admit(world(node, topology, taken), pinned("p", 4)).admitted


def test_zone_totals_give_a_coarse_answer_and_removing_a_pod_frees_its_zone():
    place = world(build.node("n"), zone_totals(cpu=[(4, 1), (4, 2)]), pinned("old", 3, nodeName="n"))
    assert admit(place, pinned("p", 4)).reason == "TopologyAffinityError"
    place.remove_pod(place.cluster.objects.pods["default", "old"])
    admission = admit(place, pinned("p", 4))
    assert (admission.coarse, cpus_of(admission), admission.numa) == (True, [], [0])
    assert "coarser" in admission.warnings[0]


def test_a_copy_of_a_node_starts_empty():
    objects = ObjectSet([*machine(held={"old": {"cpuIds": [4]}}), zone_totals("m", cpu=[(4, 0), (4, 0)])])
    for like in "nm":
        assert admit(world(build.node("new"), *empty_copy(objects, like, "new")), pinned("p", 4)).admitted


def test_a_stricter_policy_names_the_pods_it_would_refuse():
    held = {"wide": {"cpuIds": [1, 4, 5, 6, 7]}}
    objects = [*machine(held=held, topologyManagerPolicy="none"), pinned("wide", 5, nodeName="n")]
    step = {"kubeletConfig": {"nodes": ["n"], "set": {"topologyManagerPolicy": "single-numa-node"}}}
    assert [(pod.name, pod.status) for pod in answer(objects, build.changes(step)).pods] == [("wide", "rejected")]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"topologyManagerPolicy": "strict"}, "topologyManagerPolicy"),
        ({"maxPods": 3}, "not a setting that is modelled"),
        ({"reservedSystemCPUs": None}, "needs reserved CPUs"),
        ({"cpuManagerPolicyOptions": {"align-by-socket": "true"}}, "does not start with both"),
        ({"topologyManagerPolicyOptions": {"prefer-closest": "true"}}, "is not one of"),
        ({"topologyManagerPolicyOptions": {"max-allowable-numa-nodes": "4"}}, "from 8 up"),
        ({"reservedSystemCPUs": "0,64"}, "reservedSystemCPUs: n has no CPU 64"),
        ({"memoryManagerPolicy": "Static"}, "needs reservedMemory"),
        ({"reservedMemory": [{"numaNode": 2, "limits": {"memory": "1Gi"}}]}, "n has no NUMA node 2"),
        ({"evictionHard": {"memory.available": "lots"}}, "evictionHard"),
    ],
)
def test_a_policy_that_no_kubelet_takes_is_an_error(settings, message):
    with pytest.raises(InputError, match=message):
        with_kubelet_config(ObjectSet(machine()), "n", settings)


def test_reserved_memory_must_add_up_to_what_the_node_keeps_back():
    node, topology = machine()
    node["status"]["capacity"] = node["status"]["allocatable"] | {"memory": "64Gi", "hugepages-1Gi": "8Gi"}
    node["status"]["allocatable"] = node["status"]["capacity"] | {"memory": "54Gi"}

    def reserve(*sizes, **more):
        zones = [{"numaNode": zone, "limits": {"memory": size}} for zone, size in enumerate(sizes)]
        settings = {"memoryManagerPolicy": "Static", "reservedMemory": zones, **more}
        return with_kubelet_config(ObjectSet([node, topology]), "n", settings)

    assert reserve("1Gi", "1Gi")
    assert reserve("3Gi", systemReserved={"memory": "1Gi"})
    with pytest.raises(InputError, match=r"reservedMemory: .* 2Gi on n, not 1Gi"):
        reserve("1Gi")
    with pytest.raises(InputError, match="3Gi on n, not 2Gi"):
        reserve("2Gi", systemReserved={"memory": "1Gi"})
