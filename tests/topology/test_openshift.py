"""PerformanceProfiles and workload partitioning."""

import json

import pytest

from planner.kube.errors import InputError
from planner.kube.objects import ObjectSet
from planner.kube.topology.read import read_topology
from tests.support import build
from tests.support.build import annotated
from tests.topology.machines import answer, machine, pinned, zone_totals

ROLE, CORES = {"node-role.kubernetes.io/worker-cnf": ""}, "management.workload.openshift.io/cores"


def profile(policy=None, selector=ROLE, name="cnf", **annotations):
    spec = {"cpu": {"reserved": "0,8"}, "nodeSelector": selector, "numa": {"topologyPolicy": policy}}
    return annotated(build.obj("performance.openshift.io/v2", "PerformanceProfile", name, spec=spec), annotations)


def tuned(*more):
    """Two zones of four cores with two threads, of which only the layout was read."""
    node = build.node("n", "14", labels=ROLE | {"node-role.kubernetes.io/worker": ""})
    return [node, build.obj("stowplan/v1", "NodeTopology", "n", cpus=machine(threads=2)[1]["cpus"]), *more]


@pytest.mark.parametrize(
    ("policy", "cpus", "reason"),
    [
        ("single-numa-node", 10, "TopologyAffinityError"),
        ("single-numa-node", 3, "SMTAlignmentError"),
        ("single-numa-node", 8, None),
        (None, 10, None),
    ],
)
def test_the_profile_decides_admission(policy, cpus, reason):
    (pod,) = answer(tuned(profile(policy)), pinned("du", cpus)).pods
    assert (pod.admission.admitted, pod.admission.reason or None) == (not reason, reason)


def policy_of(*objects):
    return read_topology(ObjectSet(objects), "n").policy


def test_what_a_profile_sets():
    snippet = json.dumps({"topologyManagerScope": "pod", "systemReserved": {"memory": "1448Mi"}})
    policy = policy_of(*tuned(profile("restricted", **{"kubeletconfig.experimental": snippet})))
    assert (policy.scope, policy.reserved_cpus, policy.reserved_memory) == ("pod", {0, 8}, ((0, "memory", 2**31),))
    assert policy_of(*tuned(profile(selector={"other": ""}))) is None
    general = profile("restricted", {"node-role.kubernetes.io/worker": ""}, name="all")
    assert policy_of(*tuned(general, profile())).topology == "best-effort"
    with pytest.raises(InputError, match=r"PerformanceProfile cnf: metadata\.annotations"):
        policy_of(*tuned(profile(**{"kubeletconfig.experimental": "{"})))


def test_what_the_node_itself_says_comes_first():
    node, layout = tuned()
    own = layout | {"kubeletConfig": {"topologyManagerPolicy": "none"}}
    assert policy_of(node, own, profile("restricted")).topology == "none"


@pytest.mark.parametrize("has_layout", [True, False])
def test_a_configuration_that_names_no_policy_leaves_the_reported_one(has_layout):
    node, layout = tuned()
    own = layout | {"kubeletConfig": {}} | ({} if has_layout else {"cpus": None})
    assert policy_of(node, own, zone_totals(cpu=[(6, 6), (8, 8)])).topology == "single-numa-node"


@pytest.mark.parametrize(
    ("allowed", "pod", "status"),
    [
        ("management", {}, "scheduled"),
        ("management", {"cpu": "33"}, "unschedulable"),
        ("management", {"guaranteed": True}, "unschedulable"),
        ("management", {"memory": "0"}, "unschedulable"),
        ("", {}, "unschedulable"),
        ("other", {}, "error"),
    ],
)
def test_a_platform_pod_asks_for_management_cores(allowed, pod, status):
    namespace = annotated(build.obj("v1", "Namespace", "default"), {"workload.openshift.io/allowed": allowed})
    full = [build.node("n", "28", extra={CORES: "32000"}), namespace, build.pod("radio", "28", nodeName="n")]
    target = {"target.workload.openshift.io/management": '{"effect": "PreferredDuringScheduling"}'}
    assert answer(full, annotated(build.pod("agent", **pod), target)).pods[0].status == status
