"""VolumeRestrictions: ReadWriteOncePod claims have one user, and some inline disks have one writer per node."""

from collections.abc import Iterable

from planner.engine.cluster.nodes import Mask
from planner.engine.cluster.state import Cluster
from planner.engine.scheduler.framework import Change, Failure, Plugin, Rule
from planner.engine.scheduler.volumes import VolumeUsers, claim_names, claims_of
from planner.kube.kinds import dig, name_of
from planner.kube.pods import Pod

_IN_USE = (
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
)
_IN_USE_BEFORE_1_34 = "node has pod using PersistentVolumeClaim with the same name and ReadWriteOncePod access mode"
# Each inline disk type, and the fields that identify a disk.
_DISKS = {
    "gcePersistentDisk": ("pdName",),
    "awsElasticBlockStore": ("volumeID",),
    "iscsi": ("iqn",),
    "rbd": ("pool", "image"),
}
_DEFAULTS = {"pool": "rbd"}


class VolumeRestrictions(Plugin):
    name = "VolumeRestrictions"
    unblocked_by = {
        Change.POD_REMOVED: "the pod that holds the volume ends",
        Change.VOLUME_CHANGED: "the volume claim is created",
    }

    def rule_for(self, pod: Pod) -> Rule | None:
        return _Rule(self.cluster, pod) if claim_names(pod) or _disks(pod) else None


def _disks(pod: Pod) -> dict[tuple[object, ...], bool]:
    """A pod's inline disks, each with whether it may be shared."""
    return {
        (kind, monitor, *(volume[kind].get(field) or _DEFAULTS.get(field) for field in fields)): (
            bool(volume[kind].get("readOnly")) and kind != "awsElasticBlockStore"
        )
        for volume in pod.volumes
        for kind, fields in _DISKS.items()
        if volume.get(kind)
        for monitor in volume[kind].get("monitors") or [""]  # Ceph images are the same only if a monitor is too
    }


class _Rule(Rule):
    def __init__(self, cluster: Cluster, pod: Pod) -> None:
        self.cluster = cluster
        self.namespace = pod.namespace
        self.disks = _disks(pod)
        self.users = VolumeUsers.of(cluster)
        self.exclusive: list[str] = []

    def begin(self, pod: Pod) -> None:
        claims = claims_of(self.cluster.objects, pod) if claim_names(pod) else []
        self.exclusive = [name_of(c) for c in claims if "ReadWriteOncePod" in (dig(c, "spec", "accessModes") or ())]

    def _taken(self) -> list[str]:
        return [name for name in self.exclusive if self.users.rows.get((self.namespace, name))]

    def _shares_a_disk(self, other: Pod) -> bool:
        return any(disk in self.disks and not (shared and self.disks[disk]) for disk, shared in _disks(other).items())

    def _disk_busy(self, candidates: Mask) -> Mask:
        busy = self.cluster.nodes.none()
        if self.disks:
            for row in candidates.nonzero()[0]:
                busy[row] = any(map(self._shares_a_disk, self.cluster.pods_on[row].values()))
        return busy

    def filter(self, pod: Pod, candidates: Mask) -> Mask:
        return self.cluster.nodes.none() if self._taken() else ~self._disk_busy(candidates)

    def minds(self, other: Pod) -> bool:
        holds = other.namespace == self.namespace and any(name in self.exclusive for name in claim_names(other))
        return holds or self._shares_a_disk(other)

    def failures(self, pod: Pod, failed: Mask) -> Iterable[Failure]:
        busy = self._disk_busy(failed)
        yield Failure("node(s) had no available disk", busy, True, code="volume-in-use")
        reason = _IN_USE if self.cluster.version >= (1, 34) else _IN_USE_BEFORE_1_34
        yield Failure(reason, failed & ~busy, True, f"Another pod mounts {', '.join(self._taken())}.", "volume-in-use")
