"""Turning objects into a stored snapshot: all the work first, then one short transaction."""

import math
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import msgspec
from django.db import transaction
from django.utils import timezone

from planner.inventory import blobs, dating, layout
from planner.inventory.models import FORMAT_VERSION, Cluster, DeviceRow, NodeRow, Snapshot
from planner.inventory.selectors import CATALOG, QUEUES
from planner.inventory.signals import snapshot_imported
from planner.kube import versions
from planner.kube.errors import InputError, Note
from planner.kube.kinds import describe
from planner.kube.objects import ObjectSet
from planner.sources.files import Progress, gc_paused
from planner.survey.results import DeviceSummary, NodeSummary, NoteGroup, Summary, Survey


@dataclass
class Prepared:
    """A snapshot that is ready to be written. Making one touches no database."""

    parts: dict[str, blobs.Packed]
    survey: Survey
    device_sets: dict[str, int]  # by node
    kube_version: str
    taken_at: datetime | None
    margin: timedelta  # how much later than that it may have been


def prepare(objects: ObjectSet, progress: Progress) -> Prepared:
    with gc_paused():
        return _prepare(objects, progress)


def _prepare(objects: ObjectSet, progress: Progress) -> Prepared:
    # The engine stays out of web processes, which import this module but never call this.
    from planner.engine.dra.catalog import build_catalog
    from planner.engine.kueue.queueing import Queueing
    from planner.engine.world import World
    from planner.questions.queues import describe_queues
    from planner.survey.queues import queue_lines
    from planner.survey.snapshot import survey

    progress(0.0, "Indexing the cluster")
    world = World(objects)
    found = survey(world, lambda fraction, text: progress(0.2 + fraction * 0.4, text))
    if _holds_nul(found):
        culprit = next((describe(obj) for obj in objects if _holds_nul(obj)), "")
        raise InputError("a name or label holds a NUL character, which cannot be stored", obj=culprit)
    progress(0.7, "Compressing")
    parts = layout.split(objects) | {CATALOG: layout.encode(build_catalog(world.devices))}
    queueing = Queueing(world.cluster)
    found.summary.queues = queue_lines(queueing.kueue)
    if found.summary.queues or queueing.unread:
        parts[QUEUES] = layout.encode(describe_queues(queueing))
    device_sets = {node: _hash(devices) for node, devices in found.devices.items() if devices}
    packed = blobs.pack(parts)
    progress(0.9, "Saving")
    version = versions.show(world.cluster.version)
    return Prepared(packed, found, device_sets, version, world.cluster.now, dating.margin_of(objects))


def _holds_nul(value: object) -> bool:
    return rb"\u0000" in layout.encode(value).replace(rb"\\", b"")


def _hash(devices: list[DeviceSummary]) -> int:
    return int(layout.digest(layout.encode(devices))[:15], 16)


@transaction.atomic
def write(prepared: Prepared, snapshot: Snapshot, taken_at: datetime | None = None) -> Snapshot:
    """Fill a snapshot, new or waiting, and make it its cluster's latest unless that one is newer."""
    cluster = blobs.lock(snapshot.cluster_id)
    ids = blobs.store(cluster, prepared.parts, blobs.part_ids(cluster.latest) if cluster.latest else {})
    survey, summary = prepared.survey, prepared.survey.summary
    blob_ids = {
        node.name: (ids.pop(layout.hardware(node.name)), ids.pop(layout.occupancy(node.name))) for node in survey.nodes
    }

    snapshot.imported_at, snapshot.format_version = timezone.now(), FORMAT_VERSION
    latest = cluster.latest
    snapshot.taken_at = dating.time_of(snapshot, taken_at or prepared.taken_at, prepared.margin, latest)
    is_newest = latest is None or (snapshot.taken_at, snapshot.pk or math.inf) > (latest.taken_at, latest.pk)
    snapshot.digest = layout.digest(layout.encode(sorted((name, p.digest) for name, p in prepared.parts.items())))
    snapshot.parts = ids
    snapshot.network_device_set = prepared.device_sets.get("", 0)
    snapshot.kube_version = prepared.kube_version
    snapshot.node_count = len(survey.nodes)
    snapshot.pod_count = survey.report.read.get("Pod", 0)
    snapshot.pending_count = summary.pending_count
    snapshot.summary, snapshot.report = _plain(summary), _plain(survey.report)
    if latest and not is_newest:
        snapshot.report["suspicious"].insert(0, _plain(_older_than(latest, snapshot)))
    snapshot.usage = _usage(summary)
    snapshot.save()

    blobs.insert(
        NodeRow,
        ("snapshot_id", "hardware_id", "occupancy_id", "device_set", *NodeSummary.__struct_fields__),
        (
            (snapshot.pk, *blob_ids[node.name], prepared.device_sets.get(node.name, 0), *msgspec.structs.astuple(node))
            for node in survey.nodes
        ),
    )
    _write_devices(cluster, prepared)
    if is_newest:
        stale_reason = "" if dating.is_fresh(snapshot) else cluster.stale_reason
        Cluster.objects.filter(pk=cluster.pk).update(latest=snapshot, stale_reason=stale_reason)
        snapshot.cluster.latest, snapshot.cluster.stale_reason = snapshot, stale_reason
        snapshot_imported.send(Snapshot, snapshot=snapshot)
    return snapshot


def _older_than(latest: Snapshot, snapshot: Snapshot) -> NoteGroup:
    message = (
        f"This snapshot dates from {versions.show_time(snapshot.taken_at)}, so it joins the history. "
        f"Snapshot {latest.pk}, from {versions.show_time(latest.taken_at)}, stays the cluster's latest."
    )
    return NoteGroup("not-the-latest", 1, [Note("not-the-latest", message)])


def _write_devices(cluster: Cluster, prepared: Prepared) -> None:
    stored: set[int] = set()
    for batch in blobs.batches(prepared.device_sets.values()):
        rows = DeviceRow.objects.filter(cluster=cluster, device_set__in=batch)
        stored.update(rows.values_list("device_set", flat=True).distinct())
    blobs.insert(
        DeviceRow,
        ("cluster_id", "device_set", *DeviceSummary.__struct_fields__),
        (
            (cluster.pk, device_set, *msgspec.structs.astuple(device))
            for node, device_set in prepared.device_sets.items()
            if device_set not in stored
            for device in prepared.survey.devices[node]
        ),
    )


def _plain(value: object) -> Any:
    return layout.decode(layout.encode(value))


def _usage(summary: Summary) -> list[tuple[object, ...]]:
    """What `trends` reads. Counts that are partly unknown would mislead a chart, and are left out."""
    return [
        (pool.name, stock.category, stock.total, stock.used, stock.free, stock.unavailable)
        for pool in summary.pools
        for stock in (pool.gpus, pool.nics)
        if stock.total and not stock.unknown
    ]
