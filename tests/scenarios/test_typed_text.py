"""In Chromium: nothing that was typed is lost, and nothing is sent twice."""

import re
from urllib.parse import urlencode

import pytest

from tests.scenarios.cluster import cluster_objects, text
from tests.scenarios.test_browser import expect, expect_draft, type_draft


@pytest.fixture(scope="module")
def snapshot(server):
    return server.api.import_snapshot("typed-text", text(*cluster_objects()))


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def allow(page, status):
    page.errors[:] = [error for error in page.errors if str(status) not in error]


def test_a_conflict_survives_a_reload_and_back_does_not_overwrite(page, server, snapshot):
    scenario = server.api.create_scenario(snapshot, "# first\n")
    route, alert = f"/api/v1/scenarios/{scenario}/", page.get_by_role("main").get_by_role("alert")
    page.goto(f"/scenarios/{scenario}/")
    type_draft(page, "# mine\n")
    server.api.json("PATCH", route, json={"draft": "# theirs\n", "revision": 1})
    press(page, "Save")
    expect(alert).to_contain_text("Not saved")
    page.go_back()
    expect_draft(page, "# mine\n")
    press(page, "Save")
    expect(alert).to_contain_text("Not saved")
    assert server.api.json("GET", route)["draft"] == "# theirs\n"

    type_draft(page, "# merged\n")
    page.reload()
    expect_draft(page, "# merged\n")
    allow(page, 409)


@pytest.mark.parametrize("noticed_by", ["saving", "reloading"])
def test_text_outlives_its_scenario(page, server, snapshot, noticed_by):
    scenario = server.api.create_scenario(snapshot, "# first\n", name=f"deleted before {noticed_by}")
    page.goto(f"/scenarios/{scenario}/")
    type_draft(page, "# mine\n")
    server.api.request("DELETE", f"/api/v1/scenarios/{scenario}/")
    press(page, "Save") if noticed_by == "saving" else page.reload()
    expect(page.get_by_role("main")).to_contain_text("This scenario has been deleted")
    expect_draft(page, "# mine\n")
    press(page, "Save")
    expect(page.get_by_role("main")).to_contain_text("Revision 1")
    (saved,) = server.api.json("GET", f"/api/v1/scenarios/?name=deleted before {noticed_by}")["results"]
    assert (saved["draft"], saved["snapshot"]) == ("# mine\n", snapshot)
    allow(page, 404)


def test_a_new_draft_follows_to_a_newer_snapshot_and_is_saved_once(page, server, snapshot):
    page.goto(f"/scenarios/new/?snapshot={snapshot}")
    type_draft(page, "# mine\n")
    page.get_by_label("Name", exact=True).fill("clicked twice")
    newer = server.api.import_snapshot("typed-text", text(*cluster_objects("abc")))
    page.goto(f"/scenarios/new/?snapshot={newer}")
    expect_draft(page, "# mine\n")
    page.get_by_role("button", name="Save").dblclick(delay=30)
    expect(page.get_by_role("main")).to_contain_text("Revision 1")
    (saved,) = server.api.json("GET", "/api/v1/scenarios/?name=clicked")["results"]
    assert saved["snapshot"] == newer


def test_both_tabs_keep_their_text(page, snapshot):
    name = page.get_by_label("Name", exact=True)
    page.goto(f"/scenarios/claim/?snapshot={snapshot}")
    name.fill("from-the-form")
    press(page, "Edit as YAML")
    expect(page.locator("#id_draft")).to_have_value(re.compile("from-the-form"))
    page.reload()
    expect(page.locator("#id_draft")).to_have_value(re.compile("from-the-form"))
    type_draft(page, "# edited\n")
    page.get_by_role("link", name="Claim form").click()
    expect(name).to_have_value("from-the-form")
    page.get_by_label("CPU for each pod").fill("3")
    page.get_by_role("link", name="YAML editor").click()
    expect_draft(page, "# edited\n")
    page.get_by_role("link", name="Claim form").click()
    expect(page.get_by_label("CPU for each pod")).to_have_value("3")


def test_the_largest_claim_can_be_typed_reloaded_and_edited(page, snapshot):
    fields = {}
    for r in range(8):
        fields |= {f"r{r}-name": f"request-{r}", f"r{r}-class": "gpu.example.com", f"r{r}-count": "1"}
        for c in range(8):
            condition = {"attribute": "gpu.example.com/memory", "operator": ">=", "value": f"{c + 1}Gi"}
            fields |= {f"r{r}-c{c}-{key}": value for key, value in condition.items()}
    page.goto(f"/scenarios/claim/?snapshot={snapshot}#{urlencode(fields)}")
    page.locator("#r7-count").fill("many")
    expect(page.locator("#r7-count-mistake")).to_contain_text("many")
    page.locator("#r7-count").fill("2")
    expect(page.locator("#r7-count-mistake")).to_be_hidden()
    page.reload()
    expect(page.locator("#r7-count")).to_have_value("2")
    press(page, "Edit as YAML")
    expect(page.locator("#id_draft")).to_have_value(re.compile("request-7"))


def test_a_reload_makes_no_second_token(page, server):
    page.goto("/tokens/")
    page.get_by_label("Name").fill("reloaded")
    page.get_by_label("Name").press("Enter")
    expect(page.get_by_role("row", name="reloaded")).to_have_count(1)
    page.reload()
    expect(page.get_by_role("main")).to_contain_text("sent already")
    expect(page.get_by_role("row", name="reloaded")).to_have_count(1)
