"""stowplan upload: import files on a server."""

import io
import os
import sys
import tarfile
import tempfile
from collections.abc import Iterable, Iterator
from gzip import GzipFile
from pathlib import Path
from shutil import copyfileobj
from typing import IO, Any

import click

from planner.cli.common import emit, output_option, snapshot_option, warn
from planner.cli.remote import Server
from planner.engine.wording import counted, printable
from planner.kube.errors import InputError
from planner.sources.listing import is_hidden, may_hold_objects

NamedContent = tuple[str, bytes | IO[bytes]]


@click.command()
@snapshot_option
@click.option("--cluster", required=True, help="The cluster's name on the server. Created if it is new.")
@click.option("--server", required=True, envvar="STOWPLAN_SERVER", show_envvar=True, metavar="URL")
@click.option("--token", required=True, envvar="STOWPLAN_TOKEN", show_envvar=True, help="A planner's token.")
@click.option("--wait/--no-wait", default=True, show_default=True, help="Wait until the import has ended.")
@output_option()
def upload(snapshots: tuple[str, ...], cluster: str, server: str, token: str, wait: bool, output: str) -> None:
    """Send files to a Stowplan server, which imports them as one snapshot."""
    snapshot = push(Server(server, token), cluster, _contents(snapshots), wait=wait)
    report = snapshot.get("report") or {}
    warn(f"{gap['kind']} was {gap.get('access', 'forbidden')}. {gap['effect']}" for gap in report.get("forbidden", ()))
    for group in report.get("suspicious", ()):
        first, more = group["notes"][0], group["count"] - 1
        text = ": ".join(filter(None, (first["obj"], first["message"])))
        warn([f"{text} ({more} more like it)" if more else text])
    emit(snapshot, output, lambda found: describe(server, found))


def describe(server: str, snapshot: dict[str, Any]) -> str:
    outcome = f"is {snapshot['state']}"
    if snapshot["state"] == "succeeded":
        outcome = f"has {counted(snapshot['node_count'], 'node')} and {counted(snapshot['pod_count'], 'pod')}"
    page = f"{server.rstrip('/')}/snapshots/{snapshot['id']}/"
    return f"Snapshot {snapshot['id']} of {snapshot['cluster']} {outcome}: {page}"


def push(server: Server, cluster: str, files: Iterable[NamedContent], *, wait: bool = True) -> dict[str, Any]:
    """Upload the files, and give the snapshot as the REST API shows it. A failed import raises InputError."""
    parts = [("file", (printable(name) or "upload", _packed(content))) for name, content in files]
    snapshot = server.post_form("snapshots/", [("cluster", printable(cluster)), *parts])
    if wait:
        snapshot = server.wait(f"snapshots/{snapshot.get('id')}/", snapshot)
    if snapshot["state"] in ("failed", "cancelled"):
        raise InputError(printable(snapshot["error"]) or "the import was cancelled")
    return snapshot


def _contents(paths: Iterable[str]) -> Iterator[NamedContent]:
    for given in paths:
        path = Path(given)
        if given == "-":
            yield "standard input", sys.stdin.buffer
            continue
        try:
            with _folder_as_tar(path) if path.is_dir() else path.open("rb") as stream:
                yield path.resolve().name, stream
        except OSError as error:
            raise InputError(f"cannot be read: {error.strerror}", source=str(error.filename or given)) from None


def _folder_as_tar(folder: Path) -> IO[bytes]:
    packed = tempfile.TemporaryFile()  # noqa: SIM115 (the caller closes it)
    with tarfile.open(fileobj=packed, mode="w", dereference=True) as archive:
        for parent, folders, names in os.walk(folder):
            folders[:] = sorted(name for name in folders if not is_hidden(name))
            for path in (Path(parent, name) for name in sorted(names)):
                if path.is_file() and not is_hidden(path.name) and may_hold_objects(path.name):
                    archive.add(path, str(path.relative_to(folder)))
    packed.seek(0)
    return packed


def _packed(content: bytes | IO[bytes]) -> bytes:
    """Dumps compress well, and the server knows gzip by its content."""
    buffer = io.BytesIO()
    with GzipFile(filename="", mode="wb", compresslevel=1, fileobj=buffer) as packed:
        copyfileobj(io.BytesIO(content) if isinstance(content, bytes) else content, packed)
    return buffer.getvalue()
