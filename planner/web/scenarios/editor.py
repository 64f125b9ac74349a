"""Writing a scenario: the editor page, and the check that it runs as the user types."""

import zlib
from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from planner.accounts.access import requires, user_of
from planner.inventory.models import Snapshot
from planner.kube import versions
from planner.kube.errors import InputError
from planner.scenarios import checking, examples, selectors, services
from planner.scenarios.models import Scenario
from planner.web.common import paginate, saved
from planner.web.scenarios.choosing import choose_snapshot, find_snapshot
from planner.web.scenarios.claim_form import ClaimForm
from planner.web.scenarios.diff import draft_diff
from planner.web.scenarios.forms import OPTIONS, ScenarioForm
from planner.web.templatetags.ui import counted

SHOWN_PROBLEMS = 100
EMPTY_DRAFT = "An empty draft explains the snapshot's pending pods"


@requires("planner")
@never_cache
def new(request: HttpRequest) -> HttpResponse:
    snapshot = find_snapshot(request.POST.get("snapshot", "")) or find_snapshot(request.GET.get("snapshot", ""))
    if snapshot is None and request.method == "POST":
        # It was deleted while the user typed. The form comes back with the text, and asks for another.
        snapshot = Snapshot.objects.ready().first()
    if snapshot is None:
        return choose_snapshot(request)
    offered = examples.for_snapshot(snapshot)
    start = next((example for example in offered if example.key == request.GET.get("example")), offered[0])
    draft = ClaimForm(request.GET, snapshot).draft if "r0-class" in request.GET else start.draft
    form = ScenarioForm(snapshot, request.POST or None, initial={"snapshot": snapshot, "draft": draft})
    if form.is_valid():
        fields = form.cleaned_data
        name = fields["name"] or checking.suggested_name(fields["draft"])
        scenario = services.create_scenario(
            name, fields["snapshot"], fields["draft"], user_of(request), description=fields["description"]
        )
        return _after_saving(request, form, scenario)
    # Each starting point keeps its own unsaved text.
    keep = f"new-{zlib.crc32(request.GET.urlencode().encode())}"
    return _page(request, {"form": form, "snapshot": snapshot, "examples": offered, "keep": keep})


@requires("viewer")
@never_cache
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    scenario = get_object_or_404(Scenario.objects.select_related("snapshot__cluster", "updated_by"), pk=pk)
    runs = selectors.runs().listed().filter(scenario=scenario).defer("draft")
    last = runs.first()
    initial = {name: getattr(scenario, name) for name in ("name", "snapshot", "description", "draft", "revision")}
    options = {name: request.GET[name] for name in OPTIONS if name in request.GET} or (last.options if last else {})
    form = ScenarioForm(scenario.snapshot, request.POST or None, initial=initial | options)
    context: dict[str, Any] = {
        "scenario": scenario,
        "snapshot": scenario.snapshot,
        "examples": examples.for_snapshot(scenario.snapshot),
        "runs": paginate(request, runs, 5),
        "last_change": scenario.changes.first(),
        "keep": f"scenario-{pk}-{scenario.created_at.timestamp():.0f}",
    }
    if form.is_valid():
        fields = {name: form.cleaned_data[name] for name in ("snapshot", "description", "draft")}
        fields["name"] = form.cleaned_data["name"] or scenario.name
        try:
            updated = services.update_scenario(scenario, form.cleaned_data["revision"], user_of(request), **fields)
        except services.EditConflict as conflict:
            # The user's text goes back with the newest revision, so that sending it again is a choice to replace.
            data = request.POST.copy()
            data["revision"] = str(conflict.current.revision)
            diff = draft_diff(conflict.current.draft, fields["draft"].replace("\r\n", "\n"))
            context |= {"form": ScenarioForm(scenario.snapshot, data), "conflict": conflict, "diff": diff}
            return _page(request, context, status=409)
        return _after_saving(request, form, updated)
    if not user_of(request).can("planner"):
        for field in form.fields.values():
            field.disabled = True
    return _page(request, context | {"form": form})


def _page(request: HttpRequest, context: dict[str, Any], status: int = 200) -> HttpResponse:
    form = context["form"]
    context["check_url"] = f"{reverse('draft-check')}?snapshot={context['snapshot'].pk}"
    context["has_options"] = any(form[name].value() for name in OPTIONS)
    return render(request, "scenarios/editor.html", context, status=422 if status == 200 and form.errors else status)


def _after_saving(request: HttpRequest, form: ScenarioForm, scenario: Scenario) -> HttpResponse:
    """The text is safe by now. Simulate it, unless it has errors or the user only wanted to save."""
    options = {name: value for name, value in form.options().items() if value}
    # Options belong to a run, so until there is one the editor's URL holds them.
    editor = redirect(reverse("scenario", args=[scenario.pk], query=options))
    if "save" in request.POST:
        messages.success(request, "Saved.")
        return saved(request, editor)
    if errors := checking.check(scenario.draft, scenario.snapshot, _version(options.get("kube_version", ""))).errors:
        messages.error(request, f"Saved, but not simulated: the draft has {counted(len(errors), 'error')}.")
        return saved(request, editor)
    return saved(request, redirect(services.start_run(scenario, options=options, user=user_of(request))))


def _version(chosen: str) -> versions.Version | None:
    return versions.parse_version(chosen) if chosen else None


@requires("viewer", write="viewer")
@require_POST
def check(request: HttpRequest) -> HttpResponse:
    """What the editor marks: `summary`, and `problems` with line, severity and message."""
    try:
        version = _version(request.POST.get("kube_version", ""))
    except InputError:
        version = None
    snapshot = find_snapshot(request.POST.get("snapshot", "") or request.GET.get("snapshot", ""))
    found = checking.check(request.POST.get("draft", ""), snapshot, version)
    by_severity = {"error": found.errors, "warning": found.warnings}
    summary = ", ".join(counted(len(problems), severity) for severity, problems in by_severity.items() if problems)
    if not summary:
        summary = f"No problems in {counted(found.objects, 'object')}" if found.objects else EMPTY_DRAFT
    marks = [
        {"line": problem.line, "severity": severity, "message": problem.text}
        for severity, problems in by_severity.items()
        for problem in problems[:SHOWN_PROBLEMS]
    ]
    return JsonResponse({"summary": summary, "problems": marks})
