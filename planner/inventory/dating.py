"""When a snapshot was taken, and so where it stands in its cluster's history."""

from datetime import UTC, datetime, timedelta

from planner.inventory.models import Snapshot
from planner.kube.kinds import dig
from planner.kube.objects import ObjectSet

# A time outside these bounds is a placeholder or a wrong clock, and would wreck the cluster's history.
_EARLIEST = datetime(2014, 1, 1, tzinfo=UTC)
_CLOCK_SKEW = timedelta(days=1)
_HEARTBEAT = timedelta(minutes=10)  # a kubelet reports every five
_QUIET = timedelta(days=1)


def margin_of(objects: ObjectSet) -> timedelta:
    """How long after its newest timestamp a dump may have been taken."""
    if objects.info.taken_at:
        return timedelta()
    conditions = (each for node in objects.of("Node") for each in dig(node, "status", "conditions") or ())
    return _HEARTBEAT if any(each.get("lastHeartbeatTime") for each in conditions) else _QUIET


def time_of(snapshot: Snapshot, stated: datetime | None, margin: timedelta, latest: Snapshot | None) -> datetime:
    """Before the latest snapshot's time only if its content shows that it is the older one."""
    arrived = snapshot.created_at
    moment = min(stated, arrived) if stated and _EARLIEST < stated < arrived + _CLOCK_SKEW else arrived
    if latest is None or moment >= latest.taken_at or snapshot.origin == Snapshot.Origin.TOPOLOGY:
        return moment
    if snapshot.origin == Snapshot.Origin.LIVE:
        return latest.taken_at
    if latest.taken_at in (latest.created_at, latest.imported_at):  # that one had no time of its own
        return arrived
    return latest.taken_at if moment + margin >= latest.taken_at else moment


def is_fresh(snapshot: Snapshot) -> bool:
    """Whether it ends a cluster's being stale. Added topology leaves the rest as old as it was."""
    return snapshot.origin != Snapshot.Origin.TOPOLOGY and snapshot.created_at - snapshot.taken_at < _QUIET
