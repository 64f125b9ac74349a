"""Pages and buttons that start a scenario on a hub: a Placement, a change, or a deletion."""

from typing import Any

from django import forms
from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import urlencode
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_http_methods, require_POST

from planner.accounts.access import requires, user_of
from planner.engine.fleet import manifests
from planner.engine.fleet.draft import FLEET_KINDS
from planner.engine.fleet.simulate import simulate_fleet
from planner.fleets import drafts
from planner.kube.errors import InputError
from planner.scenarios.services import MAX_DRAFT_CHARACTERS
from planner.sources.writing import dump_yaml_documents
from planner.web import common
from planner.web.fleet.change_forms import CHANGE_FORMS
from planner.web.fleet.pages import Fleet
from planner.web.fleet.placement_form import PlacementForm
from planner.web.once import once

# CEL can be costly on every cluster, so on a larger fleet it waits for a worker.
_MOST_CLUSTERS_FOR_CEL = 30
_LONGEST_QUERY = 3000  # gunicorn refuses a request line over 4,094 bytes
_VERBS = {"ManagedCluster": "Retire", "ManagedClusterSet": "Delete set", "ManagedClusterSetBinding": "Unbind"}


@once
def _start(request: HttpRequest, hub: Fleet, name: str, draft: str) -> HttpResponse:
    """Run the draft, or open it in the editor if that is the button that was pressed."""
    start = drafts.save if "edit" in request.POST else drafts.simulate
    return common.saved(request, redirect(start(name, hub.snapshot, draft, user_of(request))))


def _back(request: HttpRequest, hub: Fleet, error: InputError) -> HttpResponse:
    messages.error(request, str(error))
    return redirect(hub.url)


@requires("planner")
@require_http_methods(["GET", "HEAD", "POST"])
def placement(request: HttpRequest, name: str) -> HttpResponse:
    hub = Fleet.named(name)
    try:
        initial = {"bind": hub.snapshot is None, **request.GET.dict()}
        form = PlacementForm(hub.overview, request.POST or None, initial=initial)
    except InputError as error:
        return _back(request, hub, error)
    if common.wants_fragment(request):
        response = render(request, "fleet/placement_preview.html", _preview(hub, form))
        response["HX-Replace-Url"] = _link_to(request, form)
        return response
    if form.is_valid():
        draft = drafts.joined(dump_yaml_documents(form.objects()), form.cleaned_data["workload"])
        try:
            return _start(request, hub, f"Placement {form.cleaned_data['name']}", draft)
        except InputError as error:
            form.add_error(None, str(error))
    return render(request, "fleet/placement.html", hub.context() | {"form": form}, status=422 if form.errors else 200)


def _link_to(request: HttpRequest, form: PlacementForm) -> str:
    """The page with the form filled in as it is now, but for the workload, which can be long."""
    query = urlencode({name: request.POST.get(name, "") for name in form.changed_data if name != "workload"})
    return f"{request.path}?{query}" if 0 < len(query) <= _LONGEST_QUERY else request.path


def _preview(hub: Fleet, form: PlacementForm) -> dict[str, Any]:
    if not form.is_bound or form.errors.keys() - {"workload"}:
        return {"form": form}
    objects = form.objects()
    context: dict[str, Any] = {"yaml": dump_yaml_documents(objects)}
    if not form.cleaned_data["cel"] or len(hub.overview.clusters) <= _MOST_CLUSTERS_FOR_CEL:
        # The other placements stand, so their decisions are all that is needed of them.
        standing = hub.objects.copy()
        standing.by_kind.pop("Placement", None)
        try:
            context["placement"] = simulate_fleet(standing, objects).placements[0]
        except InputError as error:
            context["error"] = str(error)
    return context


@requires("planner")
@require_http_methods(["GET", "HEAD", "POST"])
def change(request: HttpRequest, name: str, what: str) -> HttpResponse:
    if what not in CHANGE_FORMS:
        raise Http404
    hub = Fleet.named(name)
    try:
        found = hub.overview
    except InputError as error:
        return _back(request, hub, error)
    form = CHANGE_FORMS[what](hub.objects, request.POST or None, request.GET.dict())
    if form.is_valid():
        title, obj = form.drafted()
        try:
            return _start(request, hub, title, dump_yaml_documents([obj]))
        except InputError as error:
            form.add_error(None, str(error))
    scores = [score for cluster in found.clusters for score in cluster.scores]
    suggestions = {
        "fleet-clusters": [each.name for each in found.clusters],
        "fleet-sets": [each.name for each in found.sets],
        "fleet-namespaces": sorted({each.namespace for each in found.placements}),
        "fleet-resources": sorted({score.resource for score in scores}),
        "fleet-scores": sorted({score.name for score in scores}),
    }
    context = hub.context() | {"form": form, "suggestions": suggestions}
    return render(request, "fleet/change.html", context, status=422 if form.errors else 200)


@requires("planner")
@require_POST
def what_if(request: HttpRequest, name: str) -> HttpResponse:
    """The fleet page's buttons. Each is named for its action, and its value is "Kind/namespace/name"."""
    hub = Fleet.named(name)
    action = next((each for each in ("delete", "explain", "edit") if each in request.POST), "")
    kind, _, key = request.POST.get(action, "").partition("/")
    namespace, _, target = key.partition("/")
    try:
        existing = hub.objects.get(kind, target, namespace) if kind in FLEET_KINDS else None
        if existing is None:
            raise InputError("That is not on the hub any more.")
        if action == "delete":
            title = _VERBS.get(kind, f"Delete {kind}")
            obj = manifests.deletion(kind, target, namespace)
        else:
            title = kind
            obj = drafts.as_written(existing)
        return _start(request, hub, f"{title} {key.removeprefix('/')}", dump_yaml_documents([obj]))
    except InputError as error:
        return _back(request, hub, error)


class WhichForm(forms.Form):
    draft = forms.CharField(
        strip=False, max_length=MAX_DRAFT_CHARACTERS, error_messages={"required": "Paste a workload."}
    )


@requires("viewer", write="viewer")
@require_http_methods(["GET", "HEAD", "POST"])
@never_cache
@once
def which(request: HttpRequest) -> HttpResponse:
    form = WhichForm(request.POST or None)
    if form.is_valid():
        try:
            return common.saved(request, redirect(drafts.try_everywhere(form.cleaned_data["draft"], user_of(request))))
        except InputError as error:
            form.add_error("draft", str(error))
    return render(request, "fleet/which.html", {"form": form}, status=422 if form.errors else 200)
