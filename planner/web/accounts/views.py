"""The pages for users, tokens and the audit list, and the browsable REST docs."""

from django.contrib import auth, messages
from django.db.models import QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from planner.accounts import audit, signin, tokens, users
from planner.accounts.access import requires, user_of
from planner.accounts.models import Token, User
from planner.kube.errors import InputError
from planner.server.hosts import public_url
from planner.web.accounts.forms import NewUserForm, TokenForm, UserForm, errors_into
from planner.web.common import paginate, render_page
from planner.web.once import acted, once


@requires("admin")
@never_cache
@once
def user_list(request: HttpRequest) -> HttpResponse:
    form = NewUserForm(request.POST or None)
    invitation = {}
    if form.is_valid():
        with errors_into(form):
            invitation = _invitation(request, users.create(**form.cleaned_data, by=user_of(request)))
            form = NewUserForm()
    context = {"form": form, "page": paginate(request, users.people()), **invitation}
    response = render_page(request, "accounts/users.html", context, fragment="rows")
    return acted(response) if invitation else response


@requires("admin")
@never_cache
@once
def user_detail(request: HttpRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(users.people(), pk=pk)
    admin = user_of(request)
    action = request.POST.get("action")
    form = UserForm(request.POST if action == "save" else None, initial=vars(person))
    invitation = {}
    try:
        if action == "link":
            invitation = _invitation(request, person)
        if action == "delete":
            users.delete(person, by=admin)
            messages.success(request, f"Deleted {person}.")
            return redirect("users")
        if form.is_valid():
            users.update(person, by=admin, **form.cleaned_data)
            messages.success(request, f"Saved {person}.")
            return redirect("users" if person != admin or person.is_admin else "/")
    except InputError as error:
        messages.error(request, error.message)
    working = [token for token in person.made_tokens.all() if token.status == "active"]
    response = render(request, "accounts/user.html", {"person": person, "form": form, "tokens": working, **invitation})
    return acted(response) if invitation else response


def _invitation(request: HttpRequest, person: User) -> dict[str, object]:
    path = signin.make_link(person, user_of(request))
    if person == request.user:
        auth.update_session_auth_hash(request, person)  # this one session stays
    return {"invited": person, "link": public_url(request, path)}


@requires("viewer", write="viewer")
@never_cache
@once
def token_list(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    form = TokenForm(request.POST or None, user)
    secret = ""
    if form.is_valid():
        with errors_into(form):
            _, secret = tokens.create(**form.cleaned_data, by=user, service=False)
            form = TokenForm(None, user)
    context = {"form": form, "secret": secret, "page": paginate(request, _tokens_of(user))}
    response = render_page(request, "accounts/tokens.html", context, fragment="rows")
    return acted(response) if secret else response


@requires("viewer", write="viewer")
@require_POST
def token_revoke(request: HttpRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(_tokens_of(user_of(request)), pk=pk)
    tokens.revoke(token, user_of(request))
    messages.success(request, f"Revoked {token}.")
    return redirect("tokens")


def _tokens_of(user: User) -> QuerySet[Token]:
    everyones = Token.objects.select_related("user", "made_by")
    return everyones if user.is_admin else everyones.filter(made_by=user)


@requires("admin")
def audit_list(request: HttpRequest) -> HttpResponse:
    text = request.GET.get("q", "")
    context = {"q": text, "page": paginate(request, audit.search(text))}
    return render_page(request, "accounts/audit.html", context, fragment="rows")


@requires("viewer")
def api_docs(request: HttpRequest) -> HttpResponse:
    return render(request, "accounts/api_docs.html")
