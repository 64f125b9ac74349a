"""The node page, its drawing and its downloads, and the form that adds a node's topology."""

from typing import Any
from urllib.parse import urlencode

import msgspec
from django.db.models import Case, When
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_http_methods, require_POST, require_safe

from planner.accounts.access import requires, user_of
from planner.inventory import services
from planner.inventory.models import NodeRow, Snapshot
from planner.inventory.topologies import remove_topology
from planner.inventory.topology_uploads import parts_in, store_upload
from planner.jobs.services import AlreadyActive
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.topology.cpulist import format_cpu_list
from planner.kube.topology.read import PARTS
from planner.kube.versions import show_time
from planner.scenarios.nodes import FoundNode, find_node
from planner.survey.node.results import NodeDetail, NumaZone
from planner.web.common import download, moment, saved
from planner.web.topology.drawing import drawing_file, inline_drawings
from planner.web.topology.marks import pod_keys, pod_tags

_MOST_SUGGESTED_NODES, _MOST_STORED_SHOWN = 2000, 20


@require_safe
@requires("viewer")
def node(request: HttpRequest, pk: int, name: str) -> HttpResponse:
    found = find_node(pk, name, request.GET.get("run"))
    detail = found.detail()
    keys = pod_keys(detail)
    tags = pod_tags(detail)
    layout = detail.topology
    drawn_first = sorted(detail.pods, key=lambda pod: pod.name not in tags)
    context = {
        "snapshot": found.snapshot,
        "run": found.run,
        "scenario": found.run and found.run.scenario,
        "row": found.row,
        "node": detail,
        "query": f"?run={found.run.pk}" if found.run else "",
        "replies": list(_replies(found)),
        "drawings": inline_drawings(detail),
        "changes": _changes(detail),
        "counted": any(not device.named for device in detail.devices),
        "labels": list(detail.labels.items()),  # a template would take a label called "items" for the method
        "pods": [(pod, keys[pod.name], tags.get(pod.name, "")) for pod in drawn_first],
        "devices": [
            (device, " ".join(keys[pod] for pod in device.pods if pod in keys))
            for device in detail.devices + detail.attached_devices
        ],
        "zones": [(zone, _cpus_by_state(zone)) for zone in layout.zones if zone.cores or zone.meters] if layout else [],
        "sources": [(source, moment(source.at)) for source in layout.sources] if layout else [],
    }
    return render(request, "topology/node.html", context)


def _changes(detail: NodeDetail) -> dict[str, int]:
    return {state: sum(pod.state == state for pod in detail.pods) for state in ("proposed", "leaving", "rejected")}


def _cpus_by_state(zone: NumaZone) -> dict[str, str]:
    ids: dict[str, list[int]] = {}
    for thread in (thread for core in zone.cores for thread in core):
        ids.setdefault(thread.state, []).append(thread.id)
    return {state: format_cpu_list(cpus) for state, cpus in sorted(ids.items())}


@require_safe
@requires("viewer")
def drawing(request: HttpRequest, pk: int, name: str) -> HttpResponse:
    """The drawing alone, for other pages to load."""
    detail = find_node(pk, name, request.GET.get("run")).detail()
    return render(request, "topology/drawing.html", {"drawings": inline_drawings(detail)})


@require_safe
@requires("viewer")
def node_file(request: HttpRequest, pk: int, name: str, file: str) -> HttpResponse:
    found = find_node(pk, name, request.GET.get("run"))
    stem = f"{name}-run-{found.run.pk}" if found.run else name
    if file == "drawing.svg":
        return download(drawing_file(found.detail(), _caption(found)), f"{stem}.svg", "image/svg+xml")
    content = found.detail() if file == "node.json" else _replies(found).get(file)
    if content is None:
        raise Http404
    return download(msgspec.json.format(msgspec.json.encode(content)), f"{stem}-{file}", "application/json")


def _replies(found: FoundNode) -> dict[str, Obj]:
    """The kubelet's replies that are known, by file name."""
    named = zip(("list.json", "allocatable.json"), found.replies(), strict=True)
    return {file: reply for file, reply in named if reply is not None}


def _caption(found: FoundNode) -> str:
    snapshot = found.snapshot
    caption = f"{snapshot.cluster.name}{' (made up)' if snapshot.cluster.is_demo else ''}"
    if snapshot.taken_at:
        caption += f" · {show_time(snapshot.taken_at)}"
    return caption + (f" · after {found.run}" if found.run else "")


def _upload_page(request: HttpRequest, snapshot: Snapshot, status: int = 200, **context: Any) -> HttpResponse:
    nodes = (
        NodeRow.objects.filter(snapshot=snapshot)
        .order_by("name")
        .values_list("name", flat=True)[:_MOST_SUGGESTED_NODES]
    )
    # The node in hand comes first, then the latest.
    in_hand = Case(When(node=context.get("name", "") if status == 200 else "", then=0), default=1)
    stored = snapshot.cluster.topologies.defer("data").order_by(in_hand, "-received_at")
    context |= {"snapshot": snapshot, "nodes": nodes, "stored": stored[:_MOST_STORED_SHOWN], "all": stored.count()}
    return render(request, "topology/upload.html", context, status=status)


def _snapshot(pk: int) -> Snapshot:
    return get_object_or_404(Snapshot.objects.all().ready().select_related("cluster"), pk=pk)


@require_http_methods(["GET", "HEAD", "POST"])
@requires("planner")
def upload(request: HttpRequest, pk: int) -> HttpResponse:
    snapshot = _snapshot(pk)
    if request.method != "POST":
        kept = [PARTS[part] for part in request.GET.getlist("kept") if part in PARTS]
        removed = request.GET.get("removed", "")
        return _upload_page(request, snapshot, name=request.GET.get("node", ""), kept=kept, removed=removed)
    name = request.POST.get("node", "").strip()
    pasted = request.POST.get("pasted", "")
    try:
        if not name.isprintable() or not NodeRow.objects.filter(snapshot=snapshot, name=name).exists():
            raise InputError(f"this snapshot has no node {name!r:.260}", field="Node")
        topology = store_upload(snapshot.cluster, name, request.FILES.getlist("file"), user_of(request), pasted)
    except InputError as error:
        return _upload_page(request, snapshot, 422, name=name, pasted=pasted, error=error)
    query = urlencode({"node": name, "kept": parts_in(topology)}, doseq=True)
    return saved(request, redirect(f"{reverse('topology-upload', args=[pk])}?{query}"))


@require_POST
@requires("planner")
def remove(request: HttpRequest, pk: int) -> HttpResponse:
    name = request.POST.get("node", "")
    if name.isprintable():
        remove_topology(_snapshot(pk).cluster, name, user_of(request))
    return redirect(f"{reverse('topology-upload', args=[pk])}?{urlencode({'removed': name})}")


@require_POST
@requires("planner")
def new_snapshot(request: HttpRequest, pk: int) -> HttpResponse:
    snapshot = _snapshot(pk)
    try:
        queued = services.start_topology_snapshot(snapshot.cluster, user_of(request))
    except (InputError, AlreadyActive) as error:
        return _upload_page(request, snapshot, 409, error=error)
    return redirect("snapshot", queued.pk)
