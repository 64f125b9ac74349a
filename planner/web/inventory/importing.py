"""The import page. With HTMX the form stays while the job runs, so a failure loses neither text nor chosen files."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django_htmx.http import HttpResponseClientRedirect

from planner.accounts.access import requires, user_of
from planner.inventory import selectors, services
from planner.sources.command import kubectl_command
from planner.web.common import render_page, wants_fragment
from planner.web.inventory.forms import ImportForm
from planner.web.inventory.lookup import snapshot_or_404

_TEMPLATE = "inventory/import.html"


@requires("planner")
def start(request: HttpRequest) -> HttpResponse:
    form = ImportForm(initial={"cluster": request.GET.get("cluster", "my-cluster")})
    if request.method == "POST":
        form = ImportForm(request.POST, request.FILES)
        if form.is_valid():
            snapshot = services.start_import(form.cleaned_data["cluster"], form.uploads(), user_of(request))
            if not wants_fragment(request):
                return redirect(snapshot)
            return render_page(request, _TEMPLATE, {"started": snapshot}, fragment="status")
    context = {
        "form": form,
        "kubectl": kubectl_command(),
        "names": selectors.clusters().values_list("name", flat=True),
        "server": request.build_absolute_uri("/").rstrip("/"),
    }
    return render_page(request, _TEMPLATE, context, fragment="status", status=422 if form.errors else 200)


@requires("planner")
def status(request: HttpRequest, pk: int) -> HttpResponse:
    snapshot = snapshot_or_404(pk, ready=False)
    if not wants_fragment(request):
        return redirect(snapshot)
    if snapshot.ready:
        return HttpResponseClientRedirect(snapshot.get_absolute_url())
    return render_page(request, _TEMPLATE, {"started": snapshot}, fragment="status")
