"""Tags for queues and queued jobs: `{% load queues %}`."""

from collections import Counter
from datetime import datetime
from typing import Any, NamedTuple
from urllib.parse import urlencode

from django import template
from django.template import Context
from django.urls import reverse
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from planner.engine.kueue.results import QueueResult, QuotaUse, RemedyResult, WorkloadResult
from planner.engine.wording import spoken_time
from planner.kube.quantity import amount, is_bytes
from planner.kube.versions import parse_time
from planner.render.amounts import amount_of
from planner.render.queues_text import unplaced_text
from planner.web.common import paginate

register = template.Library()
register.filter("unplaced_text", lambda job: unplaced_text(job))  # Django cannot call one with only *args

_QUEUES_A_PAGE, _DEEPEST = 60, 6


class Branch(NamedTuple):
    queue: QueueResult
    uses: list[QuotaUse]
    indent: range


@register.inclusion_tag("queues/tree.html", takes_context=True)
def cohort_tree(context: Context, queues: list[QueueResult], editable: bool = False) -> dict[str, Any]:
    """One resource at a time, for every flavor. By default that is the device, or else the fullest resource."""
    request = context["request"]
    fullness = dict[str, float]()
    for use in (use for queue in queues if not queue.depth for use in queue.quotas):
        fullness[use.resource] = max(fullness.get(use.resource, 0), use.used / (use.nominal or 1))
    resources = sorted(fullness, key=lambda name: (name in ("cpu", "pods") or is_bytes(name), -fullness[name], name))
    chosen = request.GET.get("resource") if request.GET.get("resource") in fullness else next(iter(resources), "")
    branches = [
        Branch(queue, [use for use in queue.quotas if use.resource == chosen], range(min(queue.depth, _DEEPEST)))
        for queue in queues
    ]
    page = paginate(request, branches, _QUEUES_A_PAGE, "tree")
    found = {"resources": resources, "chosen": chosen, "page": page, "editable": editable}
    fair = any(queue.share is not None for queue in queues)
    return found | {"request": request, "snapshot": context["snapshot"], "fair": fair}


@register.simple_tag
def quota_bar(use: QuotaUse) -> SafeString:
    """What it uses of its own quota, then what it lends, or beyond the mark of its quota what it borrows."""
    whole = max(use.nominal, use.used, 1)
    own = use.used - use.borrowed
    spans = [("used", 0, own), ("lent", own, use.lent), ("borrowed", own, use.borrowed)]
    shapes = format_html_join(
        "",
        '<line class="{}" x1="{}%" x2="{}%" y1="50%" y2="50%"/>',
        ((name, f"{100 * at / whole:.1f}", f"{100 * (at + size) / whole:.1f}") for name, at, size in spans if size),
    )
    return format_html('<svg class="bar quota" aria-hidden="true">{}</svg>', shapes)


@register.filter
def bare_amount(count: int | None, resource: str) -> str:
    if count:
        return amount_of(resource, count, bare=True)
    return "–" if count is None else "0"


@register.filter
def said(quantity: str, resource: str) -> str:
    return amount_of(resource, amount(resource, quantity))


@register.filter
def asked(job: WorkloadResult) -> list[str]:
    """Devices first."""
    ordered = sorted(job.requests, key=lambda name: ("/" not in name, name))
    return [said(job.requests[name], name) for name in ordered]


@register.filter
def waited(job: WorkloadResult, until: datetime) -> str:
    return spoken_time(until - parse_time(job.since)) if job.since and parse_time(job.since) <= until else "–"


@register.filter
def domains_of(job: WorkloadResult) -> list[tuple[str, int]]:
    return list(sum((Counter(each.domains) for each in job.pod_sets.values()), Counter[str]()).items())


@register.simple_tag
def remedy_url(snapshot: Any, remedy: RemedyResult) -> str:
    """The quota form, filled in with a remedy."""
    if remedy.code != "quota":
        return ""
    query = urlencode([("more", f"{rise.flavor} {rise.resource} {rise.amount}") for rise in remedy.more])
    return f"{reverse('queues-quota', args=[snapshot.pk, 'ClusterQueue', remedy.more[0].cluster_queue])}?{query}"
