import random

import pytest

from planner.inventory import layout
from planner.kube.errors import Note
from planner.kube.objects import ObjectSet, SnapshotInfo
from tests.inventory.clusters import gpu_node, holder, small_cluster
from tests.support.build import obj, pod


def contents(objects):
    return {kind: objects.of(kind) for kind in objects.by_kind}, [pod.to_object() for pod in objects.pods.values()]


@pytest.mark.parametrize("seed", range(5))
def test_every_object_comes_back_in_its_order(seed):
    rng = random.Random(seed)
    items = small_cluster()
    items += [
        pod(f"p-{n}", cpu=str(n % 7 + 1), nodeName=rng.choice(["", "dra-1", "dra-2", "gone"])) for n in range(700)
    ]
    items += [obj("v1", "Service", f"s-{n}", f"team-{n % 3}") for n in range(600)]
    rng.shuffle(items)
    if seed == 0:
        items.sort(key=lambda item: f"{item['metadata'].get('namespace', '')}/{item['metadata']['name']}")
    objects = ObjectSet([*items, obj("v1", "Secret", "dropped")])
    objects.info = SnapshotInfo("v1.34.1", "2026-01-01T00:00:00Z", {"Job": "forbidden"})
    objects.notes.append(Note("duplicate", "twice", "Pod a"))

    parts = layout.split(objects)
    joined = layout.join(parts)

    assert contents(joined) == contents(objects)
    assert (joined.info, joined.notes, joined.skipped) == (objects.info, objects.notes, {"Secret": 1})
    assert (parts[layout.ORDER] == b"{}") == (seed == 0)


def test_a_new_pod_changes_only_its_own_nodes_part():
    cluster = [*gpu_node("a"), *gpu_node("b"), *holder("one", "a", "gpu-0")]
    before = layout.split(ObjectSet(cluster))
    after = layout.split(ObjectSet([*cluster, pod("two", nodeName="b")]))
    assert [name for name in after if after[name] != before[name]] == ["occupancy/b"]
