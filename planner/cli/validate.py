"""`stowplan validate`: would the API server accept these objects?"""

import sys
from collections.abc import Iterator

import click
import msgspec

from planner.cli.common import emit, output_option, warn
from planner.kube import versions
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, describe, dig
from planner.kube.validation import FieldError, examine
from planner.kube.validation.report import Report
from planner.kube.validation.served import default_release
from planner.sources.documents import Document
from planner.sources.files import read_draft


class Problem(msgspec.Struct):
    field: str
    reason: str
    message: str
    object: str
    source: str
    line: int | None

    def __str__(self) -> str:
        place = f"{self.source}:{self.line}" if self.line else self.source
        return f"{place}: {self.object}: {self.field}: {self.message}"


class Verdict(msgspec.Struct):
    valid: bool
    errors: list[Problem]
    warnings: list[Problem]
    objects: int


@click.command()
@click.option(
    "-f",
    "--filename",
    "files",
    multiple=True,
    required=True,
    metavar="PATH",
    help="The objects: a file, a folder, an archive or - for standard input. Repeats.",
)
@click.option("--old", metavar="PATH", help="The stored objects. An object with a namesake there is an update of it.")
@click.option("--subresource", type=click.Choice(["status"]), help="Check an update of a claim's status. Needs --old.")
@click.option("-n", "--namespace", default="default", show_default=True, help="For objects that name none.")
@click.option(
    "--kube-version",
    metavar="1.NN",
    help="The release whose rules apply. Default: the newest that prefers each object's API version.",
)
@output_option
def validate(
    files: tuple[str, ...],
    old: str | None,
    subresource: str | None,
    namespace: str,
    kube_version: str | None,
    output: str,
) -> None:
    """Check objects as the API server would, and list every error."""
    if subresource and not old:
        raise click.UsageError("--subresource needs --old.")
    version = versions.parse_version(kube_version) if kube_version else None
    documents = read_draft(files)
    stored = [document.obj for document in read_draft([old])] if old else []
    verdict = Verdict(True, [], [], len(documents))
    for document, before in _paired(documents, stored, namespace):
        report = Report(version or default_release(document.obj))
        try:
            examine(document.obj, report, before, subresource or "", namespace)
        except InputError as error:
            raise document.place(error) from None
        verdict.errors += _placed(document, report.errors)
        verdict.warnings += _placed(document, report.warnings)
    verdict.valid = not verdict.errors
    warn(verdict.warnings)
    emit(verdict, output, _as_text)
    sys.exit(0 if verdict.valid else 1)


def _paired(documents: list[Document], stored: list[Obj], namespace: str) -> Iterator[tuple[Document, Obj | None]]:
    """One object and one old object are a pair whatever their names, so that a changed name is reported."""

    def key(obj: Obj) -> str:
        return repr((obj.get("kind"), dig(obj, "metadata", "namespace") or namespace, dig(obj, "metadata", "name")))

    by_key = {key(obj): obj for obj in stored}
    for document in documents:
        yield document, stored[0] if len(documents) == len(stored) == 1 else by_key.get(key(document.obj))


def _placed(document: Document, errors: list[FieldError]) -> list[Problem]:
    name = describe(document.obj)
    problems = [Problem(e.field, e.reason, e.message, name, document.source, document.line_of(e.field)) for e in errors]
    return sorted(problems, key=lambda problem: problem.line or 0)


def _as_text(verdict: Verdict) -> str:
    objects = f"{verdict.objects} object{'s' * (verdict.objects != 1)}"
    if verdict.valid:
        return f"No errors in {objects}."
    summary = f"{len(verdict.errors)} error{'s' * (len(verdict.errors) != 1)} in {objects}."
    return "\n".join([*map(str, verdict.errors), summary])
