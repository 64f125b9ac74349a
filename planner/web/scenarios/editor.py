"""Writing a scenario: the editor page, and the check that it runs as the user types."""

import zlib
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from planner.accounts.access import requires, user_of
from planner.accounts.crypto import DecryptionError
from planner.inventory.models import Snapshot
from planner.kube import versions
from planner.kube.errors import InputError
from planner.questions import find_question, question_named
from planner.scenarios import checking, comparing, credentials, examples, selectors, services, trying
from planner.scenarios.models import SIMULATE, Scenario
from planner.scenarios.reading import draft_for
from planner.sources.validating import Problem, Verdict
from planner.web.common import paginate, saved
from planner.web.once import once
from planner.web.scenarios.choosing import choose_snapshot, find_snapshot, snapshot_of_form
from planner.web.scenarios.claim_form import ClaimForm
from planner.web.scenarios.diff import draft_diff
from planner.web.scenarios.forms import OPTIONS, ScenarioForm
from planner.web.templatetags.ui import counted

SHOWN_PROBLEMS = 100
EMPTY_DRAFT = "An empty draft explains the snapshot's pending pods"


@requires("planner")
@never_cache
@once
def new(request: HttpRequest) -> HttpResponse:
    snapshot = snapshot_of_form(request)
    if snapshot is None:
        return choose_snapshot(request)
    offered = examples.for_snapshot(snapshot)
    start = request.GET.get("example", "")[:50]
    from_form = "as-yaml" in request.POST
    draft = next((example for example in offered if example.key == start), offered[0]).draft
    if (moves := request.GET.get("moves", "")[:17]).isdecimal():
        draft = trying.with_moves(get_object_or_404(selectors.runs().succeeded(), pk=moves, question="waste"))
        start = f"moves-{moves}"
    if from_form:
        draft = ClaimForm(request.POST, snapshot).draft
        start = f"form-{zlib.crc32(draft.encode())}"
    data = None if from_form else request.POST or None
    form = ScenarioForm(snapshot, data, initial={"snapshot": snapshot, "draft": draft})
    if form.is_valid():
        fields = form.fields_to_save()
        name = form.cleaned_data["name"] or checking.suggested_name(fields["draft"])
        return _after_saving(request, form, services.create_scenario(name, user=user_of(request), **fields))
    context = {
        "form": form,
        "snapshot": snapshot,
        "examples": offered,
        "from_form": from_form,
        "address": reverse("scenario-new", query={"snapshot": snapshot.pk} | ({"example": start} if start else {})),
        # Each starting point keeps its own unsaved text, whichever of the cluster's snapshots is the newest.
        "keep": f"new-{snapshot.cluster.name}-{start}",
    }
    return _page(request, context)


@requires("planner")
@never_cache
@once
def try_suggestion(request: HttpRequest, pk: int, key: str) -> HttpResponse:
    """A new scenario: a run's draft, changed as one of its suggestions says."""
    run = get_object_or_404(selectors.runs().succeeded(), pk=pk)
    found = trying.tried(run, key)
    if found is None:
        raise Http404
    initial = {"snapshot": run.snapshot, "draft": found.draft, "description": found.suggestion.text[:2000]}
    initial["name"] = title = f"{run.title[: services.MAX_NAME - 10]} (changed)"
    form = ScenarioForm(
        snapshot_of_form(request) or run.snapshot, request.POST or None, initial=initial | found.options
    )
    if form.is_valid():
        name = form.cleaned_data["name"] or title
        question = question_named(run.question)
        asked = {} if question.draft == "none" else {"question": run.question, "params": run.params}
        scenario = services.create_scenario(name, user=user_of(request), **form.fields_to_save(), **asked)
        return _after_saving(request, form, scenario)
    context = {"form": form, "snapshot": run.snapshot, "from_form": True, "address": request.path}
    trial = {"suggestion": found.suggestion, "diff": draft_diff(run.draft, found.draft)}
    return _page(request, context | {"keep": f"try-{pk}-{key}", "trial": trial})


@requires("viewer")
@never_cache
@once
def edit(request: HttpRequest, pk: int) -> HttpResponse:
    scenario = Scenario.objects.select_related("snapshot__cluster", "updated_by", "owner").filter(pk=pk).first()
    if scenario is None:
        return _gone(request, pk)
    user = user_of(request)
    context: dict[str, Any] = {
        "scenario": scenario,
        "snapshot": scenario.snapshot,
        "examples": examples.for_snapshot(scenario.snapshot),
        "runs": paginate(request, selectors.runs().listed().filter(scenario=scenario).defer("draft"), 5),
        "last_change": selectors.verdict_changes().filter(scenario=scenario).first(),
        "question": None if scenario.question == SIMULATE else find_question(scenario.question),
        "keep": f"scenario-{pk}-{scenario.created_at.timestamp():.0f}",
    }
    try:
        draft = draft_for(user, scenario.draft)
        context["taken_out"] = credentials.taken_out(f"{scenario.draft}\n{scenario.options.get('base', '')}")
        options = scenario.options | {"base": draft_for(user, scenario.options.get("base", ""))}
    except DecryptionError as error:
        draft, options, context["unreadable"] = "", {}, error
    initial = {name: getattr(scenario, name) for name in ("name", "snapshot", "description", "revision")}
    form = context["form"] = ScenarioForm(
        scenario.snapshot, request.POST or None, initial=initial | {"draft": draft} | options
    )
    if form.is_valid():
        try:
            return _save(request, form, scenario)
        except Scenario.DoesNotExist:
            return _gone(request, pk)
        except services.EditConflict as conflict:
            diff = draft_diff(draft if "unreadable" in context else conflict.current.draft, form.cleaned_data["draft"])
            return _page(request, context | {"conflict": conflict, "diff": diff}, status=409)
    if not user.can("planner"):
        for field in form.fields.values():
            field.disabled = True
    return _page(request, context)


