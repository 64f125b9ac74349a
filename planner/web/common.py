"""What many pages need: a page or its fragment, paging, sorting and downloads."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import datetime
from typing import Any
from urllib.parse import quote

from django.core.paginator import Page, Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils.cache import patch_vary_headers
from django.utils.http import content_disposition_header

from planner.kube.errors import InputError
from planner.kube.versions import parse_time
from planner.render.spreadsheet import CSV_TYPE, csv_text

PAGE_SIZE = 50


def row_id(text: str) -> int | None:
    """None unless it is a number that the database can look up."""
    return int(text) if text.isdecimal() and len(text) < 18 else None


def wants_fragment(request: HttpRequest) -> bool:
    """True for an HTMX request, unless it is restoring a whole page from history."""
    return "HX-Request" in request.headers and "HX-History-Restore-Request" not in request.headers


def render_page(
    request: HttpRequest, template: str, context: Mapping[str, Any], *, fragment: str = "", status: int = 200
) -> HttpResponse:
    """The whole page, or for HTMX only its `{% partialdef FRAGMENT inline %}`."""
    name = f"{template}#{fragment}" if fragment and wants_fragment(request) else template
    response = render(request, name, context, status=status)
    patch_vary_headers(response, ["HX-Request"])
    return response


def paginate(request: HttpRequest, items: Any, per_page: int = PAGE_SIZE, param: str = "page") -> Page:
    """The requested page of a list or queryset. A number out of range gives the nearest page."""
    return Paginator(items, per_page).get_page(request.GET.get(param))


def sort_order(request: HttpRequest, allowed: Collection[str], default: str) -> str:
    """The `?sort=` key, such as "name" or "-name", if it is allowed."""
    chosen = request.GET.get("sort", "")
    return chosen if chosen.removeprefix("-") in allowed else default


def moment(text: str) -> datetime | None:
    """A timestamp from a user's file, if it is one."""
    try:
        return parse_time(text)
    except InputError:
        return None


def download(content: str | bytes, filename: str, content_type: str) -> HttpResponse:
    safe_name = "".join(letter if letter.isalnum() or letter in "._-" else "-" for letter in filename)
    disposition = content_disposition_header(True, safe_name) or "attachment"
    return HttpResponse(content, content_type=content_type, headers={"Content-Disposition": disposition})


def csv_response(filename: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> HttpResponse:
    return download(csv_text(header, rows), filename, CSV_TYPE)


def saved(request: HttpRequest, response: HttpResponse) -> HttpResponse:
    """Tell the browser that a `data-keep` form was saved, so that it can drop its own copy."""
    if key := request.POST.get("keep", "")[:200]:
        response.set_cookie("stowplan_saved", quote(key, safe=""), max_age=60, samesite="Strict")
    return response
