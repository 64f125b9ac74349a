"""Reading stored snapshots. Unless it says otherwise, a function reads a few blobs and may run in a request."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import msgspec
from django.db.models import Exists, OuterRef, Q, QuerySet

from planner.inventory import blobs, layout, rescrubbing
from planner.inventory.models import FORMAT_VERSION, Cluster, DeviceRow, NodeRow, Snapshot
from planner.kube.errors import InputError
from planner.kube.kinds import KINDS, Obj
from planner.kube.objects import ObjectSet, SnapshotInfo

# Every Django process loads this module, so the engine is imported only by the functions that need it.
if TYPE_CHECKING:
    from planner.engine.dra.catalog import DeviceCatalog
    from planner.questions.queues import QueuesAnswer

CATALOG, QUEUES = "catalog", "queues"
_ON_NODES = layout.NAMED_AFTER_NODE | {"Pod", "ResourceSlice", "ResourceClaim"}
_BESIDE_A_NODE = ("DeviceClass", "DeviceTaintRule", "ResourceClass", "PerformanceProfile")


def clusters() -> QuerySet[Cluster]:
    """The clusters to show: not those that exist only because of an import that has not succeeded."""
    has_imports = Exists(Snapshot.objects.filter(cluster=OuterRef("pk")))
    return Cluster.objects.filter(Q(latest__isnull=False) | ~has_imports).select_related("latest")


def node_rows(snapshot: Snapshot) -> QuerySet[NodeRow]:
    return NodeRow.objects.filter(snapshot=snapshot).order_by("name")


def device_rows(snapshot: Snapshot) -> QuerySet[DeviceRow]:
    on_nodes = NodeRow.objects.filter(snapshot=snapshot).values_list("device_set")
    attached = Snapshot.objects.filter(pk=snapshot.pk).order_by().values_list("network_device_set")
    rows = DeviceRow.objects.filter(cluster_id=snapshot.cluster_id, device_set__in=on_nodes.union(attached, all=True))
    return rows.order_by("node", "pk")


def _read(snapshot: Snapshot, ids: dict[str, int]) -> dict[str, bytes]:
    if snapshot.format_version > FORMAT_VERSION:
        raise InputError(f"Snapshot {snapshot.pk} was stored by a newer Stowplan; upgrade this one to read it.")
    content = blobs.read(set(ids.values()))
    if snapshot.format_version < FORMAT_VERSION:
        content = {pk: rescrubbing.rescrubbed(part) for pk, part in content.items()}
    return {name: content[pk] for name, pk in ids.items()}


def _parts(snapshot: Snapshot) -> dict[str, int]:
    if not snapshot.ready:
        raise InputError(f"Snapshot {snapshot.pk} has not been imported.")
    return snapshot.parts


def _named(snapshot: Snapshot, *names: str) -> dict[str, int]:
    return {name: _parts(snapshot)[name] for name in names}


def _buckets(snapshot: Snapshot, kinds: Iterable[str]) -> dict[str, int]:
    return _named(snapshot, *(name for kind in kinds for name in layout.buckets_of(kind, snapshot.parts)))


def _assemble(snapshot: Snapshot, ids: dict[str, int], kinds: Iterable[str] = KINDS) -> ObjectSet:
    """The objects of these kinds in some of a snapshot's parts."""
    parts = _read(snapshot, ids | _named(snapshot, layout.INFO))
    wanted = set(kinds)
    objects = ObjectSet()
    objects.info = msgspec.json.decode(parts.pop(layout.INFO), type=SnapshotInfo)
    decoded: list[dict[str, Any]] = [layout.decode(content) for content in parts.values()]
    needed = layout.shape_buckets(decoded if "Pod" in wanted else (), len(_buckets(snapshot, ["shapes"])))
    shapes = layout.Shapes(_read(snapshot, _named(snapshot, *needed)).values())
    for part in decoded:
        for kind in wanted.intersection(part):
            layout.fill(objects, kind, part[kind], shapes)
    return objects


def node_objects(snapshot: Snapshot, name: str) -> ObjectSet:
    """One node with its pods, claims, devices and topology, and the device classes. Raises NodeRow.DoesNotExist."""
    hardware, occupancy = snapshot.nodes.values_list("hardware_id", "occupancy_id").get(name=name)
    ids = {layout.hardware(name): hardware, layout.occupancy(name): occupancy} | _named(snapshot, layout.SHARED)
    objects = _assemble(snapshot, ids | _buckets(snapshot, _BESIDE_A_NODE))
    # A claim that holds nothing here is stored elsewhere, and must not look as if the dump lacked it.
    for namespace, claim in {(pod.namespace, use.claim) for pod in objects.pods.values() for use in pod.claims}:
        is_absent = claim and not objects.get("ResourceClaim", claim, namespace)
        if is_absent and (found := find_object(snapshot, "ResourceClaim", claim, namespace)):
            objects.put(found)
    return objects


def cluster_objects(snapshot: Snapshot, kinds: Iterable[str]) -> ObjectSet:
    """Every object of some kinds. Kinds that are stored with their nodes cost a whole snapshot: workers only."""
    kinds = list(kinds)
    if _ON_NODES.isdisjoint(kinds):
        return _assemble(snapshot, _buckets(snapshot, kinds), kinds)
    ids = {name: pk for name, pk in blobs.part_ids(snapshot).items() if layout.holds_objects(name)}
    return _assemble(snapshot, ids, kinds)


def find_object(snapshot: Snapshot, kind: str, name: str, namespace: str = "") -> Obj | None:
    """One object. Pods that have a node, and ResourceSlices, are not indexed: `node_objects` has them."""
    if kind not in KINDS:
        return None
    namespace = (namespace or "default") if KINDS[kind].namespaced else ""
    key, ids = f"{namespace}/{name}", {}
    if buckets := len(_buckets(snapshot, [kind])):
        ids = _named(snapshot, layout.bucket(kind, key, buckets))
    home = layout.hardware(name) if kind in layout.NAMED_AFTER_NODE else ""
    if kind == "ResourceClaim":
        home = layout.decode(_part(snapshot, layout.CLAIM_HOMES)).get(key, "")
    if home == layout.SHARED:
        ids |= _named(snapshot, home)
    elif home:
        column, _, node = home.partition("/")
        if blob := snapshot.nodes.filter(name=node).values_list(f"{column}_id", flat=True).first():
            ids[home] = blob
    return _assemble(snapshot, ids, [kind]).get(kind, name, namespace) if ids else None


def _part(snapshot: Snapshot, name: str) -> bytes:
    return _read(snapshot, _named(snapshot, name))[name]


def device_catalog(snapshot: Snapshot) -> "DeviceCatalog":
    """The classes, attributes and values that the claim form offers."""
    from planner.engine.dra.catalog import DeviceCatalog

    return msgspec.json.decode(_part(snapshot, CATALOG), type=DeviceCatalog)


def queues(snapshot: Snapshot) -> "QueuesAnswer":
    """The cohort tree and the waiting jobs."""
    from planner.questions.queues import QueuesAnswer

    if QUEUES not in _parts(snapshot):
        return QueuesAnswer()
    return msgspec.json.decode(_part(snapshot, QUEUES), type=QueuesAnswer)


def every_object(snapshot: Snapshot) -> ObjectSet:
    """Workers only, through `worlds`."""
    return layout.join(_read(snapshot, _parts(snapshot) | blobs.part_ids(snapshot)))
