"""A fleet operator's job, in Chromium against a real server and worker, on the sample fleet."""

import yaml
from playwright.sync_api import expect


def test_draft_a_placement_then_see_what_retiring_a_cluster_moves(page):
    page.goto("/")
    page.get_by_role("link", name="Fleet", exact=True).click()
    page.get_by_role("navigation", name="Hubs").get_by_role("link", name="fleet-hub").click()
    page.get_by_role("link", name="Draft a Placement").click()

    page.get_by_label("Name", exact=True).fill("summarize")
    page.get_by_label("Number of clusters").fill("1")
    page.get_by_label("Labels", exact=True).fill("gpu=l4")
    page.get_by_label("CPU", exact=True).fill("5")
    expect(page.get_by_role("complementary", name="Preview")).to_contain_text("ml/summarize chooses serving-east")
    page.get_by_role("button", name="Simulate").click()

    detail = page.locator("#fleet-placement")
    expect(detail.get_by_role("row", name="serving-south")).to_contain_text("unreachable")
    detail.get_by_role("button", name="What if retired: serving-east").click()

    moves = page.locator("#fleet-impact")
    expect(moves.get_by_role("row", name="ml/summarize")).to_contain_text("gains serving-west")
    expect(moves.get_by_role("row", name="ml/chat")).to_contain_text("set serving → binding ml/serving")
    moves.get_by_role("link", name="ml/embeddings").click()
    expect(detail).to_contain_text("gets 2 of the 3 clusters it wants")
    assert page.url.endswith("/?placement=ml%2Fembeddings")

    with page.expect_download() as download:
        detail.get_by_role("link", name="PlacementDecisions").click()
    decisions = {obj["metadata"]["name"]: obj for obj in yaml.safe_load_all(download.value.path().read_text())}
    assert decisions["summarize-decision-1"]["status"]["decisions"][0]["clusterName"] == "serving-west"


def test_the_sample_workload_does_not_fit_where_ocm_puts_it(page):
    page.goto("/scenarios/?cluster=fleet-hub")
    page.get_by_role("link", name="Which cluster gets the transcription service?").first.click()
    fit = page.locator("#fleet-fit")
    expect(fit).to_contain_text("serving-east is chosen, but only 3 of 8 replicas fit")
    expect(fit.get_by_role("row", name="serving-west")).to_contain_text("Not chosen, and all would fit")
