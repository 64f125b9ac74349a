"""Clusters, snapshots, nodes and devices as JSON."""

from rest_framework import serializers

from planner.inventory import history
from planner.inventory.models import Cluster, DeviceRow, NodeRow, Snapshot
from planner.jobs.models import State
from planner.survey.results import DeviceSummary, NodeSummary


class ClusterSerializer(serializers.ModelSerializer):
    labels = serializers.DictField(child=serializers.CharField(allow_blank=True), help_text="Replaces them all.")

    class Meta:
        model = Cluster
        fields = ["name", "labels", "is_demo", "stale_reason", "latest", "created_at"]
        read_only_fields = ["name", "is_demo", "stale_reason", "latest", "created_at"]


class SnapshotSerializer(serializers.ModelSerializer):
    cluster = serializers.CharField(source="cluster.name", read_only=True)
    state = serializers.ChoiceField(State.choices, read_only=True)
    error = serializers.CharField(read_only=True, help_text="Why the import failed; otherwise empty.")
    progress = serializers.SerializerMethodField(help_text="From 0 to 1.")
    progress_text = serializers.SerializerMethodField()

    class Meta:
        model = Snapshot
        read_only_fields = [
            *("id", "cluster", "state", "error", "progress", "progress_text", "origin", "files"),
            *("created_at", "imported_at", "taken_at", "kube_version", "node_count", "pod_count", "pending_count"),
        ]
        fields = [*read_only_fields, "pinned"]

    def get_progress(self, snapshot: Snapshot) -> float:
        if snapshot.ready:
            return 1.0
        return snapshot.job.progress if snapshot.job else 0.0

    def get_progress_text(self, snapshot: Snapshot) -> str:
        return snapshot.job.progress_text if snapshot.job and not snapshot.ready else ""


class SnapshotDetailSerializer(SnapshotSerializer):
    summary = serializers.DictField(read_only=True, help_text="totals, pools, pending and numa; empty until imported.")
    report = serializers.DictField(read_only=True, help_text="read, skipped, suspicious, forbidden and not_served.")

    class Meta(SnapshotSerializer.Meta):
        fields = [*SnapshotSerializer.Meta.fields, "summary", "report"]


class UploadSerializer(serializers.Serializer):
    cluster = serializers.CharField(max_length=100, help_text="Created if it is new.")
    file = serializers.ListField(child=serializers.FileField(allow_empty_file=True), min_length=1)


class NodeRowSerializer(serializers.ModelSerializer):
    class Meta:
        model = NodeRow
        fields = [name for name in NodeSummary.__struct_fields__ if name != "labels_hash"]


class DeviceRowSerializer(serializers.ModelSerializer):
    class Meta:
        model = DeviceRow
        fields = DeviceSummary.__struct_fields__


class HistoryQuery(serializers.Serializer):
    days = serializers.IntegerField(min_value=1, max_value=history.MOST_DAYS, default=history.DEFAULT_DAYS)


class TrendPointSerializer(serializers.Serializer):
    snapshot = serializers.IntegerField()
    taken_at = serializers.DateTimeField()
    total = serializers.IntegerField()
    used = serializers.FloatField()
    free = serializers.IntegerField(help_text="Wholly free devices.")
    room = serializers.FloatField(help_text="What is free, counting what is left of shared devices.")


class TrendSerializer(serializers.Serializer):
    pool = serializers.CharField()
    category = serializers.ChoiceField(["gpu", "nic"])
    points = TrendPointSerializer(many=True)
    per_day = serializers.FloatField(allow_null=True, help_text="The least-squares slope of `used`.")
    runs_out_at = serializers.DateTimeField(allow_null=True, help_text="A straight-line estimate.")
    estimate = serializers.CharField()


class DiffQuery(serializers.Serializer):
    before = serializers.IntegerField(
        min_value=1, required=False, help_text="Default: the cluster's previous snapshot."
    )
    format = serializers.ChoiceField(["json", "csv"], default="json")


class SnapshotDiffSerializer(serializers.Serializer):
    summary = serializers.CharField()
    totals = serializers.ListField(child=serializers.DictField(), help_text="Each has field, before and after.")
    kinds = serializers.ListField(child=serializers.DictField(), help_text="As totals.")
    pools = serializers.ListField(child=serializers.DictField(), help_text="Each has name, change and fields.")
    devices = serializers.ListField(child=serializers.DictField(), help_text="As pools.")
    nodes = serializers.ListField(child=serializers.DictField(), help_text="As pools.")
