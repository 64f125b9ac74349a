"""Other projects' workloads in a simulation, as their controllers would run them."""

import msgspec
import pytest

from planner.engine.results import Options
from planner.engine.world import World
from planner.kube.objects import ObjectSet
from planner.questions import question_named
from planner.questions.simulate import simulate
from tests.support import build, custom
from tests.support.build import annotated
from tests.support.custom import GPU, template
from tests.support.simulation import answer_for, nodes_of, running

LWS = "leaderworkerset.sigs.k8s.io"
KUEUE = "kueue.x-k8s.io/v1beta2"
LOCAL = build.obj(
    "storage.k8s.io/v1",
    "StorageClass",
    "local",
    provisioner="kubernetes.io/no-provisioner",
    volumeBindingMode="WaitForFirstConsumer",
)
DISK = {
    "metadata": {"name": "data"},
    "spec": {
        "accessModes": ["ReadWriteOnce"],
        "storageClassName": "local",
        "resources": {"requests": {"storage": "1Gi"}},
    },
}


def gpu_nodes(*gpus, racks=None):
    return [
        build.node(f"n{i}", "32", extra={GPU: n}, labels={"rack": (racks or "a" * 9)[i]}) for i, n in enumerate(gpus)
    ]


def owned(name, node, owner, gpus=0, **labels):
    pod = running(name, node, extra={GPU: gpus} if gpus else None, labels=labels)
    pod["metadata"]["ownerReferences"] = [reference(owner)]
    return pod


def reference(owner):
    return {
        "apiVersion": owner["apiVersion"],
        "kind": owner["kind"],
        "name": owner["metadata"]["name"],
        "controller": True,
    }


def statuses(answer):
    return sorted(pod.status for pod in answer.pods)


@pytest.mark.parametrize(("racks", "verdict"), [("aabb", "fits"), ("abcd", "does-not-fit"), ("aaaa", "does-not-fit")])
def test_exclusive_topology_gives_each_job_or_group_a_domain_of_its_own(racks, verdict):
    jobs = custom.job_set(custom.replicated_job("w", pods=2, gpus=8, replicas=2))
    groups = custom.leader_worker_set(2, gpus=8, size=2)
    for workload, prefix in ((jobs, "alpha.jobset.sigs.k8s.io"), (groups, LWS)):
        draft = [annotated(workload, {f"{prefix}/exclusive-topology": "rack"})]
        assert answer_for(gpu_nodes(8, 8, 8, 8, racks=racks), draft).verdict == verdict


def test_a_job_that_depends_on_anothers_completion_gets_its_gpus():
    stages = [
        custom.replicated_job("a", gpus=8),
        custom.replicated_job("b", gpus=8, after="a"),
        custom.replicated_job("c", gpus=8, after="b"),
    ]
    answer = answer_for(gpu_nodes(8), [custom.job_set(*stages)])
    assert (answer.verdict, nodes_of(answer)) == ("fits", {f"train-{name}-0-0": "n0" for name in "abc"})
    stages[1]["dependsOn"][0]["status"] = "Ready"
    assert answer_for(gpu_nodes(8), [custom.job_set(*stages)]).verdict == "does-not-fit"


def test_claims_that_a_controller_makes_need_their_volumes():
    mounting = {"volumeMounts": [{"name": "data", "mountPath": "/data"}]}
    policies = {"volumeClaimPolicies": [{"templates": [DISK]}]}
    drafts = [
        custom.job_set(custom.replicated_job("w", container=mounting), **policies),
        custom.leader_worker_set(1, volumeClaimTemplates=[DISK]),
        custom.job_set(custom.replicated_job("w"), **policies),
    ]
    verdicts = [answer_for([*gpu_nodes(0), LOCAL], [draft]).verdict for draft in drafts]
    assert verdicts == ["does-not-fit", "does-not-fit", "fits"]


def lws_groups(workload, gpus):
    pods = [
        owned(f"llm-{i}", f"n{i}", workload, gpus, **{f"{LWS}/group-index": str(i)})
        for i in range(workload["spec"]["replicas"])
    ]
    return [workload, *pods]


