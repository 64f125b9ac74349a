"""Every capacity question in Chromium, against a real worker. tests/planning/cluster.py works the numbers out."""

import re

import pytest

from tests.planning.cluster import cluster_objects, text
from tests.support import build

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture(scope="module")
def snapshot(server):
    return server.api.import_snapshot("planning-tests", text(*cluster_objects()))


@pytest.fixture
def plan(page, snapshot):
    def open_form(question):
        page.goto(f"/snapshots/{snapshot}/plan/")
        page.get_by_role("radio", name=question).check()

    return open_form


def field(page, label):
    return page.get_by_label(label, exact=True)


def ask(page, button, answer):
    page.get_by_role("button", name=button).click()
    expect(page.get_by_label("The answer")).to_contain_text(answer)


def ask_next(page, words):
    page.get_by_role("navigation", name="Ask next").get_by_role("link", name=words).click()


def test_how_many_fit_whether_whole_and_what_to_buy(page, plan):
    plan("How many more fit?")
    for label, value in {"CPUs": "1", "Memory": "1Gi", "NICs": "1", "How many": "10"}.items():
        field(page, label).fill(value)
    ask(page, "Count them", "5 more copies of worker fit, on 3 nodes: 5 short of the 10 wanted.")
    page.locator("summary", has_text="Download").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="The table, as CSV").click()
    assert download.value.path().read_text().startswith("kind of node,nodes,pods,runs out")

    ask_next(page, "Does it fit whole?")
    expect(field(page, "Node label").first).to_have_value("rack")
    ask(page, "Try each domain", "The best, a, takes 3 of its 10 pods")

    page.go_back()
    page.get_by_role("radio", name="What should I add?").check()
    field(page, "Hardware that we do not own yet").check()
    field(page, "Price of one").fill("15")
    page.get_by_role("button", name="Find what to add").click()
    expect(page.locator(".errorlist").first).to_have_text("Price every candidate, or none.")
    page.errors.clear()  # the browser logs the 422
    page.get_by_role("checkbox", name="c1").uncheck()
    field(page, "Price of a node like a1").fill("10")
    ask(page, "Find what to add", "Add 1 node like new-node, for 15.")


def test_a_drain_and_then_every_drain_of_its_pool(page, plan):
    plan("What if I lose it?")
    field(page, "Nodes").fill("c")
    expect(page.locator("#found-nodes option")).to_have_count(2)
    field(page, "Nodes").fill("c1")
    field(page, "Nodes").press("Enter")
    expect(page.get_by_label("The answer")).to_contain_text("The displaced pod web-c1")
    ask_next(page, "Does cpu survive any node's drain?")
    ask(page, "Try each in turn", "cannot absorb the drain of 2 of 2 nodes of cpu")


def test_waste_and_which_is_better(page, plan):
    plan("What is wasted?")
    ask(page, "Find the waste", "6 of 12 free GPUs cannot be used")
    plan("Which is better?")
    page.get_by_role("radio", name="From this cluster").check()
    field(page, "Workload or pod").fill("Pod default/train-0")
    page.get_by_role("button", name="Compare the two").click()
    expect(page.get_by_role("row", name="Nodes used").get_by_role("cell")).to_have_text(["2", "1"])


def test_the_url_holds_what_was_typed_and_a_shape_reaches_the_cluster_page(page, plan):
    draft = text(build.pod("typed", cpu="8"))
    plan("What should I add?")
    page.get_by_role("checkbox", name="a1").uncheck()
    page.get_by_role("radio", name="YAML").check()
    page.locator(".ace_scroller").click()
    page.keyboard.insert_text(draft)
    field(page, "Save one copy as a shape").fill("Whole node")
    expect(page).to_have_url(re.compile("shape_name=Whole"))
    shared = page.url
    page.goto("/")
    page.goto(shared)
    expect(page.locator(".ace_content")).to_contain_text("name: typed")
    expect(page.get_by_role("checkbox", name="a1")).not_to_be_checked()
    expect(page.get_by_role("checkbox", name="c1")).to_be_checked()

    field(page, "Save one copy as a shape").press("Enter")
    expect(page.get_by_role("main")).to_contain_text("Saved the shape Whole node")
    expect(page).to_have_url(re.compile("#draft="))
    page.get_by_role("link", name="Overview").click()
    expect(page.get_by_role("row", name="Whole node")).to_contain_text("2 more on 2 nodes")
    page.once("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name="Delete Whole node").click()
    expect(page.locator("#headroom")).to_contain_text("Save the shape of a workload")


def test_who_uses_the_gpus(page, plan):
    plan("Who uses the GPUs?")
    field(page, "Group by").fill("team")
    page.get_by_role("button", name="Count them").click()
    expect(page.get_by_text("is not namespace, workload, queue or label:KEY")).to_be_visible()
    page.errors.clear()  # the form's 422
    field(page, "Group by").fill("workload")
    ask(page, "Count them", "GPUs")
    expect(page.get_by_role("columnheader", name="Workload")).to_be_visible()
    ask_next(page, "Change the question")
    expect(field(page, "Group by")).to_have_value("workload")


def test_an_alerts_link_explains_one_job_and_shares_its_run(page):
    address = "/clusters/training-east/why/research/llm-pretrain"
    page.goto(address)
    expect(page.get_by_label("The answer")).to_contain_text("3 of the 8 pods of Job llm-pretrain wait")
    expect(page.get_by_role("row", name="notebooks/profiler-0").first).to_contain_text("h100-08")
    first = page.url
    page.goto(address)
    assert page.url == first
    ask_next(page, "Change the question")
    field(page, "Pod, workload or job").fill("research/llm-pretrian")
    page.get_by_role("button", name="Explain it").click()
    expect(page.get_by_text("did you mean research/llm-pretrain?")).to_be_visible()
    expect(field(page, "Pod, workload or job")).to_have_attribute("aria-invalid", "true")
    expect(field(page, "Pod, workload or job")).to_have_value("research/llm-pretrian")


def test_prices_and_a_forecast_for_finance(page, server):
    snapshot = server.api.import_snapshot("forecast-tests", text(*cluster_objects()))
    page.goto("/clusters/forecast-tests/prices/")
    field(page, "Each price is for").select_option("month")
    for row, price in enumerate(("900", "10.98")):  # gpu, then cpu
        field(page, "Price").nth(row).fill(price)
    page.get_by_role("button", name="Save the prices").click()
    expect(page.get_by_text("New answers about this cluster use these prices")).to_be_visible()

    page.goto(f"/snapshots/{snapshot}/plan/")
    page.get_by_role("radio", name="What do we buy next?").check()
    expect(field(page, "Price of a node of cpu")).to_have_value("10.98")
    field(page, "Percent each period").fill("100")
    field(page, "Periods").fill("1")
    ask(page, "Make the forecast", "Add 2 nodes over 1 quarter.")
    expect(page.get_by_label("The answer")).to_contain_text("cost 21.96 USD a month, and 65.88 USD over 1 quarter")
    expect(page.get_by_role("img", name="The cluster's nodes at each date")).to_be_visible()
    page.locator("summary", has_text="Download").click()
    with page.expect_download() as download:
        page.get_by_role("link", name="The table, as CSV").click()
    assert download.value.path().read_text().splitlines()[-1] == "Total,,,,,2,0,,21.96,65.88"
