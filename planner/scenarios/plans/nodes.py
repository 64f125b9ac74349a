"""What a form needs to know of a snapshot's nodes, from their summary rows and a few samples."""

import re
from collections.abc import Callable, Mapping
from difflib import get_close_matches
from functools import lru_cache, wraps
from typing import Any, TypeVar

from django.db.models import Count, Min, Q
from django.db.models.functions import Coalesce

from planner.inventory import blobs, layout
from planner.inventory.models import Snapshot
from planner.kube.errors import InputError
from planner.kube.kinds import HOSTNAME, ZONE, Obj, labels_of
from planner.survey.pools import POOL_LABELS

T = TypeVar("T")

_MOST_SAMPLES = 60
# These name a pool only for want of a better label, so the nodes of other pools have them too.
_HARDWARE_LABELS = ("node.kubernetes.io/instance-type", "nvidia.com/gpu.product")
_DOMAIN_WORDS = ("clique", "nvlink", "block", "rack", "zone")


def kept(read: Callable[[Snapshot], T]) -> Callable[[Snapshot], T]:
    """Keep what was read from a few snapshots, which never change. Callers must not change it either."""

    @lru_cache(maxsize=4)
    def by_digest(snapshot: Snapshot, digest: str) -> T:  # a deleted snapshot's id may be given out again
        return read(snapshot)

    return wraps(read)(lambda snapshot: by_digest(snapshot, snapshot.digest))


def _distinct(snapshot: Snapshot, column: str) -> list[str]:
    rows = snapshot.nodes.exclude(**{column: ""}).order_by(column)
    return list(rows.values_list(column, flat=True).distinct()[:200])


@kept
def pools(snapshot: Snapshot) -> list[str]:
    return _distinct(snapshot, "pool")


@kept
def zones(snapshot: Snapshot) -> list[str]:
    return _distinct(snapshot, "zone")


KIND_FIELDS = ("pool", "instance_type", "capacity_type", "zone", "model", "gpus", "nics", "cpu", "memory")


@kept
def kinds(snapshot: Snapshot) -> list[Any]:
    """For each kind of node in each zone, one to copy, with its own figures. Those with the most GPUs come first."""
    groups = snapshot.nodes.values(*KIND_FIELDS).annotate(
        count=Count("pk"), name=Coalesce(Min("name", filter=Q(state="ready")), Min("name"))
    )
    found: dict[tuple[object, ...], list[Any]] = {}
    for group in groups.order_by("-count", "-gpus", "name")[:1_000]:
        alike = found.setdefault(tuple(group[name] for name in (*KIND_FIELDS[:5], "cpu")), [])
        if usual := next((each for each in alike if _stands_for(each, group)), None):
            usual["count"] += group["count"]
        else:
            alike.append(group)
    listed = [group for alike in found.values() for group in alike]
    return sorted(listed, key=lambda k: (-k["gpus"], k["pool"], k["instance_type"], -k["count"], k["zone"]))


def _stands_for(usual: Mapping[str, Any], rarer: Mapping[str, Any]) -> bool:
    """Like machines differ a little in memory, and a rarer one that has lost a device is not another kind."""
    return abs(usual["memory"] - rarer["memory"]) <= usual["memory"] // 50 and usual["gpus"] >= rarer["gpus"]


@kept
def sample_labels(snapshot: Snapshot) -> list[tuple[str, dict[str, str]]]:
    """The pool and labels of one node for each pool and GPU model."""
    firsts = snapshot.nodes.values("pool", "model").annotate(first=Min("pk")).order_by("pool", "model")
    chosen = snapshot.nodes.filter(pk__in=[group["first"] for group in firsts[:_MOST_SAMPLES]])
    rows = list(chosen.order_by("-gpus", "pool").values_list("pool", "hardware_id"))
    content = blobs.read({blob for _, blob in rows})
    return [(pool, labels_of(layout.decode(content[blob])["Node"][0])) for pool, blob in rows]


def domain_labels(snapshot: Snapshot) -> list[str]:
    """Label keys, with those first that name the tightest domains."""

    def rank(key: str) -> tuple[int, str]:
        return next((i for i, word in enumerate(_DOMAIN_WORDS) if word in key.lower()), len(_DOMAIN_WORDS)), key

    return sorted({key for _, labels in sample_labels(snapshot) for key in labels}, key=rank)[:100]


def check_domain_label(snapshot: Snapshot, key: str, draft: str) -> None:
    """Raises InputError if no node has the label, and the draft, which could give it to some, does not mention it."""
    if not snapshot.node_count or re.search(rf"(?<![\w./-]){re.escape(key)}(?![\w./-])", draft):
        return
    if any(key in labels for _, labels in sample_labels(snapshot)):
        return
    for batch in blobs.batches(snapshot.nodes.values_list("hardware_id", flat=True)):
        mentioning = (part for part in blobs.read(set(batch)).values() if f'"{key}"'.encode() in part)
        if any(key in labels_of(layout.decode(part)["Node"][0]) for part in mentioning):
            return
    close = get_close_matches(key, domain_labels(snapshot), 1)
    raise InputError(f"No node has the label {key}." + (f" Did you mean {close[0]}?" if close else ""))


def label_pairs(snapshot: Snapshot) -> list[str]:
    """Some selectors to offer, with those of pools first."""
    pairs = {pair for _, labels in sample_labels(snapshot) for pair in labels.items() if pair[0] != HOSTNAME}
    return [f"{key}={value}" for key, value in sorted(pairs, key=lambda p: (p[0] not in POOL_LABELS, p))][:100]


def names(snapshot: Snapshot, noun: str) -> set[str]:
    """Of every node, pool or zone."""
    return set(snapshot.nodes.order_by().values_list("name" if noun == "node" else noun, flat=True).distinct())


def named(snapshot: Snapshot, names: list[str]) -> Obj:
    """This and the next two give a Changes step's `nodes` or `selector`."""
    for batch in blobs.batches(names):
        present = set(snapshot.nodes.filter(name__in=batch).values_list("name", flat=True))
        if missing := next((name for name in batch if name not in present), None):
            raise InputError(f"the snapshot has no node {missing}")
    return {"nodes": names}


def in_zone(snapshot: Snapshot, zone: str) -> Obj:
    if not snapshot.nodes.filter(zone=zone).exists():
        raise InputError(f"the snapshot has no zone {zone}")
    return {"selector": {ZONE: zone}}


def in_pool(snapshot: Snapshot, pool: str) -> Obj:
    """By label where one names the pool, so that a rerun on a newer snapshot finds its newer nodes."""
    members = snapshot.nodes.filter(pool=pool)
    if not members.exists():
        raise InputError(f"the snapshot has no pool {pool}")
    samples = sample_labels(snapshot)
    if len(samples) < _MOST_SAMPLES:
        for key in POOL_LABELS:
            exact = all((labels.get(key) == pool) == (own == pool) for own, labels in samples)
            if exact and key not in _HARDWARE_LABELS:
                return {"selector": {key: pool}}
    return {"nodes": list(members.order_by("name").values_list("name", flat=True))}
