"""The inventory's REST routes."""

from django.urls import path

from planner.api.inventory import rosters, views

urlpatterns = [
    path("api/v1/clusters/", views.ClusterList.as_view(), name="api-clusters"),
    path("api/v1/clusters/<str:name>/", views.ClusterDetail.as_view(), name="api-cluster"),
    path("api/v1/clusters/<str:name>/history/", views.ClusterHistory.as_view(), name="api-cluster-history"),
    path("api/v1/snapshots/", views.SnapshotList.as_view(), name="api-snapshots"),
    path("api/v1/snapshots/<int:pk>/", views.SnapshotDetail.as_view(), name="api-snapshot"),
    path("api/v1/snapshots/<int:pk>/cancel/", views.SnapshotCancel.as_view(), name="api-snapshot-cancel"),
    path("api/v1/snapshots/<int:pk>/nodes/", views.NodeList.as_view(), name="api-nodes"),
    path("api/v1/snapshots/<int:pk>/devices/", views.DeviceList.as_view(), name="api-devices"),
    path("api/v1/snapshots/<int:pk>/pods/", rosters.PodList.as_view(), name="api-pods"),
    path("api/v1/snapshots/<int:pk>/workloads/", rosters.WorkloadList.as_view(), name="api-workloads"),
    path("api/v1/snapshots/<int:pk>/roster/", rosters.DrawUp.as_view(), name="api-roster"),
    path("api/v1/snapshots/<int:pk>/diff/", views.SnapshotDiffView.as_view(), name="api-snapshot-diff"),
]
