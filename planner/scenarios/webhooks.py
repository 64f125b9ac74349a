"""Delivering verdict changes to a scenario's webhook, with retries."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.urls import reverse
from django.utils import timezone
from urllib3.exceptions import HTTPError

from planner.accounts.outbound import post_json
from planner.jobs import services as jobs
from planner.kube.errors import InputError
from planner.scenarios import chat
from planner.scenarios.models import FAILED, VerdictChange

WEBHOOK_JOB = "webhook"
RETRY_AFTER = [timedelta(minutes=minutes) for minutes in (0.5, 2, 10, 60)]

Delivery = VerdictChange.Delivery


def queue_due() -> None:
    due = VerdictChange.objects.filter(delivery=Delivery.PENDING, next_attempt_at__lte=timezone.now())
    for pk in due.order_by("id").values_list("pk", flat=True):
        with suppress(jobs.AlreadyActive):
            jobs.enqueue(WEBHOOK_JOB, pk, key=f"webhook:{pk}")


def payload(change: VerdictChange, address: str) -> dict[str, Any]:
    scenario = change.scenario
    cluster = scenario.snapshot.cluster.name
    text = f"{scenario.name} on {cluster}: {change.summary} (was: {change.previous_verdict})"
    event = {
        "id": change.pk,
        "event": "rerun-failed" if change.verdict == FAILED else "verdict-changed",
        "scenario": {"id": scenario.pk, "name": scenario.name},
        "cluster": cluster,
        "run": change.run_id,
        "verdict": change.verdict,
        "previous_verdict": change.previous_verdict,
        "summary": change.summary,
        "url": settings.PUBLIC_URL + reverse("run", args=[change.run_id]) if change.run_id else None,
        "at": change.created_at.isoformat(),
    }
    return chat.body_for(address, event, text)


def attempt(change: VerdictChange) -> dict[str, Any]:
    """Post once, and return the fields that record how it went. No error quotes the address."""
    retry = change.attempts < len(RETRY_AFTER)
    try:
        if not (url := change.scenario.webhook_url):
            return {"delivery": Delivery.NONE}
        status = post_json(url, payload(change, url))
        error = "" if 200 <= status < 300 else f"The webhook answered HTTP {status}."
    except InputError as refusal:
        error = str(refusal)
        retry = False
    except (HTTPError, OSError) as failure:
        error = f"The webhook could not be reached ({type(failure).__name__})."
    outcome: dict[str, Any] = {"attempts": change.attempts + 1, "delivery_error": error}
    if error and retry:
        return outcome | {"next_attempt_at": timezone.now() + RETRY_AFTER[change.attempts]}
    return outcome | {"delivery": Delivery.FAILED if error else Delivery.DELIVERED}
