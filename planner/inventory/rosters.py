"""A snapshot's roster is drawn up by a job when someone first looks, so that imports do not pay for it."""

from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from functools import lru_cache
from typing import Any, Generic, TypeVar

import msgspec
import zstandard
from django.db.models import F, Q
from django.utils import timezone

from planner.inventory.blobs import SnapshotGone
from planner.inventory.models import Snapshot, StoredRoster
from planner.jobs import services as jobs
from planner.jobs.models import ACTIVE, Job, State
from planner.survey.roster.results import NodeEntry, PodEntry, Roster, WorkloadEntry

T = TypeVar("T")

DRAW_UP = "roster"
VERSION = 2  # of the rows' layout; a roster of another is drawn up again
_FAILED = (State.FAILED, State.CANCELLED)
_KEPT, _RETRY_AFTER = timedelta(days=1), timedelta(minutes=1)


def is_there(snapshot: Snapshot) -> bool:
    return StoredRoster.objects.filter(snapshot=snapshot, version=VERSION).exists()


def job_for(snapshot: Snapshot) -> Job | None:
    """The job that draws it up, started unless one is under way or has just failed. None if the roster is there."""
    if is_there(snapshot):
        return None
    own = Job.objects.filter(kind=DRAW_UP, subject_id=snapshot.pk).order_by("-pk")
    if not own.filter(Q(state__in=ACTIVE) | Q(state__in=_FAILED, finished_at__gt=timezone.now() - _RETRY_AFTER)):
        with suppress(jobs.AlreadyActive):
            jobs.enqueue(DRAW_UP, snapshot.pk, key=f"{DRAW_UP}:{snapshot.pk}")
    return own.first()


def packed(snapshot: Snapshot, roster: Roster) -> StoredRoster:
    parts = {
        name: zstandard.compress(msgspec.json.encode(rows)) for name, rows in msgspec.structs.asdict(roster).items()
    }
    return StoredRoster(snapshot=snapshot, version=VERSION, **parts)


def forget_old() -> None:
    old = StoredRoster.objects.filter(created_at__lt=timezone.now() - _KEPT)
    old.exclude(snapshot__cluster__latest=F("snapshot")).only("pk").delete()


class Rows(Generic[T]):
    """Shared between a process's requests, so never change `all`."""

    def __init__(self, rows: list[T]) -> None:
        self.all = rows
        self._texts: list[str] | None = None

    def matching(self, words: list[str], text_of: Callable[[T], str]) -> list[T]:
        if not words:
            return self.all
        if self._texts is None:
            self._texts = [text_of(row).lower() for row in self.all]
        texts = self._texts
        numbers = list(range(len(self.all)))
        for word in words:
            numbers = [number for number in numbers if word in texts[number]]
        return [self.all[number] for number in numbers]


def nodes(snapshot: Snapshot) -> Rows[NodeEntry]:
    return _rows(snapshot.pk, snapshot.digest, "nodes", list[NodeEntry])


def pods(snapshot: Snapshot) -> Rows[PodEntry]:
    return _rows(snapshot.pk, snapshot.digest, "pods", list[PodEntry])


def workloads(snapshot: Snapshot) -> Rows[WorkloadEntry]:
    return _rows(snapshot.pk, snapshot.digest, "workloads", list[WorkloadEntry])


@lru_cache(maxsize=3)
def _rows(pk: int, digest: str, part: str, into: Any) -> Rows:
    """The digest is only a part of the cache's key: an id can come again in a restored database."""
    data = StoredRoster.objects.filter(snapshot_id=pk, version=VERSION).values_list(part, flat=True).first()
    if data is None:
        raise SnapshotGone("The snapshot has been deleted.")
    return Rows(msgspec.json.decode(zstandard.decompress(bytes(data)), type=into))
