"""However a file was saved or packed, it gives the clean file's result."""

import bz2
import codecs
import gzip
import json
import lzma
import subprocess
import sys
import tarfile
import textwrap
import tracemalloc

import pytest

from planner.sources import inputs
from planner.sources.files import read_draft, read_snapshot
from planner.sources.formats import yaml as yaml_format
from planner.sources.text import Text
from planner.sources.writing import dump_yaml
from tests.sources.support import CLEAN, DOCUMENTS, JSON, LIST, OBJECTS, YAML, contents, named, read, tarred, zipped

WARNING = "Warning: v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice\n"


def typed_list(kind):
    objects = [obj for obj in OBJECTS if obj["kind"] == kind]
    items = [{key: value for key, value in obj.items() if key not in ("kind", "apiVersion")} for obj in objects]
    return {"kind": f"{kind}List", "apiVersion": objects[0]["apiVersion"], "items": items}


TYPED = [typed_list(kind) for kind in ("Node", "DeviceClass", "ResourceSlice", "Pod")]
LOGS = '==== START logs for container app ====\n{"kind": "log\n---\n==== END logs for container app ====\n'

SAVED = {
    "plain": lambda text: text,
    "BOM": lambda text: codecs.BOM_UTF8 + text.encode(),
    "PowerShell": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 big-endian": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "UTF-32": lambda text: text.encode("utf-32"),
    "Windows code page": lambda text: text.encode("cp1252"),
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "no last newline": str.rstrip,
    "warning above": lambda text: WARNING + text,
    "log line above": lambda text: "E0131 12:00:00.1   42 memcache.go:287] couldn't get resource list\n" + text,
    "coloured warning": lambda text: "\x1b[33;1mWarning:\x1b[0m deprecated\n" + text,
    "warning below": lambda text: f"{text}\n{WARNING}",
    "pasted with its prompt": lambda text: f"```yaml\n$ kubectl get nodes -o yaml\n{text}\n```\n",
    "between two prompts": lambda text: f"ops@bastion:~$ kubectl get nodes -o yaml\n{text}\n[root@m1 ~]# ",
    "a plugin's words above": lambda text: f"{WARNING}To learn more, consult https://example.com/auth\n\n{text}",
    "zsh prompt above": lambda text: "% kubectl get nodes -o yaml\n" + text,
    "here-document": lambda text: f"kubectl apply -f - <<EOF\n{text}\nEOF\n",
    "indented as a whole": lambda text: textwrap.indent(text, "    "),
    "comment above": lambda text: "# taken on Monday\n" + text,
    "empty documents": lambda text: f"---\n---\n# nothing\n---\n{text}\n...\n---\nnull\n---\n{{}}\n---",
    "twice": lambda text: f"{text}\n{text}",
    "gzip": lambda text: gzip.compress(text.encode()),
    "bzip2": lambda text: bz2.compress(text.encode()),
    "xz": lambda text: lzma.compress(text.encode()),
    "zip": lambda text: zipped({"dump/all": text, "__MACOSX/dump/._all": b"\0\5", "dump/README.md": "# Dump"}),
    "tar": lambda text: tarred({"all.yaml": text}, "w"),
    "tar.gz": lambda text: tarred({"./dump/all.yaml": text, "./dump/._all.yaml": b"\0\5"}),
    "gzip in zip": lambda text: zipped({"all.gz": gzip.compress(text.encode())}),
}
WRITTEN = {
    "JSON lines": "\n".join(map(json.dumps, OBJECTS)),
    "JSON back to back": "".join(json.dumps(obj, indent=2) for obj in OBJECTS),
    "JSON with markers": "\n---\n".join(map(json.dumps, OBJECTS)),
    "JSON array": json.dumps(OBJECTS),
    "JSON with tabs": json.dumps(LIST, indent="\t"),
    "must-gather list": YAML.replace("kind: List", "kind: PodList"),
    "indented items, as yq writes": "kind: List\nitems:\n" + textwrap.indent(dump_yaml(OBJECTS), "  "),
    "YAML sequence": dump_yaml(OBJECTS),
    "YAML without markers": "".join(map(dump_yaml, OBJECTS)),
    "YAML with a directive": "%YAML 1.1\n---\n" + DOCUMENTS,
    "list in a list": json.dumps({"kind": "List", "apiVersion": "v1", "items": [LIST]}),
    "typed JSON lists": "\n".join(map(json.dumps, TYPED)),
    "typed YAML lists": "---\n".join(map(dump_yaml, TYPED)),
    "cluster-info dump": LOGS.join(json.dumps(part, indent=4) + "\n" for part in TYPED) + LOGS,
    "helm template": "Pulled: example.com/chart:1\nDigest: sha256:ab\n---\n# Source: chart/templates/off.yaml\n"
    + "".join(f"---\n# Source: chart/templates/x.yaml\n{dump_yaml(obj)}" for obj in OBJECTS),
}