def test_scaling_a_leader_worker_set_keeps_its_groups():
    answer = answer_for(
        [*gpu_nodes(8, 8), *lws_groups(custom.leader_worker_set(1, 8), 8)], [custom.leader_worker_set(2, 8)]
    )
    assert (answer.removed, nodes_of(answer)) == ([], {"llm-1": "n1"})


def test_a_leader_worker_set_is_updated_group_by_group():
    snapshot = [*gpu_nodes(8, 8, 8), *lws_groups(custom.leader_worker_set(3, 4), 4)]
    done, stuck = (answer_for(snapshot, [custom.leader_worker_set(3, gpus)]) for gpus in (8, 9))
    assert (done.verdict, done.rollouts[0].status, sorted(nodes_of(done))) == (
        "fits",
        "complete",
        ["llm-0", "llm-1", "llm-2"],
    )
    assert (stuck.verdict, stuck.rollouts[0].old, stuck.removed) == ("does-not-fit", 2, ["default/llm-2"])


@pytest.mark.parametrize(
    ("strategy", "spare", "status"),
    [
        ({"blueGreen": {"activeService": "web"}}, 1, "stuck"),
        ({"blueGreen": {"activeService": "web"}}, 2, "complete"),
        ({"canary": {}}, 1, "complete"),
        ({"canary": {}}, 0, "stuck"),
        ({"canary": {"maxSurge": 0, "maxUnavailable": 1}}, 0, "complete"),
        ({"canary": {"trafficRouting": {"nginx": {}}}}, 1, "stuck"),
    ],
)
def test_an_argo_rollout_needs_room_for_its_strategy(strategy, spare, status):
    def rollout(argument):
        pod = template(1)
        pod["spec"]["containers"][0]["args"] = [argument]
        return build.obj(
            "argoproj.io/v1alpha1",
            "Rollout",
            "web",
            "default",
            spec={"replicas": 2, "template": pod, "strategy": strategy},
        )

    snapshot = [*gpu_nodes(2 + spare), rollout("old"), *(owned(f"web-x{i}", "n0", rollout("old"), 1) for i in range(2))]
    assert answer_for(snapshot, [rollout("new")]).rollouts[0].status == status
    assert answer_for(snapshot, [rollout("old")]).pods == []


def test_groups_below_the_partition_keep_their_pods():
    draft = custom.leader_worker_set(3, 8)
    draft["spec"]["rolloutStrategy"] = {"rollingUpdateConfiguration": {"partition": 2}}
    answer = answer_for([*gpu_nodes(8, 8, 8), *lws_groups(custom.leader_worker_set(3, 4), 4)], [draft])
    assert (answer.verdict, nodes_of(answer)) == ("fits", {"llm-2": "n2"})


def test_a_knative_service_keeps_its_scale_and_runs_a_new_revision_beside_the_old():
    service = custom.knative_service(1, gpus=1)
    revision = build.obj("serving.knative.dev/v1", "Revision", "web-1", "default")
    revision["metadata"]["ownerReferences"] = [reference(service)]
    snapshot = [*gpu_nodes(3), service, revision, *(owned(f"web-1-x{i}", "n0", revision, 1) for i in range(2))]
    same, changed = answer_for(snapshot, [service]), answer_for(snapshot, [custom.knative_service(2, gpus=1)])
    assert (same.pods, same.removed, changed.verdict) == ([], [], "does-not-fit")


def elastic_job():
    spec = {
        "elasticPolicy": {"minReplicas": 2},
        "pytorchReplicaSpecs": {"Worker": {"replicas": 4, "template": template(1)}},
    }
    return build.obj("kubeflow.org/v1", "PyTorchJob", "tune", "default", spec=spec)


def test_an_elastic_job_starts_with_its_minimum():
    assert statuses(answer_for(gpu_nodes(3), [elastic_job()])) == ["scheduled"] * 3 + ["unschedulable"]
    assert set(statuses(answer_for(gpu_nodes(1), [elastic_job()]))) == {"unschedulable"}


