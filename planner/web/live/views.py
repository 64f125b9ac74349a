"""Pages for live sources: the list, one source with its imports, and the form."""

from contextlib import suppress
from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.views.decorators.debug import sensitive_post_parameters
from django.views.decorators.http import require_http_methods, require_POST, require_safe
from django_htmx.http import HttpResponseClientRedirect

from planner.accounts.access import requires, user_of
from planner.inventory.models import Cluster
from planner.jobs.models import State
from planner.jobs.services import AlreadyActive
from planner.kube.errors import InputError
from planner.live import schedules, services
from planner.live.models import Source
from planner.sources.live import role
from planner.web.common import download, paginate, render_page, wants_fragment
from planner.web.live.forms import SourceForm

SETUP_STEPS = [
    ("Make its namespace, unless it exists:", f"kubectl create namespace {role.NAMESPACE}"),
    ("Apply it:", "kubectl apply -f clusterrole.yaml"),
    ("Print a token:", f"kubectl create token {role.NAME} -n {role.NAMESPACE} --duration=8760h"),
    ("Print the address and the CA:", "kubectl config view --minify --flatten | grep -E 'server:|authority-data:'"),
]


def _source(name: str) -> Source:
    return get_object_or_404(Source.objects.select_related("cluster"), cluster__name=name)


@requires("viewer")
@require_safe
def sources(request: HttpRequest) -> HttpResponse:
    page = paginate(request, Source.objects.select_related("cluster").defer("credentials"))
    rows = [(source, schedules.spoken(source.schedule), source.last_import) for source in page]
    return render_page(request, "live/sources.html", {"page": page, "rows": rows}, fragment="rows")


@requires("viewer")
@require_safe
def source(request: HttpRequest, name: str) -> HttpResponse:
    cluster = get_object_or_404(Cluster, name=name)
    context: dict[str, Any] = {"cluster": cluster}
    if found := Source.objects.filter(cluster=cluster).first():
        only_failed = request.GET.get("show") == "failed"
        imports = found.imports().select_related("user")
        context |= {
            "source": found,
            "schedule": schedules.spoken(found.schedule),
            "last": imports.first(),
            "last_good": imports.filter(state=State.SUCCEEDED).first(),
            "only_failed": only_failed,
            "page": paginate(request, imports.filter(state=State.FAILED) if only_failed else imports, 20),
        }
    return render_page(request, "live/source.html", context, fragment="imports" if found else "")


@requires("admin")
@require_http_methods(["GET", "HEAD", "POST"])
@sensitive_post_parameters()
def edit(request: HttpRequest, name: str = "") -> HttpResponse:
    """HTMX swaps only the outcome, so typed credentials stay in the form without ever being sent back."""
    source = _source(name) if name else None
    data = (request.POST, request.FILES) if request.method == "POST" else ()
    form = SourceForm(*data, source=source, cluster=request.GET.get("cluster", ""))
    context: dict[str, Any] = {"form": form, "source": source, "cluster": source and source.cluster}
    testing = "test" in request.POST
    form.fields["cluster"].required = not testing
    if form.is_valid():
        try:
            if testing:
                report = services.try_connection(_source(name) if name else Source(), form.changes(), user_of(request))
                context |= _grouped(report)
            else:
                url = _save(request, source, form).get_absolute_url()
                return HttpResponseClientRedirect(url) if wants_fragment(request) else redirect(url)
        except InputError as error:
            known = error.field in form.fields
            form.add_error(error.field if known else None, error.message if known else str(error))
    context |= {"testing": testing, "setup": SETUP_STEPS}
    return render_page(request, "live/edit.html", context, fragment="outcome", status=422 if form.errors else 200)


def _save(request: HttpRequest, source: Source | None, form: SourceForm) -> Source:
    if source:
        return services.update_source(source, form.changes(), user_of(request))
    return services.create_source(form.cleaned_data["cluster"], form.changes(), user_of(request))


def _grouped(report: dict[str, Any]) -> dict[str, Any]:
    groups = {"read": "read", "forbidden": "forbidden", "unreadable": "unreadable", "not_served": "not-served"}
    return {"report": report} | {
        name: [kind for kind in report["kinds"] if kind["access"] == access] for name, access in groups.items()
    }


@requires("viewer")
@require_safe
def cluster_role(request: HttpRequest) -> HttpResponse:
    text = (settings.ASSETS_DIR / "deploy/clusterrole.yaml").read_text(encoding="utf-8")
    return download(text, "clusterrole.yaml", "application/yaml")


@requires("planner")
@require_POST
def import_now(request: HttpRequest, name: str) -> HttpResponse:
    source = _source(name)
    with suppress(AlreadyActive):  # the page then shows the one that is under way
        services.import_now(source, user_of(request))
    return redirect(source)


@requires("admin")
@require_POST
def delete(request: HttpRequest, name: str) -> HttpResponse:
    services.delete_source(_source(name), user_of(request))
    return redirect("sources")
