"""How a snapshot's objects are split into named parts, and joined again.

A part holds JSON. "hardware/NODE" and "occupancy/NODE" hold one node's objects, "shared" the devices and claims
that belong to no single node, "KIND/N" a bucket of the other objects of a kind, and "shapes/N" a bucket of pod specs.
"""

import hashlib
import string
import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from planner.kube.errors import Note
from planner.kube.kinds import Obj, dig
from planner.kube.objects import Key, ObjectSet, SnapshotInfo
from planner.kube.pods import Pod, PodShape, shared_labels, shared_shape

INFO = "info"
NOTES = "notes"
ORDER = "order"
SHARED = "shared"
CLAIM_HOMES = "claim-homes"
NAMED_AFTER_NODE = frozenset({"Node", "CSINode", "NodeTopology", "NodeResourceTopology"})
_PER_BUCKET = 256
_SHAPE_ID = 20

encode = msgspec.json.Encoder().encode
decode = msgspec.json.Decoder().decode
_canonical = msgspec.json.Encoder(order="sorted").encode
_decode_lazily = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:32]


def hardware(node: str) -> str:
    return f"hardware/{node}"


def occupancy(node: str) -> str:
    return f"occupancy/{node}"


def buckets_of(prefix: str, names: Iterable[str]) -> list[str]:
    return [name for name in names if name.startswith(f"{prefix}/")]


def bucket(prefix: str, key: str, buckets: int) -> str:
    return f"{prefix}/{zlib.crc32(key.encode()) % buckets}"


def is_shape_id(key: str) -> bool:
    return len(key) == _SHAPE_ID and set(key) <= set(string.hexdigits)


