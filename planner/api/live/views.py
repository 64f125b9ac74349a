"""REST routes for live sources."""

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_view
from rest_framework import generics, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer

from planner.accounts.access import user_of
from planner.api.common import Conflict, validated
from planner.api.live import serializers
from planner.jobs.models import Job, State
from planner.jobs.services import AlreadyActive
from planner.kube.errors import InputError
from planner.live import services
from planner.live.models import Source

_SOURCES = Source.objects.select_related("cluster")


@extend_schema(tags=["sources"])
@extend_schema_view(
    get=extend_schema(summary="List live sources"),
    post=extend_schema(summary="Connect a cluster, and start its first import"),
)
class SourceList(generics.ListCreateAPIView):
    role, write_role = "viewer", "admin"
    queryset = _SOURCES
    serializer_class = serializers.SourceSerializer

    def perform_create(self, serializer: BaseSerializer) -> None:
        fields = serializer.validated_data
        serializer.instance = services.create_source(fields["cluster"], fields, user_of(self.request))


@extend_schema(tags=["sources"])
@extend_schema_view(
    get=extend_schema(summary="Get a source, with its last and next import"),
    patch=extend_schema(summary="Change a source's connection, schedule or retention"),
    delete=extend_schema(summary="Remove a source, keeping the cluster's snapshots"),
)
class SourceDetail(generics.RetrieveUpdateDestroyAPIView):
    role, write_role = "viewer", "admin"
    http_method_names = ["get", "patch", "delete", "head", "options"]
    queryset = _SOURCES
    serializer_class = serializers.SourceSerializer
    lookup_field, lookup_url_kwarg = "cluster__name", "name"

    def perform_update(self, serializer: BaseSerializer) -> None:
        fields, name = serializer.validated_data, self.kwargs["name"]
        if fields.get("cluster", name) != name:
            raise InputError("a source cannot move to another cluster", field="cluster")
        serializer.instance = services.update_source(self.get_object(), fields, user_of(self.request))

    def perform_destroy(self, instance: Source) -> None:
        services.delete_source(instance, user_of(self.request))


@extend_schema(tags=["sources"])
@extend_schema_view(
    get=extend_schema(
        summary="List a source's imports, newest first",
        parameters=[OpenApiParameter("state", str, enum=State.values)],
    )
)
class ImportList(generics.ListAPIView):
    role = "viewer"
    queryset = Job.objects.none()
    serializer_class = serializers.LiveImportSerializer

    def source(self) -> Source:
        return get_object_or_404(_SOURCES, cluster__name=self.kwargs["name"])

    def get_queryset(self) -> QuerySet[Job]:
        imports = self.source().imports()
        state = self.request.query_params.get("state")
        if state and state not in State.values:
            raise InputError(f"choose one of {', '.join(State.values)}", field="state")
        return imports.filter(state=state) if state else imports

    @extend_schema(summary="Import now", request=None, responses={202: serializers.LiveImportSerializer})
    def post(self, request: Request, name: str) -> Response:
        source = self.source()
        try:
            job = services.import_now(source, user_of(request))
        except AlreadyActive:
            raise Conflict(f"An import of {name} is already under way.") from None
        return Response(self.get_serializer(source.imports().get(pk=job.pk)).data, status.HTTP_202_ACCEPTED)


class ConnectionTest(generics.GenericAPIView):
    role = "admin"
    serializer_class = serializers.ConnectionTestSerializer

    @extend_schema(
        tags=["sources"],
        summary="Test a connection without saving it",
        responses=serializers.ConnectionReportSerializer,
    )
    def post(self, request: Request) -> Response:
        fields = validated(serializers.ConnectionTestSerializer, request)
        source = _SOURCES.filter(cluster__name=fields.get("cluster", "")).first() or Source()
        return Response(services.try_connection(source, fields, user_of(request)))
