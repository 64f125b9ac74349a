"""Every route: the pages at the root and REST under /api/v1/."""

from django.urls import include, path

urlpatterns = [
    path("", include("planner.web.urls")),
    path("", include("planner.api.urls")),
]
