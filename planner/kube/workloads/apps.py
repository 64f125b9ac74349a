"""The built-in controllers that keep pods running."""

from collections.abc import Iterator

from planner.kube.fields import BRIEF_CONDITIONS, INT_OR_TEXT, LABELS, SELECTOR, numbers, text
from planner.kube.meta import Obj
from planner.kube.pod_fields import TEMPLATE, VOLUME_CLAIM
from planner.kube.record import Kind, Lookup, PodSet, Workload, fixed
from planner.kube.workloads.parts import REPLICAS, name_and_spec, number


def replicas(workload: Obj, objects: Lookup) -> Iterator[PodSet]:
    name, spec = name_and_spec(workload)
    yield PodSet(name, spec.get("template") or {}, number(spec, "replicas"))


_MANAGED = {"selector": SELECTOR, "template": TEMPLATE, "minReadySeconds": int}
_REPLICATED = _MANAGED | {"replicas": int}
_STRATEGY = {"type": str, "rollingUpdate": {"maxSurge": INT_OR_TEXT, "maxUnavailable": INT_OR_TEXT, "partition": int}}
_STATUS = numbers("observedGeneration collisionCount") | {"conditions": BRIEF_CONDITIONS}
_COUNTS = _STATUS | numbers("replicas readyReplicas availableReplicas updatedReplicas unavailableReplicas")

_DEPLOYMENT = {"spec": _REPLICATED | {"strategy": _STRATEGY, "paused": bool}, "status": _COUNTS}
_REPLICA_SET = {"spec": _REPLICATED, "status": _COUNTS}
_CONTROLLER = {"spec": _REPLICATED | {"selector": LABELS}, "status": _COUNTS}
_STATEFUL_SET = {
    "spec": _REPLICATED
    | text("serviceName podManagementPolicy")
    | {
        "updateStrategy": _STRATEGY,
        "ordinals": {"start": int},
        "volumeClaimTemplates": [VOLUME_CLAIM],
        "persistentVolumeClaimRetentionPolicy": text("whenDeleted whenScaled"),
    },
    "status": _COUNTS | text("currentRevision updateRevision") | numbers("currentReplicas"),
}
_DAEMON_SET = {
    "spec": _MANAGED | {"updateStrategy": _STRATEGY},
    "status": _STATUS | numbers("desiredNumberScheduled currentNumberScheduled updatedNumberScheduled numberReady"),
}
_REVISION = {"revision": int, "data": {"spec": {"template": TEMPLATE}}}
_SELECTOR = fixed("spec.selector")
_STATEFUL = fixed("spec.selector spec.serviceName spec.podManagementPolicy spec.volumeClaimTemplates")
_SCALED = Workload(replicas, scale=REPLICAS)

KINDS = [
    Kind("Deployment", "apps", "deployments", True, _DEPLOYMENT, workload=_SCALED, immutable=_SELECTOR),
    Kind("ReplicaSet", "apps", "replicasets", True, _REPLICA_SET, workload=_SCALED, immutable=_SELECTOR),
    Kind("StatefulSet", "apps", "statefulsets", True, _STATEFUL_SET, workload=_SCALED, immutable=_STATEFUL),
    Kind("DaemonSet", "apps", "daemonsets", True, _DAEMON_SET, workload=Workload(replicas), immutable=_SELECTOR),
    Kind("ControllerRevision", "apps", "controllerrevisions", True, _REVISION),
    Kind("ReplicationController", "", "replicationcontrollers", True, _CONTROLLER, workload=_SCALED),
]
