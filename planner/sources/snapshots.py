"""Builds a snapshot from documents: checks each, settles objects that come twice, and notes what is odd."""

import re
from collections import Counter, defaultdict
from typing import Any
from unicodedata import normalize

import msgspec

from planner.kube.errors import InputError, Note
from planner.kube.kinds import KINDS, Kind, Obj, describe, kind_key, known_kind, name_of
from planner.kube.objects import Access, ObjectSet
from planner.kube.pods import Pod, PodShape
from planner.kube.quantity import is_bytes, parse
from planner.kube.scrub import scrub
from planner.kube.structure import checked
from planner.sources import autoscaler_status, kueue_config, limits
from planner.sources.documents import Document

_NOTES_OF_A_SORT = 20
_FORBIDDEN = re.compile(r'cannot list resource "([-\w]+)" in API group "([-\w.]*)"')
_FAILURES = ("error", "unable", "the connection")


class SnapshotBuilder:
    def __init__(self) -> None:
        self.objects = ObjectSet()
        self.count = 0
        self.hidden: dict[str, Access] = {}
        # For each object: its resourceVersion, its file, and which of the user's inputs that came from.
        self._seen: dict[str, dict[tuple[str, str], tuple[Any, str, int]]] = defaultdict(dict)
        self._noted: Counter[str] = Counter()
        self._shapes: set[PodShape] = set()
        self._config_maps: list[Obj] = []
        self._autoscaler_reports: list[Obj] = []

    def add(self, document: Document, input_number: int = 0) -> None:
        self.count += 1
        if self.count > limits.OBJECTS:
            raise limits.LimitExceeded("objects", f"{limits.OBJECTS:,}", source=document.source)
        kind = known_kind(document.obj)
        if kind is None:
            if kueue_config.holds_configuration(document.obj):
                self._config_maps.append(document.obj)
            elif autoscaler_status.holds_status(document.obj):
                self._autoscaler_reports.append(document.obj)
            self._skip(document.obj)
            return
        try:
            obj = document.obj if document.trimmed else checked(document.obj, kind)
            meta = obj.get("metadata") or {}
            key = ((meta.get("namespace") or "default") if kind.namespaced else "", name_of(obj))
            seen = self._seen[kind.key]
            origin = (meta.get("resourceVersion"), document.source, input_number)
            if key in seen and not self._replaces(obj, key, seen[key], origin):
                return
            seen[key] = origin
            self.objects.add(obj, kind, document.trimmed)
            self._look_for_millibytes(kind, obj, key)
        except InputError as error:
            raise document.place(error) from None

    def forget(self, kind: str) -> None:
        for namespace, name in self._seen.pop(kind, {}):
            self.objects.remove(kind, name, namespace)

    def heed(self, source: str, asides: list[str]) -> None:
        """An error that kubectl printed into the file means that something is missing from it."""
        for line in asides:
            if found := _FORBIDDEN.search(line):
                self.hidden |= {k.key: "forbidden" for k in KINDS.values() if (k.plural, k.group) == found.groups()}
            if line.lower().startswith(_FAILURES):
                self.note("kubectl-error", f"{source} may be incomplete, as kubectl wrote: {line:.300}")

    def unreadable(self, kind: str, why: str) -> None:
        self.hidden[kind] = "unreadable"
        self.note("unreadable", why, kind)

    def sources_of(self, kind: str) -> set[str]:
        return {source for _, source, _ in self._seen.get(kind, {}).values()}

    def note(self, code: str, message: str, obj: str = "") -> None:
        self._noted[code] += 1
        if self._noted[code] <= _NOTES_OF_A_SORT:
            self.objects.notes.append(Note(code, message, obj))

    def finish(self) -> ObjectSet:
        if not self.objects.of("Configuration"):
            self._add_configuration()
        if self._autoscaler_reports:
            self._add_autoscaler_status()
        for code, count in self._noted.items():
            if count > _NOTES_OF_A_SORT:
                more = f"{count - _NOTES_OF_A_SORT:,} more notes of the sort {code} are not shown."
                self.objects.notes.append(Note(code, more))
        if self.hidden:
            kinds = self.objects.info.kinds | dict(sorted(self.hidden.items()))
            self.objects.info = msgspec.structs.replace(self.objects.info, kinds=kinds)
        return self.objects

    def _add_configuration(self) -> None:
        try:
            if configuration := kueue_config.configuration_in(self._config_maps):
                self.objects.add(configuration)
                self.objects.skipped -= Counter(ConfigMap=1)
        except InputError as error:
            self.unreadable("Configuration", f"Kueue's settings cannot be read from its ConfigMap: {error}")

    def _add_autoscaler_status(self) -> None:
        try:
            self.objects.add(autoscaler_status.status_in(self._autoscaler_reports))
            self.objects.skipped -= Counter(ConfigMap=len(self._autoscaler_reports))
        except InputError as error:
            self.note("unreadable", f"The Cluster Autoscaler's status cannot be read: {error}")

    def _skip(self, obj: Obj) -> None:
        self.objects.add(obj)
        meant = KINDS.get(obj["kind"]) or _BY_LOWER_CASE.get(normalize("NFKC", obj["kind"]).lower().strip(" ."))
        group = obj["apiVersion"].rpartition("/")[0]
        # Other projects reuse kind names in groups of their own, and those always have a dot.
        if meant and (group == meant.group or "." not in group):
            wanted = f"kind {meant.name} in " + (f"the API group {meant.group}" if meant.group else "apiVersion v1")
            self.note(
                "unknown-type",
                f"skipped, with apiVersion {obj['apiVersion']:.80}; did you mean {wanted}?",
                describe(obj),
            )

    def _replaces(self, obj: Obj, key: tuple[str, str], old: tuple[Any, str, int], new: tuple[Any, str, int]) -> bool:
        """Whether the second copy of an object is the one to keep."""
        if self._is_kept(obj, key):
            return False
        where = f"twice in {new[1]}" if old[1] == new[1] else f"in both {old[1]} and {new[1]}"
        before, after = str(old[0]), str(new[0])
        if before == after and before.isdecimal() and self._api_version(obj, key) != obj["apiVersion"]:
            return False  # one object, listed through two API versions
        if before != after and before.isdecimal() and after.isdecimal():
            self.note("duplicate", f"is {where}; the copy with the newer resourceVersion is used.", describe(obj))
            return (len(after), after) > (len(before), before)
        if old[2] != new[2]:
            self.note("duplicate", f"is {where}, and the copies differ; the later one is used.", describe(obj))
            return True
        raise InputError(f"is {where}, the copies differ, and nothing says which is newer; remove one of them")

    def _is_kept(self, obj: Obj, key: tuple[str, str]) -> bool:
        if obj["kind"] == "SnapshotInfo":
            return ObjectSet([obj]).info == self.objects.info
        kept = self.objects.get(kind_key(obj), key[1], key[0])
        return kept == (Pod.from_object(obj).to_object() if obj["kind"] == "Pod" else scrub(obj))

    def _api_version(self, obj: Obj, key: tuple[str, str]) -> str:
        return (self.objects.get(kind_key(obj), key[1], key[0]) or obj)["apiVersion"]

    def _look_for_millibytes(self, kind: Kind, obj: Obj, key: tuple[str, str]) -> None:
        if kind.name == "Pod":
            shape = self.objects.pods[key].shape
            if shape in self._shapes:
                return
            self._shapes.add(shape)
            lists = []
            for holder in (shape.spec, *shape.containers):
                if resources := holder.get("resources"):
                    lists += [resources.get("requests"), resources.get("limits")]
        elif kind.name == "Node":
            lists = [(obj.get("status") or {}).get(part) for part in ("allocatable", "capacity")]
        else:
            return
        for amounts in filter(None, lists):
            for name, value in amounts.items():
                # Controllers do write such values as 1288490188800m, and mean them.
                if isinstance(value, str) and value[-1:] == "m" and is_bytes(name) and 0 < parse(value) < 1024:
                    message = f"{name}: {value} means {float(parse(value)):g} bytes; did you mean {value[:-1]}Mi?"
                    self.note("millibytes", message, describe(obj))
                    return


_BY_LOWER_CASE = {name.lower(): kind for name, kind in KINDS.items()}
