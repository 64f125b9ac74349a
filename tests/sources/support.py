"""A small cluster, and ways to read text as if it had been uploaded."""

import io
import json
import tarfile
import zipfile

import pytest

from planner.kube.errors import InputError
from planner.sources.files import read_snapshot
from planner.sources.inputs import NamedBytes
from planner.sources.writing import dump_yaml, dump_yaml_documents
from tests.support import build

OBJECTS = [
    build.node("n1", labels={"owner": "José"}),
    build.node("n2"),
    build.device_class(),
    build.node_slice("n1", [build.device("gpu-0", model="A100", index=0)]),
    build.pod("web", nodeName="n1"),
    build.pod("waiting", namespace="ml"),
]
LIST = {"apiVersion": "v1", "items": OBJECTS, "kind": "List", "metadata": {"resourceVersion": ""}}
JSON, YAML, DOCUMENTS = json.dumps(LIST, indent=4, ensure_ascii=False), dump_yaml(LIST), dump_yaml_documents(OBJECTS)


def named(content, name="cluster.yaml"):
    return NamedBytes(name, content.encode() if isinstance(content, str) else content)


def read(content, name="cluster.yaml"):
    return read_snapshot([named(content, name)])


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return packed.getvalue()


def tarred(files, mode="w:gz"):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode=mode) as archive:
        for name, content in files.items():
            data = content.encode() if isinstance(content, str) else content
            entry = tarfile.TarInfo(name)
            entry.size = len(data)
            archive.addfile(entry, io.BytesIO(data))
    return packed.getvalue()


def contents(objects):
    return sorted(objects, key=lambda obj: (obj["kind"], obj.get("metadata", {}).get("name", "")))


def refusal(content, name="cluster.yaml"):
    with pytest.raises(InputError) as caught:
        read(content, name)
    return caught.value


CLEAN = contents(read(JSON))
