"""The home page, and a cluster's overview, import report and settings."""

from datetime import timedelta

from django.contrib import messages
from django.db import transaction
from django.db.models import F, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.http import require_POST

from planner.accounts.access import requires, user_of
from planner.inventory import selectors, services
from planner.inventory.models import Cluster, Snapshot
from planner.inventory.totals import gpu_totals
from planner.kube.errors import InputError
from planner.scenarios.models import Scenario
from planner.scenarios.services import delete_scenario
from planner.survey.results import NumaOverview
from planner.web.common import moment, paginate
from planner.web.inventory.forms import LabelsForm
from planner.web.inventory.lookup import cluster_or_404, snapshot_or_404
from planner.web.inventory.zones import cells_of, resources_of

_CLUSTERS_A_PAGE = 24


@requires("viewer")
def home(request: HttpRequest) -> HttpResponse:
    largest_first = F("latest__node_count").desc(nulls_last=True)
    clusters = selectors.clusters().defer("latest__parts").order_by("is_demo", largest_first, "name")
    unfinished = Snapshot.objects.filter(imported_at=None, created_at__gte=timezone.now() - timedelta(hours=1))
    imports = unfinished.exclude(job__state="cancelled").brief().select_related("cluster", "job")[:5]
    context = {
        "page": paginate(request, clusters, _CLUSTERS_A_PAGE),
        "gpu_totals": gpu_totals(Cluster.objects.all()),
        # A failure is old news once the cluster has a later snapshot.
        "imports": [item for item in imports if item.pk > (item.cluster.latest_id or 0)],
    }
    return render(request, "inventory/home.html", context)


@requires("viewer")
def cluster_page(request: HttpRequest, name: str) -> HttpResponse:
    cluster = cluster_or_404(name)
    if cluster.latest is None:
        return render(request, "inventory/no_snapshot.html", {"cluster": cluster})
    cluster.latest.cluster = cluster
    return _overview(request, cluster.latest)


@requires("viewer")
def snapshot_page(request: HttpRequest, pk: int) -> HttpResponse:
    snapshot = snapshot_or_404(pk, ready=False)
    if not snapshot.ready:
        return render(request, "inventory/importing.html", {"cluster": snapshot.cluster, "started": snapshot})
    return _overview(request, snapshot)


def _overview(request: HttpRequest, snapshot: Snapshot) -> HttpResponse:
    summary = snapshot.typed_summary
    context = {
        "snapshot": snapshot,
        "cluster": snapshot.cluster,
        "summary": summary,
        "report": snapshot.typed_report,
        "pending": [(group, moment(group.since)) for group in summary.pending],
    }
    return render(request, "inventory/overview.html", context | _zone_table(summary.numa))


def _zone_table(numa: NumaOverview | None) -> dict[str, object]:
    zones = numa.zones if numa else []
    resources = resources_of(zones)
    return {"zone_resources": resources, "zone_rows": [(zone, cells_of(zone, resources)) for zone in zones]}


@requires("viewer")
def report(request: HttpRequest, pk: int) -> HttpResponse:
    snapshot = snapshot_or_404(pk)
    context = {"snapshot": snapshot, "cluster": snapshot.cluster, "report": snapshot.typed_report}
    return render(request, "inventory/report.html", context)


@requires("viewer")
def settings(request: HttpRequest, name: str) -> HttpResponse:
    cluster = cluster_or_404(name)
    form = LabelsForm(initial={"labels": "\n".join(cluster.label_texts)})
    if request.method == "POST":
        form = LabelsForm(request.POST)
        if form.is_valid():
            try:
                services.set_labels(cluster, form.cleaned_data["labels"], user_of(request))
            except InputError as error:
                form.add_error("labels", error.message)
            else:
                messages.success(request, "The labels are saved.")
                return redirect(request.path)
    scenarios = list(_scenarios_of(cluster))
    context: dict[str, object] = {"cluster": cluster, "snapshot": cluster.latest, "form": form}
    context |= {"scenarios": len(scenarios), "scenario_ids": _ids(scenarios)}
    return render(request, "inventory/settings.html", context, status=422 if form.errors else 200)


@requires("admin")
@require_POST
def delete(request: HttpRequest, name: str) -> HttpResponse:
    cluster = cluster_or_404(name)
    user = user_of(request)
    try:
        with transaction.atomic():
            # They go only if the user ticked the box, and none has been added or moved here since it was shown.
            scenarios = list(_scenarios_of(cluster))
            if request.POST.get("scenarios") == _ids(scenarios):
                for scenario in scenarios:
                    delete_scenario(scenario, user)
            services.delete_cluster(cluster, user)
    except services.InUse as error:
        messages.error(request, str(error))
        return redirect("cluster-settings", name)
    messages.success(request, f"Cluster {name} is deleted.")
    return redirect("home")


def _scenarios_of(cluster: Cluster) -> QuerySet[Scenario]:
    return Scenario.objects.filter(snapshot__cluster=cluster).only("name").order_by("pk")


def _ids(scenarios: list[Scenario]) -> str:
    return " ".join(str(scenario.pk) for scenario in scenarios)
