"""Clusters, their immutable snapshots, and the blobs and summary rows that hold them."""

from functools import cached_property

import msgspec
from django.conf import settings
from django.db import models
from django.urls import reverse
from django.utils import timezone

from planner.jobs.models import Job
from planner.survey.results import Report, Summary

FORMAT_VERSION = 2


class Cluster(models.Model):
    name = models.CharField(max_length=100, unique=True)
    labels = models.JSONField(default=dict, blank=True)
    is_demo = models.BooleanField(default=False)
    stale_reason = models.TextField(blank=True, help_text="Why the last scheduled import failed.")
    latest = models.ForeignKey("Snapshot", null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["name"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("cluster", args=[self.name])

    @property
    def label_texts(self) -> list[str]:
        return [f"{key}={value}" for key, value in sorted(self.labels.items())]


class SnapshotQuerySet(models.QuerySet["Snapshot"]):
    def ready(self) -> "SnapshotQuerySet":
        """Those whose import has finished. No other has any content."""
        return self.filter(imported_at__isnull=False)

    def brief(self) -> "SnapshotQuerySet":
        """For lists: without the large columns."""
        return self.defer("summary", "report", "parts")


class Snapshot(models.Model):
    """A cluster at one moment. Once it is ready, only `pinned` ever changes."""

    class Origin(models.TextChoices):
        UPLOAD = "upload"
        LIVE = "live", "Live import"
        TOPOLOGY = "topology", "Topology added"
        DEMO = "demo"

    cluster = models.ForeignKey(Cluster, on_delete=models.CASCADE, related_name="snapshots")
    job = models.ForeignKey(Job, null=True, blank=True, on_delete=models.SET_NULL, related_name="+")
    origin = models.CharField(max_length=16, choices=Origin, default=Origin.UPLOAD)
    created_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, null=True, blank=True, on_delete=models.SET_NULL, related_name="+"
    )
    created_at = models.DateTimeField(default=timezone.now)
    imported_at = models.DateTimeField(null=True, blank=True)
    taken_at = models.DateTimeField(default=timezone.now, help_text="When the cluster was in this state.")
    pinned = models.BooleanField(default=False)
    files = models.JSONField(default=list, blank=True, help_text="The names of the uploaded files.")

    format_version = models.PositiveSmallIntegerField(default=FORMAT_VERSION)
    digest = models.CharField(max_length=32, blank=True)
    parts = models.JSONField(default=dict, blank=True, help_text="Blob ids, but for those that node rows hold.")
    network_device_set = models.BigIntegerField(default=0)

    kube_version = models.CharField(max_length=8, blank=True)
    node_count = models.PositiveIntegerField(default=0)
    pod_count = models.PositiveIntegerField(default=0)
    pending_count = models.PositiveIntegerField(default=0)
    usage = models.JSONField(default=list, blank=True, help_text="Devices by pool, for the history chart.")
    summary = models.JSONField(default=dict, blank=True)
    report = models.JSONField(default=dict, blank=True)

    objects = SnapshotQuerySet.as_manager()

    class Meta:
        ordering = ["-taken_at", "-id"]
        indexes = [models.Index(fields=["cluster", "taken_at"])]

    def __str__(self) -> str:
        return f"{self.cluster.name}, snapshot {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("snapshot", args=[self.pk])

    @property
    def ready(self) -> bool:
        return self.imported_at is not None

    @property
    def state(self) -> str:
        if self.ready:
            return "succeeded"
        return self.job.state if self.job else "failed"

    @property
    def error(self) -> str:
        return self.job.error if self.job and not self.ready else ""

    @property
    def gpus_free(self) -> int | None:
        counts = [free for _, category, _, _, free, *_ in self.usage if category == "gpu"]
        return sum(counts) if counts else None

    @property
    def version_doubt(self) -> str:
        """Why `kube_version` may not be the cluster's."""
        groups = self.report.get("suspicious", ())
        return next((group["notes"][0]["message"] for group in groups if group["code"] == "version"), "")

    @cached_property
    def typed_summary(self) -> Summary:
        return msgspec.convert(self.summary, Summary)

    @cached_property
    def typed_report(self) -> Report:
        return msgspec.convert(self.report, Report)


def _blob_reference(null: bool = False) -> models.ForeignKey:
    # No index and no constraint: they would double a row's size. The cluster's lock keeps these valid.
    return models.ForeignKey(
        "Blob", null=null, on_delete=models.DO_NOTHING, db_index=False, db_constraint=False, related_name="+"
    )


class Blob(models.Model):
    """Compressed JSON, addressed by the hash of its content and shared by a cluster's snapshots."""

    cluster = models.ForeignKey(Cluster, on_delete=models.CASCADE, db_index=False, related_name="+")
    digest = models.CharField(max_length=32)
    # If set, `data` was compressed with that blob's content as its dictionary. A base has no base itself.
    base = _blob_reference(null=True)
    data = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "digest"], name="blob_once_per_cluster")]

    def __str__(self) -> str:
        return self.digest


