"""Rollouts and upgrades on a run's page, in Chromium. tests/questions/upgradable.py has the cluster."""

import pytest

from tests.planning.cluster import text
from tests.questions.upgradable import CLUSTER, STUCK

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def snapshot(server):
    return server.api.import_snapshot("timeline-tests", text(*CLUSTER))


def test_a_blocked_upgrade_and_the_surge_that_frees_it(page, snapshot):
    page.goto(f"/snapshots/{snapshot}/plan/")
    page.get_by_role("radio", name="Can I upgrade a pool?").check()
    page.get_by_role("button", name="Simulate the upgrade").click()
    upgrade = page.get_by_role("region", name="The upgrade")
    expect(upgrade).to_contain_text("1 of 3 nodes upgraded")
    waves = upgrade.locator(".wave-list > li")
    expect(waves.first).to_contain_text("Interrupts default/train")
    expect(waves.last).to_contain_text("Blocked at b, by PodDisruptionBudget default/web")
    upgrade.get_by_role("link", name="Try it").click()
    expect(page.get_by_label("Max surge")).to_have_value("1")
    page.get_by_role("button", name="Simulate the upgrade").click()
    expect(page.get_by_label("The answer")).to_contain_text("The upgrade of 3 nodes completes")
    expect(waves).to_have_count(3)


def test_a_stuck_rollout_says_what_it_waits_for_and_what_frees_it(page, server, snapshot):
    started = server.api.json("POST", f"/api/v1/snapshots/{snapshot}/questions/simulate/", json={"draft": text(STUCK)})
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto(f"/runs/{started['id']}/")
    rollout = page.get_by_role("region", name="Rollout of web")
    expect(rollout).to_contain_text("finds no node with enough free nvidia.com/gpu")
    expect(rollout.locator("rect.starting")).to_be_visible()
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    expect(page.get_by_role("main")).not_to_contain_text("bystander")
    page.get_by_role("link", name="Also show the 1 pod that was pending already").click()
    expect(page.get_by_role("main")).to_contain_text("bystander")
    expect(rollout.get_by_role("listitem").first).to_contain_text("maxUnavailable: 1 completes.")
