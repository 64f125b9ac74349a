"""The route of each question, made from its record."""

from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.views import APIView

from planner.accounts.access import user_of
from planner.api.inputs import Strict, fields_for
from planner.api.scenarios.serializers import RunSerializer, yaml_text
from planner.inventory.models import Snapshot
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.workloads import MAX_PODS
from planner.questions.record import Question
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


def body_of(name: str, question: Question) -> type[Strict]:
    class Body(Strict):
        def get_fields(self) -> dict[str, serializers.Field]:
            found = fields_for(question.param_inputs)
            found["draft"] = yaml_text(required=False, help_text="YAML or JSON, applied first.")
            found |= _workload_fields() if question.about_workload else {}
            return found | fields_for(question.option_inputs)

        def validate(self, attrs: dict[str, Any]) -> dict[str, Any]:
            if question.about_workload and len(attrs.keys() & {"draft", "shape", "workload"}) > 1:
                raise serializers.ValidationError("Give only one of draft, shape and workload.")
            return attrs

    return type(f"{name.capitalize()}Serializer", (Body,), {})


def plan_of(name: str, question: Question, snapshot: Snapshot, given: Obj) -> tuple[asking.Plan, Obj]:
    """A valid body as a plan and its options."""
    params = {each.name: given[each.name] for each in question.param_inputs if each.name in given}
    options = {option: given[option] for option in question.options if given.get(option)}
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


def view_of(name: str, question: Question) -> Any:
    body = body_of(name, question)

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
            asked = body(data=request.data)
            asked.is_valid(raise_exception=True)
            plan, options = plan_of(name, question, snapshot, asked.validated_data)
            run = asking.start(snapshot, plan, user_of(request), options)
            return Response(RunSerializer(run).data, status.HTTP_201_CREATED)

    return Ask.as_view()
