"""Drafting and simulating in Chromium, against a real server and worker."""

import re
from pathlib import Path

import pytest

from tests.scenarios.cluster import cluster_objects, text

expect = pytest.importorskip("playwright.sync_api").expect

DUMP = Path(__file__).parents[1] / "data" / "kubectl-dumps" / "1.34.yaml"


@pytest.fixture(scope="module")
def snapshot(server):
    return server.api.import_snapshot("editor-tests", text(*cluster_objects()))


def type_draft(page, draft):
    page.locator(".ace_scroller").click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(draft)


def expect_draft(page, draft):
    expect(page.locator("#id_draft")).to_have_value(draft)
    expect(page.locator(".ace_content")).to_contain_text(draft.splitlines()[0])


def test_import_a_dump_draft_a_claim_and_see_its_allocation(page):
    page.goto("/import/")
    page.locator("[name=cluster]").fill("from-kubectl")
    page.locator("input[type=file]").first.set_input_files(DUMP)
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.get_by_role("main")).to_contain_text("Node pools")

    page.get_by_role("navigation", name="Main").get_by_role("link", name="New scenario").click()
    page.get_by_role("link", name="Claim form").click()
    expect(page.locator("#r0-matches")).to_have_text("Matches 6 devices on 2 nodes, 3 free")
    page.get_by_role("button", name="Add a condition").click()
    page.get_by_label("Attribute").select_option("gpu.example.com/model")
    page.locator("select[aria-label=Value]").select_option("A100")
    expect(page.locator("#r0-matches")).to_have_text("Matches 4 devices on 1 node, 2 free")
    page.get_by_label("Name", exact=True).fill("mine")
    expect(page).to_have_url(re.compile("name=mine"))
    page.reload()
    page.get_by_role("button", name="Simulate").click()

    expect(page.get_by_label("The answer")).to_contain_text("The pod mine fits on n2")
    expect(page.get_by_role("row", name="mine")).to_contain_text("gpu-2")
    expect(page.locator("#drawing svg").first).to_contain_text("mine")
    page.get_by_role("link", name="default/mine").first.click()
    page.get_by_role("button", name="Show every plugin's score").click()
    expect(page.get_by_role("row", name="chosen")).to_contain_text("n2")


def test_a_prepared_scenario_is_answered(page):
    page.goto("/scenarios/?cluster=training-east&q=Four")
    page.get_by_role("link", name="Four GPUs, each beside a NIC", exact=True).click()
    expect(page.get_by_label("The answer")).to_contain_text("All 4 pods fit")


def test_errors_are_marked_and_text_survives_reload_and_back(page, snapshot):
    page.goto(f"/scenarios/new/?snapshot={snapshot}")
    expect(page.locator("[data-status]")).to_have_text("No problems in 2 objects")
    draft = "# mine\napiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec: {contaners: [{name: c, image: i}]}\n"
    type_draft(page, draft)
    expect(page.locator(".ace_gutter-cell.ace_error")).to_have_text("5")
    expect(page.get_by_label("Problems in the text")).to_contain_text("containers")

    page.reload()
    expect_draft(page, draft)
    draft = draft.replace("contaners", "containers")
    type_draft(page, draft)
    page.keyboard.press("ControlOrMeta+Enter")
    expect(page.get_by_label("The answer")).to_contain_text("The pod p fits on a")
    page.go_back()
    expect_draft(page, draft)

    page.goto(f"/scenarios/new/?snapshot={snapshot}")
    expect(page.locator("#id_draft")).to_have_value(re.compile("ResourceClaimTemplate"))


def test_text_survives_an_expired_session_and_still_meets_the_conflict(page, server, snapshot):
    scenario = server.api.create_scenario(snapshot, "# first\n")
    page.goto(f"/scenarios/{scenario}/")
    type_draft(page, "# mine\n")
    cookies = page.context.cookies()
    page.context.clear_cookies(name="stowplan_session")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_label("Password")).to_be_visible()
    server.api.json("PATCH", f"/api/v1/scenarios/{scenario}/", json={"draft": "# theirs\n", "revision": 1})

    page.context.add_cookies(cookies)
    page.goto(f"/scenarios/{scenario}/")
    expect_draft(page, "# mine\n")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("main").get_by_role("alert")).to_contain_text("-# theirs")
    expect_draft(page, "# mine\n")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.get_by_role("main")).to_contain_text("Revision 3")
    assert server.api.json("GET", f"/api/v1/scenarios/{scenario}/")["draft"] == "# mine\n"
    page.errors[:] = [error for error in page.errors if "409" not in error and "403" not in error]


def test_a_failed_request_is_shown(page):
    page.goto("/scenarios/")
    page.route("**/scenarios/?*", lambda route: route.fulfill(status=502))
    page.get_by_label("Search scenarios").fill("x")
    expect(page.locator("#request-error")).to_contain_text("HTTP 502")
    page.errors.clear()
