"""YAML and JSON that kubectl, other YAML readers and Stowplan all read back unchanged."""

from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import msgspec

from planner.kube.kinds import Obj


def dump_yaml(value: Any) -> str:
    """Plain data as block YAML, with keys in the order given."""
    import yaml

    return yaml.dump(value, Dumper=_dumper(), sort_keys=False, allow_unicode=True, width=2**20)


def dump_yaml_documents(objects: Iterable[Obj]) -> str:
    return "---\n".join(map(dump_yaml, objects))


def list_as_json(objects: Iterable[Obj]) -> Iterator[bytes]:
    """A `kind: List`, piece by piece, with one object on each line."""
    yield b'{"apiVersion":"v1","kind":"List","items":['
    for index, obj in enumerate(objects):
        yield (b",\n" if index else b"\n") + msgspec.json.encode(obj)
    yield b"\n]}\n"


def list_as_yaml(objects: Iterable[Obj]) -> Iterator[bytes]:
    """Laid out as kubectl does, so that a cut-off file is recognized."""
    yield b"apiVersion: v1\nitems:\n"
    for obj in objects:
        yield dump_yaml([{"apiVersion": obj["apiVersion"]} | obj]).encode()
    yield b"kind: List\n"


@cache
def _dumper() -> Any:
    import yaml

    from planner.sources.yaml_scalars import resolve

    class Dumper(getattr(yaml, "CSafeDumper", yaml.SafeDumper)):  # type: ignore[misc]
        def ignore_aliases(self, data: Any) -> bool:
            return True

    def represent_text(dumper: Any, text: str) -> Any:
        # PyYAML quotes what YAML 1.1 would misread; kubectl also misreads `y` and `1e3`.
        if "\n" in text:
            style = "|"
        elif isinstance(resolve(text), str):
            style = None
        else:
            style = '"'
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, style=style)

    Dumper.add_representer(str, represent_text)
    Dumper.add_multi_representer(dict, Dumper.represent_dict)
    Dumper.add_multi_representer(tuple, Dumper.represent_list)
    return Dumper
