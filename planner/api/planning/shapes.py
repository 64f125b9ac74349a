"""REST routes of saved shapes, and of their headroom."""

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import generics, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import BaseSerializer
from rest_framework.views import APIView

from planner.accounts.access import user_of
from planner.api.planning.serializers import HeadroomSerializer, ShapeSerializer
from planner.inventory.models import Cluster, Snapshot
from planner.scenarios import shapes
from planner.scenarios.models import Shape


class _OfCluster(generics.GenericAPIView):
    role = "viewer"
    serializer_class = ShapeSerializer
    queryset = Shape.objects.all()
    filter_backends = ()

    def cluster(self) -> Cluster:
        return get_object_or_404(Cluster, name=self.kwargs["name"])

    def get_queryset(self) -> QuerySet[Shape]:
        if getattr(self, "swagger_fake_view", False):
            return Shape.objects.none()
        return Shape.objects.filter(cluster=self.cluster())


class ShapeList(_OfCluster, generics.ListCreateAPIView):
    """A cluster's saved workload shapes. Saving a name again replaces that shape."""

    def perform_create(self, serializer: BaseSerializer) -> None:
        serializer.instance = shapes.save_shape(self.cluster(), user=user_of(self.request), **serializer.validated_data)


class ShapeDetail(_OfCluster, generics.RetrieveDestroyAPIView):
    """One saved shape."""

    def perform_destroy(self, instance: Shape) -> None:
        shapes.delete_shape(instance, user_of(self.request))


class HeadroomList(APIView):
    role = "viewer"

    @extend_schema(responses=HeadroomSerializer(many=True))
    def get(self, request: Request, pk: int) -> Response:
        """How many more of each saved shape fit. Each new snapshot, and each new shape, is counted by itself."""
        snapshot = get_object_or_404(Snapshot.objects.ready().brief(), pk=pk)
        return Response(HeadroomSerializer(shapes.counts_on(snapshot), many=True).data)

    @extend_schema(request=None, responses={202: HeadroomSerializer(many=True)})
    def post(self, request: Request, pk: int) -> Response:
        """Count the shapes that are uncounted on this snapshot, or whose count failed."""
        snapshot = get_object_or_404(Snapshot.objects.ready().brief(), pk=pk)
        shapes.count_again(snapshot)
        return Response(HeadroomSerializer(shapes.counts_on(snapshot), many=True).data, status.HTTP_202_ACCEPTED)
