"""REST routes of scenarios and their verdict changes."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet
from django_filters import rest_framework as filters
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from planner.accounts.access import user_of
from planner.api.common import Conflict, validated
from planner.api.scenarios import serializers
from planner.scenarios import comparing, selectors, services
from planner.scenarios.credentials import storable_draft
from planner.scenarios.models import Scenario
from planner.sources.files import parse_draft


class ScenarioFilter(filters.FilterSet):
    cluster = filters.CharFilter("snapshot__cluster__name")
    name = filters.CharFilter(lookup_expr="icontains")
    watched = filters.BooleanFilter()
    from_plan = filters.BooleanFilter()


class ScenarioViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, viewsets.GenericViewSet):
    """Saved drafts. Text that is not YAML is refused; a draft's other mistakes fail its runs."""

    role = "viewer"
    serializer_class = serializers.ScenarioSerializer
    filterset_class = ScenarioFilter
    lookup_value_converter = "int"

    def get_queryset(self) -> QuerySet[Scenario]:
        return selectors.scenarios()

    def _show(self, scenario: Scenario, code: int = status.HTTP_200_OK) -> Response:
        return Response(self.get_serializer(self.get_queryset().get(pk=scenario.pk)).data, code)

    def create(self, request: Request) -> Response:
        fields: dict[str, Any] = {"draft": ""} | validated(serializers.ScenarioSerializer, request)
        parse_draft(storable_draft(fields["draft"]))
        return self._show(services.create_scenario(user=user_of(request), **fields), status.HTTP_201_CREATED)

    @extend_schema(request=serializers.ScenarioEditSerializer)
    def update(self, request: Request, pk: int) -> Response:
        return self._edit(request, partial=False)

    @extend_schema(request=serializers.ScenarioEditSerializer)
    def partial_update(self, request: Request, pk: int) -> Response:
        return self._edit(request, partial=True)

    def _edit(self, request: Request, partial: bool) -> Response:
        scenario = self.get_object()
        user = user_of(request)
        fields = validated(serializers.ScenarioEditSerializer, request, partial)
        parse_draft(storable_draft(fields.get("draft", "")))
        watched = fields.pop("watched", None)
        revision = fields.pop("revision", scenario.revision)
        with transaction.atomic():
            try:
                services.update_scenario(scenario, revision, user, **fields)
            except services.EditConflict as conflict:
                raise Conflict(f"{conflict} Read it again, and send your edit with that revision.") from None
            if watched is not None:
                services.set_watched(scenario, watched, user)
        return self._show(scenario)

    def destroy(self, request: Request, pk: int) -> Response:
        services.delete_scenario(self.get_object(), user_of(request))
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(request=serializers.DuplicateSerializer, responses={201: serializers.ScenarioSerializer})
    @action(detail=True, methods=["post"])
    def duplicate(self, request: Request, pk: int) -> Response:
        """Copy the draft and its snapshot into a new scenario."""
        name = validated(serializers.DuplicateSerializer, request).get("name", "")
        copy = services.duplicate_scenario(self.get_object(), user_of(request), name)
        return self._show(copy, status.HTTP_201_CREATED)

    @extend_schema(request=None, responses={201: serializers.RunSerializer(many=True)}, filters=False)
    @action(detail=True, methods=["post"], pagination_class=None)
    def strategies(self, request: Request, pk: int) -> Response:
        """Start two runs, spreading and bin-packing, to compare."""
        runs = comparing.start_strategies(self.get_object(), user_of(request))
        return Response(serializers.RunSerializer(runs, many=True).data, status.HTTP_201_CREATED)

    @extend_schema(request=serializers.WebhookSerializer, responses={204: None})
    @action(detail=True, methods=["put", "delete"], role="admin")
    def webhook(self, request: Request, pk: int) -> Response:
        """Set or remove the address that verdict changes are posted to. Admins only."""
        url = validated(serializers.WebhookSerializer, request)["url"] if request.method == "PUT" else ""
        services.set_webhook(self.get_object(), url, user_of(request))
        return Response(status=status.HTTP_204_NO_CONTENT)


class VerdictChangeViewSet(mixins.ListModelMixin, viewsets.GenericViewSet):
    """Watched scenarios whose verdict changed on a newer snapshot, newest first."""

    role = "viewer"
    serializer_class = serializers.VerdictChangeSerializer
    queryset = selectors.verdict_changes()
