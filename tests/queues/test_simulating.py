"""Kueue as a stage of the simulation."""

import pytest

from planner.engine.results import Options
from planner.engine.verify.checks import compare_with_cluster
from planner.engine.world import World
from planner.kube.objects import ObjectSet
from planner.questions import ask
from planner.questions.simulate import simulate
from planner.render.answer_text import answer_text
from planner.render.review import effects_of
from tests.queues import build
from tests.queues.build import API, GPU, HOST, KEY, RACK, flavor, gpu_node, job, stored, team
from tests.support import build as plain
from tests.support.build import changes, obj
from tests.support.simulation import answer_for, hidden, nodes_of

NODES = [gpu_node("a-l4", pool="l4"), gpu_node("n1", pool="h100"), gpu_node("n2", pool="h100")]
H100 = flavor(nodeLabels={"pool": "h100"})
QUEUED = {KEY + "queue-name": "main"}
RECLAIMS = {"reclaimWithinCohort": "Any", "withinClusterQueue": "LowerPriority"}


def cluster(gpus=16, *more, **spec):
    return [*NODES, H100, build.configuration(), *team("ml", gpus, **spec), *more]


def jobs_of(answer):
    return {each.name: each for each in answer.workloads}


def statuses(answer):
    return {each.name: each.status for each in answer.workloads}


def labelled(made, labels=QUEUED):
    return made | {"metadata": made["metadata"] | {"labels": labels}}


def test_admitted_pods_get_the_flavors_selector_and_toleration():
    taint = {"key": "reserved", "effect": "NoSchedule"}
    reserved = gpu_node("n1", pool="h100") | {"spec": {"taints": [taint]}}
    tolerant = flavor(nodeLabels={"pool": "h100"}, tolerations=[taint | {"operator": "Exists"}])
    answer = answer_for([NODES[0], reserved, tolerant, *team("ml", 8)], [job("train", "ml")])
    assert (answer.verdict, nodes_of(answer)) == ("fits", {"train-0": "n1"})
    assert "defaults are assumed" in " ".join(answer.assumptions)


def test_a_job_beyond_its_quota_waits_although_nodes_are_free():
    answer = answer_for(cluster(8), [job("train", "ml", pods=2)])
    (train,) = answer.workloads
    assert (answer.verdict, answer.counts, train.position) == ("does-not-fit", {"gated": 2}, 1)
    assert (train.reasons[0].resource, train.reasons[0].short_by) == (GPU, "8")
    assert [remedy.text for remedy in train.remedies] == [
        "8 more GPUs in ml (h100) admits it, and evicts nothing.",
        "Asking for 1 pod admits it, and evicts nothing.",
    ]


def test_admitted_but_no_node_can_hold_it():
    answer = answer_for(cluster(24), [job("train", "ml", pods=3)])
    assert (answer.verdict, jobs_of(answer)["train"].unplaced) == ("does-not-fit", 1)
    assert answer.summary.startswith("Kueue admits train, but no node can hold 1 of its pods.")


def test_admitted_but_a_resource_quota_refuses_its_pods():
    quota = obj("v1", "ResourceQuota", "gpus", "ml", spec={"hard": {f"requests.{GPU}": "8"}})
    answer = answer_for(cluster(16, quota), [job("train", "ml", pods=2)])
    blame = "1 of its pods would be refused by the ResourceQuota ml/gpus"
    assert answer.verdict == "does-not-fit" and answer.summary.startswith(f"Kueue admits train, but {blame}.")
    assert blame in effects_of(answer)[0].detail and "no node" not in answer_text(answer, Options())


def test_a_partly_admitted_job_makes_only_that_many_pods():
    made = job("train", "ml", pods=5, gpus=4)
    made["metadata"]["annotations"] = {KEY + "job-min-parallelism": "2"}
    answer = answer_for(cluster(12), [made])
    assert (answer.verdict, answer.counts) == ("fits", {"scheduled": 3})


