"""Thinning a cluster's history of live imports."""

from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from django.utils import timezone

from planner.inventory import services as inventory
from planner.inventory.models import Snapshot
from planner.jobs.models import ACTIVE
from planner.live.models import Source

IMPORTS_LISTED = 500


def surplus(source: Source, history: Iterable[tuple[int, datetime]], now: datetime) -> list[int]:
    """Of (id, time) pairs, the ids to delete. Each day and week keeps its first, so the choice never changes later."""
    unwanted, days, weeks = [], set(), set()
    for pk, taken_at in sorted(history, key=lambda entry: entry[1]):
        day = taken_at.astimezone(UTC).date()
        age = (now - taken_at) / timedelta(days=1)
        week = day.isocalendar()[:2]
        is_daily = age <= source.keep_daily_days and day not in days
        is_weekly = age <= source.keep_weekly_days and week not in weeks
        if age <= source.keep_all_days or is_daily or is_weekly:
            days.add(day)
            weeks.add(week)
        else:
            unwanted.append(pk)
    return unwanted


def thin(source: Source) -> None:
    """Spares uploads, the cluster's latest, and snapshots that are pinned or that a scenario uses."""
    snapshots = Snapshot.objects.ready().filter(cluster=source.cluster, origin=Snapshot.Origin.LIVE)
    for pk in surplus(source, snapshots.values_list("pk", "taken_at"), timezone.now()):
        if snapshot := snapshots.brief().filter(pk=pk, pinned=False).exclude(cluster__latest=pk).first():
            with suppress(inventory.InUse):
                inventory.delete_snapshot(snapshot, None)


def shorten_list(source: Source) -> None:
    """Forget the oldest entries of the list of imports. Their snapshots are not touched."""
    if too_old := source.imports()[IMPORTS_LISTED:].first():
        source.imports().filter(pk__lte=too_old.pk).exclude(state__in=ACTIVE).delete()
