"""REST views: a snapshot's pods and workloads."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from planner.api.common import Conflict, queried
from planner.api.inventory.views import imported
from planner.inventory import roster_filters, rosters
from planner.inventory.roster_filters import RosterList


class _EntrySerializer(serializers.Serializer):
    namespace = serializers.CharField()
    name = serializers.CharField()
    priority = serializers.IntegerField(allow_null=True)
    created = serializers.CharField(allow_blank=True)
    cpu = serializers.IntegerField(help_text="Requested millicores.")
    memory = serializers.IntegerField(help_text="Requested bytes.")
    gpus = serializers.IntegerField(help_text="The physical GPUs that it holds, whole or in part.")
    devices = serializers.CharField(allow_blank=True)


class PodEntrySerializer(_EntrySerializer):
    state = serializers.CharField(help_text=", ".join(roster_filters.POD_STATES))
    node = serializers.CharField(allow_blank=True)
    owner = serializers.CharField(allow_blank=True, help_text="Its outermost controller, as Deployment/web.")


class WorkloadEntrySerializer(_EntrySerializer):
    kind = serializers.CharField()
    pods = serializers.IntegerField(help_text="Those that have a node. The amounts are theirs.")
    pending = serializers.IntegerField()
    nodes = serializers.IntegerField()


class RosterSerializer(serializers.Serializer):
    ready = serializers.BooleanField()
    error = serializers.CharField(allow_blank=True, help_text="Why it failed. It is tried again after a minute.")


class DrawUp(APIView):
    role = write_role = "viewer"

    @extend_schema(operation_id="snapshots_roster_draw_up", request=None, responses=RosterSerializer)
    def post(self, request: Request, pk: int) -> Response:
        """Draw up the lists of pods and workloads. Ask again until they are `ready`."""
        job = rosters.job_for(imported(pk))
        return Response({"ready": job is None, "error": job.error if job else ""})


def _query_of(listing: RosterList) -> type[serializers.Serializer]:
    fields: dict[str, Any] = {name: serializers.CharField(required=False) for name in listing.exact}
    fields["q"] = serializers.CharField(required=False, max_length=200, help_text="Words that must all occur.")
    orders = [*listing.columns, *(f"-{column}" for column in listing.columns)]
    fields["sort"] = serializers.ChoiceField(orders, required=False, help_text="With - for descending.")
    return type(f"{listing.noun.capitalize()}Query", (serializers.Serializer,), fields)


class _RosterList(generics.ListAPIView):
    role = "viewer"
    filter_backends = ()
    listing: RosterList

    def list(self, request: Request, *args: Any, **kwargs: Any) -> Response:
        snapshot = imported(kwargs["pk"])
        query = queried(_query_of(self.listing), request)
        if not rosters.is_there(snapshot):
            raise Conflict(f"This list is not drawn up yet. POST to snapshots/{snapshot.pk}/roster/ until it is ready.")
        page = self.paginate_queryset(self.listing.find(snapshot, query))
        return self.get_paginated_response(self.get_serializer(page, many=True).data)


@extend_schema(parameters=[_query_of(roster_filters.PODS)])
class PodList(_RosterList):
    """A snapshot's pods, once its roster is drawn up."""

    listing, serializer_class = roster_filters.PODS, PodEntrySerializer


@extend_schema(parameters=[_query_of(roster_filters.WORKLOADS)])
class WorkloadList(_RosterList):
    """A snapshot's outermost controllers, and pods without one, once its roster is drawn up."""

    listing, serializer_class = roster_filters.WORKLOADS, WorkloadEntrySerializer
