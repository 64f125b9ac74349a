"""YAML means what it means to kubectl, whichever loader reads it, and what we write reads back."""

import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from planner.kube.errors import InputError
from planner.sources.files import parse_draft
from planner.sources.formats import yaml as yaml_format
from planner.sources.writing import dump_yaml, list_as_json, list_as_yaml
from planner.sources.yaml_loader import Loader
from planner.sources.yaml_quick import load_quickly
from tests.sources.support import CLEAN, OBJECTS, contents, read
from tests.support.programs import program

SCALARS = {
    **dict.fromkeys(["y", "Yes", "ON", "true"], True),
    **dict.fromkeys(["n", "NO", "off", "False"], False),
    **dict.fromkeys(["~", "null", ""], None),
    **{"0o17": 15, "017": 15, "019": 19, "0x1F": 31, "0b11": 3, "1_000": 1000, "+5": 5, "-0": 0},
    **{"1e3": 1000, "1.5e1": 15, "2.0": 2, "1.10": 1.1, ".5": 0.5, "'1e3'": "1e3", "!!str 12": "12"},
    **{
        text: text
        for text in ("2026-01-31", "2026-01-31T12:00:00Z", "1:30", "=", "yEs", "1.2.3", "500m", "1e999", "0x")
    },
}
DOCUMENT = "apiVersion: example.com/v1\nkind: Thing\nmetadata:\n  name: t\nvalues:\n" + "".join(
    f"- {text}\n" for text in SCALARS
)
MERGED = """apiVersion: v1
items:
- kind: Thing
  apiVersion: example.com/v1
  base: &base {cpu: 1, memory: 1Gi}
  80: http
  yes: word
- kind: Thing
  apiVersion: example.com/v1
  copy: *base
  merged:
    <<: [*base, {memory: 9Gi, pods: 3}]
    cpu: 2
kind: List
"""


def typed(values):
    return [(value, type(value)) for value in values]


def test_scalars():
    assert typed(parse_draft(DOCUMENT)[0].obj["values"]) == typed(SCALARS.values())


def test_kubectl_reads_those_scalars_the_same(tmp_path):
    command = [program("kubectl"), "label", "--local", "-f", "-", "-o", "json", "a=b"]
    environment = {"HOME": str(tmp_path), "KUBECONFIG": str(tmp_path / "none")}
    done = subprocess.run(command, input=DOCUMENT, env=environment, capture_output=True, text=True, check=True)
    assert typed(json.loads(done.stdout)["values"]) == typed(SCALARS.values())


@pytest.mark.parametrize("quick_from", [0, 10**9])
def test_anchors_merges_and_keys(quick_from, monkeypatch):
    monkeypatch.setattr(yaml_format, "_QUICK_FROM", quick_from)
    first, second = (document.obj for document in parse_draft(MERGED))
    assert (first["80"], first["true"]) == ("http", "word")
    assert second["copy"] == {"cpu": 1, "memory": "1Gi"}
    assert second["merged"] == {"cpu": 2, "memory": "1Gi", "pods": 3}


def test_an_ordinary_object_takes_the_quick_way():
    assert load_quickly(dump_yaml(OBJECTS).encode()) == [OBJECTS]


WORDS = st.sampled_from([*SCALARS, "&a x", "[y]", "{n: 1}", "<<", ".inf", "1e_7", "-_7"]) | st.text(
    "0179eExob_.:+-ynT ", max_size=6
)


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(
    key=WORDS | st.just("k"), value=WORDS, layout=st.sampled_from(["- {}: {}\n", "a:\n  {}:\n  - {}", "{}: {} # c\n"])
)
def test_the_quick_loader_agrees_with_the_careful_one(key, value, layout):
    text = layout.format(key, value)
    if quick := load_quickly(text.encode()):
        assert repr(quick) == repr(Loader().load(text))


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(WORDS, WORDS | st.text(max_size=8) | st.integers(-(2**63), 2**63) | st.booleans(), max_size=4))
def test_written_yaml_reads_back(value):
    assert repr(Loader().load(dump_yaml([value]))) == repr([[value]])


@pytest.mark.parametrize("write", [list_as_json, list_as_yaml])
def test_a_written_list_reads_back_and_a_cut_one_does_not(write):
    data = b"".join(write(CLEAN))
    assert contents(read(data)) == CLEAN
    with pytest.raises(InputError, match="truncated"):
        read(data[:-12])
