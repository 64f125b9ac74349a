"""NodeVolumeLimits: a CSI driver attaches only so many volumes to a node."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from planner.engine.cluster.nodes import LARGEST, Column, Mask
from planner.engine.cluster.state import Cluster
from planner.engine.scheduler.framework import Change, Failure, Plugin, Rule, Unknown
from planner.engine.scheduler.volumes import VolumeUsers, attachments, node_driver
from planner.kube.kinds import dig
from planner.kube.objects import Key
from planner.kube.pods import Pod


class NodeVolumeLimits(Plugin):
    name = "NodeVolumeLimits"
    unblocked_by = {Change.POD_REMOVED: "a pod with attached volumes ends", Change.NODE_ADDED: "a node is added"}

    def rule_for(self, pod: Pod) -> Rule | None:
        if not pod.volumes or not attachments(pod):
            return None
        if self.cluster.objects.info.forbidden("CSINode"):
            self.warnings.add("The import could not list CSINodes, so volume attach limits were not checked.")
        return _Rule(self)

    def limit(self, driver: str) -> Column:
        def read() -> Column:
            entries = (node_driver(self.cluster.objects, name, driver) for name in self.cluster.nodes.names)
            counts = (dig(entry, "allocatable", "count") for entry in entries)
            return np.array([LARGEST if count is None else count for count in counts], np.int64)

        return self.cluster.memo((NodeVolumeLimits, driver), read)

    def left_attached(self, driver: str) -> dict[Key, list[int]]:
        """The rows on which each claim's volume is attached with no pod. The scheduler counts those from 1.32."""
        if self.cluster.version < (1, 32):
            return {}
        return self.cluster.memo(_left_attached, lambda: _left_attached(self.cluster)).get(driver, {})

    def missing(self, driver: str) -> Mask:
        """The nodes that lack a driver which asks that pods be kept off those."""
        objects, nodes = self.cluster.objects, self.cluster.nodes
        if not dig(objects.get("CSIDriver", driver), "spec", "preventPodSchedulingIfMissing"):
            return nodes.none()
        if objects.info.forbidden("CSINode"):
            raise Unknown(f"{driver} must be on its node, and the import could not list CSINodes")
        return self.cluster.memo(
            ("missing", driver), lambda: nodes.named(n for n in nodes.names if not node_driver(objects, n, driver))
        )


def _left_attached(cluster: Cluster) -> dict[str, dict[Key, list[int]]]:
    snapshot = cluster.snapshot
    found: dict[str, dict[Key, list[int]]] = {}
    if not (attached := snapshot.of("VolumeAttachment")):
        return found
    mounting = (pod for pod in snapshot.pods.values() if pod.own_spec and not pod.finished)
    used = {(pod.node, key) for pod in mounting for key in attachments(pod)}
    for spec in (attachment.get("spec") or {} for attachment in attached):
        name, node = dig(spec, "source", "persistentVolumeName") or "", spec.get("nodeName")
        volume = dig(snapshot.get("PersistentVolume", name), "spec") or {}
        key = (dig(volume, "claimRef", "namespace") or "", dig(volume, "claimRef", "name") or name)
        if "csi" in volume and node in cluster.nodes.row_of and (node, key) not in used:
            found.setdefault(spec.get("attacher", ""), {}).setdefault(key, []).append(cluster.nodes.row_of[node])
    return found


class _Rule(Rule):
    def __init__(self, plugin: NodeVolumeLimits) -> None:
        self.plugin = plugin
        self.users = VolumeUsers.of(plugin.cluster)
        self.by_driver: dict[str, list[Key]] = {}

    def begin(self, pod: Pod) -> None:
        self.by_driver = defaultdict(list)
        for key in attachments(pod):
            if driver := self.users.driver(key):
                self.by_driver[driver].append(key)

    def _within_limit(self, driver: str) -> Mask:
        new = self.plugin.cluster.nodes.zeros() + len(self.by_driver[driver])
        for key in self.by_driver[driver]:
            new[list(self.users.rows.get(key, ()))] -= 1
        attached = self.users.attached[driver] + new
        if left := self.plugin.left_attached(driver):
            attached += self.plugin.cluster.memo((_left_attached, driver), lambda: self._counted(left))
            for key in left.keys() & self.users.rows.keys():  # a pod has taken it up since
                attached[[row for row in left[key] if row in self.users.rows[key]]] -= 1
        return (new == 0) | (attached <= self.plugin.limit(driver))

    def _counted(self, left: dict[Key, list[int]]) -> Column:
        return np.bincount([row for rows in left.values() for row in rows], minlength=self.plugin.cluster.nodes.size)

    def filter(self, pod: Pod, candidates: Mask) -> Mask | None:
        passing = [self._within_limit(driver) & ~self.plugin.missing(driver) for driver in self.by_driver]
        return np.logical_and.reduce(passing) if passing else None

    def minds(self, other: Pod) -> bool:
        return any(self.users.driver(key) in self.by_driver for key in attachments(other))

    def failures(self, pod: Pod, failed: Mask) -> Iterable[Failure]:
        for driver in self.by_driver:
            missing = failed & self.plugin.missing(driver)
            yield Failure(
                f"{driver} CSI driver is not installed on the node", missing, code="volume-driver", subject=driver
            )
            failed = failed & ~missing
        for driver in self.by_driver:
            detail = f"{driver} can attach no more volumes there."
            full = failed & ~self._within_limit(driver)
            yield Failure("node(s) exceed max volume count", full, True, detail, "volume-limit", driver)
