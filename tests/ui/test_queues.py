"""A cluster's admin learns why a job waits and tries another quota, in Chromium on the demo."""

import pytest

expect = pytest.importorskip("playwright.sync_api").expect


def test_the_quota_that_a_remedy_names_starts_the_job(page):
    page.goto("/clusters/batch-shared/")
    page.get_by_role("navigation").get_by_role("link", name="Queues").click()
    page.get_by_role("row").filter(has_text="ablation-moe").get_by_role("link", name="Why").click()
    expect(page.get_by_role("main")).to_contain_text("8 more GPUs in research (h100) admits it")

    page.get_by_role("navigation").get_by_role("link", name="Queues").first.click()
    page.get_by_role("link", name="Change the quota of research").click()
    gpus = page.get_by_role("row").filter(has_text="nvidia.com/gpu").get_by_label("Nominal")
    gpus.fill(str(int(gpus.input_value()) + 8))
    page.get_by_role("button", name="Simulate").click()
    expect(page.get_by_label("The answer")).to_contain_text("1 waiting job would start: ablation-moe.")
