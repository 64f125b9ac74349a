"""The jobs of Kubeflow's first training operator, and of its MPI operator."""

from collections.abc import Iterator, Mapping

from planner.kube.errors import InputError
from planner.kube.fields import MapOf, numbers
from planner.kube.meta import Obj, api_version, dig
from planner.kube.pod_fields import TEMPLATE
from planner.kube.record import Kind, Lookup, PodSet, Workload
from planner.kube.workloads import parts

_LABEL = "training.kubeflow.org"
# In the order of Kueue's pod sets. The first of the leaders that a job has gets the role of master.
_ROLES = ("chief", "master", "launcher", "ps", "worker", "evaluator")
_LEADERS = frozenset(_ROLES[:3])


def _pod_sets(job: Obj, field: str) -> Iterator[PodSet]:
    name, spec = parts.name_and_spec(job)
    roles = {role.lower(): replica or {} for role, replica in (spec.get(field) or {}).items()}
    if not roles:
        raise InputError("is missing", field=f"spec.{field}")
    is_mpi_operator = job["kind"] == "MPIJob" and api_version(job).startswith("v2")
    for role in sorted(roles, key=lambda role: _ROLES.index(role) if role in _ROLES else len(_ROLES)):
        labels = {"job-name": name, "job-role" if is_mpi_operator else "replica-type": role}
        added = {"operator-name": "mpi-operator" if is_mpi_operator else f"{job['kind'].lower()}-controller"}
        if role in _LEADERS and not is_mpi_operator:
            added["job-role"] = "master"
        count = parts.number(roles[role], "replicas", 0 if job["kind"] == "MPIJob" and role == "worker" else 1)
        least = dig(spec, "elasticPolicy", "minReplicas") if role == "worker" else None
        yield PodSet(
            f"{name}-{role}",
            parts.labelled(roles[role].get("template") or {}, _prefixed(added)),
            count,
            _prefixed(labels),
            name=role,
            index_labels=() if role == "launcher" else (f"{_LABEL}/replica-index",),
            minimum=None if least is None else min(least, count),
        )


def _restarts(job: Obj, labels: Mapping[str, str]) -> bool:
    return dig(job, "spec", "elasticPolicy") is None or labels.get(f"{_LABEL}/replica-type") != "worker"


def _prefixed(labels: dict[str, str]) -> dict[str, str]:
    return {f"{_LABEL}/{key}": value for key, value in labels.items()}


def _job(kind: str, field: str) -> Kind:
    def pod_sets(job: Obj, objects: Lookup) -> Iterator[PodSet]:
        return _pod_sets(job, field)

    def fails(job: Obj, labels: Mapping[str, str]) -> bool:
        """The training operator counts a deleted pod as a failed one."""
        roles = {role.lower(): replica for role, replica in (dig(job, "spec", field) or {}).items()}
        return kind != "MPIJob" and dig(roles, labels.get(f"{_LABEL}/replica-type", ""), "restartPolicy") == "Never"

    spec = {
        field: MapOf({"replicas": int, "restartPolicy": str, "template": TEMPLATE}),
        "runPolicy": {"suspend": bool, "managedBy": str, "schedulingPolicy": {"priorityClass": str}},
        "elasticPolicy": numbers("minReplicas maxReplicas"),
    }
    suspend = ("spec", "runPolicy", "suspend")
    workload = Workload(
        pod_sets, gang=True, restarts=_restarts, fails=fails, suspend=suspend, completes=True, rolls=False
    )
    return Kind(
        kind, "kubeflow.org", f"{kind.lower()}s", True, {"spec": spec, "status": parts.STATUS}, workload=workload
    )


KINDS = [
    _job("PyTorchJob", "pytorchReplicaSpecs"),
    _job("MPIJob", "mpiReplicaSpecs"),
    _job("TFJob", "tfReplicaSpecs"),
    _job("XGBoostJob", "xgbReplicaSpecs"),
    _job("PaddleJob", "paddleReplicaSpecs"),
    _job("JAXJob", "jaxReplicaSpecs"),
]
