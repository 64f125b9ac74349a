"""The pods that other projects' controllers make, by their records."""

import json

import pytest

from planner.kube.apply import applied
from planner.kube.errors import InputError
from planner.kube.kinds import dig, kind_key, kind_of, labels_of, unexpanded
from planner.kube.objects import ObjectSet
from planner.kube.pods import Pod
from planner.kube.record import Undetermined
from planner.kube.validation import check_draft
from planner.kube.workloads import is_suspended, pod_sets
from planner.kube.workloads.described import with_descriptions
from tests.support import build, custom
from tests.support.custom import GPU, template

MIB = 2**20


def sets_of(workload, *others):
    assert check_draft([workload, *others], (1, 34)) == []
    objects = ObjectSet(others)
    return pod_sets(applied(None, workload, objects), objects)


def requests(pod_set):
    return Pod.from_object({"metadata": {"name": "p"}, "spec": pod_set.template["spec"]}).shape.requests


def sizes(sets):
    return [(each.name, each.replicas, requests(each).get(GPU, 0)) for each in sets]


def test_a_train_job_is_its_runtime_with_its_own_size_and_patches():
    patch = {"name": "node", "template": {"spec": {"template": {"spec": {"nodeSelector": {"pool": "h100"}}}}}}
    spellings = [
        {"runtimePatches": [{"trainingRuntimeSpec": {"template": {"spec": {"replicatedJobs": [patch]}}}}]},
        {"podTemplateOverrides": [{"targetJobs": [{"name": "node"}], "spec": {"nodeSelector": {"pool": "h100"}}}]},
        {"podSpecOverrides": [{"targetJobs": [{"name": "node"}], "nodeSelector": {"pool": "h100"}}]},
    ]
    for spelling in spellings:
        fetch, train = sets_of(custom.train_job(4, 8, **spelling), custom.training_runtime())
        assert sizes([fetch, train]) == [("fetch", 1, 0), ("node", 4, 8)]
        assert (train.after, train.doubt, requests(train)["cpu"]) == (("fetch",), "", 1000)
        assert [dig(each.template, "spec", "nodeSelector") for each in (fetch, train)] == [None, {"pool": "h100"}]


def test_an_mpi_launcher_that_trains_is_one_of_the_nodes():
    jobs = [custom.replicated_job("node"), custom.replicated_job("launcher", step="trainer")]
    runtime = custom.training_runtime(jobs, mpi={"runLauncherAsNode": True})
    assert sizes(sets_of(custom.train_job(4, 8), runtime)) == [("node", 3, 8), ("launcher", 1, 8)]


def test_without_its_runtime_a_workload_has_at_least_what_it_asks_for_itself():
    model = {"model": {"modelFormat": {"name": "huggingface"}, "resources": {"limits": {GPU: 8}}}, "minReplicas": 4}
    for workload in (custom.train_job(4, 8), custom.inference_service(model)):
        (found,) = sets_of(workload)
        assert (found.replicas, requests(found)[GPU]) == (4, 8) and "neither the snapshot nor" in found.doubt


def test_a_model_gets_the_runtime_of_highest_priority_and_never_stores_its_address():
    def runtime(name, priority, cpu):
        spec = {"containers": [{"name": "kserve-container", "resources": {"requests": {"cpu": cpu}}}]}
        spec["supportedModelFormats"] = [{"name": "sklearn", "autoSelect": True, "priority": priority}]
        return build.obj("serving.kserve.io/v1alpha1", "ClusterServingRuntime", name, spec=spec)

    service = custom.inference_service({"sklearn": {"storageUri": "https://models/m?sig=hunter2"}})
    (found,) = sets_of(service, runtime("a", 1, "1"), runtime("b", 2, "3"))
    assert (requests(found)["cpu"], found.doubt) == (3025, "")  # with Knative's proxy
    assert "hunter2" not in json.dumps(list(ObjectSet([service])))


def test_a_custom_predictor_gets_kserves_default_size():
    service = custom.inference_service({"containers": [{"image": "m", "resources": {"limits": {GPU: 1}}}]})
    service["metadata"]["annotations"] = {"serving.kserve.io/deploymentMode": "RawDeployment"}
    assert requests(sets_of(service)[0]) == {"cpu": 1000, "memory": 2048 * MIB, GPU: 1}


def test_a_knative_service_is_no_core_service_and_starts_at_its_minimum():
    service = custom.knative_service(3)
    (found,) = sets_of(service)
    assert (kind_key(service), found.replicas, requests(found)["cpu"]) == ("Service.serving.knative.dev", 3, 1025)


@pytest.mark.parametrize(
    ("spec", "names", "head_cpu"),
    [
        ({}, ["head", "gpu", "submitter"], 1000),
        ({"submissionMode": "HTTPMode"}, ["head", "gpu"], 1000),
        ({"submissionMode": "SidecarMode"}, ["head", "gpu"], 1500),
        ({"clusterSelector": {"ray.io/cluster": "lab"}}, ["submitter"], 500),
    ],
)
def test_a_ray_jobs_submitter(spec, names, head_cpu):
    sets = sets_of(build.obj("ray.io/v1", "RayJob", "j", spec={"rayClusterSpec": custom.ray_spec(2)} | spec))
    assert ([each.name for each in sets], requests(sets[0])["cpu"]) == (names, head_cpu)


