"""Signing in and out, and one's own password."""

from typing import Any

from django.conf import settings
from django.contrib import auth, messages
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView, LogoutView
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache

from planner.accounts import oidc, signin, users
from planner.accounts.access import public, requires, user_of
from planner.server.hosts import public_url
from planner.web.accounts.forms import PasswordForm, SignInForm, errors_into


class SignInView(LoginView):
    form_class = SignInForm
    template_name = "accounts/sign_in.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(**context, provider=bool(settings.OIDC_ISSUER))

    def form_invalid(self, form: AuthenticationForm) -> HttpResponse:
        response = super().form_invalid(form)
        if getattr(form, "throttled", False):
            response.status_code = 429
            response["Retry-After"] = signin.THROTTLE_MINUTES * 60
        return response


sign_in = public(SignInView.as_view())
sign_out = public(LogoutView.as_view())


@public
@never_cache
def sign_in_by_link(request: HttpRequest) -> HttpResponse:
    link = signin.find_link(request.GET.get("key", ""))
    if link and request.method != "POST":
        # Chat and mail services fetch a link to preview it, so only the button uses it up.
        return render(request, "accounts/link.html", {"person": link.user})
    if link is None or not signin.use_link(link):
        if request.user.is_authenticated:
            return redirect("/")
        return render(request, "accounts/link_used.html", status=403)
    user = link.user
    auth.login(request, user)
    request.session["by_link"] = True  # a link is also how a forgotten password is replaced
    messages.info(request, f"You are signed in as {user}. Set a password under Account to sign in again later.")
    return redirect("/")


@public
@never_cache
def sign_on(request: HttpRequest) -> HttpResponse:
    if not settings.OIDC_ISSUER:
        raise Http404
    page = request.GET.get("next", "")
    request.session["after_sign_on"] = page if page[:1] == "/" and url_has_allowed_host_and_scheme(page, None) else "/"
    try:
        return oidc.start(request, public_url(request, reverse("login-oidc-callback")))
    except oidc.Refused as refusal:
        return _refused(request, refusal)


@public
@never_cache
def signed_on(request: HttpRequest) -> HttpResponse:
    if not settings.OIDC_ISSUER:
        raise Http404
    try:
        user = oidc.finish(request)
    except oidc.Refused as refusal:
        return _refused(request, refusal)
    page = request.session.pop("after_sign_on", "/")
    auth.login(request, user)
    request.session.set_expiry(oidc.SESSION_LIFE)
    return redirect(page)


def _refused(request: HttpRequest, refusal: oidc.Refused) -> HttpResponse:
    messages.error(request, str(refusal))
    return redirect("login")


@requires("viewer", write="viewer")
def account(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    ask_current = user.has_usable_password() and not request.session.get("by_link")
    form = PasswordForm(request.POST or None, user, ask_current)
    if form.is_valid():
        with errors_into(form):
            users.update(user, by=user, password=form.cleaned_data["password"])
            auth.update_session_auth_hash(request, user)
            request.session.pop("by_link", None)
            messages.success(request, "Your password is set, and your other sessions are signed out.")
            return redirect("account")
    return render(request, "accounts/account.html", {"form": form})
