"""A pool of three full nodes. A job has a; web has two pods on each of b and c, and may lose one at a time."""

from tests.questions.hardware import PLUGIN_GPU, plugin_node
from tests.support import build

_READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
_GPU = {"extra": {PLUGIN_GPU: 1}}


def _pod(name, node, kind, owner, labels):
    pod = build.pod(name, labels=labels, nodeName=node, **_GPU)
    pod["metadata"]["ownerReferences"] = [{"kind": kind, "name": owner, "controller": True}]
    return pod | {"status": _READY}


def _version(**rolling):
    web = build.workload("web", 4, cpu="2", **_GPU)
    return web | {"spec": web["spec"] | {"strategy": {"rollingUpdate": rolling}}}


_BUDGET = {"maxUnavailable": 1, "selector": {"matchLabels": {"app": "web"}}}
_JOB = {"template": {"spec": build.pod_spec(restartPolicy="Never", **_GPU)}}
CLUSTER = [
    *(plugin_node(name, gpus, labels={"pool": "gpu"}) for name, gpus in (("a", 1), ("b", 2), ("c", 2))),
    build.workload("web", 4, **_GPU),
    *(
        _pod(f"web-x-{i}", node, "ReplicaSet", "web-x", {"app": "web", "pod-template-hash": "x"})
        for i, node in enumerate("bbcc")
    ),
    build.obj("policy/v1", "PodDisruptionBudget", "web", "default", spec=_BUDGET),
    build.obj("batch/v1", "Job", "train", "default", spec=_JOB),
    _pod("train-0", "a", "Job", "train", {}),
    build.pod("bystander", cpu="99"),
]
NEW_VERSION, STUCK = _version(maxUnavailable=1), _version(maxUnavailable=0)