def test_a_finished_job_makes_no_pods():
    finished = elastic_job() | {"status": {"conditions": [{"type": "Succeeded", "status": "True"}]}}
    answer = answer_for([*gpu_nodes(4), finished], [elastic_job()])
    assert answer.pods == [] and "has finished" in answer.warnings[0]


def test_mpi_workers_carry_the_label_that_they_repel_each_other_by():
    term = {"topologyKey": build.HOST, "labelSelector": {"matchLabels": {"training.kubeflow.org/job-role": "worker"}}}
    apart = {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}
    roles = {"Launcher": {"template": template()}, "Worker": {"replicas": 2, "template": template(affinity=apart)}}
    job = build.obj("kubeflow.org/v2beta1", "MPIJob", "mpi", spec={"mpiReplicaSpecs": roles})
    assert [answer_for(gpu_nodes(*[0] * count), [job]).verdict for count in (1, 2)] == ["does-not-fit", "fits"]


def ray(workers, group=None, **spec):
    return build.obj("ray.io/v1", "RayCluster", "lab", "default", spec=custom.ray_spec(workers, **group or {}) | spec)


def running_ray():
    head = owned("lab-head-k", "n0", ray(1), **{"ray.io/node-type": "head"})
    worker = owned("lab-gpu-m", "n1", ray(1), 1, **{"ray.io/node-type": "worker", "ray.io/group": "gpu"})
    return [*gpu_nodes(0, 2), ray(1), head, worker]


def test_a_ray_cluster_grows_in_place():
    answer = answer_for(running_ray(), [ray(3)])
    assert (answer.removed, statuses(answer)) == ([], ["scheduled", "unschedulable"])


def test_ray_keeps_its_pods_when_a_template_changes_and_says_so():
    answer = answer_for(running_ray(), [ray(1, {"template": template(2)})])
    assert answer.pods == [] and "keep their old template" in answer.warnings[0]


def test_only_the_loss_of_its_head_interrupts_a_ray_cluster():
    drains = [answer_for(running_ray(), [build.changes({"drain": {"nodes": [node]}})]) for node in ("n0", "n1")]
    assert [len(answer.interrupted) for answer in drains] == [1, 0]


def test_rays_autoscaler_takes_room_and_a_suspended_group_none():
    node, idle = [build.node("n", "1200m")], {"suspend": True}
    assert list(nodes_of(answer_for(node, [ray(2, idle)]))) == ["lab-head-0"]
    assert answer_for(node, [ray(2, idle, enableInTreeAutoscaling=True)]).verdict == "does-not-fit"


def test_a_train_job_without_its_runtime_can_fail_but_not_fit():
    cases = [(gpu_nodes(8), []), (gpu_nodes(8, 8), []), (gpu_nodes(8, 8), [custom.training_runtime()])]
    verdicts = [answer_for([*nodes, *runtimes], [custom.train_job(2, 8)]).verdict for nodes, runtimes in cases]
    assert verdicts == ["does-not-fit", "unknown", "fits"]


def test_an_inference_service_needs_its_replicas():
    service = custom.inference_service(
        {"minReplicas": 2, "containers": [{"image": "m", "resources": {"limits": {GPU: 8}}}]}
    )
    assert [answer_for(nodes, [service]).verdict for nodes in (gpu_nodes(8), gpu_nodes(8, 8))] == [
        "does-not-fit",
        "fits",
    ]


def test_a_virtual_machine_runs_only_where_kubevirt_does():
    instance = {"spec": {"domain": {"memory": {"guest": "1Gi"}}}}
    machine = build.obj("kubevirt.io/v1", "VirtualMachine", "vm", spec={"runStrategy": "Always", "template": instance})
    devices = {f"devices.kubevirt.io/{name}": "1k" for name in ("kvm", "tun", "vhost-net")} | {
        "ephemeral-storage": "9Gi"
    }
    nodes = [build.node("a"), build.node("b", labels={"kubevirt.io/schedulable": "true"}, extra=devices)]
    assert nodes_of(answer_for(nodes, [machine])) == {"virt-launcher-vm-0": "b"}


