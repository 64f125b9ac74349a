"""What three kinds of user come for, start to finish in Chromium on the sample fleet. Nothing is reloaded or copied."""

import re

import pytest

expect = pytest.importorskip("playwright.sync_api").expect


def follow(page, name):
    page.get_by_role("main").get_by_role("link", name=name).first.click()


def press(page, name):
    page.get_by_role("main").get_by_role("button", name=name).first.click()


def answer(page):
    return page.get_by_label("The answer")


def test_a_gpu_engineer_learns_why_a_job_is_pending_whether_32_more_fit_and_what_to_buy(page):
    page.goto("/clusters/training-east/")
    follow(page, "Why?")
    expect(answer(page)).to_contain_text("8 free GPUs and 8 free NICs")
    why = page.get_by_role("main")
    expect(why).to_contain_text("gpu-5 is tainted")
    expect(why).to_contain_text("With its pod affinity preferred rather than required, 3 nodes would fit")

    why.get_by_role("link", name="h100-08").first.click()
    expect(page.locator(".drawing:visible")).to_contain_text("profiler-0")
    page.go_back()

    # A new job need not sit beside the old one, so three workers fit on the idle nodes of other cliques.
    follow(page, "How many more like")
    page.get_by_label("How many", exact=True).fill("32")
    page.get_by_label("Leave out its rules about other pods").check()
    press(page, "Count them")
    expect(answer(page)).to_contain_text(re.compile(r"\b3\b.*\b32\b"))

    # A node each for the other 29. The 3 pods that are pending need a clique that is full.
    follow(page, "What should I add?")
    press(page, "Find what to add")
    expect(answer(page)).to_contain_text("Add 29 nodes like h100-01")
    expect(answer(page)).to_contain_text("With one node fewer, 1 pod would not fit")


def test_a_network_engineer_checks_a_pinned_pod_and_a_drain(page):
    page.goto("/clusters/edge-north/")
    follow(page, "New scenario")
    press(page, "A pinned")
    press(page, "Simulate")
    expect(answer(page)).to_contain_text("The kubelet would admit it.")
    expect(page.get_by_role("row", name="pinned")).to_contain_text(re.compile(r"sriov-fronthaul.*CPUs \d", re.S))

    # No node with a fronthaul VF has 16 free CPUs in one zone.
    follow(page, "Edit the draft")
    larger = re.sub(r"cpu: ['\"]?4['\"]?", "cpu: 16", page.locator("#id_draft").input_value())
    page.locator(".ace_scroller").click()
    page.keyboard.press("ControlOrMeta+a")
    page.keyboard.insert_text(larger)
    press(page, "Simulate")
    expect(answer(page)).to_contain_text("refused by the kubelet with TopologyAffinityError")
    expect(page.get_by_role("row", name="Free in zone 1")).to_contain_text("short 14 CPUs")

    follow(page, "Open the node")
    follow(page, "What if it is drained?")
    press(page, "Simulate the change")
    expect(answer(page)).to_contain_text("1 of 3 displaced pods finds a node")
    follow(page, "survive any node's drain")
    press(page, "Try each in turn")
    expect(answer(page)).to_contain_text("cannot absorb the drain of 4 of 4 nodes")


def test_a_fleet_operator_drafts_a_placement_and_retires_a_cluster(page):
    page.goto("/fleet/fleet-hub/")
    follow(page, "Draft a Placement")
    page.get_by_label("Name", exact=True).fill("speech")
    page.get_by_label("Labels", exact=True).fill("gpu=l4")
    page.get_by_label("Number of clusters").fill("2")
    expect(page).to_have_url(re.compile(r"\?name=speech&count=2&labels=gpu%3Dl4$"))

    # The address alone brings the form to a colleague.
    page.evaluate("localStorage.clear(); sessionStorage.clear()")
    page.goto(page.url)
    expect(page.get_by_role("complementary", name="Preview")).to_contain_text("ml/speech chooses serving-east and")
    press(page, "Simulate")
    expect(answer(page)).to_contain_text("chooses serving-east and serving-europe")

    press(page, "What if retired: serving-europe")
    expect(answer(page).get_by_role("heading")).to_contain_text("leaving ml/embeddings short of clusters")
    expect(page.locator("#fleet-impact").get_by_role("row", name="ml/speech")).to_contain_text("gains serving-west")
    page.go_back()
    expect(answer(page)).to_contain_text("chooses serving-east and serving-europe")
