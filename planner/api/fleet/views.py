"""REST routes of hubs, and of the fleet's part of a run."""

from typing import Any

import msgspec
from django.http import Http404
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from planner.accounts.access import user_of
from planner.api.common import Conflict, queried, validated
from planner.api.scenarios.serializers import RunSerializer, yaml_text
from planner.engine.fleet.groups import placement_decisions
from planner.engine.fleet.overview import overview
from planner.engine.fleet.selecting import is_object_name
from planner.fleets import drafts, fits, hubs
from planner.inventory.models import Cluster, Snapshot
from planner.kube.kinds import Obj
from planner.scenarios import selectors
from planner.scenarios.models import Run


class HubSerializer(serializers.Serializer):
    name = serializers.CharField()
    snapshot = serializers.IntegerField(allow_null=True, help_text="Null for the stand-in until it is stored.")


class ScoreOptionsSerializer(serializers.Serializer):
    name = serializers.CharField(required=False, help_text="Of the AddOnPlacementScores. Default: stowplan-fit.")
    valid_hours = serializers.IntegerField(required=False, min_value=1, max_value=8760, help_text="Default: for ever.")

    def validate_name(self, name: str) -> str:
        if not is_object_name(name):
            raise serializers.ValidationError("Use lowercase letters, digits, '-' and '.'.")
        return name


def _snapshot(name: str) -> Snapshot | None:
    try:
        return hubs.snapshot_of(name)
    except Cluster.DoesNotExist:
        raise Http404 from None


def _answered(pk: int) -> Run:
    run = get_object_or_404(selectors.runs(), pk=pk)
    if not run.has_answer:
        raise Conflict(f"Run {pk} has no simulation's answer: it asks {run.question}, and is {run.state}.")
    return run


def _listed(objects: list[Obj]) -> Response:
    return Response({"apiVersion": "v1", "kind": "List", "items": objects})


class HubList(generics.ListAPIView):
    """The hubs, and last the stand-in hub that the imported clusters make."""

    role = "viewer"
    serializer_class = HubSerializer
    filter_backends = ()

    def get_queryset(self) -> Any:
        found = [{"name": cluster.name, "snapshot": cluster.latest_id} for cluster in hubs.hubs()]
        return [*found, {"name": hubs.STAND_IN, "snapshot": None}]


class HubDetail(APIView):
    role = "viewer"

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, name: str) -> Response:
        """Its sets, clusters and placements. A cluster's `snapshot` is its own latest one, where there is one."""
        snapshot = _snapshot(name)
        found = msgspec.to_builtins(overview(hubs.fleet_objects(snapshot), snapshot.taken_at if snapshot else None))
        members = hubs.members(cluster["name"] for cluster in found["clusters"])
        for cluster in found["clusters"]:
            cluster["snapshot"] = members[cluster["name"]].latest_id if cluster["name"] in members else None
        return Response({"name": name, "snapshot": snapshot and snapshot.pk, **found})


class HubSnapshot(APIView):
    role = "viewer"

    @extend_schema(request=None, responses=HubSerializer)
    def post(self, request: Request, name: str) -> Response:
        """The snapshot to draft a scenario on. For the stand-in, this stores the clusters and labels of the moment."""
        return Response({"name": name, "snapshot": (_snapshot(name) or hubs.store_stand_in(user_of(request))).pk})


class WhichSerializer(serializers.Serializer):
    draft = yaml_text(help_text="A pod, a workload or a claim, with the templates that it needs.")


class WhichClusters(APIView):
    role = write_role = "viewer"

    @extend_schema(request=WhichSerializer, responses={201: RunSerializer})
    def post(self, request: Request) -> Response:
        """Try a workload on every imported cluster. The run's `fleet-fit/` has each cluster's outcome."""
        run = drafts.try_everywhere(validated(WhichSerializer, request)["draft"], user_of(request))
        return Response(RunSerializer(run).data, status.HTTP_201_CREATED)


class RunDecisions(APIView):
    role = "viewer"

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int) -> Response:
        """A List of the PlacementDecisions of the drafted and re-queued placements."""
        return _listed([obj for each in _answered(pk).answer.placements for obj in placement_decisions(each)])


class RunFit(APIView):
    role = "viewer"

    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int) -> Response:
        """The draft's workload on each cluster that its Placements could choose. Poll until `pending` is 0."""
        return self._show(_answered(pk))

    @extend_schema(request=None, responses={202: OpenApiTypes.OBJECT})
    def post(self, request: Request, pk: int) -> Response:
        """Try again where a job failed or was cancelled, or a cluster has a newer snapshot."""
        fits.start_fits(run := _answered(pk), user_of(request))
        return self._show(run, status.HTTP_202_ACCEPTED)

    @extend_schema(responses={200: OpenApiTypes.OBJECT})
    def delete(self, request: Request, pk: int) -> Response:
        """Cancel the jobs that have not ended."""
        fits.cancel_fits(run := _answered(pk))
        return self._show(run)

    def _show(self, run: Run, code: int = status.HTTP_200_OK) -> Response:
        return Response({"pending": fits.pending(run), "placements": msgspec.to_builtins(fits.compared(run))}, code)


class RunScores(APIView):
    role = "viewer"

    @extend_schema(parameters=[ScoreOptionsSerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int) -> Response:
        """That fit, as a List of AddOnPlacementScores. 409 while clusters are still being tried."""
        options = queried(ScoreOptionsSerializer, request)
        run = _answered(pk)
        if waiting := fits.pending(run):
            raise Conflict(f"The workload is still being tried on {waiting} of the clusters.")
        return _listed(fits.scores(run, **options))
