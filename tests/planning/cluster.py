"""A cluster small enough to work out by hand.

Pool gpu: a1 and a2 in rack a, b1 in rack b. Each has 8 CPUs, and two GPUs and one NIC on each of two PCIe roots, so it
holds two aligned pairs. Pool cpu: c1 and c2, with 8 CPUs each, of which a pod of the Deployment web takes 5.
One pod of the Job train is pending. It wants an aligned pair, and goes to a1.
"""

from planner.sources.writing import dump_yaml_documents
from tests.questions.hardware import CLASSES, PAIR, USES_PAIR, dra_node
from tests.support.build import ZONE, node, pod, workload
from tests.support.simulation import running

ON_CPU = {"nodeSelector": {"pool": "cpu"}, "cpu": "5"}


def cluster_objects(gpu_nodes=("a1", "a2", "b1")):
    objects = [*CLASSES, PAIR, workload("web", 2, **ON_CPU)]
    for name in gpu_nodes:
        objects += dra_node(name, "xxyy", "xy", labels={"pool": "gpu", "rack": name[0], ZONE: "east"})
    for name in ("c1", "c2"):
        objects.append(node(name, labels={"pool": "cpu", ZONE: "west"}))
        objects.append(
            running(f"web-{name}", name, "ReplicaSet/web-x", labels={"app": "web", "pod-template-hash": "x"}, **ON_CPU)
        )
    pending = pod("train-0", resourceClaims=USES_PAIR)
    pending["metadata"]["ownerReferences"] = [{"kind": "Job", "name": "train", "controller": True}]
    return [*objects, pending]


def text(*objects):
    return dump_yaml_documents(objects)
