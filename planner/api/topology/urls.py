"""The REST routes of one node and its topology."""

from django.urls import path

from planner.api.topology import views

_NODE = "api/v1/snapshots/<int:pk>/nodes/<str:name>/"

urlpatterns = [
    path(_NODE, views.NodeTopologyView.as_view(), name="api-node"),
    path(_NODE + "pod-resources/", views.PodResourcesView.as_view(), name="api-node-pod-resources"),
    path(_NODE + "allocatable/", views.AllocatableView.as_view(), name="api-node-allocatable"),
    path("api/v1/clusters/<str:name>/topologies/", views.Push.as_view(), name="api-topology-push"),
    path("api/v1/clusters/<str:name>/topologies/<str:node>/", views.Upload.as_view(), name="api-topology-upload"),
]
