"""Rewriting snapshots of format 1, whose blobs are stored as differences from each other."""

import pytest

from planner.inventory import blobs, rescrubbing, worlds
from planner.inventory.models import Blob, Snapshot
from planner.kube.objects import ObjectSet
from tests.support import build, snapshots

pytestmark = pytest.mark.django_db
LABELS = {f"label-{number}": str(number**9) for number in range(100)}


def stored(cpu, annotations):
    objects, node = ObjectSet(), build.node("n1", cpu, labels=LABELS)
    objects.put(node | {"metadata": node["metadata"] | {"annotations": annotations}})  # as it is, unscrubbed
    return snapshots.stored(objects)


def test_an_import_that_is_based_on_an_old_blob_survives_its_rewriting(monkeypatch):
    old = [stored(cpu, {"example.com/key": "hunter2"}) for cpu in ("1", "2")]
    Snapshot.objects.update(format_version=1)
    arrived = []

    def import_meanwhile(fraction, text):
        arrived.append(stored(str(3 + len(arrived)), {}))

    monkeypatch.setattr(rescrubbing, "_BLOBS_AT_ONCE", 1)
    rescrubbing.rescrub_cluster(old[0].cluster_id, import_meanwhile)
    assert Blob.objects.exclude(base=None).count() > len(arrived) and not rescrubbing.outdated()
    assert b"hunter2" not in b"".join(blobs.read(Blob.objects.values_list("pk", flat=True)).values())
    nodes = [worlds.load_objects(Snapshot.objects.get(pk=each.pk)).get("Node", "n1") for each in (*old, *arrived)]
    assert [node["status"]["capacity"]["cpu"] for node in nodes] == [str(n + 1) for n in range(len(nodes))]
