"""ImageLocality: prefer nodes that already hold the pod's images, the more so the more widespread those are."""

import numpy as np

from planner.engine.cluster.nodes import Column, NodeTable, Rows
from planner.engine.scheduler.framework import MAX_SCORE, Plugin, Rule
from planner.kube.kinds import dig
from planner.kube.pods import Pod

_LEAST_BYTES = 23 * 2**20
_MOST_BYTES_PER_IMAGE = 1000 * 2**20


class ImageLocality(Plugin):
    name = "ImageLocality"
    weight = 1

    def rule_for(self, pod: Pod) -> Rule | None:
        nodes, present = self.cluster.nodes, self.cluster.present
        images = self.cluster.memo(ImageLocality, lambda: _images_on(nodes))
        wanted = [container.get("image") or "" for container in pod.shape.containers]
        volumes = pod.volumes if self.cluster.version >= (1, 36) else ()
        mounted = [reference for volume in volumes if (reference := dig(volume, "image", "reference"))]
        held = [images[name] for name in map(_tagged, wanted + mounted) if name in images]
        if not held:
            return None
        total = nodes.zeros()
        for size, rows in held:
            total[rows] += int(size * (present[rows].sum() / max(present.sum(), 1)))
        most = _MOST_BYTES_PER_IMAGE * len(wanted + mounted if self.cluster.version >= (1, 37) else wanted)
        return _Rule(MAX_SCORE * (np.clip(total, _LEAST_BYTES, most) - _LEAST_BYTES) // (most - _LEAST_BYTES))


class _Rule(Rule):
    def __init__(self, scores: Column) -> None:
        self.scores = scores

    def score(self, pod: Pod, rows: Rows) -> Column:
        return self.scores[rows]


def _images_on(nodes: NodeTable) -> dict[str, tuple[int, list[int]]]:
    """Each image's size, and the rows that hold it."""
    found: dict[str, tuple[int, list[int]]] = {}
    for row, node in enumerate(nodes.objects):
        for image in dig(node, "status", "images") or ():
            for name in image.get("names") or ():
                found.setdefault(name, (min(image.get("sizeBytes") or 0, 2**50), []))[1].append(row)
    return found


def _tagged(image: str) -> str:
    return image if ":" in image.rpartition("/")[2] else f"{image}:latest"
