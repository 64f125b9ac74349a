"""A source, its imports and a connection test, as REST shows them. Credentials can only be written."""

from typing import Any

from rest_framework import serializers

from planner.jobs.models import Job
from planner.live.editing import MOST_DAYS
from planner.live.models import Source
from planner.sources.live.kubeconfig import KUBECONFIG_BYTES


def _secret(help_text: str) -> serializers.CharField:
    return serializers.CharField(
        write_only=True, required=False, allow_blank=True, max_length=KUBECONFIG_BYTES, help_text=help_text
    )


class LiveImportSerializer(serializers.ModelSerializer):
    snapshot = serializers.IntegerField(
        source="snapshot_id", read_only=True, allow_null=True, help_text="What it made, while that is kept."
    )

    class Meta:
        model = Job
        fields = ["id", "state", "progress", "error", "snapshot", "created_at", "started_at", "finished_at"]
        read_only_fields = fields


class SourceSerializer(serializers.ModelSerializer):
    cluster = serializers.CharField(max_length=100, help_text="Its name. The cluster is created if it is new.")
    token = _secret("For the method `token`.")
    ca = _secret("For the method `token`: PEM, or PEM in base64.")
    kubeconfig = _secret("For the method `kubeconfig`: the file's text.")
    stale_reason = serializers.CharField(source="cluster.stale_reason", read_only=True)
    last_import = LiveImportSerializer(read_only=True, allow_null=True)

    class Meta:
        model = Source
        fields = [
            *("cluster", "method", "server", "ca", "token", "kubeconfig", "mounted_file", "context", "kubelet_configs"),
            *("schedule", "next_run_at", "last_import", "stale_reason"),
            *("keep_all_days", "keep_daily_days", "keep_weekly_days"),
        ]
        read_only_fields = ["next_run_at"]
        extra_kwargs: dict[str, dict[str, Any]] = {
            # In a form body, DRF would take a missing checkbox for false.
            "kubelet_configs": {"allow_null": True},
            **{name: {"max_value": MOST_DAYS} for name in fields if name.startswith("keep_")},
        }


class ConnectionTestSerializer(SourceSerializer):
    cluster = serializers.CharField(
        max_length=100, required=False, help_text="If it has a source, that supplies the fields left out."
    )

    class Meta(SourceSerializer.Meta):
        fields = SourceSerializer.Meta.fields[: SourceSerializer.Meta.fields.index("schedule")]


class KindAccessSerializer(serializers.Serializer):
    kind = serializers.CharField()
    access = serializers.ChoiceField(["read", "forbidden", "unreadable", "not-served"])
    reason = serializers.CharField(allow_blank=True, help_text="Why it is unreadable.")
    api_version = serializers.CharField(allow_blank=True)
    count = serializers.IntegerField(allow_null=True)
    effect = serializers.CharField(allow_blank=True, help_text="What a forbidden or unreadable kind makes unknown.")


class ConnectionReportSerializer(serializers.Serializer):
    server = serializers.CharField()
    server_version = serializers.CharField(allow_blank=True)
    kinds = KindAccessSerializer(many=True)
    kubelet_config = serializers.ChoiceField(["read", "forbidden", "unreachable", "not-tried"])
