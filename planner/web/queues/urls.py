"""The pages of Kueue's queues."""

from django.urls import path

from planner.web.queues import quota, views

urlpatterns = [
    path("snapshots/<int:pk>/queues/", views.queues, name="queues"),
    path("snapshots/<int:pk>/queues/jobs/<str:namespace>/<str:name>/", views.job, name="queues-job"),
    path("snapshots/<int:pk>/queues/quota/<str:kind>/<str:name>/", quota.change, name="queues-quota"),
]
