"""A cluster over time: its trend, and the difference between two snapshots. Both read only summary rows."""

from datetime import timedelta

from planner.inventory.models import Cluster, Snapshot
from planner.survey.diff import DiffSide, SnapshotDiff, diff_snapshots
from planner.survey.results import NodeSummary
from planner.survey.trend import Trend, trends

DEFAULT_DAYS, MOST_DAYS = 90, 3650
_MOST_POINTS = 120


def cluster_trends(cluster: Cluster, days: int = DEFAULT_DAYS) -> list[Trend]:
    """Over the days up to the newest snapshot. A long history is sampled evenly."""
    moments = list(cluster.snapshots.ready().values_list("pk", "taken_at"))
    recent = [pk for pk, taken_at in moments if moments[0][1] - taken_at <= timedelta(days=days)]
    chosen = Snapshot.objects.filter(pk__in=recent[:: len(recent) // _MOST_POINTS + 1])
    return trends(chosen.order_by("taken_at", "pk").values_list("pk", "taken_at", "usage"))


def previous(snapshot: Snapshot) -> Snapshot | None:
    earlier = snapshot.cluster.snapshots.ready().filter(taken_at__lte=snapshot.taken_at)
    return earlier.exclude(taken_at=snapshot.taken_at, pk__gte=snapshot.pk).first()


def compare(before: Snapshot, after: Snapshot) -> SnapshotDiff:
    return diff_snapshots(_side(before), _side(after))


def _side(snapshot: Snapshot) -> DiffSide:
    rows = snapshot.nodes.values_list(*NodeSummary.__struct_fields__)
    return DiffSide(snapshot.typed_summary, snapshot.typed_report.read, [NodeSummary(*row) for row in rows])
