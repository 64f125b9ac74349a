"""The headroom table of the cluster page."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.views.decorators.http import require_POST

from planner.accounts.access import requires, user_of
from planner.jobs.models import ACTIVE, State
from planner.scenarios import shapes
from planner.scenarios.models import UNCOUNTED, Shape
from planner.web.common import wants_fragment
from planner.web.inventory.lookup import snapshot_or_404


@requires("viewer")
def table(request: HttpRequest, pk: int) -> HttpResponse:
    """Posting counts the shapes that have no count."""
    snapshot = snapshot_or_404(pk)
    if request.method == "POST":
        shapes.count_again(snapshot)
    if not wants_fragment(request):
        return redirect(f"{reverse('snapshot', args=[pk])}#headroom")
    rows = shapes.counts_on(snapshot)
    context = {
        "snapshot": snapshot,
        "rows": rows,
        "counting": any(row.state in ACTIVE for row in rows),
        "missing": any(row.state in (UNCOUNTED, State.FAILED) for row in rows),
    }
    return render(request, "planning/headroom.html", context)


@requires("planner")
@require_POST
def delete_shape(request: HttpRequest, pk: int, shape: int) -> HttpResponse:
    snapshot = snapshot_or_404(pk)
    shapes.delete_shape(get_object_or_404(Shape, pk=shape, cluster=snapshot.cluster_id), user_of(request))
    return redirect("headroom", pk)
