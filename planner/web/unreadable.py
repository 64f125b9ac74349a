"""The page for something that was stored under a secret key which the server no longer has."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.deprecation import MiddlewareMixin

from planner.accounts.crypto import DecryptionError


class UnreadableMiddleware(MiddlewareMixin):
    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, DecryptionError):
            return render(request, "unreadable.html", {"error": error}, status=409)
        return None
