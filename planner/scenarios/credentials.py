"""What never reaches the database: a kubeconfig, and the data of a Secret or a ConfigMap."""

import re
from collections.abc import Iterator
from typing import Any

from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.sources.files import draft_objects
from planner.sources.writing import dump_yaml_documents

# It stays in the draft where the data was, so every page and route that shows the draft can say so.
_REMARK = "# Stowplan took out, and did not store, the data of "
_REMARKS = re.compile(rf"^{_REMARK}(\S+)$", re.M)

_SUSPECT = re.compile(r"secret|stringData|binaryData|clusters|contexts|users|config", re.I)
_DOCUMENT_START = re.compile(r"^(?=---(?:\s|\Z))", re.M)
_DATA_KEYS = {"data", "stringdata", "binarydata"}
_KEPT, _KEPT_METADATA = ("apiVersion", "kind", "metadata", "type", "immutable"), ("name", "namespace", "labels")

# For text that does not parse.
_KEY = r"""(?:^|[\s{,"'])"""
_KUBECONFIG_TEXT = re.compile(
    _KEY + r"""(?:(?:current-context|client-key-data|certificate-authority-data)["']?\s*:"""
    r"""|kind["']?\s*:\s*["']?Config\b|users["']?\s*:(?s:.{0,500}?)[\s{"']user["']?\s*:)"""
)
_SECRET_TEXT = re.compile(_KEY + r"""kind["']?\s*:\s*["']?(?:Secret|ConfigMap)""", re.I)
_DATA_TEXT = re.compile(_KEY + r"""(string|binary)?data["']?\s*:""", re.I)
_KUBECONFIG = "this is a kubeconfig, which holds credentials and is never stored; take it out of the draft"


def storable_draft(text: str) -> str:
    """The text as typed, but for the documents that hold such data. Raises InputError."""
    text = text.replace("\r\n", "\n")  # a browser's line ends, which would make an untouched draft look edited
    cleaned, line, anchored = [], 1, False
    try:
        for piece in _DOCUMENT_START.split(text):
            cleaned.append(_cleaned(piece, line) if _SUSPECT.search(piece) else piece)
            anchored = anchored or (cleaned[-1] != piece and "&" in piece)
            line += piece.count("\n")
    except InputError:
        # The pieces may still be readable together, as when one uses another's anchor.
        whole = _objects(text)
        if whole is None or any(map(_is_kubeconfig, _maps(whole))):
            raise
        return _rewritten(whole) or text
    result = "".join(cleaned)
    if anchored and _objects(result) is None and (whole := _objects(text)):
        return _rewritten(whole)  # a later document uses an anchor that went with the rewriting
    return result


def taken_out(draft: str) -> list[str]:
    """The objects of a stored draft that have lost their data, as "Secret/name"."""
    return list(dict.fromkeys(_REMARKS.findall(draft)))


def _objects(text: str) -> list[Obj] | None:
    try:
        return draft_objects(text)
    except InputError:
        return None


def _cleaned(piece: str, line: int) -> str:
    objects = _objects(piece)
    if objects is not None:
        if any(map(_is_kubeconfig, _maps(objects))):
            raise InputError(_KUBECONFIG, source="draft", line=line)
        rewritten = _rewritten(objects)
        return ("---\n" if piece.startswith("---") else "") + rewritten if rewritten else piece
    if _KUBECONFIG_TEXT.search(piece):
        raise InputError(_KUBECONFIG, source="draft", line=line)
    data = _DATA_TEXT.findall(piece)
    if any(data) or (data and _SECRET_TEXT.search(piece)):
        message = "this Secret or ConfigMap cannot be read, so its data cannot be taken out; mend it or remove it"
        raise InputError(message, source="draft", line=line)
    return piece


def _maps(value: Any) -> Iterator[Obj]:
    """At any depth, since a ManifestWork or a Template holds whole objects."""
    if isinstance(value, dict):
        yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _maps(item)


def _is_kubeconfig(value: Obj) -> bool:
    return value.get("kind") == "Config" and not value.keys().isdisjoint(("clusters", "users", "contexts"))


def _rewritten(objects: list[Obj]) -> str:
    """The objects without such data, or nothing if they have none."""
    names: list[str] = []
    emptied = _without_data(objects, names)
    return "".join(f"{_REMARK}{name}\n" for name in names) + dump_yaml_documents(emptied) if names else ""


def _without_data(value: Any, names: list[str]) -> Any:
    if isinstance(value, list):
        return [_without_data(item, names) for item in value]
    if not isinstance(value, dict):
        return value
    is_object = "metadata" in value or not _DATA_KEYS.isdisjoint(map(str.lower, value))  # and not a reference to one
    if not is_object or str(value.get("kind")).lower() not in ("secret", "configmap"):
        return {key: _without_data(item, names) for key, item in value.items()}
    # Annotations go too: `kubectl apply` keeps a copy of the data in one.
    metadata = value["metadata"] if isinstance(value.get("metadata"), dict) else {}
    kept = {key: value[key] for key in _KEPT if key in value}
    kept["metadata"] = {key: metadata[key] for key in _KEPT_METADATA if key in metadata}
    if not metadata.get("annotations") and not any(value[key] for key in value.keys() - kept.keys()):
        return value
    name = "".join(str(metadata.get("name") or "unnamed").split())
    names.append(f"{value['kind']}/{''.join(filter(str.isprintable, name)):.253}")
    return kept
