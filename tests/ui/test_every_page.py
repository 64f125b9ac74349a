"""Every page in Chromium: no serious axe-core violation in either theme, no console error, and nothing cut off."""

from importlib.resources import files
from urllib.parse import urlsplit

import pytest

from tests.scenarios.cluster import text as as_text
from tests.support import build
from tests.support.server import wait_until
from tests.support.stand_in_api import TOKEN, api  # noqa: F401

expect = pytest.importorskip("playwright.sync_api").expect
AXE = files(pytest.importorskip("axe_playwright_python")).joinpath("axe.min.js").read_text(encoding="utf-8")

# Only colours differ between the themes, so the dark one needs only the rules about colour.
SERIOUS = """async (options) => {
  // Contrast is slow to measure. Later rows repeat the first ones, and axe cannot judge text in a drawing.
  const exclude = ["tbody tr:nth-child(n+7)", "svg text", ".operation-tag-content > :nth-child(n+2)"];
  const { violations } = await axe.run({ exclude }, { ...options, resultTypes: ["violations"], preload: false });
  return violations
    .filter(({ impact }) => impact === "serious" || impact === "critical")
    .map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 200)}`);
}"""
COLOUR_RULES = ["color-contrast", "link-in-text-block"]
# Other tests add rows to these, so their width depends on which have run.
SHARED_LISTS = ("/", "/scenarios/", "/users/", "/tokens/", "/audit/", "/sources/", "/fleet/imported-clusters/")
CUT_OFF = """(boxes) => [...document.querySelectorAll(boxes)]
  .filter((box) => box.scrollWidth > box.clientWidth + 1)
  .map((box) => `cut off at ${innerWidth} pixels: ${box.innerText.slice(0, 80)}`)"""
BLANK_COLUMNS = """() => [...document.querySelectorAll(".table-wrap table:not(:has([rowspan], [colspan])) thead th")]
  .filter((heading) => [...heading.closest("table").querySelectorAll("tbody tr")]
    .every((row) => /^(<[^>]*span[^>]*>|[–\\s])*$/.test(row.cells[heading.cellIndex].innerHTML)))
  .map((heading) => `a blank column: ${heading.textContent}`)"""


def faults(page):
    expect(page.locator(".htmx-request, .loading:visible, .job:visible")).to_have_count(0)
    page.evaluate(AXE)
    found = page.evaluate(SERIOUS, {}) + page.evaluate(BLANK_COLUMNS)
    page.set_viewport_size({"width": 1280, "height": 800})
    if urlsplit(page.url).path not in SHARED_LISTS:
        found += page.evaluate(CUT_OFF, ".table-wrap, .tabs")
    page.emulate_media(color_scheme="dark")
    page.set_viewport_size({"width": 390, "height": 800})
    found += page.evaluate(SERIOUS, {"runOnly": COLOUR_RULES})
    if page.evaluate("document.documentElement.scrollWidth") > 390:
        found.append("wider than a phone")
    if urlsplit(page.url).path not in SHARED_LISTS:
        found += page.evaluate(CUT_OFF, ".table-wrap")
    page.emulate_media(color_scheme="light")
    page.set_viewport_size({"width": 1440, "height": 900})
    return [f"{page.url} {fault}" for fault in found]


def addresses(rest):
    gpus, edge = (rest.json("GET", f"/api/v1/clusters/{name}/")["latest"] for name in ("training-east", "edge-north"))

    for pk in (gpus, edge):
        wait_until(lambda pk=pk: rest.json("POST", f"/api/v1/snapshots/{pk}/roster/")["ready"], "the roster")

    def sample(name):
        (scenario,) = rest.json("GET", "/api/v1/scenarios/", params={"name": name})["results"]
        return scenario["last_run"]

    def asked(question, **fields):
        return rest.json("POST", f"/api/v1/snapshots/{gpus}/questions/{question}/", json=fields)["id"]

    workers, cell = sample("Do 32 more 8-GPU workers fit?"), sample("An 8-CPU cell with two VFs")
    draft = rest.json("GET", f"/api/v1/runs/{workers}/")["scenario"]
    text = rest.json("GET", f"/api/v1/scenarios/{draft}/")["draft"]
    runs = [
        *(workers, sample("Is a 16-CPU cell admitted?"), sample("What should we buy for 32 more workers?")),
        *(sample("Retire serving-east"), sample("Which cluster gets the transcription service?")),
        *(asked("fit", draft=text), asked("domains", draft=text, label="nvidia.com/gpu.clique")),
        *(asked("sweep", pool="l4-shared"), asked("waste"), asked("verify")),
    ]
    runs += map(sample, ("Roll out a new speech model", "Upgrade the inference nodes at peak load"))
    runs += map(sample, ("What would let llm-pretrain start?", "Who uses the GPUs?"))
    runs += map(sample, ("Drain three inference nodes", "Switch the UPF pool to single-numa-node"))
    runs += [sample("What do we buy next year?")]
    batch = rest.json("GET", "/api/v1/clusters/batch-shared/")["latest"]
    week = sample("How long would a week of jobs wait?")
    runs += [week, sample("Whom does an urgent job evict?")]
    runs += [rest.json("POST", f"/api/v1/snapshots/{batch}/questions/queues/", json={})["id"]]
    return [
        *(
            f"/snapshots/{batch}/queues/{tab}"
            for tab in ("", "jobs/research/ablation-moe/", "quota/ClusterQueue/vision/")
        ),
        *(
            "/",
            "/import/",
            "/scenarios/",
            "/scenarios/new/",
            "/users/",
            "/users/1/",
            "/tokens/",
            "/audit/",
            "/account/",
        ),
        *("/sources/", "/sources/new/", "/clusters/every-page/source/", "/clusters/every-page/source/edit/"),
        *(f"/clusters/training-east/{tab}" for tab in ("", "history/", "usage/", "prices/", "settings/")),
        *(f"/snapshots/{edge}/{tab}" for tab in ("", "report/", "nodes/", "devices/", "topology/", "nodes/du-04/")),
        *(
            f"/snapshots/{gpus}/{tab}"
            for tab in ("plan/?question=size", "nodes/", "devices/", "nodes/a100-01/", "pods/", "workloads/")
        ),
        f"/snapshots/{edge}/zones/?cpu=4",
        f"/snapshots/{edge}/map/?run={cell}&colour=team",
        *(f"/snapshots/compare/?after={gpus}", f"/scenarios/{draft}/", f"/scenarios/claim/?snapshot={gpus}"),
        *(f"/fleet/fleet-hub/{tab}" for tab in ("", "placement/", "change/cluster/")),
        *("/fleet/imported-clusters/", "/fleet/edge-north/labels/"),
        *(f"/runs/{cell}/{tab}" for tab in ("pods/0/", "report/", "compare/", f"compare/{workers}/")),
        *(f"/runs/{run}/" for run in runs),
        f"/runs/{week}/compare/{week}/",
    ]