def test_a_compute_domain_makes_its_claim_template_and_a_node_has_one_channel():
    domain = build.obj(
        "resource.nvidia.com/v1beta1",
        "ComputeDomain",
        "cd",
        spec={"channel": {"resourceClaimTemplate": {"name": "ch"}}},
    )
    draft = [domain, build.workload("nccl", 2, resourceClaims=[{"name": "ch", "resourceClaimTemplateName": "ch"}])]
    driver = "compute-domain.nvidia.com"
    channels = [build.node_slice(f"n{i}", [build.device("channel-0")], driver) for i in range(2)]
    known = [*gpu_nodes(0, 0), build.device_class("compute-domain-default-channel.nvidia.com", driver)]
    snapshots = (gpu_nodes(0, 0), [*known, channels[0]], [*known, *channels])
    assert [answer_for(snapshot, draft).verdict for snapshot in snapshots] == ["unknown", "does-not-fit", "fits"]


def test_an_unread_kind_makes_the_verdict_unknown_unless_it_is_harmless_or_described():
    beside = [build.pod("p"), build.obj("v1", "ConfigMap", "settings")]
    drafts = [beside, [*beside, custom.in_house(2)], [custom.in_house(2)], [custom.description(), custom.in_house(2)]]
    assert [answer_for(gpu_nodes(2), draft).verdict for draft in drafts] == ["fits", "unknown", "unknown", "fits"]
    assert answer_for([*gpu_nodes(2), custom.description()], [custom.in_house(3)]).verdict == "does-not-fit"


def test_a_world_is_left_as_it_was_by_stages_claims_and_rolls():
    world = World(
        ObjectSet(
            [*gpu_nodes(8, 8, 8), LOCAL, custom.training_runtime(), *lws_groups(custom.leader_worker_set(2, 4), 4)]
        )
    )
    draft = [custom.train_job(1, 8), custom.leader_worker_set(2, 8, volumeClaimTemplates=[DISK]), elastic_job()]
    assert simulate(world, draft, Options()) == simulate(world, draft, Options())


@pytest.mark.parametrize(
    ("question", "params"),
    [("fit", {}), ("domains", {"label": "rack"}), ("size", {"candidates": [{"like": "n0"}]}), ("sweep", {})],
)
def test_no_question_says_yes_beside_an_unread_kind(question, params):
    def verdict(*more):
        record, world = question_named(question), World(ObjectSet(gpu_nodes(1, 1)))
        asked = msgspec.convert(params, record.params)
        return record.run(world, [build.workload("web", 1), *more], asked, Options(), lambda *_: None).verdict

    assert (verdict(), verdict(custom.in_house(1))) == ("fits", "unknown")


@pytest.mark.parametrize("workload", [custom.in_house(2), custom.train_job(2, 1), elastic_job()])
def test_they_wait_for_kueues_quota(workload):
    def verdict(gpus):
        quotas = [{"name": name, "nominalQuota": n} for name, n in (("cpu", 99), ("memory", "1Ti"), (GPU, gpus))]
        group = {"coveredResources": ["cpu", "memory", GPU], "flavors": [{"name": "f", "resources": quotas}]}
        queues = [
            build.obj(KUEUE, "ResourceFlavor", "f"),
            build.obj(KUEUE, "ClusterQueue", "cq", spec={"namespaceSelector": {}, "resourceGroups": [group]}),
            build.obj(KUEUE, "LocalQueue", "q", "default", spec={"clusterQueue": "cq"}),
        ]
        queued = workload | {"metadata": workload["metadata"] | {"labels": {"kueue.x-k8s.io/queue-name": "q"}}}
        return answer_for([*gpu_nodes(8), *queues, custom.description(), custom.training_runtime()], [queued]).verdict

    assert (verdict(1), verdict(4)) == ("does-not-fit", "fits")
