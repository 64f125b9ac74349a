"""REST views for clusters and snapshots."""

from typing import Any

import django_filters
import msgspec
from django.db.models import QuerySet
from django.http import HttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import generics, status
from rest_framework.exceptions import NotFound
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from planner.accounts.access import user_of
from planner.api.common import Conflict, queried, validated
from planner.api.inventory import serializers
from planner.inventory import filters, history, selectors, services
from planner.inventory.models import Cluster, DeviceRow, NodeRow, Snapshot
from planner.render.spreadsheet import CSV_TYPE, csv_text
from planner.survey.diff import CSV_HEADER

_SNAPSHOTS = Snapshot.objects.select_related("cluster", "job")
_METHODS = ["get", "patch", "delete", "head", "options"]


def imported(pk: int) -> Snapshot:
    snapshot = generics.get_object_or_404(_SNAPSHOTS, pk=pk)
    if not snapshot.ready:
        raise Conflict(f"Snapshot {pk} has no content: its import's state is {snapshot.state}.")
    return snapshot


def _cluster(name: str) -> Cluster:
    return generics.get_object_or_404(Cluster.objects.all(), name=name)


class ClusterList(generics.ListAPIView):
    """The clusters, each with the id of its latest snapshot."""

    role = "viewer"
    serializer_class = serializers.ClusterSerializer
    queryset = selectors.clusters().select_related(None)


class ClusterDetail(generics.RetrieveUpdateDestroyAPIView):
    """One cluster. Planners may set its labels; only admins may delete it."""

    role = "viewer"
    serializer_class = serializers.ClusterSerializer
    http_method_names = _METHODS

    @property
    def write_role(self) -> str:
        return "admin" if self.request.method == "DELETE" else "planner"

    def get_object(self) -> Cluster:
        return _cluster(self.kwargs["name"])

    def perform_update(self, serializer: Any) -> None:
        if "labels" in serializer.validated_data:
            services.set_labels(serializer.instance, serializer.validated_data["labels"], user_of(self.request))

    def perform_destroy(self, instance: Cluster) -> None:
        try:
            services.delete_cluster(instance, user_of(self.request))
        except services.InUse as error:
            raise Conflict(str(error)) from None


@extend_schema(parameters=[serializers.HistoryQuery])
class ClusterHistory(generics.ListAPIView):
    """Used and free devices of each pool over time, with a straight-line estimate of when they run out."""

    role = "viewer"
    serializer_class = serializers.TrendSerializer
    filter_backends = ()

    def get_queryset(self) -> Any:
        query = queried(serializers.HistoryQuery, self.request)
        return history.cluster_trends(_cluster(self.kwargs["name"]), query["days"])


class SnapshotFilter(django_filters.FilterSet):
    cluster = django_filters.CharFilter("cluster__name")
    pinned = django_filters.BooleanFilter()


class SnapshotList(generics.ListAPIView):
    """Snapshots, newest first, with the imports that are under way or have failed."""

    role = "viewer"
    serializer_class = serializers.SnapshotSerializer
    queryset = Snapshot.objects.brief().select_related("cluster", "job")
    filterset_class = SnapshotFilter
    parser_classes = [MultiPartParser]

    @extend_schema(request=serializers.UploadSerializer, responses={201: serializers.SnapshotSerializer})
    def post(self, request: Request) -> Response:
        """Import files and archives as one snapshot. Poll it until its state is succeeded or failed."""
        upload = validated(serializers.UploadSerializer, request)
        files = [(file.name, file) for file in upload["file"]]
        snapshot = services.start_import(upload["cluster"], files, user_of(request))
        return Response(self.get_serializer(snapshot).data, status.HTTP_201_CREATED)


class SnapshotDetail(generics.RetrieveUpdateDestroyAPIView):
    """The import's state and, once it has succeeded, the summary and the report. Only `pinned` can be changed."""

    role = "viewer"
    serializer_class = serializers.SnapshotDetailSerializer
    queryset = _SNAPSHOTS
    http_method_names = _METHODS

    def perform_update(self, serializer: Any) -> None:
        if "pinned" in serializer.validated_data:
            serializer.instance = imported(serializer.instance.pk)
            services.set_pinned(serializer.instance, serializer.validated_data["pinned"], user_of(self.request))

    def perform_destroy(self, instance: Snapshot) -> None:
        try:
            services.delete_snapshot(instance, user_of(self.request))
        except services.InUse as error:
            raise Conflict(str(error)) from None


class SnapshotCancel(generics.GenericAPIView):
    role = "planner"
    serializer_class = serializers.SnapshotSerializer
    queryset = _SNAPSHOTS

    @extend_schema(request=None)
    def post(self, request: Request, pk: int) -> Response:
        """Cancel the import, unless it has ended."""
        services.cancel_import(self.get_object(), user_of(request))
        return Response(self.get_serializer(self.get_object()).data)


class NodeList(generics.ListAPIView):
    """A snapshot's nodes."""

    role = "viewer"
    serializer_class = serializers.NodeRowSerializer
    filterset_class = filters.NodeFilter

    def get_queryset(self) -> QuerySet[NodeRow]:
        return selectors.node_rows(imported(self.kwargs["pk"])) if "pk" in self.kwargs else NodeRow.objects.none()


class DeviceList(generics.ListAPIView):
    """A snapshot's DRA devices and partitions, and one entry for each device-plugin resource of each node."""

    role = "viewer"
    serializer_class = serializers.DeviceRowSerializer
    filterset_class = filters.DeviceFilter

    def get_queryset(self) -> QuerySet[DeviceRow]:
        return selectors.device_rows(imported(self.kwargs["pk"])) if "pk" in self.kwargs else DeviceRow.objects.none()


class SnapshotDiffView(generics.GenericAPIView):
    role = "viewer"

    @extend_schema(
        parameters=[serializers.DiffQuery],
        responses={(200, "application/json"): serializers.SnapshotDiffSerializer, (200, "text/csv"): str},
    )
    def get(self, request: Request, pk: int) -> HttpResponse:
        """What changed between another snapshot and this one."""
        query = queried(serializers.DiffQuery, request)
        after = imported(pk)
        chosen = query.get("before")
        before = imported(chosen) if chosen else history.previous(after)
        if before is None:
            raise NotFound(f"Snapshot {pk} is its cluster's first. Name another with ?before=ID.")
        diff = history.compare(before, after)
        if query["format"] == "csv":
            save_as = f'attachment; filename="snapshot-{before.pk}-to-{pk}.csv"'
            return HttpResponse(
                csv_text(CSV_HEADER, diff.csv_rows()), CSV_TYPE, headers={"Content-Disposition": save_as}
            )
        return HttpResponse(msgspec.json.encode(diff), "application/json")
