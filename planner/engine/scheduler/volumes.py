"""What the volume plugins share: a pod's claims, their volumes and drivers, and who uses each."""

from collections import Counter, defaultdict

from planner.engine.cluster.nodes import Column
from planner.engine.cluster.state import Cluster
from planner.engine.scheduler.framework import Unknown, Unschedulable
from planner.kube.kinds import Obj, dig
from planner.kube.objects import Key, ObjectSet
from planner.kube.pods import Pod

# In-tree volume types are served by these CSI drivers, and count against their limits.
_MIGRATED = {
    ("awsElasticBlockStore", "kubernetes.io/aws-ebs"): "ebs.csi.aws.com",
    ("gcePersistentDisk", "kubernetes.io/gce-pd"): "pd.csi.storage.gke.io",
    ("azureDisk", "kubernetes.io/azure-disk"): "disk.csi.azure.com",
    ("cinder", "kubernetes.io/cinder"): "cinder.csi.openstack.org",
}
_INLINE_DRIVERS = {field: driver for (field, _), driver in _MIGRATED.items()}


def claim_names(pod: Pod) -> list[str]:
    """The PersistentVolumeClaims that a pod mounts, each once."""
    names = (
        f"{pod.name}-{volume.get('name')}"
        if "ephemeral" in volume
        else dig(volume, "persistentVolumeClaim", "claimName")
        for volume in pod.volumes
    )
    return list(dict.fromkeys(filter(None, names)))


def attachments(pod: Pod) -> list[Key]:
    """Its claims, and its inline disks. A disk's key has no namespace, and is named TYPE/ID."""
    keys = [(pod.namespace, name) for name in claim_names(pod)]
    for volume in pod.volumes:
        for field in volume.keys() & _INLINE_DRIVERS.keys():
            disk = volume[field] or {}
            keys.append(("", f"{field}/{disk.get('volumeID') or disk.get('pdName') or disk.get('diskURI')}"))
    return list(dict.fromkeys(keys))


def claims_of(objects: ObjectSet, pod: Pod) -> list[Obj]:
    """Ends the pod's attempt if one is missing."""
    if hidden := objects.info.forbidden("PersistentVolumeClaim", "PersistentVolume", "StorageClass"):
        raise Unknown(f"it mounts a volume claim, and the import could not list the kind {hidden[0]}")
    claims = []
    for name in claim_names(pod):
        claim = objects.get("PersistentVolumeClaim", name, pod.namespace)
        if claim is None:
            cause = f"mount the volume claim {name}, which does not exist"
            raise Unschedulable(f'persistentvolumeclaim "{name}" not found', cause)
        claims.append(claim)
    return claims


def volume_of(objects: ObjectSet, claim: Obj) -> Obj | None:
    return objects.get("PersistentVolume", dig(claim, "spec", "volumeName") or "")


def class_name(claim_or_volume: Obj) -> str:
    annotated = dig(claim_or_volume, "metadata", "annotations", "volume.beta.kubernetes.io/storage-class")
    return annotated or dig(claim_or_volume, "spec", "storageClassName") or ""


def driver_of(objects: ObjectSet, claim: Obj) -> str:
    """The CSI driver that has attached the claim's volume or will; empty if none."""
    if volume := volume_of(objects, claim):
        spec = volume.get("spec") or {}
        migrated = (driver for (field, _), driver in _MIGRATED.items() if field in spec)
        return dig(spec, "csi", "driver") or next(migrated, "")
    provisioner = dig(objects.get("StorageClass", class_name(claim)), "provisioner") or ""
    return next((driver for (_, name), driver in _MIGRATED.items() if name == provisioner), provisioner)


def node_driver(objects: ObjectSet, node: str, driver: str) -> Obj | None:
    """What a node's CSINode says of a driver."""
    drivers = dig(objects.get("CSINode", node), "spec", "drivers") or ()
    return next((entry for entry in drivers if entry.get("name") == driver), None)


class VolumeUsers:
    """Where each claim is mounted, and how many volumes each driver has attached to each node."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.rows: defaultdict[Key, Counter[int]] = defaultdict(Counter)
        self.attached: defaultdict[str, Column] = defaultdict(cluster.nodes.zeros)
        self._drivers: dict[Key, str] = {}
        for placed in cluster.by_shape.values():
            for pod, row in placed.items():
                if pod.own_spec:
                    self.count(pod, row, 1)

    @classmethod
    def of(cls, cluster: Cluster) -> "VolumeUsers":
        return cluster.index(cls, lambda: cls(cluster))

    def driver(self, key: Key) -> str:
        if not key[0]:
            return _INLINE_DRIVERS[key[1].partition("/")[0]]
        # Remembered, so that a pod is taken off the same driver's count that it was added to.
        if key not in self._drivers:
            claim = self._cluster.objects.get("PersistentVolumeClaim", key[1], key[0])
            self._drivers[key] = driver_of(self._cluster.objects, claim) if claim else ""
        return self._drivers[key]

    def count(self, pod: Pod, row: int, change: int) -> None:
        if not pod.volumes:
            return
        for key in attachments(pod):
            users = self.rows[key]
            before = users[row]
            users[row] += change
            if not users[row]:
                del users[row]
            self.attached[self.driver(key)][row] += (row in users) - (before > 0)
