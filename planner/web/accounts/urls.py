"""Sign-in, users, tokens, the audit list and the REST docs."""

from django.urls import path

from planner.accounts.signin import LINK_PATH
from planner.web.accounts import signin, views

urlpatterns = [
    path("sign-in/", signin.sign_in, name="login"),
    path(LINK_PATH, signin.sign_in_by_link, name="login-link"),
    path("sign-in/oidc/", signin.sign_on, name="login-oidc"),
    path("sign-in/oidc/callback/", signin.signed_on, name="login-oidc-callback"),
    path("sign-out/", signin.sign_out, name="logout"),
    path("account/", signin.account, name="account"),
    path("users/", views.user_list, name="users"),
    path("users/<int:pk>/", views.user_detail, name="users-detail"),
    path("tokens/", views.token_list, name="tokens"),
    path("tokens/<int:pk>/revoke/", views.token_revoke, name="tokens-revoke"),
    path("audit/", views.audit_list, name="audit"),
    path("api/v1/docs/", views.api_docs, name="api-docs"),
]
