"""A replay in Chromium, against a real worker."""

import pytest

from planner.sources.writing import dump_yaml_documents
from tests.queues.build import gpu_node
from tests.replay.replaying import ONE_NODE

expect = pytest.importorskip("playwright.sync_api").expect


def test_upload_a_trace_and_then_compare_it_with_one_more_node(page, server):
    snapshot = server.api.import_snapshot("replay-tests", dump_yaml_documents([gpu_node("a")]))
    page.goto(f"/snapshots/{snapshot}/plan/")
    page.get_by_role("radio", name="How long would jobs wait?").check()
    page.get_by_label("Trace", exact=True).set_input_files(
        {"name": "q3.csv", "mimeType": "text/csv", "buffer": ONE_NODE.encode()}
    )
    page.get_by_role("button", name="Replay them").click()
    expect(page.get_by_label("The answer")).to_contain_text("The 4 jobs wait 1m 18s on average")
    expect(page.get_by_role("img", name="Utilisation over time")).to_be_visible()
    page.get_by_label("Search the jobs").fill("four")
    expect(page.locator("#jobs tbody tr")).to_have_count(1)
    expect(page.locator("#jobs tbody tr")).to_contain_text("2m 20s")

    page.get_by_role("link", name="Change the question").click()
    page.get_by_label("More nodes").fill("1")
    page.get_by_role("button", name="Replay them").click()
    expect(page.get_by_label("The answer")).to_contain_text("falls from 1m 18s (as it is) to 15s (with 1 more node)")
    expect(page.get_by_role("img", name="Jobs waiting over time").locator("polyline")).to_have_count(2)
