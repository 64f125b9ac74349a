"""The topology that was pushed or uploaded for a node, and how it joins later snapshots."""

from collections.abc import Iterable
from datetime import datetime

import zstandard
from django.db import transaction
from django.utils import timezone

from planner.accounts import audit
from planner.accounts.models import User
from planner.inventory import layout
from planner.inventory.models import Cluster, StoredTopology
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, name_of
from planner.kube.objects import ObjectSet
from planner.kube.topology.edit import marked, overlaid, without_marked
from planner.kube.topology.read import check_topology


@transaction.atomic
def store_topologies(cluster: Cluster, topologies: Iterable[Obj]) -> list[str]:
    """Keep NodeTopology objects for the cluster's next snapshots, each laid over its node's last. Gives the nodes."""
    nodes = []
    for topology in ObjectSet(topologies).of("NodeTopology"):
        node = name_of(topology)
        if not isinstance(node, str) or len(node) > 253 or not node.isprintable():
            raise InputError(f"{node!r:.60} is not a node's name", obj="NodeTopology", field="metadata.name")
        check_topology(topology)  # a bad one would fail every later import
        row, _ = StoredTopology.objects.select_for_update().get_or_create(cluster=cluster, node=node)
        merged = overlaid(_unpacked(row.data) if row.data else None, topology)
        row.data = zstandard.compress(layout.encode(merged))
        row.received_at = timezone.now()
        row.save()
        nodes.append(node)
    return nodes


def remove_topology(cluster: Cluster, node: str, user: User | None) -> bool:
    """Keep what was stored for a node out of later snapshots. Says whether there was any."""
    removed, _ = cluster.topologies.filter(node=node).delete()
    if removed:
        audit.record(user, "removed topology", cluster, node)
    return bool(removed)


def _unpacked(data: bytes | memoryview) -> Obj:
    return layout.decode(zstandard.decompress(bytes(data)))


def with_stored_topologies(objects: ObjectSet, cluster: Cluster, *, since: datetime | None = None) -> ObjectSet:
    """Where a node has a topology of its own, that counts as the newer, unless the stored one arrived after `since`."""
    joined = objects.copy()
    for topology in objects.of("NodeTopology"):  # what joined an earlier snapshot may have been removed since
        if rest := without_marked(topology, cluster.name):
            joined.put(rest)
        else:
            joined.remove("NodeTopology", name_of(topology))
    for node, data, received_at in cluster.topologies.order_by("node").values_list("node", "data", "received_at"):
        if objects.get("Node", node):
            own = joined.get("NodeTopology", node)
            stored = marked(_unpacked(data), cluster.name)
            stored_is_newer = since and received_at > since
            joined.put(overlaid(own, stored) if stored_is_newer or own is None else overlaid(stored, own))
    return joined
