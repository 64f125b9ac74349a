"""The REST route of a cluster's price list."""

import msgspec
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from planner.accounts.access import user_of
from planner.api.common import validated
from planner.api.inputs import Strict, struct_field
from planner.engine.money import PERIODS, Price, PriceList
from planner.inventory.models import Cluster
from planner.kube.typed import convert
from planner.scenarios.prices import list_of, save_list


class PriceListSerializer(Strict):
    currency = serializers.CharField(allow_blank=True, max_length=3, help_text="Such as USD.")
    period = serializers.ChoiceField(PERIODS, help_text="What each price pays for.")
    prices = serializers.ListField(child=struct_field(Price)())


class Prices(APIView):
    role = "viewer"

    @extend_schema(responses=PriceListSerializer)
    def get(self, request: Request, name: str) -> Response:
        """The prices that answers about this cluster use. The list is empty until one is saved."""
        return Response(msgspec.to_builtins(list_of(get_object_or_404(Cluster, name=name))))

    @extend_schema(request=PriceListSerializer, responses=PriceListSerializer)
    def put(self, request: Request, name: str) -> Response:
        """Replace the list. Earlier answers keep the prices that they were given."""
        cluster = get_object_or_404(Cluster, name=name)
        prices = convert(validated(PriceListSerializer, request), PriceList)
        save_list(cluster, prices, user_of(request))
        return Response(msgspec.to_builtins(prices))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, name: str) -> Response:
        save_list(get_object_or_404(Cluster, name=name), PriceList(), user_of(request))
        return Response(status=status.HTTP_204_NO_CONTENT)
