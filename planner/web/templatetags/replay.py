"""Tags that show replays: `{% load replay %}`."""

from typing import Any

from django import template
from django.template import Context

from planner.questions.replaying.answer import JobTimes, ReplayAnswer, Waits, length
from planner.questions.replaying.comparing import Pair
from planner.web.planning import replay_charts

register = template.Library()
register.filter("lasting", lambda seconds: length(seconds) if seconds != "" else "")


@register.inclusion_tag("planning/replay/charts.html")
def over_time(*answers: ReplayAnswer, names: tuple[str, ...] = ()) -> dict[str, Any]:
    return {"charts": replay_charts.charts(answers), "names": names}


@register.filter
def percent(share: float) -> str:
    return f"{share:.0%}"


@register.filter
def starts_at(job: JobTimes, answer: ReplayAnswer) -> str:
    return answer.date_of(job.start)[:16].replace("T", " ")


@register.filter
def longest_p95(groups: list[Waits] | list[Pair]) -> float:
    sides = (side for each in groups for side in ((each.first, each.second) if isinstance(each, Pair) else (each,)))
    return max((side.p95 or 0 for side in sides if side), default=0) or 1


@register.simple_tag(takes_context=True)
def found_jobs(context: Context, answer: ReplayAnswer) -> list[JobTimes]:
    """Those that the search names, with the worst off first."""
    text = context["request"].GET.get("q", "").strip().lower()
    jobs = (job for job in answer.jobs if text in f"{job.namespace}/{job.name} {job.queue}".lower())
    return sorted(jobs, key=lambda job: (job.wait is not None, -(job.wait or 0)))


@register.filter
def sides(pair: Pair, names: tuple[str, str]) -> list[tuple[str, Waits | None]]:
    return list(zip(names, (pair.first, pair.second), strict=True))
