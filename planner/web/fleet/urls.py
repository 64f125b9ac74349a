"""Pages of the fleet, and its part of a run's page."""

from django.urls import path

from planner.web.fleet import drafting, pages, results

urlpatterns = [
    path("fleet/", pages.fleet, name="fleet"),
    path("which-cluster/", drafting.which, name="fleet-which"),
    path("fleet/<str:name>/", pages.fleet, name="fleet-hub"),
    path("fleet/<str:name>/labels/", pages.labels, name="fleet-labels"),
    path("fleet/<str:name>/placement/", drafting.placement, name="fleet-placement"),
    path("fleet/<str:name>/change/<slug:what>/", drafting.change, name="fleet-change"),
    path("fleet/<str:name>/what-if/", drafting.what_if, name="fleet-what-if"),
    path("runs/<int:pk>/fleet/", results.result, name="fleet-result"),
    path("runs/<int:pk>/fleet/fit/", results.fit, name="fleet-fit"),
    path("runs/<int:pk>/fleet/retire/", results.retire, name="fleet-retire"),
    path("runs/<int:pk>/fleet/decisions.yaml", results.decisions, name="fleet-decisions"),
    path("runs/<int:pk>/fleet/scores.yaml", results.scores, name="fleet-scores"),
]
