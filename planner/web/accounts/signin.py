"""Signing in and out, and one's own password."""

from django.contrib import auth, messages
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView, LogoutView
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.cache import never_cache

from planner.accounts import signin, users
from planner.accounts.access import public, requires, user_of
from planner.web.accounts.forms import PasswordForm, SignInForm, errors_into


class SignInView(LoginView):
    form_class = SignInForm
    template_name = "accounts/sign_in.html"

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
