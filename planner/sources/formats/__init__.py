"""The formats that a file can be in. Content decides, never the extension.

A format is a module with `recognizes(text) -> bool` and `read(text) -> Iterator[Document]`, listed in FORMATS.
"""

import re
from collections.abc import Iterator
from importlib import import_module

from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.sources import kustomize
from planner.sources.documents import RUN_AGAIN, Document, NotKubernetes, identity_error
from planner.sources.limits import LimitExceeded
from planner.sources.text import Text

# Tried in order, and imported only when reached.
FORMATS = ("json", "printed", "yaml")

_LIST_START = re.compile(rb'^ {0,4}"?items"?:', re.M)
_LIST_END = re.compile(rb'\n {0,4}"?kind"?: "?List"?,?\n\s*"?metadata"?:')


def documents_of(text: Text, implied: Obj | None = None) -> Iterator[Document]:
    """Every object in a file, each with an `apiVersion` and a `kind`: its own, else the implied ones."""
    modules = (import_module(f"{__name__}.{name}") for name in FORMATS)
    any_read = False
    try:
        for document in next(module for module in modules if module.recognizes(text)).read(text):
            if implied and type(document.obj) is dict:
                document.obj |= {key: value for key, value in implied.items() if not document.obj.get(key)}
            obj = document.obj
            kind, version = (obj.get("kind"), obj.get("apiVersion")) if type(obj) is dict else (None, None)
            if kind in (None, "Kustomization", "Component") and kustomize.is_kustomization(obj):
                raise NotKubernetes(kustomize.NOT_RENDERED, line=document.line)
            if not (kind and version and type(kind) is str and type(version) is str):
                raise identity_error(document)
            if kind == "Status" and obj.get("status") == "Failure":
                raise document.place(InputError(f"this is the API server's refusal: {obj.get('message')!s:.300}"))
            any_read = True
            yield document
    except InputError as error:
        if _lost_its_start(text) and not isinstance(error, LimitExceeded):
            message = f"the file is truncated: its start is missing, as when it is copied from a terminal; {RUN_AGAIN}"
            raise InputError(message, source=text.name, line=1) from None
        if any_read and isinstance(error, NotKubernetes):  # then the file cannot be skipped as a whole
            raise InputError(error.message, source=text.name, line=error.line, field=error.field) from None
        raise error.within(source=text.name) from None


def _lost_its_start(text: Text) -> bool:
    """Whether the text ends as kubectl's List does, but never opens its items."""
    return bool(_LIST_END.search(text.data[-200:])) and not _LIST_START.search(text.data)
