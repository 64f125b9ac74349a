"""Find a stored node, and a run to lay over it."""

from typing import NamedTuple

from django.http import Http404
from django.shortcuts import get_object_or_404

from planner.engine.world import World
from planner.inventory.models import NodeRow, Snapshot
from planner.inventory.selectors import node_objects
from planner.kube.kinds import Obj
from planner.kube.versions import find_version
from planner.scenarios.models import Run
from planner.sources.files import draft_objects
from planner.survey.node.overlay import as_drafted, copied_from
from planner.survey.node.results import NodeDetail
from planner.survey.node.view import node_detail, pod_resources


class FoundNode(NamedTuple):
    snapshot: Snapshot
    run: Run | None
    name: str
    row: NodeRow  # of the node that it copies, for one that the run adds
    world: World

    def detail(self) -> NodeDetail:
        return node_detail(self.world, self.name, self.run.answer if self.run else None)

    def replies(self) -> tuple[Obj | None, Obj | None]:
        return pod_resources(self.world, self.name, self.run.answer if self.run else None)


def find_node(pk: int, name: str, run_id: str | None) -> FoundNode:
    snapshot = get_object_or_404(Snapshot.objects.all().ready().select_related("cluster"), pk=pk)
    run = find_run(snapshot, run_id) if run_id else None
    like = copied_from(run.answer, name) if run else name
    row = NodeRow.objects.filter(snapshot=snapshot, name=like).first()
    if row is None:
        raise Http404(f"Snapshot {pk} has no node of this name.")
    objects = node_objects(snapshot, like)
    if run:
        draft = draft_objects(run.draft) if "kubeletConfig" in run.draft else []
        objects = as_drafted(objects, like, name, draft)
    return FoundNode(snapshot, run, name, row, World(objects, find_version(snapshot.kube_version), snapshot.taken_at))


def find_run(snapshot: Snapshot, run_id: str) -> Run:
    runs = Run.objects.select_related("job", "scenario").filter(snapshot=snapshot)
    run = runs.filter(pk=run_id).first() if run_id.isascii() and run_id.isdigit() and len(run_id) < 19 else None
    if run is None or not run.has_answer:
        raise Http404(f"Snapshot {snapshot.pk} has no finished simulation with this id.")
    return run
