"""Routes of the live source pages."""

from django.urls import path

from planner.web.live import views

urlpatterns = [
    path("sources/", views.sources, name="sources"),
    path("sources/new/", views.edit, name="source-new"),
    path("sources/clusterrole.yaml", views.cluster_role, name="source-role"),
    path("clusters/<str:name>/source/", views.source, name="source"),
    path("clusters/<str:name>/source/edit/", views.edit, name="source-edit"),
    path("clusters/<str:name>/source/import/", views.import_now, name="source-import"),
    path("clusters/<str:name>/source/delete/", views.delete, name="source-delete"),
]
