"""stowplan simulate, as a process."""

import json
import subprocess
import sys

import pytest
import yaml

from tests.support.build import claim, device, device_class, node, node_slice, obj, pod, workload

RUN = "import sys; sys.modules['django'] = None; from planner.cli.main import main; main()"


@pytest.fixture
def simulate(tmp_path):
    snapshot = [node("a"), pod("stuck", cpu="99"), device_class(), node_slice("a", [device("gpu-0")])]
    (tmp_path / "snapshot.yaml").write_text(yaml.safe_dump_all(snapshot))

    def run(draft, *options):
        command = [sys.executable, "-c", RUN, "simulate", "-s", "snapshot.yaml", "-f", "-", *options]
        text = draft if isinstance(draft, str) else yaml.safe_dump_all(draft)
        return subprocess.run(command, input=text, capture_output=True, text=True, cwd=tmp_path, timeout=120)

    return run


def test_a_pod_that_was_already_pending_does_not_fail_the_draft(simulate):
    done = simulate([pod("p")], "-o", "json")
    assert (done.returncode, done.stderr) == (0, "")
    assert [(p["name"], p["node"]) for p in json.loads(done.stdout)["pods"]] == [("stuck", None), ("p", "a")]


def test_a_misfit_exits_with_1_and_says_why(simulate):
    done = simulate([pod("p", cpu="9")])
    assert done.returncode == 1
    assert done.stdout.startswith("The pod p finds no node with enough free CPU.")
    assert "Asking for 8 CPUs instead of 9 CPUs" in done.stdout


def test_a_bad_draft_exits_with_2_and_names_line_object_and_field(simulate):
    text = "apiVersion: v1\nkind: Pod\nmetadata: {name: p}\nspec:\n  containers:\n  - name: c\n    image: i\n"
    done = simulate(text + "    resources:\n      requests: {memory: 16GB}\n")
    assert (done.returncode, done.stdout) == (2, "")
    for part in ("line 9", "Pod p", "resources.requests", "16Gi"):
        assert part in done.stderr


def test_the_claims_file_has_the_allocation(simulate, tmp_path):
    done = simulate([claim("mine")], "--claims-file", "claims.yaml", "-o", "yaml")
    assert yaml.safe_load(done.stdout)["claims"][0]["node"] == "a"
    written = yaml.safe_load((tmp_path / "claims.yaml").read_text())
    assert written["status"]["allocation"]["devices"]["results"][0]["device"] == "gpu-0"


SETTINGS = obj("v1", "ConfigMap", "settings", data={"level": "info"})


@pytest.mark.parametrize(
    "chart",
    [
        [obj("v1", "Service", "web", spec={"ports": [{"port": 80}]})],
        [SETTINGS, obj("scheduling.k8s.io/v1", "PriorityClass", "web", value=5)],
    ],
)
def test_a_chart_that_changes_no_workload_passes_and_says_so(simulate, chart):
    done = simulate(chart, "-o", "markdown")
    said = "The draft changes no workload. 1 pod that was already pending still does not fit."
    assert done.returncode == 0 and done.stdout.startswith(f"### ✅ Stowplan: fits\n\n{said}\n")
    assert "stuck" not in done.stdout


def test_a_chart_that_drops_its_last_workload_changes_one(simulate, tmp_path):
    (tmp_path / "old.yaml").write_text(yaml.safe_dump(workload("web", 0)))
    answer = json.loads(simulate([SETTINGS], "-s", "old.yaml", "--base", "old.yaml", "-o", "json").stdout)
    assert answer["verdict"] == "fits" and "no workload" not in answer["summary"]
