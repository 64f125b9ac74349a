"""The cohort tree and the jobs that wait, as they were worked out when the snapshot was imported."""

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_safe

from planner.accounts.access import requires, user_of
from planner.inventory import selectors
from planner.kube.errors import InputError
from planner.scenarios.plans import asking
from planner.web.common import csv_response, paginate, render_page
from planner.web.inventory.lookup import snapshot_or_404
from planner.web.once import once


@requires("viewer")
@require_safe
def queues(request: HttpRequest, pk: int) -> HttpResponse:
    snapshot = snapshot_or_404(pk)
    found = selectors.queues(snapshot)
    chosen = request.GET.get("queue", "")
    text = request.GET.get("q", "").strip().lower()
    jobs = [job for job in found.workloads if chosen in ("", job.cluster_queue) and text in job.full_name.lower()]
    if request.GET.get("format") == "csv":
        found.workloads = jobs
        return csv_response(f"{snapshot.cluster.name}-waiting-jobs.csv", *found.table())
    context = {"snapshot": snapshot, "found": found, "jobs": paginate(request, jobs)}
    return render_page(request, "queues/queues.html", context, fragment="rows")


@requires("viewer", write="viewer")
@once
def job(request: HttpRequest, pk: int, namespace: str, name: str) -> HttpResponse:
    """Posting starts the run that looks for remedies."""
    snapshot = snapshot_or_404(pk)
    found = selectors.queues(snapshot)
    waiting = next((each for each in found.workloads if (each.namespace, each.name) == (namespace, name)), None)
    if waiting is None:
        raise Http404
    if request.method == "POST":
        try:
            plan = asking.about(snapshot, "queues", {"job": waiting.full_name})
            return redirect(asking.start(snapshot, plan, user_of(request), save=False))
        except InputError as error:
            messages.error(request, str(error))
    return render(request, "queues/job.html", {"snapshot": snapshot, "job": waiting, "found": found})
