"""The route of each question, made from its record."""

from collections.abc import Callable
from datetime import timedelta
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from planner.accounts.access import user_of
from planner.api.common import Conflict, validated
from planner.api.inputs import Strict, fields_for
from planner.api.scenarios.serializers import RunSerializer, yaml_text
from planner.inventory.models import Cluster, Snapshot
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.workloads import MAX_PODS
from planner.questions.record import Question
from planner.scenarios import unsaved
from planner.scenarios.models import Shape
from planner.scenarios.plans import asking, workloads
from planner.sources.writing import dump_yaml_documents


def _workload_fields() -> dict[str, serializers.Field]:
    sources = {
        "shape": "In place of a draft: the name of one of the cluster's saved shapes.",
        "workload": 'In place of a draft: one more pod of "Deployment shop/web", or of a pending "Pod shop/web-0".',
    }
    found: dict[str, serializers.Field] = {
        name: serializers.CharField(required=False, max_length=600, help_text=words) for name, words in sources.items()
    }
    copies = serializers.IntegerField(default=1, min_value=1, max_value=MAX_PODS, help_text="How many are wanted.")
    return found | {"copies": copies}


def _body(title: str, question: Question, more: Callable[[], dict[str, serializers.Field]]) -> type[Strict]:
    class Body(Strict):
        def get_fields(self) -> dict[str, serializers.Field]:
            found = fields_for(question.param_inputs)
            if question.draft != "none":
                found["draft"] = yaml_text(required=False, help_text="YAML or JSON, applied first.")
            return found | more() | fields_for(question.option_inputs)

        def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
            if question.about_workload and len(attrs.keys() & {"draft", "shape", "workload"}) > 1:
                raise serializers.ValidationError("Give only one of draft, shape and workload.")
            return attrs

    return type(f"{title}Serializer", (Body,), {})


def _age_field() -> dict[str, serializers.Field]:
    words = "Answer 409 if the newest snapshot is older than this many seconds."
    return {"max_age": serializers.IntegerField(required=False, min_value=0, max_value=10**10, help_text=words)}


def _params_and_options(question: Question, given: Obj) -> tuple[Obj, Obj]:
    params = {each.name: given[each.name] for each in question.param_inputs if each.name in given}
    return params, {option: given[option] for option in question.options if given.get(option)}


def _plan(name: str, question: Question, snapshot: Snapshot, given: Obj) -> tuple[asking.PlannedQuestion, Obj]:
    params, options = _params_and_options(question, given)
    text = given.get("draft", "")
    if not question.about_workload:
        return asking.about(snapshot, name, params, text), options
    if "shape" in given:
        if (shape := Shape.objects.filter(cluster=snapshot.cluster_id, name=given["shape"]).first()) is None:
            raise InputError(f"the cluster has no shape {given['shape']}", field="shape")
        text = shape.draft
    if "workload" in given:
        text = dump_yaml_documents(workloads.one_more(snapshot, given["workload"]))
    return asking.about_workload(snapshot, name, text, given["copies"], params, whole="within" in options), options


def snapshot_view(name: str, question: Question) -> Any:
    body = _body(name.capitalize(), question, _workload_fields if question.about_workload else dict)

    class Ask(APIView):
        role = "planner"

        @extend_schema(
            request=body,
            responses={201: RunSerializer},
            operation_id=f"questions_{name}",
            tags=["questions"],
            description=f"{question.title} Starts a run, in a scenario of its own: poll it, then read its result.",
        )
        def post(self, request: Request, pk: int) -> Response:
            snapshot = get_object_or_404(Snapshot.objects.ready(), pk=pk)
            plan, options = _plan(name, question, snapshot, validated(body, request))
            run = asking.start(snapshot, plan, user_of(request), options)
            return Response(RunSerializer(run).data, status.HTTP_201_CREATED)

    return Ask.as_view()


def cluster_view(asked_name: str, question: Question) -> Any:
    body = _body(f"Unsaved{asked_name.capitalize()}", question, _age_field)

    class Ask(APIView):
        role = write_role = "viewer"

        @extend_schema(
            request=body,
            responses={201: RunSerializer},
            operation_id=f"clusters_questions_{asked_name}",
            tags=["questions"],
            description=f"{question.title} Starts a run on the newest snapshot, and saves no scenario.",
        )
        def post(self, request: Request, name: str) -> Response:
            cluster = Cluster.objects.filter(name=name).first()
            if cluster is None:
                raise NotFound(f"There is no cluster {name}.")
            given = validated(body, request)
            params, options = _params_and_options(question, given)
            plan = asking.as_given(asked_name, params, given.get("draft", ""))
            try:
                snapshot = unsaved.newest_snapshot(
                    cluster, timedelta(seconds=given["max_age"]) if "max_age" in given else None
                )
                run = asking.start(snapshot, plan, user_of(request), options, save=False)
            except unsaved.Unanswerable as error:
                raise Conflict(str(error)) from None
            return Response(RunSerializer(run).data, status.HTTP_201_CREATED)

    return Ask.as_view()
