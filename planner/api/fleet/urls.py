"""REST routes of the fleet."""

from django.urls import path

from planner.api.fleet import views

urlpatterns = [
    path("api/v1/fleets/", views.HubList.as_view(), name="api-fleets"),
    path("api/v1/fleets/<str:name>/", views.HubDetail.as_view(), name="api-fleet"),
    path("api/v1/fleets/<str:name>/snapshot/", views.HubSnapshot.as_view(), name="api-fleet-snapshot"),
    path("api/v1/which-cluster/", views.WhichClusters.as_view(), name="api-which-cluster"),
    path("api/v1/runs/<int:pk>/decisions/", views.RunDecisions.as_view(), name="api-run-decisions"),
    path("api/v1/runs/<int:pk>/fleet-fit/", views.RunFit.as_view(), name="api-run-fleet-fit"),
    path("api/v1/runs/<int:pk>/fleet-scores/", views.RunScores.as_view(), name="api-run-fleet-scores"),
]
