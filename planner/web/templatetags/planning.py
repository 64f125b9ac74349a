"""Tags that show the answer to a capacity question: `{% load planning %}`."""

from decimal import Decimal
from typing import Any

from django import template
from django.core.paginator import Page
from django.template import Context
from django.urls import reverse
from django.utils.html import format_html

from planner.engine.money import figure
from planner.questions import decode_answer
from planner.render.headlines import banner_of
from planner.scenarios.models import Run
from planner.web.common import paginate
from planner.web.planning import forecast_chart
from planner.web.planning.next_steps import steps_after

register = template.Library()

_ROWS, _REPORT_ROWS = 15, 500


@register.simple_tag
def typed_result(run: Run) -> Any:
    return decode_answer(run.question, run.result_json)


@register.inclusion_tag("planning/results/opening.html", takes_context=True)
def opening(context: Context, found: Any) -> dict[str, Any]:
    shared = {name: context.get(name) for name in ("run", "report", "request")}
    return shared | {"found": found, "banner": banner_of(found.summary)}


@register.simple_tag(takes_context=True)
def paged(context: Context, rows: list[Any], param: str = "page") -> Page:
    return paginate(context["request"], rows, _REPORT_ROWS if context.get("report") else _ROWS, param)


@register.filter
def money(amount: Decimal | float | None) -> str:
    return "–" if amount is None else figure(Decimal(str(amount)))


register.filter("forecast_chart", forecast_chart.draw)


@register.filter
def fullest(pods: dict[str, int]) -> list[tuple[str, int]]:
    return sorted(pods.items(), key=lambda item: (-item[1], item[0]))


@register.filter
def total(rows: list[Any], field: str) -> float:
    return sum(getattr(row, field) or 0 for row in rows)


@register.filter
def having(rows: list[Any], field: str) -> list[Any]:
    return [row for row in rows if getattr(row, field)]


@register.filter
def longest_bar(groups: list[Any]) -> float:
    return max(group.gpus + group.gpus_waiting for group in groups)


@register.filter
def added(answer: Any, like: str) -> int:
    return sum(each.count for each in (*answer.add, *answer.partial) if each.like == like)


@register.inclusion_tag("planning/next_steps.html", takes_context=True)
def next_steps(context: Context, run: Run) -> dict[str, Any]:
    shown = not context.get("report") and not (run.job and run.job.is_active)
    return {"steps": steps_after(run) if shown else []}


@register.simple_tag(takes_context=True)
def node_link(context: Context, name: str) -> str:
    """A link to the node's page, unless it is one that the draft adds."""
    snapshot = context["run"].snapshot
    if context.get("report") or not snapshot.nodes.filter(name=name).exists():
        return name
    return format_html('<a href="{}">{}</a>', reverse("node", args=[snapshot.pk, name]), name)


@register.simple_tag(takes_context=True)
def loss_link(context: Context, run: Run, name: str) -> str:
    """The form for one loss of a sweep, where that form can ask the same."""
    label, params = run.params["label"], run.params
    narrowed = label and (params["selector"] or params.get("pool"))
    if narrowed or run.draft.strip() or context.get("report"):
        return ""
    query = {"question": "lose", "action": "drain" if params["mode"] == "drain" else "removeNodes"}
    query |= {"target": "labelled", "labelled": f"{label}={name}"} if label else {"target": "nodes", "nodes": name}
    return reverse("plan", args=[run.snapshot_id], query=query)
