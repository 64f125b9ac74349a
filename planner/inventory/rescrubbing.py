"""Snapshots of format 1, which hold fields and annotations that are no longer kept.

Their parts are laid out as today's. So they are scrubbed as they are read, until a job has rewritten their blobs. The
blobs keep their ids, and whoever reads a snapshot meanwhile gets the same objects.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from django.db import transaction

from planner.inventory import blobs, layout
from planner.inventory.models import FORMAT_VERSION, Blob, Snapshot, SnapshotQuerySet
from planner.kube.kinds import KINDS, Obj
from planner.kube.scrub import scrub, scrub_metadata, scrub_pod_spec
from planner.kube.templates import UNKNOWN, at, digest_of, places, replaced, with_digest
from planner.kube.workloads import RECORDS

_BLOBS_AT_ONCE = 50  # the cluster is locked meanwhile


def outdated() -> SnapshotQuerySet:
    return Snapshot.objects.ready().filter(format_version__lt=FORMAT_VERSION)


def rescrubbed(content: bytes) -> bytes:
    """Any part. Doing it again changes nothing."""
    part = layout.decode(content)
    if part and all(key in KINDS and items and isinstance(items[0], dict | list) for key, items in part.items()):
        return layout.encode({key: [_pod(i) if key == "Pod" else _object(key, i) for i in part[key]] for key in part})
    if part and all(layout.is_shape_id(key) for key in part):
        return layout.encode({key: (scrub_pod_spec(spec), resized) for key, (spec, resized) in part.items()})
    return content


def _pod(record: list[Any]) -> list[Any]:
    *identity, own_spec, metadata, status = record
    return [*identity, scrub_pod_spec(own_spec), scrub_metadata(metadata), status]


def _object(key: str, obj: Obj) -> Obj:
    """Env and arguments are gone already, so a digest made now would make every draft look like a change."""
    for place in places(obj, KINDS[key].templates if KINDS[key] in RECORDS else ()):
        if digest_of(template := at(obj, place)) == UNKNOWN:
            obj = replaced(obj, place, with_digest(template, UNKNOWN))
    return scrub(obj)


def rescrub_cluster(cluster_id: int, progress: Callable[[float, str], None]) -> None:
    """Safe to stop at any point, and to run again."""
    blobs.collect_garbage(cluster_id)
    families: defaultdict[int, list[int]] = defaultdict(list)
    for pk, base in Blob.objects.filter(cluster_id=cluster_id).values_list("pk", "base_id"):
        families[base or pk].append(pk)
    newest = max(map(max, families.values()), default=0)
    batch: list[int] = []
    for done, family in enumerate(families.values(), 1):
        batch += family
        if done == len(families) or len(batch) >= _BLOBS_AT_ONCE:
            _rescrub_blobs(cluster_id, batch, newest)
            progress(done / len(families), "Scrubbing older snapshots")
            batch = []
    outdated().filter(cluster_id=cluster_id).update(format_version=FORMAT_VERSION)


@transaction.atomic
def _rescrub_blobs(cluster_id: int, ids: list[int], newest: int) -> None:
    """`ids` are bases with the blobs based on them. An import since `newest` may have based more on them."""
    blobs.lock(cluster_id)
    base_of: dict[int, int | None] = {}
    for batch in blobs.batches(ids):
        base_of.update(Blob.objects.filter(pk__in=batch).values_list("pk", "base_id"))
        base_of.update(Blob.objects.filter(pk__gt=newest, base_id__in=batch).values_list("pk", "base_id"))
    before = blobs.read(base_of)
    after = {pk: rescrubbed(content) for pk, content in before.items()}
    if after != before:
        blobs.rewrite(after, base_of)
