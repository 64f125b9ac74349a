"""Saving and deleting shapes, and queuing their counts."""

from django.db import IntegrityError, transaction

from planner.accounts import audit
from planner.accounts.models import User
from planner.inventory.models import Cluster, Snapshot
from planner.jobs import services as jobs
from planner.jobs.models import ACTIVE
from planner.kube.errors import InputError
from planner.scenarios.credentials import storable_draft
from planner.scenarios.models import Headroom, Shape
from planner.scenarios.plans.drafts import subject_of

HEADROOM_JOB = "headroom"
MAX_SHAPES = 30
MAX_DRAFT_CHARACTERS = 200_000


@transaction.atomic
def save_shape(cluster: Cluster, name: str, draft: str, user: User | None = None, description: str = "") -> Shape:
    """Replaces a shape of the same name. Raises InputError."""
    _check(cluster, draft)
    draft = storable_draft(draft)
    Cluster.objects.select_for_update().get(pk=cluster.pk)  # so that two saves of one name take turns
    cluster.shapes.filter(name=name).delete()
    if cluster.shapes.count() >= MAX_SHAPES:
        raise InputError(f"a cluster may have {MAX_SHAPES} shapes; delete one first", field="name")
    shape = Shape.objects.create(cluster=cluster, name=name, draft=draft, description=description[:300])
    if user:
        audit.record(user, "saved shape", shape, cluster.name)
    if cluster.latest:
        queue_counts(cluster.latest)
    return shape


def _check(cluster: Cluster, draft: str) -> None:
    from planner.scenarios.plans.asking import checked_draft  # beat loads this module, and does without the engine

    if len(draft) > MAX_DRAFT_CHARACTERS:
        raise InputError(f"the limit is {MAX_DRAFT_CHARACTERS:,} characters", field="draft")
    try:
        objects = checked_draft(cluster.latest, draft)
        subject_of(objects)
    except InputError as error:
        raise error.within(source="draft") from None
    if any(obj["kind"] == "Changes" for obj in objects):
        raise InputError("a shape cannot change the cluster, and this draft has a Changes object", field="draft")


@transaction.atomic
def delete_shape(shape: Shape, user: User | None) -> None:
    audit.record(user, "deleted shape", shape, shape.cluster.name)
    shape.delete()


def queue_counts(snapshot: Snapshot) -> None:
    """One job, for the cluster's shapes that have not been counted on this snapshot."""
    rows = Headroom.objects.filter(snapshot=snapshot)
    uncounted = Shape.objects.filter(cluster=snapshot.cluster_id).exclude(pk__in=rows.values("shape"))
    if missing := list(uncounted.values_list("pk", flat=True)):
        try:
            with transaction.atomic():
                job = jobs.enqueue(HEADROOM_JOB, snapshot.pk)
                Headroom.objects.bulk_create(Headroom(snapshot=snapshot, shape_id=pk, job=job) for pk in missing)
        except IntegrityError:
            pass  # another request was quicker, or the shape has just gone


def counts_on(snapshot: Snapshot) -> list[Headroom]:
    """A row for each of the cluster's shapes. Where no count was queued, it is not a stored one."""
    rows = {row.shape_id: row for row in Headroom.objects.filter(snapshot=snapshot).select_related("job")}
    found = []
    for shape in Shape.objects.filter(cluster=snapshot.cluster_id).defer("draft"):
        found.append(rows.get(shape.pk) or Headroom(snapshot=snapshot))
        found[-1].shape = shape
    return found


def count_again(snapshot: Snapshot) -> None:
    """Queue the counts that failed, and those of shapes saved since the snapshot was the newest."""
    Headroom.objects.filter(snapshot=snapshot, count=None).exclude(job__state__in=ACTIVE).delete()
    queue_counts(snapshot)
