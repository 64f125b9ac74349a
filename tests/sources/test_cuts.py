"""A file that was cut is not taken for a whole one."""

import gzip

import pytest

from planner.kube.errors import InputError
from planner.sources.writing import dump_yaml_documents
from tests.sources.support import CLEAN, DOCUMENTS, contents, read, refusal, tarred
from tests.support import build
from tests.support.simulation import running

FILES = {f"{number}.yaml": text for number, text in enumerate(DOCUMENTS.split("---\n"))}


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["tar", "tar.gz"])
def test_a_tar_is_whole_only_with_its_end(pack):
    whole = tarred(FILES, "w")
    end = -(-len(whole.rstrip(b"\0")) // 512) * 512 + 512
    assert contents(read(pack(whole[:end]))) == CLEAN
    for size in range(512, end, 128):
        assert "truncated" in str(refusal(pack(whole[:size]))), size


def test_a_damaged_header_does_not_end_a_tar():
    whole = tarred(FILES, "w")
    assert "truncated or damaged" in str(refusal(whole.replace(b"3.yaml", b"#.yaml")))


def dumped(obj):
    obj["metadata"]["resourceVersion"] = "7"
    return obj


def remark(text):
    try:
        return " ".join(note.code for note in read(text).notes)
    except InputError as error:
        return "truncated!" if "truncated" in error.message else "error"


@pytest.mark.parametrize("make", [build.node, lambda name: running(name, "n1")], ids=["nodes", "pods"])
def test_every_cut_within_a_line_of_the_last_dumped_object_is_remarked(make):
    text = dump_yaml_documents([dumped(make("first")), dumped(make("second"))])
    cuts = [size for size in range(text.index("---\n") + 5, len(text) - 1) if text[size - 1] != "\n"]
    assert [text[:size][-40:] for size in cuts if not remark(text[:size])] == []
    assert remark(text[: text.rindex("status:") - 1]) == "truncated!"
    assert remark(text.rstrip()) == ""


def test_a_file_written_by_hand_gets_a_note_at_most():
    text = dump_yaml_documents([build.node("n1"), running("first", "n1"), build.pod("waiting", nodeName="n1")])
    assert (remark(text), remark(text.rstrip())) == ("", "truncated")