def test_a_waiting_job_names_who_borrowed_and_a_drafted_quota_starts_it():
    train = jobs_of(answer_for(build.lent_out(), []))["train"]
    assert [(each.cluster_queue, each.amount) for each in train.borrowers] == [("speech", "8")]
    answer = answer_for(build.lent_out(), [build.cluster_queue("research", 24, cohortName="all")])
    assert (answer.verdict, nodes_of(answer)) == ("fits", {"train-0": "n3", "train-1": "n4"})
    assert answer.summary.startswith("1 waiting job would start: train.")


def test_an_evicted_job_gives_up_its_nodes_and_is_interrupted():
    snapshot = [each for each in build.lent_out() if each.get("metadata", {}).get("name") != "n4"]
    draft = [build.cluster_queue("research", 16, cohortName="all", preemption=RECLAIMS)]
    answer = answer_for(snapshot, draft)
    assert jobs_of(answer)["train"].preempted == ["speech/sweep"]
    assert nodes_of(answer) == {"sweep-0": None, "train-0": "n2", "train-1": "n3"}
    assert ([each.name for each in answer.interrupted], answer.verdict) == (["sweep"], "fits")
    assert answer_for(snapshot, draft, strict=True).verdict == "does-not-fit"


def test_an_evicted_job_moves_to_another_flavor_without_the_old_selector():
    flavors = build.quotas(8, ("h100", "l4"))
    snapshot = [*NODES[:2], H100, flavor("l4", nodeLabels={"pool": "l4"}), build.priority("urgent", 9)]
    snapshot += [*team("ml", flavors, preemption=RECLAIMS), *stored(job("old", "ml"), ["n1"])]
    snapshot[-1]["spec"]["nodeSelector"] = {"pool": "h100"}
    answer = answer_for(snapshot, [job("new", "ml", rank="urgent", nodeSelector={"pool": "h100"})])
    assert nodes_of(answer) == {"old-0": "a-l4", "new-0": "n1"}


def test_a_deleted_job_lets_the_next_one_in():
    answer = answer_for(build.lent_out(), [changes({"delete": {"kind": "Job", "namespace": "speech", "name": "asr"}})])
    assert statuses(answer) == {"train": "admitted"}


def test_a_running_job_drafted_again_keeps_its_quota():
    made = job("old", "ml")
    answer = answer_for(cluster(8, *stored(made, ["n1"])), [made])
    assert (answer.verdict, statuses(answer), answer.pods) == ("fits", {"old": "admitted"}, [])


def test_a_deployments_pods_are_queued_one_by_one():
    web = labelled(plain.workload("web", 3, namespace="ml", extra={GPU: "4"}))
    answer = answer_for(cluster(8), [web])
    assert statuses(answer) == {"web-0": "admitted", "web-1": "admitted", "web-2": "waiting"}
    assert set(nodes_of(answer).values()) == {"n1", "n2", None}


def test_a_stateful_set_is_queued_whole():
    db = labelled(plain.workload("db", 3, "StatefulSet", "ml", extra={GPU: "4"}))
    assert statuses(answer_for(cluster(8), [db])) == {"db": "waiting"}
    answer = answer_for(cluster(12), [db])
    assert (answer.verdict, set(nodes_of(answer).values())) == ("fits", {"n1", "n2"})


