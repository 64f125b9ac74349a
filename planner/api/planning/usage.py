"""The REST route of a cluster's usage over time."""

import msgspec
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from planner.api.common import queried
from planner.inventory.models import Cluster
from planner.kube.errors import InputError
from planner.scenarios.usage_history import DEFAULT_DAYS, MOST_DAYS, history_of


class UsageQuerySerializer(serializers.Serializer):
    by = serializers.CharField(
        default="namespace", max_length=323, help_text="namespace, workload, queue or label:KEY."
    )
    days = serializers.IntegerField(default=DEFAULT_DAYS, min_value=1, max_value=MOST_DAYS)


class UsageOverTime(APIView):
    role = "viewer"

    @extend_schema(parameters=[UsageQuerySerializer], responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, name: str) -> Response:
        """Each group's GPU-hours, and the GPUs that it held at each sampled moment."""
        cluster = get_object_or_404(Cluster, name=name)
        history = history_of(cluster, **queried(UsageQuerySerializer, request))
        if history.groupings and history.by not in history.groupings:
            raise InputError(f"the samples have only {', '.join(history.groupings)}", field="by")
        return Response(msgspec.to_builtins(history))
