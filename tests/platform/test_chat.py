"""The body that each chat service is sent. Their addresses are only ever given to a pure function."""

import pytest

from planner.scenarios.chat import body_for

LINK = "https://stowplan.example/runs/7/"
EVENT = {"id": 3, "verdict": "does-not-fit", "url": LINK}
TEXT = "<!channel> & <users/all> [a](b)"
ESCAPED = "&lt;!channel&gt; &amp; &lt;users/all&gt; [a](b)"


def test_slack():
    body = body_for("https://hooks.slack.com/services/T/B/x", EVENT, TEXT)
    assert body["text"] == ESCAPED
    assert [block["text"] for block in body["blocks"]] == [
        {"type": "plain_text", "text": TEXT},
        {"type": "mrkdwn", "text": f"<{LINK}|Open the run>"},
    ]
    (block,) = body_for("https://hooks.slack.com/services/T/B/x", EVENT | {"url": "/runs/7/"}, "x" * 9000)["blocks"]
    assert len(block["text"]["text"]) <= 3000


def test_google_chat_gets_no_other_field_and_no_mention():
    body = body_for("https://chat.googleapis.com/v1/spaces/A/messages?key=x", EVENT, TEXT)
    assert body == {"text": f"‹!channel› & ‹users/all› [a](b)\n<{LINK}|Open the run>"}


@pytest.mark.parametrize("host", ["a.webhook.office.com", "a.westus.logic.azure.com:443", "a.api.powerplatform.com"])
def test_teams_gets_an_adaptive_card(host):
    body = body_for(f"https://{host}/x", EVENT, TEXT)
    (attachment,) = body["attachments"]
    assert (body["type"], attachment["contentType"]) == ("message", "application/vnd.microsoft.card.adaptive")
    assert attachment["content"]["body"][0]["inlines"] == [{"type": "TextRun", "text": TEXT}]
    assert attachment["content"]["actions"][0]["url"] == LINK


@pytest.mark.parametrize("address", ["https://hooks.slack.com/triggers/x", "https://chat.googleapis.com.example/"])
def test_any_other_address_gets_the_whole_event(address):
    assert body_for(address, EVENT, TEXT) == EVENT | {"text": ESCAPED}
