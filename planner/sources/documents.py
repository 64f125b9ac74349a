"""An object as it was written, able to say on which line each of its fields stands."""

import re
from collections.abc import Callable, Iterator
from typing import Any

import msgspec

from planner.kube.errors import InputError
from planner.kube.kinds import KINDS, Obj, describe

Path = tuple[str | int, ...]
# The line of a path or, where the path is not written, of its nearest parent.
Locate = Callable[[Path], int | None]

RUN_AGAIN = "run `kubectl get ... -A -o json > snapshot.json` again and check that it finishes"
TRUNCATED = f"the file is truncated: it ends in the middle of the data; {RUN_AGAIN}"
_TOPOLOGY_KEYS = {"num_cores", "lscpu", "podresources", "pod_resources", "kubeletconfig"}
_STEP = re.compile(r"\[([^\]]*)\]|([^.\[]+)")


class NotKubernetes(InputError):
    """The file is something else altogether. In a folder or an archive it is skipped."""


class Document(msgspec.Struct, eq=False):
    obj: Obj
    source: str
    locate: Locate
    path: Path = ()
    progress: float = 0  # how far into its file it stands, from 0 to 1
    trimmed: bool = False  # whether it is from `trimmed_pod`

    @property
    def line(self) -> int | None:
        return self.locate(self.path)

    def line_of(self, field: str) -> int | None:
        """The line of a field such as "spec.containers[0].resources.limits[nvidia.com/gpu]"."""
        return self.locate(self.path + _steps(self.obj, field))

    def place(self, error: InputError) -> InputError:
        """Add this object's file, line and name to an error about it."""
        return error.within(source=self.source, line=error.line or self.line_of(error.field), obj=describe(self.obj))


def _steps(value: Any, field: str) -> Path:
    words = [bracketed or plain for bracketed, plain in _STEP.findall(field)]
    steps: list[str | int] = []
    while words:
        step: str | int
        if isinstance(value, list) and words[0].isdecimal() and int(words[0]) < len(value):
            step = int(words[0])
            used = 1
        elif isinstance(value, dict):
            # A key may itself hold dots, as label keys do.
            used = next((n for n in range(1, len(words) + 1) if ".".join(words[:n]) in value), 0)
            if not used:
                break
            step = ".".join(words[:used])
        else:
            break
        steps.append(step)
        value, words = value[step], words[used:]
    return tuple(steps)


def is_list(kind: object) -> bool:
    return isinstance(kind, str) and kind.endswith("List")


def item_type(kind: object, api_version: object) -> Obj:
    """What the items of a typed list, such as a PodList, leave unsaid."""
    return {"apiVersion": api_version, "kind": kind[:-4]} if isinstance(kind, str) and kind[:-4] else {}


def objects_in(document: Document, implied: Obj | None = None) -> Iterator[Document]:
    """The document itself or, if it is a list of any sort, its items."""
    value: Any = document.obj
    if isinstance(value, dict):
        kind = value.get("kind")
        if "items" in value and (is_list(kind) or (kind is None and isinstance(value["items"], list))):
            if not isinstance(value["items"], list | None):
                raise document.place(InputError("expected a list of objects", field="items"))
            yield from items_of(document, value["items"] or [], ("items",), item_type(kind, value.get("apiVersion")))
        elif value:
            if implied and not (kind and value.get("apiVersion")):
                document.obj = implied | value | {key: implied[key] for key in implied if not value.get(key)}
            yield document
    elif isinstance(value, list):
        yield from items_of(document, value, (), {})
    elif value is not None:
        yield document


def items_of(parent: Document, items: list[Any], path: Path, implied: Obj) -> Iterator[Document]:
    for index, item in enumerate(items):
        document = Document(item, parent.source, parent.locate, (*parent.path, *path, index), parent.progress)
        yield from objects_in(document, implied)


def identity_error(document: Document) -> InputError:
    """Why a document without a usable `apiVersion` and `kind` is not an object."""
    value: Any = document.obj
    spelled = {key.lower(): key for key in value} if isinstance(value, dict) else {}
    if "kind" not in spelled and "apiversion" not in spelled and not {"metadata", "spec"} <= spelled.keys():
        message = "this is not a Kubernetes object: it has no apiVersion and no kind"
        if spelled.keys() & _TOPOLOGY_KEYS:
            message += "; it describes a node's hardware, and `stowplan topology` turns it into a NodeTopology"
        return NotKubernetes(message, source=document.source, line=document.line)
    field = "apiVersion" if isinstance(value.get("kind"), str) and value["kind"] else "kind"
    written = spelled.get(field.lower(), field)
    if written != field:
        message = f"is missing; the object has `{written}`, and keys are case-sensitive"
    elif value.get(field):
        message = "must be text"
    elif field == "apiVersion" and value["kind"] in KINDS:
        group = KINDS[value["kind"]].group
        message = f"is missing; add a line such as `apiVersion: {group + '/' if group else ''}v1`"
    else:
        message = "is missing; every object needs an apiVersion and a kind"
    # A Chart.yaml has an apiVersion, and a log record may have a kind.
    sort = InputError if spelled.keys() & {"metadata", "spec", "steps"} or len(spelled) <= 2 else NotKubernetes
    return document.place(sort(message, field=field, line=document.line_of(written)))
