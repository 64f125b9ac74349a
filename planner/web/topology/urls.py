"""The node page and the topology upload."""

from django.urls import path

from planner.web.topology import views

urlpatterns = [
    path("snapshots/<int:pk>/nodes/<str:name>/", views.node, name="node"),
    path("snapshots/<int:pk>/nodes/<str:name>/drawing/", views.drawing, name="node-drawing"),
    path("snapshots/<int:pk>/nodes/<str:name>/files/<str:file>", views.node_file, name="node-file"),
    path("snapshots/<int:pk>/topology/", views.upload, name="topology-upload"),
    path("snapshots/<int:pk>/topology/remove/", views.remove, name="topology-remove"),
    path("snapshots/<int:pk>/topology/snapshot/", views.new_snapshot, name="topology-snapshot"),
]
