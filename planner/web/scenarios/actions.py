"""The buttons on a scenario. Each does one thing and redirects."""

from collections.abc import Callable
from functools import wraps

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.http import require_POST

from planner.accounts.access import requires, user_of
from planner.demo.loader import load_demo
from planner.inventory.models import Snapshot
from planner.kube.errors import InputError
from planner.scenarios import services
from planner.scenarios.models import SIMULATE, Scenario
from planner.scenarios.plans import asking
from planner.web.once import once


def _on_scenario(act: Callable[[HttpRequest, Scenario], HttpResponse]) -> Callable[..., HttpResponse]:
    """Finds the scenario, and shows a refusal on its page."""

    @require_POST
    @once
    @wraps(act)
    def view(request: HttpRequest, pk: int) -> HttpResponse:
        scenario = get_object_or_404(Scenario, pk=pk)
        try:
            return act(request, scenario)
        except InputError as error:
            messages.error(request, str(error))
            return redirect(scenario)

    return view


@requires("planner")
@_on_scenario
def delete(request: HttpRequest, scenario: Scenario) -> HttpResponse:
    services.delete_scenario(scenario, user_of(request))
    messages.success(request, f"Deleted {scenario.name}.")
    return redirect("scenarios")


@requires("planner")
@_on_scenario
def watch(request: HttpRequest, scenario: Scenario) -> HttpResponse:
    services.set_watched(scenario, request.POST.get("watched") == "on", user_of(request))
    return redirect(scenario)


@requires("admin")
@_on_scenario
def webhook(request: HttpRequest, scenario: Scenario) -> HttpResponse:
    url = "" if "remove" in request.POST else request.POST.get("url", "").strip()
    services.set_webhook(scenario, url, user_of(request))
    messages.success(request, f"Changes of verdict go to {scenario.webhook_host}." if url else "Removed the webhook.")
    return redirect(scenario)


@requires("viewer", write="viewer")
@require_POST
@once
def explain(request: HttpRequest, pk: int) -> HttpResponse:
    """Simulate the empty draft on a snapshot, unless that has been done."""
    snapshot = get_object_or_404(Snapshot.objects.ready().brief(), pk=pk)
    user = user_of(request)
    plan = asking.PlannedQuestion(services.PENDING_NAME, SIMULATE)
    try:
        return redirect(asking.shared_run(snapshot, plan) or asking.start(snapshot, plan, user, save=False))
    except InputError as error:
        messages.error(request, str(error))
        return redirect(snapshot)


@requires("planner")
@require_POST
def add_demo(request: HttpRequest) -> HttpResponse:
    if load_demo(user_of(request)):
        messages.success(request, "Added the sample fleet. Its clusters are made up; open a scenario to see an answer.")
    else:
        messages.info(request, "The sample fleet is already here.")
    return redirect("home")