class NodeRow(models.Model):
    """One node of one snapshot: the fields of a `NodeSummary`, and where the rest is."""

    snapshot = models.ForeignKey(Snapshot, on_delete=models.CASCADE, db_index=False, related_name="nodes")
    hardware = _blob_reference()
    occupancy = _blob_reference()
    device_set = models.BigIntegerField()

    name = models.TextField()
    pool = models.TextField()
    zone = models.TextField(blank=True)
    state = models.CharField(max_length=16)
    version = models.TextField(blank=True)
    taints = models.TextField(blank=True)
    labels_hash = models.BigIntegerField()
    cpu = models.BigIntegerField(help_text="Allocatable millicores.")
    cpu_used = models.BigIntegerField(help_text="Requested millicores.")
    memory = models.BigIntegerField(help_text="Allocatable bytes.")
    memory_used = models.BigIntegerField(help_text="Requested bytes.")
    pods = models.IntegerField()
    model = models.TextField(blank=True, help_text="The model of its GPUs.")
    gpus = models.BigIntegerField()
    gpus_used = models.FloatField()
    gpus_free = models.BigIntegerField(null=True, help_text="Null where that is unknown.")
    nics = models.BigIntegerField()
    nics_free = models.BigIntegerField(null=True, help_text="Null where that is unknown.")
    instance_type = models.TextField(blank=True)
    capacity_type = models.TextField(blank=True, help_text="Such as on-demand or spot. Empty where no label says.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["snapshot", "name"], name="node_once_per_snapshot")]

    def __str__(self) -> str:
        return self.name


class DeviceRow(models.Model):
    """A `DeviceSummary`. One node's rows form a set, named by their hash, that snapshots share."""

    cluster = models.ForeignKey(Cluster, on_delete=models.CASCADE, db_index=False, related_name="+")
    device_set = models.BigIntegerField()

    node = models.TextField(blank=True, help_text="Empty for a network-attached device.")
    node_pool = models.TextField(blank=True)
    source = models.CharField(max_length=8, help_text="dra, or plugin for a device plugin's resource.")
    driver = models.TextField()
    pool = models.TextField(blank=True)
    name = models.TextField()
    category = models.CharField(max_length=8)
    model = models.TextField(blank=True)
    memory = models.BigIntegerField(null=True)
    numa = models.BigIntegerField(null=True)
    pcie_root = models.TextField(blank=True)
    pci_address = models.TextField(blank=True)
    parent = models.TextField(blank=True, help_text="For a partition: its physical device.")
    profile = models.TextField(blank=True)
    state = models.CharField(max_length=16)
    reason = models.TextField(blank=True)
    count = models.BigIntegerField(help_text="1, or how many of a device plugin's resource the node has.")
    used = models.FloatField(help_text="From 0 to count.")
    holders = models.TextField(blank=True)

    class Meta:
        indexes = [models.Index(fields=["cluster", "device_set"])]

    def __str__(self) -> str:
        return f"{self.node}/{self.name}"

    @property
    def holder_names(self) -> list[str]:
        return self.holders.split(", ") if self.holders else []


class StoredRoster(models.Model):
    """The parts of a `Roster`, as compressed JSON. It can always be drawn up again from its snapshot."""

    snapshot = models.OneToOneField(Snapshot, on_delete=models.CASCADE, primary_key=True, related_name="+")
    version = models.PositiveSmallIntegerField()
    created_at = models.DateTimeField(default=timezone.now)
    nodes = models.BinaryField()
    pods = models.BinaryField()
    workloads = models.BinaryField()

    def __str__(self) -> str:
        return f"roster of snapshot {self.snapshot_id}"


class UploadChunk(models.Model):
    """A piece of an uploaded file, compressed and encrypted, that waits for its import job."""

    snapshot = models.ForeignKey(Snapshot, on_delete=models.CASCADE, related_name="upload_chunks")
    file_index = models.PositiveIntegerField()
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"part of file {self.file_index} of snapshot {self.snapshot_id}"


class StoredTopology(models.Model):
    """The newest NodeTopology that was pushed or uploaded for a node. It joins the cluster's later snapshots."""

    cluster = models.ForeignKey(Cluster, on_delete=models.CASCADE, db_index=False, related_name="topologies")
    node = models.CharField(max_length=253)
    data = models.BinaryField()
    received_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["cluster", "node"], name="topology_once_per_node")]

    def __str__(self) -> str:
        return self.node
