"""What the job progress component calls, for a job of any kind."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_POST, require_safe
from django_htmx.http import HttpResponseStopPolling, trigger_client_event

from planner.accounts import audit
from planner.accounts.access import requires, user_of
from planner.jobs import services
from planner.jobs.models import Job


@requires("viewer")
@require_safe
def progress(request: HttpRequest, pk: int) -> HttpResponse:
    job = get_object_or_404(Job, pk=pk)
    if job.is_active:
        return render(request, "components/job_status.html", {"job": job})
    response = HttpResponseStopPolling(job.get_state_display())
    if "inline" in request.GET:
        return trigger_client_event(response, "job-finished")
    response["HX-Refresh"] = "true"
    return response


@requires("planner")
@require_POST
def cancel(request: HttpRequest, pk: int) -> HttpResponse:
    """The next poll sees that the job has ended."""
    job = get_object_or_404(Job, pk=pk)
    if services.cancel(job):
        audit.record(user_of(request), "cancelled", job)
    return HttpResponse(status=204)
