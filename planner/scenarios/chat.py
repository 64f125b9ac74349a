"""A webhook's event in the form that the service at its address accepts. Users' text stays text in each."""

import html
from typing import Any
from urllib.parse import urlsplit

Event = dict[str, Any]

_LONGEST = 2000  # characters; Slack refuses a block of 3,000, and Google Chat a text of 4,096


def body_for(address: str, event: Event, text: str) -> Event:
    parts = urlsplit(address)
    host = f".{parts.hostname}"
    link = event["url"] if "://" in (event["url"] or "") else ""
    general = event | {"text": _escaped(text)}
    if host in (".hooks.slack.com", ".hooks.slack-gov.com") and parts.path.startswith("/services/"):
        return _slack(text[:_LONGEST], link)
    if host == ".chat.googleapis.com":
        return _google_chat(text[:_LONGEST], link)
    if host.endswith(".webhook.office.com"):
        return _teams(text[:_LONGEST], link)
    if host.endswith((".logic.azure.com", ".api.powerplatform.com")):
        return general | _teams(text[:_LONGEST], link)  # a workflow of one's own may read the other fields
    return general


def _escaped(text: str) -> str:
    """Slack, and services that copy it, would read <...> as a mention or a link."""
    return html.escape(text, quote=False)


def _slack(text: str, link: str) -> Event:
    blocks = [{"type": "section", "text": {"type": "plain_text", "text": text}}]
    if link:
        blocks.append({"type": "section", "text": {"type": "mrkdwn", "text": f"<{link}|Open the run>"}})
    return {"text": _escaped(text), "blocks": blocks}


def _google_chat(text: str, link: str) -> Event:
    """It refuses a field that it does not know. It has no escapes, so brackets become others that look alike."""
    plain = text.replace("<", "‹").replace(">", "›")
    return {"text": f"{plain}\n<{link}|Open the run>" if link else plain}


def _teams(text: str, link: str) -> Event:
    card = {
        "type": "AdaptiveCard",
        "version": "1.2",
        # A TextBlock would read Markdown.
        "body": [{"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": text}]}],
        "actions": [{"type": "Action.OpenUrl", "title": "Open the run", "url": link}] if link else [],
    }
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return {"type": "message", "attachments": [attachment]}
