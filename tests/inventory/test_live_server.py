"""The import page in Chromium, and `stowplan upload`, against a real server and worker."""

import re

import pytest
from click.testing import CliRunner
from playwright.sync_api import expect

from planner.cli import remote
from planner.cli.upload import push, upload
from planner.kube.errors import InputError
from tests.inventory.clusters import as_json, small_cluster
from tests.support.build import node, pod
from tests.support.server import STOWPLAN, Server

PATIENCE = 60_000


@pytest.fixture
def folder(tmp_path):
    """As must-gather writes one: deep paths, one file name used twice, and files that hold no objects."""
    for number, part in enumerate((small_cluster()[:5], small_cluster()[5:])):
        inner = tmp_path / "gather" / f"{'long-' * 25}{number}"
        inner.mkdir(parents=True)
        (inner / "objects.json").write_bytes(as_json(part))
        (inner / "current.log").write_text("I0101 starting: [\n")
    return tmp_path / "gather"


def test_a_failed_paste_is_kept_and_a_folder_imports(page, folder):
    page.goto("/import/")
    page.get_by_label("Cluster", exact=True).fill("from-browser")
    text = as_json([pod("greedy", memory="16GB")]).decode()
    page.get_by_label("Or paste").fill(text)
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("#import-status")).to_contain_text("did you mean 16Gi", timeout=PATIENCE)
    expect(page.get_by_label("Or paste")).to_have_value(text)

    page.get_by_label("Or paste").fill("")
    page.get_by_label("Or a folder").set_input_files(folder)
    page.get_by_role("button", name="Import", exact=True).click()
    expect(page.locator("a.stat[href$=gpu]")).to_contain_text("4 of 8", timeout=PATIENCE)

    page.get_by_role("link", name="Nodes", exact=True).click()
    page.get_by_role("link", name="GPUs free").click()
    expect(page.locator("tbody tr").first).to_contain_text("dra-2", timeout=PATIENCE)
    page.get_by_label("Search nodes").fill("h100")
    expect(page.locator("tbody tr")).to_have_count(2, timeout=PATIENCE)
    assert "q=h100" in page.url and "sort=-gpus_free" in page.url
    page.go_back()
    expect(page.locator("tbody tr")).to_have_count(4, timeout=PATIENCE)


def test_the_demos_history_and_pending_job_are_a_click_away(page):
    page.goto("/clusters/training-east/history/")
    expect(page.get_by_role("img", name=re.compile("GPUs of h100-training.*Straight-line estimate"))).to_be_visible()
    page.get_by_role("link", name="Changes").first.click()
    expect(page.locator(".answer")).to_contain_text("pending pods went from 0 to 3", timeout=PATIENCE)
    page.goto("/clusters/training-east/")
    page.get_by_role("button", name="Explain them all").click()
    expect(page.locator("main")).to_contain_text("cannot allocate all claims", timeout=PATIENCE)


def test_upload_sends_a_folder_and_reports_refusals(server, folder):
    token = server.token("planner")
    arguments = ["-s", str(folder), "--cluster", "from-terminal", "--server", server.url]
    done = CliRunner().invoke(upload, arguments, env={"STOWPLAN_TOKEN": token}, catch_exceptions=False)
    assert "has 4 nodes and 3 pods" in done.stdout
    with pytest.raises(InputError, match="401"):
        push(remote.Server(server.url, "wrong"), "c", [("a.json", b"{}")])
    with pytest.raises(InputError, match=r"bad\.json.*greedy"):
        push(remote.Server(server.url, token), "from-terminal", [("bad.json", as_json([pod("greedy", cpu="1,5")]))])


def test_many_files_need_few_open_ones(tmp_path):
    limit = "import resource; resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256));"
    # Padded, because a small request stays in memory.
    files = [("file", (f"{number}.json", as_json([node(f"n{number}")]) + b" " * 5000)) for number in range(700)]
    with Server(tmp_path, "--no-demo", command=[*STOWPLAN[:2], limit + STOWPLAN[2]]) as server:
        started = server.api.json("POST", "/api/v1/snapshots/", data={"cluster": "many"}, files=files)
        assert server.api.finished(f"/api/v1/snapshots/{started['id']}/")["node_count"] == 700


def test_the_map_regroups_and_leads_to_a_node_and_a_workloads_pods(page):
    page.goto("/clusters/training-east/")
    page.get_by_role("link", name="Map", exact=True).click()
    expect(page.get_by_role("heading", name="h100-training")).to_be_visible()
    page.get_by_label("Group by").select_option("zone")
    expect(page.get_by_role("heading", name="east-1a")).to_be_visible()
    page.get_by_label("Colour by").select_option("team")
    expect(page.locator(".map-key")).to_contain_text("research")
    page.get_by_text("The same as a table").click()
    page.get_by_role("link", name="Next page").click()
    expect(page.locator(".pager")).to_contain_text("51–")
    assert "group=zone" in page.url and "colour=team" in page.url
    page.locator(".cells a", has_text="h100-01").click()
    expect(page.locator("h1")).to_contain_text("h100-01")

    page.get_by_role("link", name="Workloads", exact=True).click()
    page.get_by_label("Search workloads").fill("vision-pretrain")
    expect(page.locator("tbody tr")).to_have_count(1)
    page.get_by_role("link", name="vision-pretrain").click()
    expect(page.locator("tbody tr")).to_have_count(6)
