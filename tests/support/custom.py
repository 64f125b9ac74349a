"""Small workloads of other projects, for tests."""

from tests.support import build

GPU = "nvidia.com/gpu"


def template(gpus=0, **spec):
    return {"spec": build.pod_spec(extra={GPU: gpus} if gpus else None, **spec)}


def replicated_job(name, pods=1, gpus=0, step=None, after=None, **more):
    pod = template(gpus)
    pod["spec"]["containers"][0] |= {"name": "node"} | more.pop("container", {})
    job = {"spec": {"parallelism": pods, "completions": pods, "template": pod}}
    job |= {"metadata": {"labels": {"trainer.kubeflow.org/trainjob-ancestor-step": step}}} if step else {}
    return {"name": name, "template": job, **more} | (
        {"dependsOn": [{"name": after, "status": "Complete"}]} if after else {}
    )


def job_set(*jobs, **spec):
    return build.obj(
        "jobset.x-k8s.io/v1alpha2", "JobSet", "train", "default", spec={"replicatedJobs": list(jobs), **spec}
    )


def leader_worker_set(replicas, gpus=0, **group):
    spec = {"replicas": replicas, "leaderWorkerTemplate": {"workerTemplate": template(gpus), **group}}
    return build.obj("leaderworkerset.x-k8s.io/v1", "LeaderWorkerSet", "llm", "default", spec=spec)


def training_runtime(jobs=None, **policy):
    jobs = jobs or [replicated_job("fetch"), replicated_job("node", step="trainer", after="fetch")]
    spec = {"mlPolicy": {"numNodes": 1, **policy}, "template": {"spec": {"replicatedJobs": jobs}}}
    return build.obj("trainer.kubeflow.org/v1alpha1", "ClusterTrainingRuntime", "torch", spec=spec)


def train_job(nodes, gpus, **spec):
    trainer = {"numNodes": nodes, "resourcesPerNode": {"limits": {GPU: gpus}}}
    body = {"runtimeRef": {"name": "torch"}, "trainer": trainer, **spec}
    return build.obj("trainer.kubeflow.org/v1alpha1", "TrainJob", "tune", "default", spec=body)


def ray_spec(workers, **group):
    groups = [{"groupName": "gpu", "replicas": workers, "template": template(1), **group}]
    return {"headGroupSpec": {"template": template()}, "workerGroupSpecs": groups}


def inference_service(predictor):
    return build.obj("serving.kserve.io/v1beta1", "InferenceService", "llm", "default", spec={"predictor": predictor})


def knative_service(least, gpus=0):
    marked = template(gpus) | {"metadata": {"annotations": {"autoscaling.knative.dev/min-scale": str(least)}}}
    return build.obj("serving.knative.dev/v1", "Service", "web", "default", spec={"template": marked})


def description(**spec):
    pods = [{"template": "spec.workers.template", "count": "spec.workers.count"}]
    return build.obj(
        "stowplan/v1", "WorkloadKind", "trainers", spec={"group": "example.com", "kind": "Trainer", "pods": pods} | spec
    )


def in_house(count):
    return build.obj(
        "example.com/v1", "Trainer", "mine", "default", spec={"workers": {"count": count, "template": template(1)}}
    )
