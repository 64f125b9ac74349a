"""REST views: one node with its devices and topology, its kubelet's replies, and topology sent in."""

import msgspec
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers, status
from rest_framework.exceptions import NotFound, PermissionDenied
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from planner.accounts.access import user_of
from planner.accounts.rest import may_push_to
from planner.api.common import validated
from planner.api.parsers import JSONParser
from planner.inventory import services
from planner.inventory.models import Cluster
from planner.inventory.topologies import remove_topology, store_topologies
from planner.inventory.topology_uploads import parts_in, store_upload
from planner.kube.kinds import Obj, name_of
from planner.scenarios.nodes import FoundNode, find_node
from planner.sources.topology.files import cleaned

_RUN = OpenApiParameter("run", int, description="A simulation of this snapshot: answer as it would be afterwards.")


class TopologyUploadSerializer(serializers.Serializer):
    file = serializers.ListField(child=serializers.FileField(allow_empty_file=True), allow_empty=False)
    snapshot = serializers.BooleanField(default=False, help_text="Also queue a new snapshot that has the topology.")


class StoredTopologySerializer(serializers.Serializer):
    node = serializers.CharField()
    parts = serializers.ListField(
        child=serializers.CharField(), help_text="The parts of a NodeTopology that were read."
    )
    snapshot = serializers.IntegerField(allow_null=True, help_text="The queued snapshot, if one was asked for.")


def _found(request: Request, pk: int, name: str) -> FoundNode:
    return find_node(pk, name, request.query_params.get("run"))


def _reply(reply: Obj | None) -> Response:
    if reply is None:
        raise NotFound("The snapshot does not have this reply of the node's kubelet; upload or collect its topology.")
    return Response(reply)


def _stored(topology: Obj, snapshot: int | None = None) -> Response:
    body = {"node": name_of(topology), "parts": parts_in(topology), "snapshot": snapshot}
    return Response(StoredTopologySerializer(body).data, status.HTTP_202_ACCEPTED)


class NodeTopologyView(APIView):
    role = "viewer"

    @extend_schema(operation_id="snapshots_node_retrieve", parameters=[_RUN], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int, name: str) -> Response:
        """One node: its `resources`, `devices`, `pods`, `declared_features` and NUMA `topology`."""
        return Response(msgspec.to_builtins(_found(request, pk, name).detail()))


class PodResourcesView(APIView):
    role = "viewer"

    @extend_schema(parameters=[_RUN], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int, name: str) -> Response:
        """The List reply of the node's pod-resources API, in protobuf's JSON."""
        return _reply(_found(request, pk, name).replies()[0])


class AllocatableView(APIView):
    role = "viewer"

    @extend_schema(parameters=[_RUN], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, pk: int, name: str) -> Response:
        """The GetAllocatableResources reply of the node's pod-resources API, in protobuf's JSON."""
        return _reply(_found(request, pk, name).replies()[1])


class Push(APIView):
    role = "collector"
    parser_classes = [JSONParser]

    @extend_schema(
        operation_id="topologies_push", request=OpenApiTypes.OBJECT, responses={202: StoredTopologySerializer}
    )
    def post(self, request: Request, name: str) -> Response:
        """Keep one NodeTopology for the cluster's next snapshots. It is all that a collector's token may do."""
        if not may_push_to(request, name):
            raise PermissionDenied("This collector token is for another cluster.")
        topology = cleaned(dict(request.data))
        store_topologies(services.ensure_cluster(name), [topology])
        return _stored(topology)


class Upload(APIView):
    role = "planner"
    parser_classes = [MultiPartParser]

    @extend_schema(
        operation_id="topologies_upload", request=TopologyUploadSerializer, responses={202: StoredTopologySerializer}
    )
    def post(self, request: Request, name: str, node: str) -> Response:
        """Read a node's files (pod-resources replies, lscpu, cAdvisor, kubelet config) for the next snapshots."""
        cluster = get_object_or_404(Cluster, name=name)
        user = user_of(request)
        form = validated(TopologyUploadSerializer, request)
        topology = store_upload(cluster, node, form["file"], user)
        queued = services.start_topology_snapshot(cluster, user) if form["snapshot"] else None
        return _stored(topology, queued.pk if queued else None)

    @extend_schema(operation_id="topologies_destroy", responses={204: None})
    def delete(self, request: Request, name: str, node: str) -> Response:
        """Keep what was uploaded or pushed for a node out of the next snapshots."""
        if not remove_topology(get_object_or_404(Cluster, name=name), node, user_of(request)):
            raise NotFound("No topology is stored for this node.")
        return Response(status=status.HTTP_204_NO_CONTENT)
