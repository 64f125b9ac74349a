"""ImageLocality: prefer nodes that already hold the pod's images, the more so the more widespread those are."""

import numpy as np

from planner.engine.cluster.nodes import Column, Mask, NodeTable, Rows
from planner.engine.cluster.state import Cluster
from planner.engine.scheduler.framework import MAX_SCORE, Plugin, Rule
from planner.kube.kinds import dig
from planner.kube.pods import Pod

_LEAST_BYTES = 23 * 2**20
_MOST_BYTES_PER_IMAGE = 1000 * 2**20


class ImageLocality(Plugin):
    name = "ImageLocality"
    weight = 1

    def rule_for(self, pod: Pod) -> Rule | None:
        images = self.cluster.memo(ImageLocality, lambda: _images_on(self.cluster.nodes))
        if not images:
            return None
        wanted = [container.get("image") or "" for container in pod.shape.containers]
        volumes = pod.volumes if self.cluster.version >= (1, 36) else ()
        mounted = [reference for volume in volumes if (reference := dig(volume, "image", "reference"))]
        held = [images[name] for name in map(_tagged, wanted + mounted) if name in images]
        most = _MOST_BYTES_PER_IMAGE * len(wanted + mounted if self.cluster.version >= (1, 37) else wanted)
        return _Rule(self.cluster, held, most) if held else None


class _Rule(Rule):
    def __init__(self, cluster: Cluster, held: list[tuple[int, Rows]], most: int) -> None:
        self.cluster, self.held, self.most = cluster, held, most
        self._scored_for: Mask | None = None
        self._scores = np.zeros(0, np.int8)  # small, since each workload keeps its own

    def score(self, pod: Pod, rows: Rows) -> Column:
        present = self.cluster.present
        if self._scored_for is not present:  # it is replaced when nodes come or go
            total = self.cluster.nodes.zeros()
            for size, holding in self.held:
                total[holding] += int(size * (present[holding].sum() / max(present.sum(), 1)))
            scores = MAX_SCORE * (np.clip(total, _LEAST_BYTES, self.most) - _LEAST_BYTES) // (self.most - _LEAST_BYTES)
            self._scored_for = present
            self._scores = scores.astype(np.int8)
        return self._scores[rows].astype(np.int64)


def _images_on(nodes: NodeTable) -> dict[str, tuple[int, Rows]]:
    """Each image's size, and the rows that hold it."""
    found: dict[str, tuple[int, list[int]]] = {}
    for row, node in enumerate(nodes.objects):
        for image in dig(node, "status", "images") or ():
            for name in image.get("names") or ():
                found.setdefault(name, (min(image.get("sizeBytes") or 0, 2**50), []))[1].append(row)
    return {name: (size, np.array(rows, np.intp)) for name, (size, rows) in found.items()}


def _tagged(image: str) -> str:
    return image if ":" in image.rpartition("/")[2] else f"{image}:latest"
