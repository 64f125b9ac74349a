"""Finding the cluster or snapshot that a URL names."""

from django.shortcuts import get_object_or_404

from planner.inventory.models import Cluster, Snapshot


def cluster_or_404(name: str) -> Cluster:
    return get_object_or_404(Cluster.objects.select_related("latest"), name=name)


def snapshot_or_404(pk: int, *, ready: bool = True) -> Snapshot:
    snapshots = Snapshot.objects.ready() if ready else Snapshot.objects.all()
    return get_object_or_404(snapshots.select_related("cluster", "job", "created_by"), pk=pk)