def test_leader_worker_subgroups():
    def runs(size, each):
        group = {"size": size, "subGroupPolicy": {"subGroupSize": each}}
        sets = sets_of(custom.leader_worker_set(1, **group))
        return [(s.prefix, s.first, s.replicas, s.labels["leaderworkerset.sigs.k8s.io/subgroup-index"]) for s in sets]

    assert runs(4, 2) == [("llm", 0, 1, "0"), ("llm-0", 1, 1, "0"), ("llm-0", 2, 2, "1")]
    assert runs(5, 2) == [("llm", 0, 1, "0"), ("llm-0", 1, 2, "0"), ("llm-0", 3, 2, "1")]


def test_a_machines_launcher_has_its_overhead_and_its_devices():
    domain = {"cpu": {"cores": 4}, "memory": {"guest": "8Gi"}, "devices": {"gpus": [{"deviceName": "nvidia.com/A10"}]}}
    disk = {"metadata": {"name": "root"}, "spec": {"storage": {"resources": {"requests": {"storage": "9Gi"}}}}}
    instance = {"spec": {"domain": domain, "volumes": [{"name": "r", "dataVolume": {"name": "root"}}]}}
    machine = build.obj(
        "kubevirt.io/v1", "VirtualMachine", "vm", spec={"template": instance, "dataVolumeTemplates": [disk]}
    )
    (found,) = sets_of(machine)
    wanted = requests(found)
    assert (wanted["cpu"], wanted["memory"] // MIB) == (400, 8192 + 16 + 248 + 4 * 8 + 32 + 1024)
    assert wanted["nvidia.com/A10"] == wanted["devices.kubevirt.io/kvm"] == 1
    (claim,) = kind_of(machine).makes(machine, ObjectSet())
    assert claim["metadata"]["name"] == found.template["spec"]["volumes"][0]["persistentVolumeClaim"]["claimName"]
    assert is_suspended(machine)
    with pytest.raises(Undetermined, match="VirtualMachineClusterInstancetype u1"):
        sets_of(machine | {"spec": machine["spec"] | {"instancetype": {"name": "u1.large"}}})


def test_a_volcano_job_is_kept_beside_a_job_of_the_same_name():
    tasks = [
        {"name": "ps", "replicas": 1, "template": template()},
        {"name": "w", "replicas": 4, "template": template(1)},
    ]
    job = build.obj("batch.volcano.sh/v1alpha1", "Job", "j", spec={"minAvailable": 3, "tasks": tasks})
    sets = sets_of(job)
    assert [(each.minimum, each.template["spec"]["schedulerName"]) for each in sets] == [
        (None, "volcano"),
        (2, "volcano"),
    ]
    both = ObjectSet([job, build.obj("batch/v1", "Job", "j", spec={"template": template()})])
    assert both.counts() == {"Job": 1, "Job.batch.volcano.sh": 1}


def test_a_tensorflow_job_and_its_labels():
    roles = {
        "Worker": {"replicas": 2, "template": template(1)},
        "PS": {"template": template()},
        "Chief": {"template": template(1)},
    }
    sets = sets_of(build.obj("kubeflow.org/v1", "TFJob", "tf", spec={"tfReplicaSpecs": roles}))
    assert sizes(sets) == [("chief", 1, 1), ("ps", 1, 0), ("worker", 2, 1)]
    assert labels_of(sets[0].template)["training.kubeflow.org/job-role"] == "master"


def test_a_job_sets_jobs_cannot_change_but_its_webhooks_defaults_are_no_change():
    written = custom.job_set(custom.replicated_job("w"))
    stored = json.loads(json.dumps(written))
    stored["spec"]["replicatedJobs"][0]["template"]["spec"]["template"]["spec"]["restartPolicy"] = "OnFailure"
    (existing,) = ObjectSet([stored])
    applied(existing, written, ObjectSet())
    with pytest.raises(InputError, match="replicatedJobs: is immutable"):
        applied(existing, custom.job_set(custom.replicated_job("w", gpus=2)), ObjectSet())


def test_a_record_gives_its_kind_validation():
    spec = custom.ray_spec(-1)
    spec["workerGroupSpecs"][0] |= {"minReplica": 1, "template": {"spec": {"container": []}}}
    found = check_draft([build.obj("ray.io/v1", "RayService", "s", spec={"rayClusterConfig": spec})], (1, 34))
    fields = [(each.severity, each.field.removeprefix("spec.rayClusterConfig.workerGroupSpecs[0].")) for each in found]
    assert fields == [("error", "template.spec.container"), ("error", "replicas"), ("warning", "minReplica")]


def test_an_unread_kind_is_harmless_only_if_it_is_known_to_be():
    def is_open(api, kind, **spec):
        return bool(unexpanded(build.obj(api, kind, "x", spec=spec)))

    assert not is_open("v1", "ConfigMap") and not is_open("gateway.networking.k8s.io/v1", "HTTPRoute")
    assert is_open("monitoring.coreos.com/v1", "Prometheus") and is_open("apps.nvidia.com/v1alpha1", "NIMService")
    assert [is_open("keda.sh/v1alpha1", "ScaledObject", minReplicaCount=least) for least in (1, 5)] == [False, True]


def test_an_in_house_kind_is_read_by_its_description():
    description, trainer = with_descriptions([custom.description(), custom.in_house(3)])
    assert sizes(sets_of(trainer, description)) == [("main", 3, 1)] and not unexpanded(trainer)
    assert not unexpanded(with_descriptions([custom.description(pods=[]), custom.in_house(3)])[1])
    (found,) = check_draft([custom.description(pods=[{"template": "spec/workers"}])], (1, 34))
    assert (found.severity, found.field) == ("error", "spec.pods[0].template")
