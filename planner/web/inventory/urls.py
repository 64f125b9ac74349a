"""The inventory's pages."""

from django.urls import path

from planner.web.inventory import cluster_map, clusters, history, importing, lists, rosters, zones

urlpatterns = [
    path("", clusters.home, name="home"),
    path("import/", importing.start, name="import"),
    path("import/<int:pk>/", importing.status, name="import-status"),
    path("clusters/<str:name>/", clusters.cluster_page, name="cluster"),
    path("clusters/<str:name>/settings/", clusters.settings, name="cluster-settings"),
    path("clusters/<str:name>/delete/", clusters.delete, name="cluster-delete"),
    path("clusters/<str:name>/history/", history.history_page, name="cluster-history"),
    path("snapshots/compare/", history.compare, name="snapshot-compare"),
    path("snapshots/<int:pk>/", clusters.snapshot_page, name="snapshot"),
    path("snapshots/<int:pk>/report/", clusters.report, name="snapshot-report"),
    path("snapshots/<int:pk>/pin/", history.pin, name="snapshot-pin"),
    path("snapshots/<int:pk>/delete/", history.delete, name="snapshot-delete"),
    path("snapshots/<int:pk>/nodes/", lists.nodes, name="nodes"),
    path("snapshots/<int:pk>/devices/", lists.devices, name="devices"),
    path("snapshots/<int:pk>/zones/", zones.zones, name="numa-zones"),
    path("snapshots/<int:pk>/map/", cluster_map.cluster_map, name="cluster-map"),
    path("snapshots/<int:pk>/workloads/", rosters.workloads, name="workloads"),
    path("snapshots/<int:pk>/pods/", rosters.pods, name="pods"),
    path("snapshots/<int:pk>/roster/", rosters.draw_up, name="roster"),
]
