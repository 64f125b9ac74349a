"""REST routes that ask a capacity question of a snapshot in one call."""

from collections.abc import Callable
from typing import Any

from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import status
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.serializers import Serializer
from rest_framework.views import APIView

from planner.accounts.access import user_of
from planner.api.planning import serializers
from planner.api.scenarios.serializers import RunSerializer
from planner.engine.wording import listed
from planner.inventory.models import Snapshot
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.scenarios.models import Shape
from planner.scenarios.plans import asking, nodes, workloads
from planner.sources.writing import dump_yaml_documents

_OPTIONS = ("within", "topology_aware")


def _about_workload(question: str, snapshot: Snapshot, given: Obj, options: Obj) -> asking.Plan:
    text, copies = given.pop("draft", ""), given.pop("copies")
    if name := given.pop("shape", ""):
        if (shape := Shape.objects.filter(cluster=snapshot.cluster_id, name=name).first()) is None:
            raise InputError(f"the cluster has no shape {name}", field="shape")
        text = shape.draft
    if name := given.pop("workload", ""):
        text = dump_yaml_documents(workloads.one_more(snapshot, name))
    return asking.about_workload(snapshot, question, text, copies, given, whole=bool(options.get("within")))


def _lose(question: str, snapshot: Snapshot, given: Obj, options: Obj) -> asking.Plan:
    names, pools, zones, devices = (given.get(field, []) for field in ("nodes", "pools", "zones", "devices"))
    selector, failed = given.get("selector", {}), [device.split("/", 1) for device in devices]
    nodes.named(snapshot, [node for node, _ in failed])
    groups = [nodes.named(snapshot, names)] if names else []
    groups += [nodes.in_pool(snapshot, pool) for pool in dict.fromkeys(pools)]
    groups += [nodes.in_zone(snapshot, zone) for zone in dict.fromkeys(zones)]
    groups += [{"selector": selector}] if selector else []
    steps = [{"failDevice": {"node": node, "device": device}} for node, device in failed]
    steps += [{"drain" if given["drain"] else "removeNodes": group} for group in groups]
    lost = [*names, *pools, *zones, *map("=".join, selector.items()), *devices]
    return asking.about_changes(f"What if I {'drain' if given['drain'] else 'lose'} {listed(lost)}?", steps)


def _sweep(question: str, snapshot: Snapshot, given: Obj, options: Obj) -> asking.Plan:
    text = given.pop("draft", "")
    return asking.about_sweep(snapshot, given, text)


def _waste(question: str, snapshot: Snapshot, given: Obj, options: Obj) -> asking.Plan:
    return asking.about_waste(snapshot, given.get("draft", ""))


def _view(question: str, title: str, body: type[Serializer], make: Callable[..., asking.Plan]) -> Any:
    class Ask(APIView):
        role = "planner"

        @extend_schema(
            request=body,
            responses={201: RunSerializer},
            operation_id=f"questions_{question}",
            tags=["questions"],
            description=f"{title} Starts a run, in a scenario of its own: poll it, then read its result or csv.",
        )
        def post(self, request: Request, pk: int) -> Response:
            snapshot = get_object_or_404(Snapshot.objects.ready(), pk=pk)
            asked = body(data=request.data)
            asked.is_valid(raise_exception=True)
            given = dict(asked.validated_data)
            options = {name: given.pop(name) for name in _OPTIONS if name in given}
            run = asking.start(snapshot, make(question, snapshot, given, options), user_of(request), options)
            return Response(RunSerializer(run).data, status.HTTP_201_CREATED)

    return Ask.as_view()


VIEWS = {
    question: _view(question, title, body, make)
    for question, title, body, make in (
        ("fit", "How many more fit?", serializers.FitSerializer, _about_workload),
        ("domains", "Does it fit whole in one domain?", serializers.DomainsSerializer, _about_workload),
        ("size", "What should I add?", serializers.SizeSerializer, _about_workload),
        ("lose", "What if I lose it?", serializers.LoseSerializer, _lose),
        ("sweep", "Which loss is worst?", serializers.SweepSerializer, _sweep),
        ("waste", "What is wasted?", serializers.QuestionSerializer, _waste),
    )
}
