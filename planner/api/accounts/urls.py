"""Users, tokens, the audit list and the schema."""

from django.urls import path
from rest_framework.routers import SimpleRouter

from planner.api.accounts import views

router = SimpleRouter(use_regex_path=False)
router.register("api/v1/users", views.UserViewSet, "api-user")
router.register("api/v1/tokens", views.TokenViewSet, "api-token")

urlpatterns = [
    *router.urls,
    path("api/v1/audit/", views.AuditView.as_view(), name="api-audit"),
    path("api/v1/schema/", views.SchemaView.as_view(), name="api-schema"),
]
