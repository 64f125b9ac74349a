"""Retake the pictures in docs/images from the demo: `python -m tests.support.pictures`."""

import tempfile

from playwright.sync_api import expect, sync_playwright

from tests.support.live_fixtures import QUIET_FLAGS
from tests.support.programs import ROOT, find
from tests.support.server import Server, wait_until

WIDTH = 1280


def pictures(rest):
    """For each file, the page's address and how much of its height to keep."""

    def latest(cluster):
        return rest.json("GET", f"/api/v1/clusters/{cluster}/")["latest"]

    def sample(name):
        (scenario,) = rest.json("GET", "/api/v1/scenarios/", params={"name": name})["results"]
        return f"/runs/{scenario['last_run']}/"

    gpus = latest("training-east")
    wait_until(lambda: rest.json("POST", f"/api/v1/snapshots/{gpus}/roster/")["ready"], "the roster")
    return {
        "map": (f"/snapshots/{gpus}/map/", 1020),
        "numa": (sample("An 8-CPU cell with two VFs"), 896),
        "overview": ("/clusters/training-east/", 956),
        "plan": (f"/snapshots/{gpus}/plan/", 1080),
        "queues": (f"/snapshots/{latest('batch-shared')}/queues/", 870),
        "rollout": (sample("Roll out a new speech model"), 786),
        "why": (sample("What would let llm-pretrain start?"), 740),
    }


def take(page, rest):
    for name, (address, height) in pictures(rest).items():
        page.set_viewport_size({"width": WIDTH, "height": height})
        page.goto(address)
        expect(page.locator(".htmx-request, .loading:visible, .job:visible")).to_have_count(0, timeout=60_000)
        page.screenshot(path=ROOT / "docs/images" / f"{name}.png")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find("chromium"), args=QUIET_FLAGS)
        page = browser.new_page(base_url=server.url, color_scheme="light", reduced_motion="reduce")
        page.goto(server.sign_in_link)
        page.get_by_role("button", name="Sign in").click()
        page.wait_for_url("/")
        take(page, server.api)
