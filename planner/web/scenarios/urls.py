"""Pages of scenarios and runs."""

from django.urls import path

from planner.web.scenarios import jobs

urlpatterns = [
    path("jobs/<int:pk>/", jobs.progress, name="job"),
    path("jobs/<int:pk>/cancel/", jobs.cancel, name="job-cancel"),
]