@pytest.fixture(params=["careful", "quick"])
def _either_loader(request, monkeypatch):
    if request.param == "quick":
        monkeypatch.setattr(yaml_format, "_QUICK_FROM", 0)


@pytest.mark.usefixtures("_either_loader")
@pytest.mark.parametrize("text", [JSON, YAML, DOCUMENTS], ids=["json", "yaml", "documents"])
@pytest.mark.parametrize("form", SAVED)
def test_every_way_of_saving(form, text):
    content = SAVED[form](text)
    assert contents(read(content, "wrong.extension")) == CLEAN
    assert [document.obj for document in read_draft([named(content)])] == OBJECTS


@pytest.mark.usefixtures("_either_loader")
@pytest.mark.parametrize("form", WRITTEN)
def test_every_way_of_writing(form):
    assert contents(read(WRITTEN[form])) == CLEAN
    assert [document.obj for document in read_draft([named(WRITTEN[form])])] == OBJECTS


def test_a_must_gather_folder_skips_other_files_with_a_note(tmp_path):
    files = {
        "cluster-scoped-resources/all.yaml": dump_yaml(OBJECTS[:4]),
        "namespaces/default/core/pods.yaml": dump_yaml(TYPED[3]),
        "namespaces/default/pods/web/web.yaml": dump_yaml(OBJECTS[4]),
        "namespaces/default/pods/web/app/logs/current.log": json.dumps(OBJECTS[0] | {"metadata": {"name": "quoted"}}),
        "namespaces/default/core/secrets.json": '{"kind": "SecretList", "apiVersion": "v1", "items": null}',
        "etcd_info/member_list.json": '{"members": []}',
        "nodes.txt": "NAME   STATUS\nn1     Ready\n",
        "timestamp": "2026-01-31 12:00:00 +0000 UTC: done: yes",
        "Chart.yaml": "apiVersion: v2\nname: chart\nversion: 1.0.0\n",
        ".git/config": "[core]",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    objects = read_snapshot([tmp_path])
    assert contents(objects) == CLEAN
    assert [note.code for note in objects.notes] == ["skipped-file"] * 5
    assert any("nodes.txt: this is kubectl's table output" in note.message for note in objects.notes)


def test_a_tar_link_is_not_followed(tmp_path):
    (tmp_path / "outside.yaml").write_text(dump_yaml(OBJECTS[1]))
    with tarfile.open(tmp_path / "dump.tar", "w") as archive:
        link = tarfile.TarInfo("link.yaml")
        link.type, link.linkname = tarfile.SYMTYPE, str(tmp_path / "outside.yaml")
        archive.addfile(link)
    assert read_snapshot([tmp_path / "dump.tar", named(dump_yaml(OBJECTS[0]))]).counts() == {"Node": 1}


@pytest.mark.parametrize("content", [JSON, YAML, WARNING + JSON, SAVED["PowerShell"](YAML), SAVED["tar.gz"](JSON)])
def test_a_mapped_file_reads_the_same(content, tmp_path, monkeypatch):
    monkeypatch.setattr(inputs, "_MAPPED_FROM", 1)
    (tmp_path / "dump").write_bytes(named(content).data)
    assert contents(read_snapshot([tmp_path / "dump"])) == CLEAN


def test_a_code_page_that_shows_only_late_in_a_long_file():
    assert contents(read((" " * 3_000_000 + JSON).encode("cp1252"))) == CLEAN


def test_a_long_file_with_wide_characters_is_never_one_string():
    data = json.dumps(["ab🚀" * 3] * 1_000_000, ensure_ascii=False).encode()
    tracemalloc.start()
    kept = Text("dump", data).data
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert kept is data
    assert peak < len(data)


def test_json_on_standard_input_imports_no_yaml_library():
    script = """
import sys
from planner.sources.files import read_snapshot
print(len(read_snapshot(["-"])), sorted({"yaml", "ryaml", "django"} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], input=JSON.encode(), capture_output=True, check=True)
    assert done.stdout.decode().strip() == "6 []"


def test_progress_rises_through_the_inputs():
    pods = [OBJECTS[4] | {"metadata": {"name": f"p{number}"}} for number in range(5000)]
    seen = []
    read_snapshot([named(json.dumps(pods[:2500])), named(json.dumps(pods[2500:]))], lambda *report: seen.append(report))
    assert [round(fraction, 1) for fraction, _ in seen] == [0, 0.4, 0.8]
    assert seen[-1][1] == "Read 4,000 objects"
