"""Everything that changes a cluster or its snapshots. Pages, REST and jobs all come through here."""

import re
from collections.abc import Mapping, Sequence
from datetime import datetime

from django.db import transaction
from django.db.models import ProtectedError, RestrictedError

from planner.accounts import audit
from planner.accounts.models import User
from planner.inventory import blobs, snapshots, uploads
from planner.inventory.models import Cluster, Snapshot
from planner.inventory.snapshots import Prepared, Progress
from planner.inventory.topologies import with_stored_topologies
from planner.jobs import services as jobs
from planner.jobs.context import storable
from planner.jobs.models import Job
from planner.kube.errors import InputError
from planner.kube.names import label_value, qualified_name
from planner.kube.objects import ObjectSet

IMPORT, ADD_TOPOLOGY, COLLECT = "import", "add-topology", "collect-garbage"

_CLUSTER_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._-]{0,99}")
_MOST_LABELS = 200


class InUse(InputError):
    """Something that cannot be deleted, because a scenario needs it or it is pinned."""


def check_cluster_name(name: str) -> str:
    if not _CLUSTER_NAME.fullmatch(name):
        advice = "use up to 100 letters, digits, dots, dashes and underscores, starting with a letter or digit"
        raise InputError(f"{name!r:.60} cannot name a cluster; {advice}", field="cluster")
    return name


def ensure_cluster(name: str) -> Cluster:
    return Cluster.objects.get_or_create(name=check_cluster_name(name))[0]


def start_import(cluster_name: str, files: Sequence[uploads.Upload], user: User | None) -> Snapshot:
    """Queue the import of (name, bytes or stream) pairs. The snapshot is not `ready` until its job succeeds."""
    check_cluster_name(cluster_name)
    if not files:
        raise InputError("no file was given", field="file")
    chunks = uploads.seal(files)
    with transaction.atomic():
        names = [storable(name)[:300] for name, _ in files]
        snapshot = Snapshot.objects.create(cluster=ensure_cluster(cluster_name), created_by=user, files=names)
        for chunk in chunks:
            chunk.snapshot = snapshot
            chunk.save()
        _enqueue(IMPORT, snapshot, user)
        audit.record(user, "started import", snapshot)
    return snapshot


def cancel_import(snapshot: Snapshot, user: User | None) -> None:
    if snapshot.job and not snapshot.ready and jobs.cancel(snapshot.job):
        audit.record(user, "cancelled import", snapshot)


def _enqueue(kind: str, snapshot: Snapshot, user: User | None) -> None:
    # In order, since each builds on what the one before it left as the latest.
    snapshot.job = jobs.enqueue(kind, snapshot.pk, user, line=f"uploads:{snapshot.cluster_id}")
    snapshot.save(update_fields=["job"])


def prepare_snapshot(objects: ObjectSet, cluster: Cluster | None = None, progress: Progress | None = None) -> Prepared:
    """All the slow work, with nothing written. Given the cluster, its stored topologies join nodes that have none."""
    if cluster:
        objects = with_stored_topologies(objects, cluster)
    return snapshots.prepare(objects, progress or (lambda fraction, text: None))


def commit(
    prepared: Prepared,
    cluster: Cluster,
    *,
    origin: str = Snapshot.Origin.LIVE,
    job: Job | None = None,
    user: User | None = None,
    taken_at: datetime | None = None,
) -> Snapshot:
    """Store a prepared snapshot, all at once."""
    return snapshots.write(prepared, Snapshot(cluster=cluster, origin=origin, job=job, created_by=user), taken_at)


@transaction.atomic
def start_topology_snapshot(cluster: Cluster, user: User | None) -> Snapshot:
    """Queue a new snapshot: the cluster's latest, with its stored topologies."""
    if cluster.latest_id is None:
        raise InputError(f"Cluster {cluster.name} has no snapshot yet. The topology will join its first one.")
    snapshot = Snapshot.objects.create(cluster=cluster, created_by=user, origin=Snapshot.Origin.TOPOLOGY)
    _enqueue(ADD_TOPOLOGY, snapshot, user)
    audit.record(user, "added topology", snapshot)
    return snapshot


def set_pinned(snapshot: Snapshot, pinned: bool, user: User | None) -> None:
    snapshot.pinned = pinned
    Snapshot.objects.filter(pk=snapshot.pk).update(pinned=pinned)
    audit.record(user, "pinned snapshot" if pinned else "unpinned snapshot", snapshot)


def set_labels(cluster: Cluster, labels: Mapping[str, str], user: User | None) -> None:
    """Labels follow Kubernetes' rules, because Placements select clusters by them."""
    if len(labels) > _MOST_LABELS:
        raise InputError(f"a cluster can have at most {_MOST_LABELS} labels", field="labels")
    for key, value in labels.items():
        if qualified_name(key):
            raise InputError(f"{key!r:.80} is not a label key such as region or example.com/tier", field="labels")
        if label_value(value):
            rule = "up to 63 letters, digits, dots, dashes and underscores, with a letter or digit at each end"
            raise InputError(f"{value!r:.80} is not a label value: {rule}", field=f"labels[{key}]")
    cluster.labels = dict(labels)
    cluster.save(update_fields=["labels"])
    audit.record(user, "set cluster labels", cluster, ", ".join(f"{key}={value}" for key, value in labels.items()))


@transaction.atomic
def delete_snapshot(snapshot: Snapshot, user: User | None) -> None:
    """Raises InUse for one that is pinned or that a scenario uses. A job then frees what only it held."""
    cancel_import(snapshot, user)  # first, because an import locks its job before its cluster
    cluster = blobs.lock(snapshot.cluster_id)
    if Snapshot.objects.filter(pk=snapshot.pk, pinned=True).exists():
        raise InUse(f"Snapshot {snapshot.pk} is pinned. Unpin it first.")
    try:
        Snapshot.objects.brief().filter(pk=snapshot.pk).delete()
    except (ProtectedError, RestrictedError):
        raise InUse(f"A scenario uses snapshot {snapshot.pk}. Delete the scenario first.") from None
    if cluster.latest_id == snapshot.pk:
        newest = cluster.snapshots.ready().order_by("-taken_at", "-pk").values_list("pk", flat=True).first()
        Cluster.objects.filter(pk=cluster.pk).update(latest=newest)
    audit.record(user, "deleted snapshot", snapshot)
    # One that is waiting will see this deletion too. One that is running may have looked already.
    if not Job.objects.filter(kind=COLLECT, subject_id=cluster.pk, state="queued").exists():
        jobs.enqueue(COLLECT, cluster.pk, user)


@transaction.atomic
def delete_cluster(cluster: Cluster, user: User | None) -> None:
    for waiting in cluster.snapshots.filter(imported_at=None).select_related("job"):
        cancel_import(waiting, user)
    blobs.lock(cluster.pk)
    if cluster.snapshots.filter(pinned=True).exists():
        raise InUse(f"Cluster {cluster.name} has a pinned snapshot. Unpin it first.")
    try:
        cluster.delete()
    except (ProtectedError, RestrictedError):
        raise InUse(f"Scenarios use snapshots of {cluster.name}. Delete them first.") from None
    audit.record(user, "deleted cluster", cluster)