def test_every_page_is_accessible_in_both_themes_and_fits_a_phone(page, server, api):  # noqa: F811
    source = {"cluster": "every-page", "method": "token", "server": api.url, "token": TOKEN, "schedule": ""}
    server.api.json("POST", "/api/v1/sources/", json=source)
    page.emulate_media(reduced_motion="reduce")  # or axe may measure a colour half way between the themes
    found = []
    for address in addresses(server.api):
        assert page.goto(address).ok, address
        found += faults(page)

    page.goto("/api/v1/docs/")
    expect(page.locator(".opblock").first).to_be_visible()
    found += faults(page)
    page.context.clear_cookies()
    page.goto("/sign-in/")
    assert found + faults(page) == []


def test_a_phone_reaches_the_menu_by_keyboard(page):
    page.set_viewport_size({"width": 390, "height": 800})
    page.goto("/account/")
    expect(page.get_by_role("navigation", name="Main")).to_be_hidden()
    for key in ("Tab", "Tab", "Tab", "Enter", "Tab", "Tab", "Enter"):  # past Skip and the logo, to the second link
        page.keyboard.press(key)
    expect(page.get_by_role("heading", level=1)).to_have_text("Scenarios")


def test_a_part_that_fails_to_load_can_be_tried_again(page):
    page.route("**/scenarios/dashboard/*", lambda route: route.fulfill(status=502), times=1)
    page.goto("/clusters/edge-north/")
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("heading", name="Recent scenarios")).to_be_visible()
    page.errors.clear()


def test_back_returns_to_the_earlier_filter(page):
    page.goto("/clusters/edge-north/")
    page.get_by_role("navigation", name="Main").get_by_role("link", name="Nodes").click()
    for pool, count in (("du", 4), ("cu", 2)):
        page.get_by_role("combobox", name="Pool").select_option(pool)
        expect(page.locator("tbody tr")).to_have_count(count)
    page.go_back()
    expect(page.locator("tbody tr")).to_have_count(4)
    expect(page.get_by_role("combobox", name="Pool")).to_have_value("du")


def test_a_column_of_dashes_goes_and_can_still_be_sorted_by(page, server):
    nodes = [*(build.node(f"cpu-{number}") for number in range(60)), build.node("gpu", extra={"nvidia.com/gpu": "2"})]
    page.goto(f"/snapshots/{server.api.import_snapshot('dashes', as_text(*nodes))}/nodes/")
    headings = page.get_by_role("columnheader")
    expect(headings).to_have_text(["Node", "Pool", "CPU", "Memory", "Pods"])
    expect(page.locator("caption")).to_have_text("None on this page. Sort by GPUs free")
    page.get_by_role("link", name="GPUs free").click()
    expect(headings).to_have_text(["Node", "Pool", "CPU", "Memory", "GPUs", "GPUs free", "Pods"])
    expect(page.locator("tbody tr").first).to_contain_text("gpu")


def test_a_phone_labels_each_field_of_the_quota_form(page, server):
    page.set_viewport_size({"width": 390, "height": 800})
    batch = server.api.json("GET", "/api/v1/clusters/batch-shared/")["latest"]
    page.goto(f"/snapshots/{batch}/queues/quota/ClusterQueue/vision/")
    expect(page.locator("td:has(input)").first).to_have_attribute("data-label", "Nominal quota")