def test_each_group_of_a_leader_worker_set_is_a_job():
    worker = {"spec": plain.pod_spec(extra={GPU: "4"})}
    spec = {"replicas": 2, "leaderWorkerTemplate": {"size": 2, "workerTemplate": worker}}
    answer = answer_for(
        cluster(8), [obj("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "llm", "ml", QUEUED, spec=spec)]
    )
    assert statuses(answer) == {"llm-group-0": "admitted", "llm-group-1": "waiting"}
    assert answer.counts == {"scheduled": 2, "gated": 2}


def test_a_cron_job_is_queued_by_its_job_template():
    made = job("nightly", "ml", pods=2)
    spec = {"schedule": "@daily", "jobTemplate": {"metadata": {"labels": QUEUED}, "spec": made["spec"]}}
    assert statuses(answer_for(cluster(8), [obj("batch/v1", "CronJob", "nightly", "ml", spec=spec)])) == {
        "nightly": "waiting"
    }


@pytest.mark.parametrize(("pods", "status"), [(2, "admitted"), (1, "waiting")])
def test_a_group_of_plain_pods_waits_until_it_is_whole(pods, status):
    group = [plain.pod(f"p{n}", namespace="ml", labels=QUEUED | {KEY + "pod-group-name": "g"}) for n in range(pods)]
    for member in group:
        member["metadata"]["annotations"] = {KEY + "pod-group-total-count": "2"}
    assert statuses(answer_for(cluster(), group)) == {"g": status}


def test_the_default_local_queue_takes_jobs_without_a_label():
    default = obj(API, "LocalQueue", "default", "ml", spec={"clusterQueue": "ml"})
    bare = labelled(job("train", "ml", pods=2), {})
    assert answer_for(cluster(8), [bare]).workloads == []
    assert statuses(answer_for(cluster(8, default), [bare])) == {"train": "waiting"}


def test_devices_that_come_through_dra_count_under_their_mapped_name():
    devices = [plain.node_slice("n1", [plain.device(f"gpu-{n}") for n in range(4)]), plain.device_class()]
    snapshot = [*NODES, H100, *devices, *team("ml", build.quotas(3, resource="example.com/gpu"))]
    template = plain.claim_template("two", plain.request(count=2), namespace="ml")
    claims = [{"name": "gpus", "resourceClaimTemplateName": "two"}]
    draft = [template, *(job(name, "ml", gpus=0, resourceClaims=claims) for name in "ab")]
    mapped = {"deviceClassMappings": [{"name": "example.com/gpu", "deviceClassNames": [plain.GPU]}]}
    assert statuses(answer_for([*snapshot, build.configuration(resources=mapped)], draft)) == {
        "a": "admitted",
        "b": "waiting",
    }
    assert answer_for([*snapshot, build.configuration()], draft).workloads[0].reasons[0].code == "class-not-mapped"
    assert answer_for(snapshot, draft).verdict == "unknown"


def test_the_configuration_transforms_and_excludes_resources():
    credits = {"input": GPU, "strategy": "Replace", "outputs": {"example.com/credits": "2.5"}}
    config = build.configuration(resources={"transformations": [credits], "excludeResourcePrefixes": ["memory"]})
    snapshot = [*NODES, H100, config, *team("ml", build.quotas(20, resource="example.com/credits"))]
    (train,) = answer_for(snapshot, [job("train", "ml")]).workloads
    assert (train.status, train.requests) == ("admitted", {"cpu": "1", "example.com/credits": "20"})


def check(controller):
    return obj(API, "AdmissionCheck", "check", spec={"controllerName": KEY + controller})


CHECKED = {"admissionChecksStrategy": {"admissionChecks": [{"name": "check"}]}}
BY_USAGE = {"admissionScope": {"admissionMode": "UsageBasedAdmissionFairSharing"}}


@pytest.mark.parametrize(
    ("snapshot", "words"),
    [
        (cluster(8, check("provisioning-request"), **CHECKED), "admission check"),
        (cluster(8, check("multikueue"), **CHECKED), "another cluster"),
        (cluster(8, build.configuration(featureGates={"TASBalancedPlacement": True})), "TASBalancedPlacement"),
        (cluster(8, build.configuration(admissionFairSharing={}), **BY_USAGE), "past usage"),
        (cluster(8, hidden(f"Workload.{KEY[:-1]}")), "Workloads"),
        (cluster(8, stored(job("old", "ml"), ["n1"])[0]), "Workloads"),
        (NODES, "holds no queues"),
    ],
)
def test_what_cannot_be_worked_out_is_unknown(snapshot, words):
    answer = answer_for(snapshot, [job("train", "ml")])
    assert answer.verdict == "unknown"
    assert words in " ".join([answer.summary, *answer.warnings])


def test_v1beta1_and_v1beta2_give_the_same_answer():
    def older(each):
        if each["kind"] == "ClusterQueue":
            spec = {"cohort" if key == "cohortName" else key: value for key, value in each["spec"].items()}
            each = each | {"spec": spec}
        return each | {"apiVersion": each["apiVersion"].replace("v1beta2", "v1beta1")}

    draft = [job("small", "speech", gpus=4)]
    assert answer_for(list(map(older, build.lent_out())), draft) == answer_for(build.lent_out(), draft)


def racked(*racks):
    topology = obj(API, "Topology", "racks", spec={"levels": [{"nodeLabel": RACK}, {"nodeLabel": HOST}]})
    nodes = [gpu_node(f"n{number}", pool="h100", rack=rack) for number, rack in enumerate(racks, 1)]
    return [*nodes, topology, flavor(nodeLabels={"pool": "h100"}, topologyName="racks"), *team("ml", 64)]


IN_ONE_RACK = {"podset-required-topology": RACK}


def test_pods_land_in_the_domains_that_kueue_chose():
    answer = answer_for(racked("a", "a", "a", "b", "b"), [job("train", "ml", pods=2, notes=IN_ONE_RACK)])
    assert nodes_of(answer) == {"train-0": "n4", "train-1": "n5"}
    (wide,) = answer_for(racked("a", "b"), [job("train", "ml", pods=2, notes=IN_ONE_RACK)]).workloads
    assert [remedy.code for remedy in wide.remedies] == ["prefer-topology", "fewer-pods"]


@pytest.mark.parametrize("step", ["drain", "removeNodes"])
@pytest.mark.parametrize(
    ("racks", "nodes"), [("aabba", {"train-0": "n5"}), ("aabb", {"train-0": "n3", "train-1": "n4"})]
)
def test_a_lost_node_is_replaced_in_its_rack_or_the_job_starts_again(step, racks, nodes):
    running = stored(job("train", "ml", pods=2, notes=IN_ONE_RACK), ["n1", "n2"], by_host=True)
    answer = answer_for([*racked(*racks), *running], [changes({step: {"nodes": ["n1"]}})])
    assert (answer.verdict, nodes_of(answer)) == ("fits", nodes)


def test_a_world_is_left_as_it_was():
    world, draft = (
        World(ObjectSet(build.lent_out())),
        [build.cluster_queue("research", 16, cohortName="all", preemption=RECLAIMS)],
    )
    assert simulate(world, draft) == simulate(world, draft)
    assert statuses(simulate(world, [])) == {"train": "waiting"}


def test_fit_stops_at_the_quota_and_says_what_the_nodes_would_hold():
    answer = ask("fit", World(ObjectSet(cluster(6))), [job("tune", "ml", gpus=2)])
    assert (answer.count, answer.queue.more_copies) == (3, 5)
    assert answer.summary.endswith("The nodes have room for 5 more copies, with 10 more GPUs in ml (h100).")
    assert ask("fit", World(ObjectSet(cluster(64))), [job("tune", "ml", gpus=2)]).count == 8


def test_size_counts_waiting_jobs_and_raises_the_quota_with_the_hardware():
    snapshot = cluster(16, *stored(job("old", "ml", pods=2), ["n1", "n2"]), *stored(job("queued", "ml", pods=2)))
    answer = ask("size", World(ObjectSet(snapshot)), [job("new", "ml")], {"candidates": [{"like": "n1"}]})
    assert [(each.like, each.count) for each in answer.add] == [("n1", 3)]
    assert "The quota must rise too: 24 more GPUs in ml (h100)." in answer.summary


def test_size_adds_nodes_for_a_job_that_waits_for_a_domain():
    snapshot = [*racked("a"), *stored(job("queued", "ml", pods=3, notes=IN_ONE_RACK))]
    answer = ask("size", World(ObjectSet(snapshot)), [], {"candidates": [{"like": "n1"}]})
    assert ([each.count for each in answer.add], answer.more_quota) == ([2], [])


def test_the_text_and_the_review_tell_what_happens_to_each_job():
    draft = [build.cluster_queue("research", 16, cohortName="all", preemption=RECLAIMS), job("new", "speech")]
    answer = answer_for(build.lent_out(), draft, gpu_totals=True)
    text = answer_text(answer, Options())
    assert "on h100; evicts speech/sweep" in text and "Checked: 16 more GPUs in speech" in text
    assert [(effect.subject, effect.outcome, effect.bad) for effect in effects_of(answer)][1:] == [
        ("speech/Job/new", "waits in its queue", True),
        ("speech/Job/sweep", "evicted, and waits in its queue", True),
        ("research/Job/train", "admitted", False),
    ]
    assert (answer.gpus.before, answer.gpus.after) == ({GPU: 16}, {GPU: 24})


def test_the_text_of_another_change_only_counts_the_jobs_that_wait():
    text = answer_text(answer_for(build.lent_out(), [plain.pod("web")]), Options())
    assert "1 job waits" in text and "train" not in text


@pytest.mark.parametrize(
    ("quota", "evicting", "checked", "disagreeing"), [(8, False, 1, 0), (16, False, 1, 1), (8, True, 0, 0)]
)
def test_verify_compares_the_jobs_that_kueue_left_waiting(quota, evicting, checked, disagreeing):
    old, waiting = stored(job("old", "ml"), ["n1"]), stored(job("train", "ml"))
    waiting[1]["status"] = {"conditions": [{"type": "QuotaReserved", "status": "False"}]}
    old[1]["status"]["conditions"] += [{"type": "Evicted", "status": "True"}] if evicting else []
    waiting[1]["spec"]["priority"] = 1
    found = compare_with_cluster(World(ObjectSet(cluster(quota, *old, *waiting))))
    assert (found.by_topic.get("queue", 0), found.disagreeing) == (checked, disagreeing)
    assert all("Kueue keeps it waiting. Stowplan has ml admit it." in str(each) for each in found.disagreements)


def test_a_domain_counts_only_in_the_flavor_and_within_the_quota():
    def asked(quota):
        return ask("domains", World(ObjectSet(cluster(quota))), [job("train", "ml")], {"label": "pool"})

    assert {domain.value: domain.fits for domain in asked(8).domains} == {"h100": True, "l4": False}
    assert (asked(8).verdict, asked(4).verdict) == ("fits", "does-not-fit")
    assert "But Kueue would keep it waiting." in asked(4).summary


def test_an_evicted_bare_pod_ends_its_job():
    _, workload, pod = stored(job("old", "ml"), ["n1"])
    pod["metadata"] = {"name": "old", "namespace": "ml", "labels": QUEUED}
    workload["metadata"]["ownerReferences"] = [{"apiVersion": "v1", "kind": "Pod", "name": "old", "controller": True}]
    snapshot = cluster(8, pod, workload, build.priority("urgent", 9), preemption=RECLAIMS)
    answer = answer_for(snapshot, [job("new", "ml", rank="urgent")])
    assert statuses(answer) == {"new": "admitted", "old": "ended"}
    assert "Kueue evicts ml/old." in answer.summary


@pytest.mark.parametrize(("quota", "status"), [(8, "waiting"), (16, "admitted")])
def test_the_roles_of_a_training_job_are_admitted_together(quota, status):
    role = {"replicas": 1, "template": job("", "ml")["spec"]["template"]}
    spec = {"pytorchReplicaSpecs": {"Master": role, "Worker": role}}
    answer = answer_for(cluster(quota), [obj("kubeflow.org/v1", "PyTorchJob", "llm", "ml", QUEUED, spec=spec)])
    assert statuses(answer) == {"llm": status}
    assert set(nodes_of(answer).values()) == ({"n1", "n2"} if status == "admitted" else {None})


def test_a_drained_queue_evicts_its_jobs():
    snapshot = cluster(8, *stored(job("old", "ml"), ["n1"]))
    (old,) = answer_for(snapshot, [build.cluster_queue("ml", 8, stopPolicy="HoldAndDrain")]).workloads
    assert (old.status, old.evicted) == ("waiting", "because its queue is drained")


def test_a_job_that_has_finished_takes_no_quota_when_it_is_applied_again():
    done = job("old", "research") | {"status": {"conditions": [{"type": "Complete", "status": "True"}]}}
    snapshot = [gpu_node("n1"), flavor(), *team("research", 8), *stored(job("other", "elsewhere"))[1:], done]
    answer = answer_for(snapshot, [job("old", "research"), job("new", "research")])
    assert {each.name: each.status for each in answer.workloads if each.drafted} == {"new": "admitted"}
