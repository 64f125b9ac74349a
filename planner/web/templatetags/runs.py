"""Tags that show a simulation's answer: `{% load runs %}`."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import msgspec
from django import template
from django.template import Context

from planner.accounts.access import user_of
from planner.engine.dra.results import RequestFunnel
from planner.engine.kubelet.results import ZoneNeed
from planner.engine.results import ClaimResult, Explanation, PodResult, Suggestion
from planner.engine.wording import agreeing
from planner.kube.topology.cpulist import format_cpu_list
from planner.questions import question_named
from planner.render.headlines import banner_of
from planner.web.scenarios.answers import FailureCard
from planner.web.templatetags.ui import badge

register = template.Library()

_OPTION_WORDS = {
    "kube_version": "as Kubernetes {}",
    "now": "at {}",
    "all_or_nothing": "all or nothing",
    "within": "within one {}",
    "topology_aware": "topology-aware",
    "no_retry": "no retry",
    "namespace": "in {}",
    "base": "over a base",
    "strict": "strict",
    "explain": "every node's scores",
    "explain_pod": "scores of {}",
}
_SHOWN_DEVICES = 8


@register.inclusion_tag("scenarios/answer/explanation.html", takes_context=True)
def explanation(
    context: Context,
    found: Explanation,
    example: PodResult | ClaimResult | None,
    folded: object = False,
    alike: FailureCard | None = None,
) -> dict[str, Any]:
    """The scheduler's and the device engine's findings, as one. `alike` are all that fail for this cause."""
    claims = found.claims
    run = context.get("run")
    misses = [*found.near_misses, *(claims.near_misses if claims else ())]
    return {
        "explanation": found,
        "example": example,
        "claims": claims,
        "suggestions": sorted(found.suggestions, key=lambda each: (not each.checked, -each.nodes)),
        "request": context.get("request"),
        "source": run,
        "near_misses": list({miss.node: miss for miss in reversed(misses)}.values())[::-1],
        "ruled_out": sum(reason.count for reason in found.reasons),
        "funnels": _merged(claims.funnels if claims else []),
        "run": run if run and run.has_answer else None,  # only a simulation can be laid over a node's page
        "report": context.get("report"),
        "open": context.get("report") or not folded,
        "pods": alike.pods if alike else found.pods,
        "others": alike.others if alike else [],
        "cause": agreeing(found.cause, alike.pods if alike else found.pods) if found.cause else "",
    }


@register.inclusion_tag("scenarios/answer/suggestions.html", takes_context=True)
def suggestions(context: Context, shown: list[Suggestion]) -> dict[str, Any]:
    run = context.get("source") or context.get("run")
    may_try = run and not context.get("report") and user_of(context["request"]).can("planner")
    return {"shown": shown, "try_from": run if may_try else None}


@register.filter
def by_cause(explanations: list[Explanation]) -> list[Explanation]:
    """The first of each cause, standing for the pods of all that share it."""
    alike: dict[str, list[Explanation]] = {}
    for found in explanations:
        alike.setdefault(found.cause or found.summary, []).append(found)
    return [msgspec.structs.replace(same[0], pods=sum(each.pods for each in same)) for same in alike.values()]


def _merged(funnels: list[RequestFunnel]) -> list[tuple[RequestFunnel, list[str]]]:
    """Each distinct funnel, with the names of the requests that share it."""
    merged: dict[bytes, tuple[RequestFunnel, list[str]]] = {}
    for funnel in funnels:
        likeness = msgspec.json.encode(msgspec.structs.replace(funnel, claim="", request=""))
        merged.setdefault(likeness, (funnel, []))[1].append(funnel.request)
    return list(merged.values())


@register.inclusion_tag("scenarios/answer/zones.html")
def zone_table(needs: list[ZoneNeed]) -> dict[str, Any]:
    """What a refused pod needs in one NUMA zone, against what each zone has free."""
    zones = sorted({zone for need in needs for zone in need.free})
    return {"needs": needs, "zones": [(zone, [(need, need.free.get(zone)) for need in needs]) for zone in zones]}


@register.inclusion_tag("scenarios/answer/holdings.html")
def holdings(item: PodResult | ClaimResult) -> dict[str, Any]:
    """A pod's devices and exclusive CPUs, in a table cell. Many devices are counted, not named."""
    admission = getattr(item, "admission", None)
    named = len(item.devices) <= _SHOWN_DEVICES
    return {
        "devices": item.devices if named else [],
        "drivers": [] if named else Counter(device.driver for device in item.devices).items(),
        "resources": getattr(item, "resources", {}).items(),
        "cpus": [cpu for grant in admission.containers.values() for cpu in grant.cpus] if admission else [],
        "stuck": getattr(item, "stuck", ""),
        "numa": admission.numa if admission else [],
    }


@register.inclusion_tag("scenarios/mistake.html", takes_context=True)
def mistake(context: Context, field: str, request: int | None = None) -> dict[str, Any]:
    """The place for what is wrong with a field of the claim form, or of one of its requests."""
    name = field if request is None else f"r{request}-{field}"
    return {"name": name, "message": context["mistakes"].get(name, ""), "live": context["live"]}


@register.filter
def cpulist(cpus: Iterable[int]) -> str:
    return format_cpu_list(cpus)


@register.filter
def pairs(mapping: dict[Any, Any] | None) -> list[tuple[Any, Any]]:
    """A map's items. In a template, `.items` would find a container or a value that is called "items"."""
    return list((mapping or {}).items())


@register.filter
def option_words(options: dict[str, Any]) -> list[str]:
    return [words.format(options[name]) for name, words in _OPTION_WORDS.items() if options.get(name)]


@register.simple_tag
def verdict_badge(question: str, verdict: str, words: str | None) -> str:
    """In the run's own words or its question's, where "fits" is no answer."""
    return badge(verdict, words or question_named(question).verdict_words.get(verdict, ""))


@register.filter
def headline(summary: str | None) -> str:
    return banner_of(summary or "").headline


@register.filter
def device_names(devices: list[str]) -> str:
    return ", ".join(device.rpartition("/")[2] for device in devices)
