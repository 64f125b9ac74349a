"""The annotations that a snapshot keeps. Any other may hold a key, a URL or a copy of the object, and is dropped.

To read another annotation, add its line. A `*` stands for any text.
"""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

KEPT = (
    "stowplan/*",
    # Controllers and admission
    "deployment.kubernetes.io/*revision*",
    "deployment.kubernetes.io/*-replicas",
    "deprecated.daemonset.template.generation",
    "controller.kubernetes.io/pod-deletion-cost",
    "batch.kubernetes.io/job-completion-index",
    "batch.kubernetes.io/job-index-failure-count",
    "kubectl.kubernetes.io/restartedAt",
    "kubernetes.io/config.mirror",
    "kubernetes.io/config.source",
    "scheduler.alpha.kubernetes.io/node-selector",
    "openshift.io/node-selector",
    "helm.sh/hook*",
    # Other projects' workloads
    "alpha.jobset.sigs.k8s.io/exclusive-topology",
    "alpha.jobset.sigs.k8s.io/node-selector",
    "leaderworkerset.sigs.k8s.io/*exclusive-topology",
    "autoscaling.knative.dev/*[sS]cale",
    "queue.sidecar.serving.knative.dev/*-resource-*",
    "serving.kserve.io/deploymentMode",
    "serving.kserve.io/stop",
    # Storage
    "storageclass.kubernetes.io/is-default-class",
    "storageclass.beta.kubernetes.io/is-default-class",
    "volume.beta.kubernetes.io/storage-class",
    "volume.kubernetes.io/selected-node",
    "pv.kubernetes.io/bind-completed",
    # Devices and networks
    "resource.kubernetes.io/extended-resource-claim",
    "resource.kubernetes.io/pod-claim-name",
    "k8s.v1.cni.cncf.io/networks",
    "k8s.v1.cni.cncf.io/resourceName",
    "k8s.v1.cni.cncf.io/nodeSelector",
    "v1.multus-cni.io/default-network",
    "k8stopoawareschedwg/update-time",
    "hami.io/node-*register*",
    "volcano.sh/node-vgpu-register",
    # OpenShift's tuning
    "kubeletconfig.experimental",
    "performance.openshift.io/dra-resource-management",
    "target.workload.openshift.io/*",
    "workload.openshift.io/allowed",
    # Kueue
    "kueue.x-k8s.io/*",
    # Autoscalers
    "cluster-autoscaler.kubernetes.io/safe-to-evict",
    "karpenter.sh/do-not-disrupt",
    # Fleets
    "cluster.open-cluster-management.io/experimental-scheduling-disable",
)

# A step's name may quote its parameters. Only the number of the attempt is kept, which a step with retries ends in.
ARGO_STEP = "workflows.argoproj.io/node-name"
_ATTEMPT = re.compile(r"\(\d+\)$")


@lru_cache(maxsize=4096)
def is_kept(key: str) -> bool:
    return key in KEPT or any(fnmatchcase(key, pattern) for pattern in KEPT if "*" in pattern)


def kept_annotations(annotations: dict[str, str]) -> dict[str, str]:
    kept = {key: value for key, value in annotations.items() if is_kept(key)}
    if ARGO_STEP in annotations and (attempt := _ATTEMPT.search(str(annotations[ARGO_STEP]))):
        kept[ARGO_STEP] = attempt[0]
    return kept
