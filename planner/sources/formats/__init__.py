"""The formats that a file can be in. Content decides, never the extension.

A format is a module with `recognizes(text) -> bool` and `read(text) -> Iterator[Document]`, listed in FORMATS.
"""

from collections.abc import Iterator
from importlib import import_module

from planner.kube.errors import InputError
from planner.sources.documents import Document, NotKubernetes, identity_error
from planner.sources.text import Text

# Tried in order, and imported only when reached.
FORMATS = ("json", "printed", "yaml")


def documents_of(text: Text) -> Iterator[Document]:
    """Every object in a file, each with an `apiVersion` and a `kind`."""
    modules = (import_module(f"{__name__}.{name}") for name in FORMATS)
    any_read = False
    try:
        for document in next(module for module in modules if module.recognizes(text)).read(text):
            obj = document.obj
            kind, version = (obj.get("kind"), obj.get("apiVersion")) if type(obj) is dict else (None, None)
            if not (kind and version and type(kind) is str and type(version) is str):
                raise identity_error(document)
            if kind == "Status" and obj.get("status") == "Failure":
                raise document.place(InputError(f"this is the API server's refusal: {obj.get('message')!s:.300}"))
            any_read = True
            yield document
    except NotKubernetes as error:
        if any_read:  # then the file cannot be skipped as a whole
            raise InputError(error.message, source=text.name, line=error.line, field=error.field) from None
        raise error.within(source=text.name) from None
    except InputError as error:
        raise error.within(source=text.name) from None
