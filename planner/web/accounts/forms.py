"""The forms of the sign-in, account, user and token pages."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django import forms
from django.contrib.auth.forms import AuthenticationForm

from planner.accounts import signin, tokens, users
from planner.accounts.models import COLLECTOR, Role, User
from planner.accounts.proxy import client_address
from planner.kube.errors import InputError


@contextmanager
def errors_into(form: forms.Form) -> Iterator[None]:
    """Show a service's refusal beside the field that it names."""
    try:
        yield
    except InputError as error:
        form.add_error(error.field if error.field in form.fields else None, error.message)


def _password(label: str, autocomplete: str, **options: Any) -> forms.CharField:
    widget = forms.PasswordInput({"autocomplete": autocomplete})
    return forms.CharField(label=label, widget=widget, strip=False, max_length=1000, **options)


class SignInForm(AuthenticationForm):
    error_messages = {**AuthenticationForm.error_messages, "invalid_login": "The name or the password is wrong."}
    throttled = False

    def clean_username(self) -> str:
        typed = self.cleaned_data["username"]
        return str(users.named(typed) or typed)

    def clean(self) -> dict[str, Any]:
        username = self.cleaned_data.get("username")
        if not (username and self.cleaned_data.get("password") and self.request):
            return self.cleaned_data
        if not signin.may_try(username, client_address(self.request)):
            self.throttled = True
            raise forms.ValidationError(f"Too many failed attempts. Try again in {signin.THROTTLE_MINUTES} minutes.")
        cleaned = super().clean()
        signin.forget_attempts(username)
        return cleaned


class PasswordForm(forms.Form):
    current = _password("Current password", "current-password")
    password = _password("New password", "new-password", help_text="At least 10 characters.")
    again = _password("New password again", "new-password")

    def __init__(self, data: Any, user: User, ask_current: bool) -> None:
        super().__init__(data)
        self.user = user
        if not ask_current:
            del self.fields["current"]

    def clean_current(self) -> None:
        if not self.user.check_password(self.cleaned_data["current"]):
            raise forms.ValidationError("This is not your password.")

    def clean_again(self) -> None:
        if self.cleaned_data["again"] != self.cleaned_data.get("password"):
            raise forms.ValidationError("The two passwords differ.")


class NewUserForm(forms.Form):
    username = forms.CharField(label="Name", max_length=150, widget=forms.TextInput({"autocomplete": "off"}))
    role = forms.ChoiceField(choices=Role.choices)


class UserForm(forms.Form):
    role = forms.ChoiceField(choices=Role.choices)
    is_active = forms.BooleanField(
        label="Active",
        required=False,
        help_text="A user who is not active is signed out, and the tokens that they made stop.",
    )


class TokenForm(forms.Form):
    name = forms.CharField(max_length=100, widget=forms.TextInput({"autocomplete": "off"}))
    role = forms.ChoiceField()
    cluster = forms.CharField(max_length=253, required=False, help_text="For a collector: its cluster's name.")
    days = forms.IntegerField(label="Days to last", initial=tokens.DEFAULT_DAYS, min_value=1, max_value=tokens.MAX_DAYS)

    def __init__(self, data: Any, user: User) -> None:
        super().__init__(data)
        roles = [(role, label) for role, label in Role.choices if user.can(role)]
        if user.is_admin:
            roles.append((COLLECTOR, "Collector"))
        else:
            del self.fields["cluster"]
        self.fields["role"] = forms.ChoiceField(choices=roles)
