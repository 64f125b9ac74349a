"""The jobs of Kubeflow's training and MPI operators."""

from collections.abc import Iterator

from planner.kube.fields import BRIEF_CONDITIONS, MapOf
from planner.kube.meta import Obj, dig
from planner.kube.pod_fields import TEMPLATE
from planner.kube.record import Kind, Lookup, PodSet, Workload
from planner.kube.workloads.parts import name_and_spec, number


def _job(kind: str, field: str) -> Kind:
    def pod_sets(job: Obj, objects: Lookup) -> Iterator[PodSet]:
        name, spec = name_and_spec(job)
        for written, replica in (spec.get(field) or {}).items():
            role = written.lower()
            labels = {"training.kubeflow.org/job-name": name, "training.kubeflow.org/replica-type": role}
            template = dig(replica, "template") or {}
            yield PodSet(f"{name}-{role}", template, number(replica, "replicas"), labels, name=role)

    fields = {
        "spec": {field: MapOf({"replicas": int, "template": TEMPLATE}), "runPolicy": {"suspend": bool}},
        "status": {"conditions": BRIEF_CONDITIONS},
    }
    workload = Workload(pod_sets, gang=True, suspend=("spec", "runPolicy", "suspend"))
    return Kind(kind, "kubeflow.org", f"{kind.lower()}s", True, fields, workload=workload)


KINDS = [_job("PyTorchJob", "pytorchReplicaSpecs"), _job("MPIJob", "mpiReplicaSpecs")]
