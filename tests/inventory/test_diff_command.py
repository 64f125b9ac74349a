import json
import subprocess
import sys

from click.testing import CliRunner

from planner.cli.diff import diff
from tests.inventory.clusters import as_json, gpu_node, small_cluster
from tests.support.build import node


def two_files(tmp_path):
    changed = node("plain-1", cpu="16", labels={"pool": "general", "new": "label"}, unschedulable=True)
    kept = [item for item in small_cluster() if item["metadata"]["name"] != "plain-1"]
    (tmp_path / "a.json").write_bytes(as_json(small_cluster()))
    (tmp_path / "b.json").write_bytes(as_json([*kept, changed, *gpu_node("=dra-3")]))
    return [str(tmp_path / "a.json"), str(tmp_path / "b.json")]


def test_diff_speaks_in_units_and_writes_csv(tmp_path):
    files = two_files(tmp_path)
    text = CliRunner().invoke(diff, files).stdout
    assert text.startswith("1 node added; 1 node changed; free GPUs went from 4 to 6.")
    assert "state ready → cordoned, labels changed, CPU 8 CPUs → 16 CPUs" in text
    assert "node,'=dra-3,added,gpus,,2" in CliRunner().invoke(diff, [*files, "-o", "csv"]).stdout.splitlines()
    assert CliRunner().invoke(diff, [files[0], files[0]]).stdout == "No count or node differs.\n"


def test_diff_needs_no_django(tmp_path):
    script = "import sys; sys.modules['django'] = None; from planner.cli.main import main; main()"
    command = [sys.executable, "-c", script, "diff", *two_files(tmp_path), "-o", "json"]
    answer = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert {"field": "gpus", "before": 8, "after": 10} in answer["totals"]
