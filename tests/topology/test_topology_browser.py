"""The node page in Chromium, against a real server."""

import json

from playwright.sync_api import expect

from planner.sources.writing import dump_yaml_documents
from tests.topology.machines import machine, pinned


def test_upload_topology_then_point_at_a_pod(server, page):
    node, topology = machine(held={"a": {"cpuIds": [1, 2]}, "b": {"cpuIds": [4]}})
    objects = [node, pinned("a", 2, nodeName="n"), pinned("b", 1, nodeName="n")]
    page.goto(f"/snapshots/{server.api.import_snapshot('numa-browser', dump_yaml_documents(objects))}/nodes/n/")
    page.get_by_role("link", name="Add topology").click()
    file = {"name": "topology.json", "mimeType": "application/json", "buffer": json.dumps(topology).encode()}
    page.get_by_label("Files", exact=True).set_input_files(file)
    page.get_by_role("button", name="Upload").click()
    page.get_by_role("button", name="Make a snapshot with it now").click()
    page.wait_for_url(lambda url: "topology" not in url)
    snapshot = page.url.rstrip("/").rpartition("/")[2]
    server.api.finished(f"/api/v1/snapshots/{snapshot}/")

    page.goto(f"/snapshots/{snapshot}/nodes/n/")
    lit = page.locator(".drawing:visible .exclusive.lit text")
    page.get_by_role("button", name="A: default/a").hover()
    expect(lit).to_have_text(["1", "2"])
    page.get_by_role("button", name="B: default/b").focus()
    expect(lit).to_have_text(["4"])
    expect(page.locator("tr.lit")).to_contain_text("default/b")

    page.set_viewport_size({"width": 390, "height": 800})
    expect(page.locator(".drawing.narrow")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
