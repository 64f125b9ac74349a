"""The design system's tags and filters: `{% load ui %}`."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from pathlib import Path
from typing import Any

from django import template
from django.contrib.staticfiles import finders
from django.core.paginator import Page
from django.forms import BoundField
from django.http import HttpRequest
from django.template import Context
from django.utils import timezone
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe

from planner.kube import quantity as quantities
from planner.web import navigation as sidebar

register = template.Library()

_TONES = {
    "ok": ("scheduled", "fits", "succeeded", "success", "free", "ready", "read", "admitted"),
    "bad": ("unschedulable", "lost", "rejected", "error", "does-not-fit", "failed", "forbidden", "unreadable"),
    "warn": ("unknown", "gated", "warning", "stale", "unavailable", "pending"),
    "info": ("running", "queued", "info", "allocated", "partial"),
}
_TONE_OF = {word: name for name, words in _TONES.items() for word in (name, *words)}
_TONE_ICONS = {"ok": "circle-check", "bad": "circle-x", "warn": "triangle-alert"}
_SPANS = (("year", 365 * 86400), ("month", 30 * 86400), ("day", 86400), ("hour", 3600), ("minute", 60))


@register.filter
def number(value: object) -> str:
    """12345 as "12,345", and a missing value as a dash."""
    if isinstance(value, float):
        return f"{value:,.{2 if abs(value) < 10 else 1}f}".rstrip("0").rstrip(".")
    return f"{value:,}" if isinstance(value, int) else str(value or "–")


@register.filter
def quantity(amount: object, resource: str) -> str:
    """A scheduler amount (millicores, bytes, units) as people say it: "3.5 CPUs", "80 GiB"."""
    return quantities.spoken(resource, round(amount)) if isinstance(amount, int | float) else "–"


@register.filter(name="bytes")
def byte_size(amount: object) -> str:
    return quantity(amount, "memory")


@register.filter
def counted(count: int, noun: str) -> str:
    """ "1 node", "1,200 nodes". An irregular noun gives both forms: "class,classes"."""
    one, _, many = noun.partition(",")
    return f"{number(count or 0)} {one if count == 1 else many or one + 's'}"


@register.filter
def age(moment: datetime | None) -> str:
    """ "5 minutes ago", "in 2 hours", "just now"."""
    if not moment:
        return "never"
    seconds = (timezone.now() - moment).total_seconds()
    for unit, length in _SPANS:
        if abs(seconds) >= length:
            span = counted(int(abs(seconds) // length), unit)
            return f"{span} ago" if seconds > 0 else f"in {span}"
    return "just now" if seconds > -5 else "in under a minute"


@register.filter
def with_code(message: object) -> SafeString:
    """A message written for a terminal, with what it has in `backticks` set as code."""
    return mark_safe(re.sub(r"`([^`\n]+)`", r"<code>\1</code>", escape(str(message))))


@register.filter
def tone(status: object) -> str:
    """The class (ok, warn, bad, info or none) that colours a status, verdict or job state."""
    return _TONE_OF.get(str(status), "")


@register.filter
def tone_icon(status: object) -> str:
    return "circle-help" if status == "unknown" else _TONE_ICONS.get(tone(status), "info")


@register.filter
def can(user: Any, role: str) -> bool:
    return sidebar.has_role(user, role)


@register.simple_tag
def ago(moment: datetime | None) -> str:
    """An age, with the exact time as its tooltip."""
    if not moment:
        return "never"
    exact = f"{moment.astimezone(UTC):%Y-%m-%d %H:%M:%S} UTC"
    return format_html('<time datetime="{}" title="{}">{}</time>', moment.isoformat(), exact, age(moment))


@cache
def _icons() -> dict[str, SafeString]:
    sprite = Path(str(finders.find("icons/lucide.svg"))).read_text(encoding="utf-8")
    return {
        name: mark_safe(f'<svg class="icon" viewBox="0 0 24 24" aria-hidden="true">{shapes}</svg>')
        for name, shapes in re.findall(r'<symbol id="([^"]+)"[^>]*>(.*?)</symbol>', sprite)
    }


@register.simple_tag
def icon(name: str) -> SafeString:
    return _icons()[name]


@register.simple_tag
def badge(status: str, label: str = "") -> SafeString:
    """A status, marked by shape as well as colour."""
    mark = icon(tone_icon(status)) if tone(status) in _TONE_ICONS else ""
    return format_html('<span class="badge {}">{}{}</span>', tone(status), mark, label or str(status).replace("-", " "))


@register.simple_tag
def bar(used: float, total: float, proposed: float = 0) -> SafeString:
    """A bare bar, for where the numbers stand beside it."""
    used = used or 0
    proposed = proposed or 0
    start, end = (f"{min(max(100 * part / total, 0), 100) if total else 0:.1f}%" for part in (used, used + proposed))
    stripes = format_html('<line class="proposed" x1="{}" x2="{}" y1="50%" y2="50%"/>', start, end) if proposed else ""
    return format_html(
        '<svg class="bar{}" aria-hidden="true"><rect class="used" width="{}" height="100%"/>{}</svg>',
        " over" if total and used > total else "",
        start,
        stripes,
    )


@register.simple_tag
def usage_bar(used: int, total: int, resource: str = "", proposed: int = 0) -> SafeString:
    """Requested against allocatable, with units and a scenario's change."""
    if not total:
        return mark_safe('<span class="muted">–</span>')
    whole = quantity(total, resource)
    if resource == "cpu":
        unit = " CPUs"
    elif quantities.is_bytes(resource):
        unit = whole[-4:]
    else:
        unit = ""

    def short(amount: int) -> str:
        return quantity(amount, resource).removesuffix(unit).removesuffix(" CPU") if amount else "0"

    sign = "+" if proposed and proposed > 0 else "−"
    change = format_html(' <span class="change">{}{}</span>', sign, short(abs(proposed))) if proposed else ""
    return format_html(
        '<div class="usage"><span class="usage-text"><b>{}</b>{} of {}</span>{}</div>',
        short(used),
        change,
        whole,
        bar(used, total, proposed),
    )


