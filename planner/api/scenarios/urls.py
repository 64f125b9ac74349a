"""REST routes of scenarios, runs and validation."""

from django.urls import include, path
from rest_framework.routers import SimpleRouter

from planner.api.scenarios.runs import RunViewSet
from planner.api.scenarios.scenarios import ScenarioViewSet, VerdictChangeViewSet
from planner.api.scenarios.validation import ValidateView

router = SimpleRouter(use_regex_path=False)
router.register("scenarios", ScenarioViewSet, basename="api-scenario")
router.register("runs", RunViewSet, basename="api-run")
router.register("verdict-changes", VerdictChangeViewSet, basename="api-verdict-change")

urlpatterns = [
    path("api/v1/validate/", ValidateView.as_view(), name="api-validate"),
    path("api/v1/", include(router.urls)),
]
