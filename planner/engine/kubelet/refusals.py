"""What a kubelet refuses whatever its topology: a pod for another operating system, and several shares of a GPU."""

from functools import partial

from planner.engine.cluster.cards import offer_of
from planner.engine.cluster.nodes import Mask
from planner.engine.cluster.state import Cluster
from planner.engine.kubelet.demand import demand_of
from planner.engine.kubelet.results import Admission
from planner.kube.accelerators.nvidia import sharing_labels
from planner.kube.kinds import dig
from planner.kube.pods import Pod

_OS = "kubernetes.io/os"


def refusal(cluster: Cluster, pod: Pod, row: int) -> Admission | None:
    for resource, count in _several(pod):
        if (offer := offer_of(cluster, row, resource)) and offer.refusal:
            said = offer.refusal.format(count)
            message = f"Allocate failed due to rpc error: code = Unknown desc = {said}, which is unexpected"
            why = f"There {resource} is shared ({offer.sharing}), and a container gets one share at most."
            return Admission("UnexpectedAdmissionError", {}, message, why=why)
    if (label := pod.labels.get(_OS)) and _system(cluster, row) not in ("", label):
        message = "Failed to admit pod as the `kubernetes.io/os` label doesn't match node label"
        return Admission("PodOSSelectorNodeLabelDoesNotMatch", {}, message)
    if (wanted := pod.shape.spec.get("os")) and _system(cluster, row) not in ("", wanted.get("name")):
        why = f"The node runs {_system(cluster, row)}, and the scheduler does not read spec.os."
        return Admission("PodOSNotSupported", {}, "Failed to admit pod as the OS field doesn't match node OS", why=why)
    return None


def refusing(cluster: Cluster, pod: Pod) -> Mask:
    """The nodes for which `refusal` has something to say."""
    mask = cluster.nodes.none()
    for resource, _ in _several(pod):
        mask |= cluster.memo((refusing, resource), partial(_one_share_only, cluster, resource))
    for system in filter(None, (pod.labels.get(_OS), dig(pod.shape.spec, "os", "name"))):
        mask |= cluster.memo((_OS, system), partial(_other_systems, cluster, system))
    return mask


def share_warnings(cluster: Cluster, pod: Pod, row: int) -> list[str]:
    found = []
    for resource, _ in _several(pod):
        if (offer := offer_of(cluster, row, resource)) and offer.sharing in ("time slicing", "sharing"):
            found.append(
                f"A container asks for several of {resource} on a node where those are shares ({offer.sharing}). They "
                "may all be of one GPU, and a device plugin that is set to give one share only would refuse the pod."
            )
    return found


def _several(pod: Pod) -> tuple[tuple[str, int], ...]:
    return demand_of(pod.shape).several if pod.shape.extended else ()


def _system(cluster: Cluster, row: int) -> str:
    stated = dig(cluster.nodes.objects[row], "status", "nodeInfo", "operatingSystem")
    return stated or cluster.nodes.labels[row].get(_OS) or ""


def _other_systems(cluster: Cluster, system: str) -> Mask:
    mask = cluster.nodes.none()
    mask[[row for row in range(cluster.nodes.size) if _system(cluster, row) not in ("", system)]] = True
    return mask


def _one_share_only(cluster: Cluster, resource: str) -> Mask:
    mask = cluster.nodes.none()
    for label in sharing_labels(resource):
        for row in (cluster.nodes.domains(label).codes >= 0).nonzero()[0].tolist():
            offer = offer_of(cluster, row, resource)
            mask[row] = bool(offer and offer.refusal)
    return mask
