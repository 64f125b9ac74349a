"""A form acts once, however often a double click or a reload sends it."""

import hashlib
from collections.abc import Callable
from datetime import timedelta
from functools import wraps
from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils import timezone

from planner.scenarios.models import Submission
from planner.web.common import saved

View = Callable[..., HttpResponse]

# A page that answered a POST can be reloaded for as long as its tab is open. One that redirected cannot.
_REDIRECT_KEPT, _PAGE_KEPT = timedelta(minutes=1), timedelta(days=30)


def once(view: View) -> View:
    """The same fields from the same showing of a page lead where they led the first time.

    The view has acted if it redirects, or if it returns its page through `acted`.
    """

    @wraps(view)
    def guarded(request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        # Django masks this token afresh for each showing of a page.
        if "csrfmiddlewaretoken" not in request.POST:
            return view(request, *args, **kwargs)
        sent = list(request.POST.lists()), [(f.name, f.size) for _, files in request.FILES.lists() for f in files]
        digest = hashlib.sha256(repr((request.user.pk, request.path, sent)).encode()).hexdigest()
        now = timezone.now()
        with transaction.atomic():  # the second of two at once waits here for the first
            Submission.objects.filter(expires_at__lt=now).delete()
            first, is_new = Submission.objects.get_or_create(digest=digest, defaults={"expires_at": now + _PAGE_KEPT})
            if not is_new:
                return _repeated(request, first)
            response = view(request, *args, **kwargs)
            if "Location" in response:
                first.location, first.expires_at = response["Location"], now + _REDIRECT_KEPT
                first.save()
            elif not hasattr(response, "acted"):
                first.delete()
            return response

    return guarded


def acted(response: HttpResponse) -> HttpResponse:
    """Marks a page that shows what the form made, such as a token's secret."""
    vars(response)["acted"] = True
    return response


def _repeated(request: HttpRequest, first: Submission) -> HttpResponse:
    if not first.location:
        messages.info(request, "That form was sent already, so nothing was done again. A secret is shown only once.")
    return saved(request, redirect(first.location or request.path))