def _bucket_count(size: int) -> int:
    """A power of two, so that it seldom changes between snapshots."""
    return 1 << (size // _PER_BUCKET).bit_length()


def _text(key: Key) -> str:
    return "/".join(key)


def split(objects: ObjectSet) -> dict[str, bytes]:
    nodes = {name for _, name in objects.by_kind.get("Node", ())}
    parts: dict[str, dict[str, Any]] = {SHARED: {}}
    for node in nodes:
        parts[hardware(node)], parts[occupancy(node)] = {}, {}

    shapes: dict[PodShape, str] = {}
    homes = _homes(objects, nodes)
    placed: dict[str, list[str]] = {}
    for kind, keyed in _keyed(objects):
        home_of = homes.get(kind, {})
        buckets = _bucket_count(len(keyed) - len(home_of))
        if len(keyed) > len(home_of):
            parts |= {f"{kind}/{number}": {} for number in range(buckets)}
        names = [home_of.get(key) or bucket(kind, _text(key), buckets) for key in keyed]
        for name, item in zip(names, keyed.values(), strict=True):
            parts[name].setdefault(kind, []).append(_pod_record(item, shapes) if kind == "Pod" else item)
        # An API server lists by "namespace/name", and that order costs nothing to keep.
        if (keys := [_text(key) for key in keyed]) != sorted(keys):
            placed[kind] = names

    position = {name: index for index, name in enumerate(sorted(parts))}
    parts[ORDER] = {kind: [position[name] for name in names] for kind, names in placed.items()}
    parts[CLAIM_HOMES] = {_text(key): home for key, home in homes["ResourceClaim"].items()}
    parts[INFO] = msgspec.to_builtins(objects.info)
    parts[NOTES] = {"notes": objects.notes, "skipped": dict(objects.skipped)}
    buckets = _bucket_count(len(shapes) * 8)  # small, because a node's page reads one for each of its pods
    parts |= {f"shapes/{number}": {} for number in range(buckets)}
    for shape, shape_id in sorted(shapes.items(), key=lambda item: item[1]):
        parts[bucket("shapes", shape_id, buckets)][shape_id] = (shape.spec, shape.resized)
    return {name: encode(content) for name, content in parts.items()}


def _keyed(objects: ObjectSet) -> Iterator[tuple[str, Mapping[Key, Any]]]:
    yield from sorted(objects.by_kind.items())
    yield "Pod", objects.pods


def _pod_record(pod: Pod, shapes: dict[PodShape, str]) -> tuple[Any, ...]:
    if pod.shape not in shapes:
        shapes[pod.shape] = digest(_canonical((pod.shape.spec, pod.shape.resized)))[:_SHAPE_ID]
    return (shapes[pod.shape], pod.namespace, pod.name, pod.node, pod.labels, pod.own_spec, pod.metadata, pod.status)


def _homes(objects: ObjectSet, nodes: set[str]) -> dict[str, dict[Key, str]]:
    """The part of each object that does not go in a bucket of its kind."""
    homes: dict[str, dict[Key, str]] = {
        kind: {key: hardware(key[1]) for key in objects.by_kind.get(kind, ()) if key[1] in nodes}
        for kind in NAMED_AFTER_NODE
    }
    homes["Pod"] = {key: occupancy(pod.node) for key, pod in objects.pods.items() if pod.node in nodes}

    # A pool stays whole, so that one node's objects never show it as incomplete.
    slices = objects.by_kind.get("ResourceSlice", {})
    pool_nodes: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for obj in slices.values():
        pool_nodes[_pool(obj)].add(_slice_node(obj))
    local = {pool: min(found) for pool, found in pool_nodes.items() if len(found) == 1 and found <= nodes}
    homes["ResourceSlice"] = {
        key: hardware(local[_pool(obj)]) if _pool(obj) in local else SHARED for key, obj in slices.items()
    }
    homes["ResourceClaim"] = {}
    for key, claim in objects.by_kind.get("ResourceClaim", {}).items():
        if allocation := dig(claim, "status", "allocation"):
            found = _claim_nodes(allocation, local)
            homes["ResourceClaim"][key] = occupancy(min(found)) if len(found) == 1 and found <= nodes else SHARED
    return homes


def _slice_node(obj: Obj) -> str:
    return str(dig(obj, "spec", "nodeName") or obj.get("nodeName") or "")  # 1.30 has no spec


def _pool(obj: Obj) -> tuple[str, str]:
    driver = dig(obj, "spec", "driver") or obj.get("driverName")
    return str(driver), str(dig(obj, "spec", "pool", "name") or _slice_node(obj))


def _claim_nodes(allocation: Obj, local: dict[tuple[str, str], str]) -> set[str]:
    results = dig(allocation, "devices", "results") or ()
    handles = allocation.get("resourceHandles") or ()
    by_pool = {local.get((str(dig(result, "driver")), str(dig(result, "pool"))), "") for result in results}
    return by_pool | {str(dig(handle, "structuredData", "nodeName") or "") for handle in handles}


def holds_objects(name: str) -> bool:
    return name == SHARED or ("/" in name and not name.startswith("shapes/"))


class Shapes:
    """Pod specs by id, each decoded when it is first asked for."""

    def __init__(self, buckets: Iterable[bytes]) -> None:
        self._raw = {shape_id: raw for content in buckets for shape_id, raw in _decode_lazily(content).items()}
        self._made: dict[str, PodShape] = {}

    def pod(self, record: list[Any]) -> Pod:
        shape_id, namespace, name, node, labels, own_spec, metadata, status = record
        if shape_id not in self._made:
            self._made[shape_id] = shared_shape(*decode(self._raw[shape_id]))
        return Pod(namespace, name, node, shared_labels(labels), self._made[shape_id], own_spec, metadata, status)


def shape_buckets(decoded: Iterable[Obj], buckets: int) -> set[str]:
    """The parts that hold the specs of these parts' pods."""
    return {bucket("shapes", record[0], buckets) for part in decoded for record in part.get("Pod", ())}


def fill(objects: ObjectSet, kind: str, items: Iterable[Any], shapes: Shapes) -> None:
    if kind == "Pod":
        objects.pods.update((pod.key, pod) for pod in map(shapes.pod, items))
    else:
        for obj in items:
            objects.put(obj)


def join(parts: Mapping[str, bytes]) -> ObjectSet:
    """The set that `split` was given, with each kind in its order."""
    objects = ObjectSet()
    objects.info = msgspec.json.decode(parts[INFO], type=SnapshotInfo)
    notes = decode(parts[NOTES])
    objects.notes = msgspec.convert(notes["notes"], list[Note])
    objects.skipped = Counter(notes["skipped"])
    shapes = Shapes(parts[name] for name in buckets_of("shapes", parts))
    order = decode(parts[ORDER])

    queues: defaultdict[str, dict[int, Iterator[Any]]] = defaultdict(dict)
    for index, name in enumerate(sorted(filter(holds_objects, parts))):
        for kind, items in decode(parts[name]).items():
            queues[kind][index] = iter(items)
    for kind, by_part in sorted(queues.items()):
        if kind in order:
            fill(objects, kind, (next(by_part[index]) for index in order[kind]), shapes)
            continue
        fill(objects, kind, (item for items in by_part.values() for item in items), shapes)
        keyed: dict[Key, Any] = objects.pods if kind == "Pod" else objects.by_kind[kind]
        for key in sorted(keyed, key=_text):
            keyed[key] = keyed.pop(key)
    return objects
