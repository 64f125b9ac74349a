"""Runs that belong to no scenario. Anyone may start one, and it is deleted after a week."""

from datetime import timedelta

from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from planner.accounts.models import User
from planner.engine.wording import spoken_time
from planner.inventory.models import Cluster, Snapshot
from planner.jobs.models import ACTIVE
from planner.kube.errors import InputError
from planner.scenarios import services
from planner.scenarios.models import Run

KEPT = timedelta(days=7)
# The workers are shared with the runs that planners start.
MOST_WAITING = 50


class Unanswerable(InputError):
    """The question is sound, but cannot be asked now."""


def newest_snapshot(cluster: Cluster, max_age: timedelta | None = None) -> Snapshot:
    snapshot = cluster.latest
    if snapshot is None:
        raise Unanswerable(f"{cluster.name} has no snapshot yet")
    age = timezone.now() - snapshot.taken_at
    if max_age is not None and age > max_age:
        raise Unanswerable(
            f"the newest snapshot of {cluster.name} is {spoken_time(age)} old, and the limit is {spoken_time(max_age)}"
        )
    return snapshot


def check_turn(user: User | None) -> None:
    own = Run.objects.filter(Q(scenario=None) | Q(detail_of__isnull=False), created_by=user)
    if own.filter(job__state__in=ACTIVE).count() >= MOST_WAITING:
        raise Unanswerable(f"you have {MOST_WAITING} questions waiting already; ask again once some are answered")


@transaction.atomic
def start(
    name: str,
    snapshot: Snapshot,
    question: str,
    draft: str,
    params: services.Settings,
    options: services.Settings,
    user: User | None,
) -> Run:
    check_turn(user)
    return services.start_run(None, question, params, options, user, snapshot=snapshot, draft=draft, name=name)


@transaction.atomic
def forget_old() -> None:
    old = Run.objects.filter(scenario=None, created_at__lt=timezone.now() - KEPT)
    if pks := list(old.values_list("pk", flat=True)[:500]):
        services.delete_runs(Run.objects.filter(pk__in=pks))
