"""The address at which one pod, workload or job is explained, which an alert can link to."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from planner.accounts.access import requires, user_of
from planner.inventory.models import Cluster
from planner.kube.errors import InputError
from planner.scenarios.plans import asking
from planner.web.common import row_id


@requires("viewer", write="viewer")
def explain(request: HttpRequest, name: str, subject: str) -> HttpResponse:
    """All who follow one link share a run, until there is a newer snapshot. `?snapshot=` names an older one."""
    cluster = get_object_or_404(Cluster, name=name)
    older = request.GET.get("snapshot", "")
    snapshot = get_object_or_404(cluster.snapshots.ready(), pk=older) if row_id(older) else cluster.latest
    if snapshot is None or not subject.isprintable():
        raise Http404
    context = {"snapshot": snapshot, "title": "Why is it waiting?"}
    try:
        plan = asking.about(snapshot, "why", {"name": subject})
        run = asking.shared_run(snapshot, plan)
        if run is None and request.method == "POST":
            run = asking.start(snapshot, plan, user_of(request), save=False)
    except InputError as error:
        return render(request, "planning/why.html", context | {"problem": error.message}, status=422)
    if run is None:
        return render(request, "planning/why.html", context | {"title": plan.name})
    if request.headers.get("HX-Request"):
        # Loaded again, the address leads to the run and leaves no step for Back to return to.
        return HttpResponse(headers={"HX-Refresh": "true"})
    return redirect(run)
