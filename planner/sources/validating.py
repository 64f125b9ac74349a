"""Validating documents as the API server would, with each problem's file and line."""

from collections.abc import Iterable, Iterator
from typing import Protocol

import msgspec

from planner.kube.errors import InputError
from planner.kube.kinds import Obj, describe, dig
from planner.kube.validation import examine
from planner.kube.validation.report import Examination
from planner.kube.validation.served import default_release, shared_release
from planner.kube.versions import Version
from planner.kube.workloads.described import with_descriptions
from planner.sources.documents import Document


class FieldFault(Protocol):
    @property
    def field(self) -> str: ...
    @property
    def reason(self) -> str: ...
    @property
    def message(self) -> str: ...


class Problem(msgspec.Struct):
    field: str
    reason: str
    message: str
    object: str
    source: str
    line: int | None

    def __str__(self) -> str:
        place = f"{self.source}:{self.line}" if self.line else self.source
        return f"{place}: {self.text}"

    @property
    def text(self) -> str:
        return ": ".join(part for part in (self.object, self.field, self.message) if part)


class Verdict(msgspec.Struct):
    valid: bool
    errors: list[Problem]
    warnings: list[Problem]
    objects: int


def validate_documents(
    documents: list[Document], stored: list[Obj], version: Version | None, subresource: str, namespace: str
) -> Verdict:
    """A document with a namesake in `stored` is an update of it. Without a version, each goes by its API version."""
    verdict = Verdict(True, [], [], len(documents))
    others = shared_release([document.obj for document in documents])
    described = with_descriptions([document.obj for document in documents])
    for obj, (document, before) in zip(described, _paired(documents, stored, namespace), strict=True):
        report = Examination(version or default_release(document.obj, others))
        try:
            examine(obj, report, before, subresource, namespace)
        except InputError as error:
            raise document.place(error) from None
        verdict.errors += placed(document, report.errors)
        verdict.warnings += placed(document, report.warnings)
    verdict.valid = not verdict.errors
    return verdict


def _paired(documents: list[Document], stored: list[Obj], namespace: str) -> Iterator[tuple[Document, Obj | None]]:
    """One object and one old object are a pair whatever their names, so that a changed name is reported."""

    def key(obj: Obj) -> str:
        return repr((obj.get("kind"), dig(obj, "metadata", "namespace") or namespace, dig(obj, "metadata", "name")))

    by_key = {key(obj): obj for obj in stored}
    for document in documents:
        yield document, stored[0] if len(documents) == len(stored) == 1 else by_key.get(key(document.obj))


def placed(document: Document, faults: Iterable[FieldFault]) -> list[Problem]:
    name = describe(document.obj)
    problems = [Problem(f.field, f.reason, f.message, name, document.source, document.line_of(f.field)) for f in faults]
    return sorted(problems, key=lambda problem: problem.line or 0)
