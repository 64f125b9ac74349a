"""`stowplan validate`: would the API server accept these objects?"""

import sys

import click

from planner.cli.common import emit, output_option, warn
from planner.engine.fleet.draft import is_fleet_object
from planner.engine.wording import plural
from planner.kube import versions
from planner.kube.kinds import describe
from planner.sources.documents import Document
from planner.sources.files import read_draft
from planner.sources.validating import Verdict, placed, validate_documents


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
@output_option()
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
    verdict = validate_documents(documents, stored, version, subresource or "", namespace)
    _check_hub_objects(documents, verdict)
    warn(verdict.warnings)
    emit(verdict, output, _as_text)
    sys.exit(0 if verdict.valid else 1)


def _check_hub_objects(documents: list[Document], verdict: Verdict) -> None:
    """Add what a hub says of Placements and their kin, in place of the warning that they are only partly checked."""
    if not (own := [document for document in documents if is_fleet_object(document.obj)]):
        return
    from planner.engine.fleet.checks import check_fleet_draft  # most files never need it

    names = {describe(document.obj) for document in own}
    verdict.warnings = [each for each in verdict.warnings if each.reason != "PartlyChecked" or each.object not in names]
    reported = {(each.object, each.field) for each in verdict.errors}
    for found in check_fleet_draft([document.obj for document in own]):
        problems = [each for each in placed(own[found.index], [found]) if (each.object, each.field) not in reported]
        (verdict.errors if found.severity == "error" else verdict.warnings).extend(problems)
    verdict.valid = not verdict.errors


def _as_text(verdict: Verdict) -> str:
    objects = f"{verdict.objects} {plural('object', verdict.objects)}"
    if verdict.valid:
        return f"No errors in {objects}."
    summary = f"{len(verdict.errors)} {plural('error', len(verdict.errors))} in {objects}."
    return "\n".join([*map(str, verdict.errors), summary])