@register.simple_tag
def copy_button(text: str, label: str = "Copy") -> SafeString:
    return format_html(
        '<button type="button" class="btn small" data-copy="{}">{}<span aria-live="polite">{}</span></button>',
        text,
        icon("copy"),
        label,
    )


@register.simple_tag
def command(text: str) -> SafeString:
    """A shell command with its copy button."""
    return format_html('<div class="command"><pre><code>{}</code></pre>{}</div>', text, copy_button(text))


def _url_with(request: HttpRequest, **changes: object) -> str:
    query = request.GET.copy()
    for name, value in changes.items():
        query.setlist(name, [] if value is None else [str(value)])
    return f"{request.path}?{query.urlencode()}"


@register.inclusion_tag("components/pager.html", takes_context=True)
def pager(context: Context, page: Page, noun: str = "", param: str = "page") -> dict[str, Any]:
    def url(target: object) -> str:
        return _url_with(context["request"], **{param: target}) if isinstance(target, int) else ""

    labels = page.paginator.get_elided_page_range(page.number, on_each_side=1, on_ends=1)
    return {
        "page": page,
        "noun": noun,
        "param": param,
        "links": [(label, "" if label == page.number else url(label)) for label in labels if page.has_other_pages()],
        "previous": page.has_previous() and url(page.number - 1),
        "next": page.has_next() and url(page.number + 1),
    }


@register.inclusion_tag("components/sort_header.html", takes_context=True)
def sort_header(
    context: Context, key: str, label: str, numeric: bool = False, wide: bool = False, elsewhere: object = False
) -> dict[str, Any]:
    """A column heading that sorts by `?sort=key`. Numbers start with the largest; phones leave out a `wide` one.

    A column of dashes is dropped (static/js/tables.js). With values `elsewhere` in a long list, its link stays.
    """
    current = context.get("sort") or context["request"].GET.get("sort")
    direction = {key: "ascending", f"-{key}": "descending"}.get(current, "")
    descend = direction == "ascending" or (not direction and (numeric or elsewhere))
    url = _url_with(context["request"], sort=f"-{key}" if descend else key, page=None)
    shown = {"key": key, "label": label, "numeric": numeric, "wide": wide, "direction": direction, "url": url}
    return shown | {"elsewhere": elsewhere and context["page"].has_other_pages()}


@register.inclusion_tag("components/filter.html", takes_context=True)
def filter_by(context: Context, name: str, label: str, unfiltered: str, values: Iterable[str] = ()) -> dict[str, Any]:
    """A list's menu for `?name=`. `values` may map each to its words. What the address chose is always offered."""
    chosen = context["request"].GET.get(name, "")
    choices = dict(values) if isinstance(values, dict) else {value: value for value in values}
    if chosen:
        choices.setdefault(chosen, chosen)
    return {"name": name, "label": label, "unfiltered": unfiltered, "choices": choices, "chosen": chosen}


@register.inclusion_tag("components/field.html")
def field(bound: BoundField) -> dict[str, Any]:
    return {"field": bound}


@register.inclusion_tag("components/editor.html")
def yaml_editor(name: str, value: str, label: str = "YAML", **settings: object) -> dict[str, Any]:
    """Settings: check (a URL that finds problems), placeholder, readonly, short."""
    return {"name": name, "value": value, "label": label, **settings}


@register.inclusion_tag("components/job.html", takes_context=True)
def job_progress(context: Context, job: Any, inline: bool = False) -> dict[str, Any]:
    """Progress and Cancel. When the job ends the page loads again, or with `inline` gets a job-finished event."""
    return {"job": job, "inline": inline, "request": context["request"]}


def _snapshot_in(context: Context) -> Any:
    return context.get("snapshot") or getattr(context.get("scenario"), "snapshot", None)


@register.inclusion_tag("components/navigation.html", takes_context=True)
def navigation(context: Context) -> dict[str, Any]:
    settings = sidebar.settings(context["request"])
    return {
        "groups": sidebar.groups(context["request"], _snapshot_in(context)),
        "settings": settings,
        "in_settings": any(link.current for link in settings),
    }


@register.inclusion_tag("components/context_bar.html", takes_context=True)
def context_bar(context: Context) -> dict[str, Any]:
    snapshot = _snapshot_in(context)
    return {
        "cluster": snapshot.cluster if snapshot else context.get("cluster"),
        "snapshot": snapshot,
        "scenario": context.get("scenario"),
        "user": context["request"].user,
    }
