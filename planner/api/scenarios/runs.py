"""REST routes of runs and their results."""

import msgspec
from django import forms
from django.db.models import QuerySet
from django.http import HttpResponse
from django.shortcuts import get_object_or_404
from django_filters import rest_framework as filters
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import mixins, status, viewsets
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from planner.accounts.access import user_of
from planner.api.common import Conflict, validated
from planner.api.scenarios import serializers
from planner.jobs.models import State
from planner.questions import table_of
from planner.render.spreadsheet import CSV_TYPE, csv_text
from planner.scenarios import comparing, selectors, services
from planner.scenarios.models import Run
from planner.sources.writing import list_as_json


class IdFilter(filters.NumberFilter):
    field_class = forms.IntegerField

    def __init__(self, field_name: str) -> None:
        super().__init__(field_name, min_value=1, max_value=2**63 - 1)


class RunFilter(filters.FilterSet):
    scenario = IdFilter("scenario_id")
    snapshot = IdFilter("snapshot_id")
    state = filters.ChoiceFilter("job__state", choices=State.choices)
    question = filters.CharFilter()


def _finished(run: Run, simulation: bool = False) -> Run:
    if not run.succeeded:
        raise Conflict(f"Run {run.pk} has no result: it is {run.state}. {run.job.error if run.job else ''}".strip())
    if simulation and not run.has_answer:
        raise Conflict(f"Run {run.pk} asks {run.question}; this route is for simulations.")
    return run


def _json(content: bytes) -> HttpResponse:
    return HttpResponse(content, content_type="application/json")


class RunViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, viewsets.GenericViewSet):
    """Questions asked of scenarios. Until a run has succeeded, its result routes answer 409."""

    role = "viewer"
    serializer_class = serializers.RunSerializer
    filterset_class = RunFilter
    lookup_value_converter = "int"

    def get_queryset(self) -> QuerySet[Run]:
        found = selectors.runs()
        return found.listed() if self.action == "list" else found

    @extend_schema(request=serializers.StartRunSerializer, responses={201: serializers.RunSerializer})
    def create(self, request: Request) -> Response:
        """Start a run. Poll it until its state is succeeded or failed."""
        options = validated(serializers.StartRunSerializer, request)
        scenario, snapshot = options.pop("scenario"), options.pop("snapshot", None)
        question, params = options.pop("question"), options.pop("params", None)
        run = services.start_run(scenario, question, params, options, user_of(request), snapshot=snapshot)
        return Response(serializers.RunSerializer(run).data, status.HTTP_201_CREATED)

    def destroy(self, request: Request, pk: int) -> Response:
        """Stop the run, and delete it with its draft and its answer."""
        services.delete_run(self.get_object(), user_of(request))
        return Response(status=status.HTTP_204_NO_CONTENT)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def result(self, request: Request, pk: int) -> HttpResponse:
        """The answer, as the command line prints it with `-o json`."""
        return _json(_finished(self.get_object()).result_json)

    @extend_schema(responses={(200, "text/csv"): OpenApiTypes.STR})
    @action(detail=True)
    def csv(self, request: Request, pk: int) -> HttpResponse:
        """A simulation's pods, claims and Placements, or the main table of another question."""
        run = _finished(self.get_object())
        return HttpResponse(csv_text(*table_of(run.question, run.result_json)), CSV_TYPE)

    @extend_schema(responses=OpenApiTypes.OBJECT)
    @action(detail=True)
    def claims(self, request: Request, pk: int) -> HttpResponse:
        """A List of the ResourceClaims, with the status that the scheduler would write."""
        return _json(b"".join(list_as_json(_finished(self.get_object(), simulation=True).resource_claims)))

    @extend_schema(responses=OpenApiTypes.OBJECT, parameters=[OpenApiParameter("other", int, "path")])
    @action(detail=True, url_path="compare/<int:other>")
    def compare(self, request: Request, pk: int, other: int) -> HttpResponse:
        """Each run's totals, and the pods and Placements that fare differently. Of two replays, their waits."""
        pair = self.get_object(), get_object_or_404(selectors.runs(), pk=other)
        if comparing.are_replays(*pair):
            return _json(msgspec.json.encode(comparing.replays_of(*map(_finished, pair))[-1]))
        return _json(msgspec.json.encode(comparing.compare_runs(*(_finished(run, simulation=True) for run in pair))))

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: int) -> Response:
        """Stop the run, unless it has ended."""
        run = self.get_object()
        services.cancel_run(run, user_of(request))
        return Response(serializers.RunSerializer(run).data)

    @extend_schema(request=serializers.RerunSerializer, responses={201: serializers.RunSerializer})
    @action(detail=True, methods=["post"])
    def rerun(self, request: Request, pk: int) -> Response:
        """Ask the same again, with the same draft, on a newer snapshot."""
        snapshot = validated(serializers.RerunSerializer, request).get("snapshot")
        run = services.rerun(self.get_object(), user_of(request), snapshot)
        return Response(serializers.RunSerializer(run).data, status.HTTP_201_CREATED)
