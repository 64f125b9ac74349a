"""The capacity commands, on examples/cluster.yaml: three nodes of four GPUs, with room for five aligned pairs."""

import json
import sys
from pathlib import Path

import pytest

from planner.cli.main import main
from planner.sources.writing import dump_yaml_documents
from tests.questions.hardware import PAIR, USES_PAIR
from tests.support.build import ZONE, pod
from tests.support.simulation import budget

EXAMPLES = Path(__file__).parents[2] / "examples"
HARDWARE = """\
name: big
price: 30
cpus: 128
memory: 1Ti
devices: [{driver: gpu.nvidia.com, count: 8}, {driver: dra.net, count: 8}]
"""


@pytest.fixture
def stowplan(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("train.yaml").write_text((EXAMPLES / "train.yaml").read_text())
    Path("pair.yaml").write_text(dump_yaml_documents([PAIR, pod("p", resourceClaims=USES_PAIR)]))
    Path("budget.yaml").write_text(dump_yaml_documents([budget("all", 0, selector={})]))
    Path("big.yaml").write_text(HARDWARE)
    Path("typo.yaml").write_text(HARDWARE.replace("cpus", "cores"))

    def run(line):
        monkeypatch.setattr(sys, "argv", ["stowplan", *line.split(), "-s", str(EXAMPLES / "cluster.yaml")])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("line", "code", "opening"),
    [
        ("fit -f pair.yaml", 0, "5 more copies of p fit, on 3 nodes. The next pod lacks a GPU beside its NIC."),
        ("fit -f pair.yaml --wanted 6", 1, "5 more copies of p fit, on 3 nodes: 1 short of the 6 wanted."),
        ("fit -f pair.yaml --limit 2", 0, "At least 2 more copies"),
        ("fit -f train.yaml", 1, "No copy of train fits. Of the next copy's 6 pods, 5 would fit."),
        (f"domains --label {ZONE}", 0, f"11 free GPUs in 2 domains of {ZONE}; the most in one is 7, in a."),
        ("domains -f train.yaml --label pool", 1, "No domain of pool holds the whole job. The best, h100, takes 5"),
        ("size -f train.yaml --like gpu-2", 0, "Add 1 node like gpu-2. With one node fewer, 1 pod would not fit."),
        ("size -f train.yaml --like gpu-2=40 --hardware big.yaml", 0, "Add 1 node like big, for 30."),
        ("lose --zone a", 0, "The displaced pod notebook-0 finds a node: gpu-3."),
        ("lose --pool h100", 1, "The displaced pod notebook-0"),
        ("lose --device gpu-1/gpu-0", 0, "The displaced pod notebook-0 finds a node"),
        (
            "lose --node gpu-1 --drain -s budget.yaml",
            1,
            "The drain is blocked by the PodDisruptionBudget default/all",
        ),
        ("sweep --by zone", 0, "The cluster absorbs the loss of any one of the 2 zones."),
        ("sweep --pool h100 --drain -s budget.yaml", 1, "The cluster cannot absorb the drain of 1 of 3 nodes of h100."),
        ("waste", 0, "No GPU is wasted: the cluster's own workloads could use all 11 that are free."),
        ("compare -f pair.yaml --strategies", 0, "Both place 1 pod"),
    ],
)
def test_answers_and_exit_codes(stowplan, line, code, opening):
    ended, output, _ = stowplan(line)
    assert (ended, output[: len(opening)]) == (code, opening)


def test_json_and_csv(stowplan):
    assert json.loads(stowplan("fit -f pair.yaml -o json")[1])["nodes"] == {"gpu-1": 2, "gpu-2": 2, "gpu-3": 1}
    assert stowplan(f"domains --label {ZONE} -o csv")[1].splitlines()[1:] == ["a,2,8,7,0,", "b,1,4,4,0,"]
    assert "notebook-0,StatefulSet/notebook,scheduled,gpu-3" in stowplan("lose --zone a -o csv")[1]
    compared = json.loads(stowplan("compare -f pair.yaml --other-draft train.yaml -o json")[1])
    assert (compared["first"]["placed"], compared["second"]["placed"]) == (1, 5)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit", "with -f"),
        ("domains --label rack", "no node has the label rack"),
        ("size", "--like NODE[=PRICE] or --hardware FILE"),
        ("size --like gpu-2=cheap", "not a price"),
        ("size --like gpu-2 --hardware big.yaml", "a price for every candidate, or for none"),
        ("size --hardware typo.yaml", 'typo.yaml: unknown field "cores"'),
        ("lose", "say what is lost"),
        ("lose --node gpu-9", "there is no node gpu-9; did you mean"),
        ("lose --zone c", "the snapshot has a, b"),
        ("sweep --pool gone", "gone"),
        ("sweep -l pool", "KEY=VALUE"),
        ("compare", "--strategies"),
    ],
)
def test_an_unusable_call_exits_2_and_says_why(stowplan, line, message):
    code, output, errors = stowplan(line)
    assert (code, output) == (2, "")
    assert message in errors


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "windows-1252"])
def test_a_hardware_file_is_read_as_windows_saves_it(stowplan, encoding):
    Path("big.yaml").write_text(f"# 30 € an hour\n{HARDWARE}", encoding, newline="\r\n")
    code, out, _ = stowplan("size -f train.yaml --hardware big.yaml")
    assert code == 0 and out.startswith("Add 1 node like big, for 30.")
