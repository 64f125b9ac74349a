"""Hash-addressed blobs, and the removal of what no snapshot uses.

Whoever writes or deletes a cluster's blobs holds that cluster's lock until the transaction ends, so a collection
never sees an import's blobs without the rows that refer to them.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import zstandard
from django.db import connection, models, transaction
from django.http import Http404

from planner.inventory import layout
from planner.inventory.models import Blob, Cluster, DeviceRow, NodeRow, Snapshot

T = TypeVar("T")

_LEVEL = 6
_BATCH = 900  # older SQLite takes 999 parameters


class SnapshotGone(Http404):
    """The snapshot was deleted while it was being read."""


class Packed(NamedTuple):
    digest: str
    data: bytes


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    listed = list(items)
    for start in range(0, len(listed), _BATCH):
        yield listed[start : start + _BATCH]


def insert(model: type[models.Model], columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """A tenth of the time of `bulk_create`, which matters while SQLite's one write lock is held."""
    quote = connection.ops.quote_name
    names, marks = ", ".join(map(quote, columns)), ", ".join(["%s"] * len(columns))
    with connection.cursor() as cursor:
        cursor.executemany(f"INSERT INTO {quote(model._meta.db_table)} ({names}) VALUES ({marks})", list(rows))


def lock(cluster_id: int) -> Cluster:
    """SQLite has no row locks, but there every transaction already holds the write lock."""
    return Cluster.objects.select_for_update(no_key=connection.features.has_select_for_no_key_update).get(pk=cluster_id)


def pack(parts: Mapping[str, bytes]) -> dict[str, Packed]:
    compress = zstandard.ZstdCompressor(level=_LEVEL).compress
    return {name: Packed(layout.digest(content), compress(content)) for name, content in parts.items()}


def _dictionary(content: bytes) -> zstandard.ZstdCompressionDict:
    return zstandard.ZstdCompressionDict(content, dict_type=zstandard.DICT_TYPE_RAWCONTENT)


def store(cluster: Cluster, parts: Mapping[str, Packed], earlier: Mapping[str, int]) -> dict[str, int]:
    """Each part's blob id. A changed part is kept as its difference from the `earlier` blob of the same name."""
    ids = _ids(cluster, {part.digest for part in parts.values()})
    new = {part.digest: name for name, part in parts.items() if part.digest not in ids}
    decompress = zstandard.ZstdDecompressor().decompress
    for names in batches(new.values()):
        before = Blob.objects.filter(pk__in=[earlier[name] for name in names if name in earlier])
        base_of = {pk: base or pk for pk, base in before.values_list("pk", "base_id")}
        bases = read(set(base_of.values()))
        rows = []
        for name in names:
            digest, data = parts[name]
            base = base_of.get(earlier.get(name, 0))
            if base:
                against = zstandard.ZstdCompressor(level=_LEVEL, dict_data=_dictionary(bases[base]))
                difference = against.compress(decompress(data))
                # Past half, a new base serves the snapshots to come better.
                if len(difference) * 2 < len(data):
                    data = difference
                else:
                    base = None
            rows.append((cluster.pk, digest, base, data))
        insert(Blob, ("cluster_id", "digest", "base_id", "data"), rows)
    ids |= _ids(cluster, new)
    return {name: ids[part.digest] for name, part in parts.items()}


def _ids(cluster: Cluster, digests: Iterable[str]) -> dict[str, int]:
    found: dict[str, int] = {}
    for batch in batches(digests):
        found.update(Blob.objects.filter(cluster=cluster, digest__in=batch).values_list("digest", "pk"))
    return found


def read(ids: Collection[int]) -> dict[int, bytes]:
    """The content of each blob."""
    decompress = zstandard.ZstdDecompressor().decompress
    found = {}
    for batch in batches(ids):
        for pk, data, base in Blob.objects.filter(pk__in=batch).values_list("pk", "data", "base__data"):
            if base is None:
                found[pk] = decompress(data)
            else:
                found[pk] = zstandard.ZstdDecompressor(dict_data=_dictionary(decompress(base))).decompress(data)
    if len(found) < len(set(ids)):
        raise SnapshotGone("The snapshot has been deleted.")
    return found


def rewrite(contents: Mapping[int, bytes], base_of: Mapping[int, int | None]) -> None:
    """Give blobs another content under their ids and digests. A base must come with all that were based on it."""
    for pk, content in contents.items():
        base = base_of[pk]
        against = zstandard.ZstdCompressor(level=_LEVEL, dict_data=_dictionary(contents[base]) if base else None)
        Blob.objects.filter(pk=pk).update(data=against.compress(content))


def part_ids(snapshot: Snapshot) -> dict[str, int]:
    """The blob id of every part of a snapshot."""
    ids = dict(snapshot.parts)
    for name, hardware, occupancy in snapshot.nodes.values_list("name", "hardware_id", "occupancy_id"):
        ids[layout.hardware(name)], ids[layout.occupancy(name)] = hardware, occupancy
    return ids


@transaction.atomic
def collect_garbage(cluster_id: int) -> int:
    """Delete the cluster's blobs and device rows that no snapshot uses, and say how many went."""
    lock(cluster_id)
    nodes = NodeRow.objects.filter(snapshot__cluster_id=cluster_id)
    used = set(nodes.values_list("hardware_id", flat=True).distinct())
    used.update(nodes.values_list("occupancy_id", flat=True).distinct())
    used_sets = set(nodes.values_list("device_set", flat=True).distinct())
    for parts, device_set in Snapshot.objects.filter(cluster_id=cluster_id).values_list("parts", "network_device_set"):
        used.update(parts.values())
        used_sets.add(device_set)

    base_of = dict(Blob.objects.filter(cluster_id=cluster_id).values_list("pk", "base_id"))
    unused = base_of.keys() - used - {base_of.get(pk) for pk in used}
    devices = DeviceRow.objects.filter(cluster_id=cluster_id)
    unused_sets = set(devices.values_list("device_set", flat=True).distinct()) - used_sets
    deleted = sum(Blob.objects.filter(pk__in=batch).delete()[0] for batch in batches(unused))
    return deleted + sum(devices.filter(device_set__in=batch).delete()[0] for batch in batches(unused_sets))