def _save(request: HttpRequest, form: ScenarioForm, scenario: Scenario) -> HttpResponse:
    fields = form.fields_to_save()
    name = form.cleaned_data["name"] or scenario.name
    user = user_of(request)
    if "duplicate" in request.POST:
        copy = services.duplicate_scenario(scenario, user, "" if name == scenario.name else name, **fields)
        services.set_options(copy, form.options())
        messages.success(request, f"This is a copy of {scenario.name}, as it was in the editor.")
        return saved(request, redirect(copy))
    # Only the page that showed a colleague's revision names it, so no other can replace it.
    revision = form.cleaned_data["replaces"] or form.cleaned_data["revision"]
    return _after_saving(request, form, services.update_scenario(scenario, revision, user, name=name, **fields))


def _gone(request: HttpRequest, pk: int) -> HttpResponse:
    """For someone who was editing a scenario when it was deleted: their text, ready to be a new one."""
    snapshot = snapshot_of_form(request) or Snapshot.objects.ready().first()
    if snapshot is None or not user_of(request).can("planner"):
        raise Http404
    form = ScenarioForm(snapshot, request.POST or None, initial={"snapshot": snapshot})
    keep = request.POST.get("keep") or f"scenario-{pk}-"
    return _page(request, {"form": form, "snapshot": snapshot, "gone": True, "keep": keep}, status=404)


def _page(request: HttpRequest, context: dict[str, Any], status: int = 200) -> HttpResponse:
    form = context["form"]
    context["check_url"] = f"{reverse('draft-check')}?snapshot={context['snapshot'].pk}"
    context["has_options"] = any(form[name].value() for name in OPTIONS)
    return render(request, "scenarios/editor.html", context, status=422 if status == 200 and form.errors else status)


def _after_saving(request: HttpRequest, form: ScenarioForm, scenario: Scenario) -> HttpResponse:
    """The text is safe by now. Run it, unless it has errors or the user only wanted to save."""
    services.set_options(scenario, form.options())
    version = _version(scenario.options.get("kube_version", ""))
    if "save" in request.POST:
        messages.success(request, "Saved.")
    elif errors := checking.check(scenario.draft, scenario.snapshot, version).errors:
        messages.error(request, f"Saved, but not simulated: the draft has {counted(len(errors), 'error')}.")
    else:
        try:
            return saved(request, _run(request, scenario))
        except InputError as error:
            messages.error(request, f"Saved, but not run: {error}")
    return saved(request, redirect(scenario))


def _run(request: HttpRequest, scenario: Scenario) -> HttpResponse:
    user = user_of(request)
    if "strategies" in request.POST:
        return redirect("run-compare", *(run.pk for run in comparing.start_strategies(scenario, user)))
    if "simulate-only" in request.POST:
        return redirect(services.start_run(scenario, options=scenario.options, user=user, variant="draft alone"))
    return redirect(services.start_run(scenario, scenario.question, scenario.params, scenario.options, user))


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
    text = request.POST.get("draft", "")
    found = checking.check(text, snapshot, version)
    _mark_credentials(text, found)
    by_severity = {"error": found.errors, "warning": found.warnings}
    summary = ", ".join(counted(len(problems), severity) for severity, problems in by_severity.items() if problems)
    if not summary and found.objects:
        summary = f"No problems in {counted(found.objects, 'object')}"
    elif not summary and snapshot:
        summary = EMPTY_DRAFT
    marks = [
        {"line": problem.line, "severity": severity, "message": problem.text}
        for severity, problems in by_severity.items()
        for problem in problems[:SHOWN_PROBLEMS]
    ]
    return JsonResponse({"summary": summary, "problems": marks})


def _mark_credentials(text: str, found: Verdict) -> None:
    """What saving will refuse or take out."""
    try:
        names = set(credentials.taken_out(credentials.storable_draft(text))) - set(credentials.taken_out(text))
    except InputError as error:
        found.errors.insert(0, Problem("", "Forbidden", error.message, "", "draft", error.line))
        return
    for name in sorted(names):
        found.warnings.append(Problem("", "", "its data will be taken out, and not stored", name, "draft", None))
