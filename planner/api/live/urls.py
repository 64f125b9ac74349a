"""REST routes of live sources."""

from django.urls import path

from planner.api.live import views

urlpatterns = [
    path("api/v1/sources/", views.SourceList.as_view(), name="api-sources"),
    path("api/v1/sources/<str:name>/", views.SourceDetail.as_view(), name="api-source"),
    path("api/v1/sources/<str:name>/imports/", views.ImportList.as_view(), name="api-source-imports"),
    path("api/v1/connection-tests/", views.ConnectionTest.as_view(), name="api-connection-test"),
]
