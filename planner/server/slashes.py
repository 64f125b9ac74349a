"""Adds a missing trailing slash without turning a POST into a GET."""

from django.http import HttpResponsePermanentRedirect
from django.middleware.common import CommonMiddleware


class _Redirect(HttpResponsePermanentRedirect):
    def __init__(self, address: str) -> None:
        # curl follows no redirect unless told to, and would print nothing.
        text = f"The address needs its trailing slash: {address}\n"
        super().__init__(address, preserve_request=True, content=text, content_type="text/plain; charset=utf-8")


class SlashMiddleware(CommonMiddleware):
    response_redirect_class = _Redirect
