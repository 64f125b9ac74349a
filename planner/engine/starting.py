"""Pods that get a node and are admitted there, but whose containers never start."""

from planner.engine.cluster.state import Cluster
from planner.engine.kubelet import multus
from planner.engine.scheduler.volumes import VolumeUsers, claim_names, driver_of, node_driver, volume_of
from planner.engine.world import World
from planner.kube.kinds import Obj, dig
from planner.kube.pods import Pod


def why_stuck(world: World, pod: Pod, row: int) -> str:
    """A clause that follows "would never start: ", or nothing. It holds while the other pods stay where they are."""
    cluster = world.cluster
    if pod.node and pod.claims and not world.devices.held_by(pod) and not world.devices.hidden("ResourceClaim"):
        return "it names its node, so no scheduler allocates its ResourceClaims"
    attached = _attached_elsewhere(cluster, pod, row) if "volumes" in pod.own_spec else ""
    return attached or (_too_few_functions(cluster, pod) if "annotations" in pod.metadata else "")


def _attached_elsewhere(cluster: Cluster, pod: Pod, row: int) -> str:
    for name in claim_names(pod):
        users = VolumeUsers.of(cluster).rows.get((pod.namespace, name)) or ()
        holder = next(iter(users), row)  # the node that has had it for longest
        claim = cluster.objects.get("PersistentVolumeClaim", name, pod.namespace)
        if holder != row and claim and _attaches_once(cluster, claim, row):
            node = cluster.nodes.names[holder]
            return f"the ReadWriteOnce volume of claim {name} is attached to {node} (Multi-Attach error)"
    return ""


def _attaches_once(cluster: Cluster, claim: Obj, row: int) -> bool:
    """A file share is mounted without being attached, so nothing enforces its access mode."""
    objects = cluster.objects
    volume = volume_of(objects, claim)
    driver = driver_of(objects, claim)
    modes = dig(volume, "spec", "accessModes") or dig(claim, "spec", "accessModes") or ()
    if not driver or not modes or "ReadWriteMany" in modes or "ReadOnlyMany" in modes:
        return False
    if registered := objects.get("CSIDriver", driver):
        return dig(registered, "spec", "attachRequired") is not False
    # A provisioner that is no CSI driver has a slash in its name.
    return bool(node_driver(objects, cluster.nodes.names[row], driver)) or "/" not in driver


def _too_few_functions(cluster: Cluster, pod: Pod) -> str:
    for resource, needed in multus.devices_needed(pod, cluster.objects).items():
        # Functions of a shared RDMA device serve any number of interfaces.
        if 0 < (asked := pod.shape.requests.get(resource, 0)) < needed and not resource.startswith("rdma/"):
            return f"it has {needed} network attachments that each need one {resource}, and asks for {asked}"
    return ""
