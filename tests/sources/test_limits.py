"""Past a limit, the refusal names it."""

import gzip
import json

import pytest

from planner.sources import limits
from planner.sources.formats import yaml as yaml_format
from tests.sources.support import JSON, OBJECTS, read, refusal
from tests.sources.test_saved_forms import tarred, zipped

HEAD = "apiVersion: v1\nkind: Node\nmetadata: {name: n1}\n"
PACKERS = {
    "gzip": lambda text: gzip.compress(text.encode()),
    "zip": lambda text: zipped({"a.json": text}),
    "tar.gz": lambda text: tarred({"a.json": text}),
}


@pytest.mark.parametrize("packer", [*PACKERS.values(), str], ids=[*PACKERS, "plain"])
def test_unpacked_size(packer, monkeypatch):
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 100_000)
    assert len(read(packer(JSON))) == len(OBJECTS)
    assert "over the limit on unpacked size" in str(refusal(packer(JSON + " " * 100_000)))


@pytest.mark.parametrize("packer", PACKERS.values(), ids=PACKERS)
def test_a_file_that_unpacks_out_of_all_proportion(packer, monkeypatch):
    monkeypatch.setattr(limits, "SMALL_UNPACKED_BYTES", 2**20)
    assert "500 times the packed size" in str(refusal(packer(" " * 2**22)))


@pytest.mark.parametrize("pack", [zipped, tarred])
def test_archive_entries(pack, monkeypatch):
    monkeypatch.setattr(limits, "FILES", 10)
    assert "archive entries" in str(refusal(pack({f"{number}.json": "" for number in range(11)})))


def test_archives_in_archives():
    data = JSON.encode()
    for _ in range(limits.ARCHIVE_DEPTH):
        data = gzip.compress(data)
    assert len(read(data)) == len(OBJECTS)
    assert "archive nesting" in str(refusal(gzip.compress(data)))


@pytest.mark.parametrize("quick_from", [0, 10**9])
@pytest.mark.parametrize("depth", [101, 600, 100_000])
@pytest.mark.parametrize(
    "nested",
    [
        lambda depth: json.dumps(OBJECTS[0])[:-1] + f', "x": {"[" * depth}{"]" * depth}}}',
        lambda depth: f"{HEAD}x: {'[' * depth}{']' * depth}",
        lambda depth: f"{HEAD}x:\n{'- ' * depth}1",
        lambda depth: HEAD + "".join(f"{' ' * level}x:\n" for level in range(min(depth, 600))),
        lambda depth: HEAD + "a0: &a0 []\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(min(depth, 600))),
    ],
    ids=["json", "flow", "dashes", "indented", "aliases"],
)
def test_nesting(nested, depth, quick_from, monkeypatch):
    monkeypatch.setattr(yaml_format, "_QUICK_FROM", quick_from)
    assert len(read(nested(90))) == 1
    assert "over the limit on nesting" in str(refusal(nested(depth)))


def test_alias_expansion():
    levels = "".join(f"a{n + 1}: &a{n + 1} [{', '.join([f'*a{n}'] * 9)}]\n" for n in range(12))
    assert "YAML alias expansion" in str(refusal(f"{HEAD}a0: &a0 [x]\n{levels}"))
    assert "has no anchor" in str(refusal(f"{HEAD}a: &a [*a]\n"))


def test_objects_and_the_size_of_one(monkeypatch):
    monkeypatch.setattr(limits, "OBJECTS", 5)
    assert "over the limit on objects" in str(refusal(JSON))
    monkeypatch.setattr(limits, "OBJECT_BYTES", 100)
    assert "the size of one object" in str(refusal(JSON))


def test_a_limit_stops_the_import_even_in_a_file_that_would_be_skipped():
    assert "nesting" in str(refusal(zipped({"cluster.json": JSON, "stray.txt": "[" * 5000})))
