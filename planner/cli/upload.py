"""stowplan upload: import files on a server."""

import io
import json
import os
import secrets
import sys
import tarfile
import tempfile
import time
import urllib.error
import urllib.request
from collections.abc import Iterable, Iterator
from gzip import GzipFile
from http.client import HTTPException
from pathlib import Path
from shutil import copyfileobj
from typing import IO, Any

import click

from planner.cli.common import emit, output_option, plain, snapshot_option, warn
from planner.kube.errors import InputError
from planner.sources.inputs import is_hidden, may_hold_objects

_TIMEOUT, _POLL = 300, 0.3

NamedContent = tuple[str, bytes | IO[bytes]]


@click.command()
@snapshot_option
@click.option("--cluster", required=True, help="The cluster's name on the server. Created if it is new.")
@click.option("--server", required=True, envvar="STOWPLAN_SERVER", show_envvar=True, metavar="URL")
@click.option("--token", required=True, envvar="STOWPLAN_TOKEN", show_envvar=True, help="A planner's token.")
@click.option("--wait/--no-wait", default=True, show_default=True, help="Wait until the import has ended.")
@output_option
def upload(snapshots: tuple[str, ...], cluster: str, server: str, token: str, wait: bool, output: str) -> None:
    """Send files to a Stowplan server, which imports them as one snapshot."""
    snapshot = push(server, token, cluster, _contents(snapshots), wait=wait)
    report = snapshot.get("report") or {}
    warn(f"{gap['kind']} was forbidden. {gap['effect']}" for gap in report.get("forbidden", ()))
    for group in report.get("suspicious", ()):
        first, more = group["notes"][0], group["count"] - 1
        warn([": ".join(filter(None, (first["obj"], first["message"]))) + (f" ({more} more like it)" if more else "")])
    emit(snapshot, output, lambda found: describe(server, found))


def describe(server: str, snapshot: dict[str, Any]) -> str:
    outcome = f"is {snapshot['state']}"
    if snapshot["state"] == "succeeded":
        outcome = f"has {snapshot['node_count']:,} nodes and {snapshot['pod_count']:,} pods"
    page = f"{server.rstrip('/')}/snapshots/{snapshot['id']}/"
    return f"Snapshot {snapshot['id']} of {snapshot['cluster']} {outcome}: {page}"


def push(server: str, token: str, cluster: str, files: Iterable[NamedContent], *, wait: bool = True) -> dict[str, Any]:
    """Upload the files, and give the snapshot as the REST API shows it. A failed import raises InputError."""
    if not server.startswith(("http://", "https://")):
        raise InputError(f"{server!r:.80} is not a URL such as https://stowplan.example.com", field="--server")
    if not (token.isascii() and token.strip().isprintable()):
        raise InputError("is not a token", field="--token")
    route, boundary = f"{server.rstrip('/')}/api/v1/snapshots/", secrets.token_hex(16)
    with tempfile.TemporaryFile() as body:
        _write_form(body, boundary, cluster, files)
        headers = {"Content-Type": f"multipart/form-data; boundary={boundary}", "Content-Length": str(body.tell())}
        body.seek(0)
        snapshot = _call(route, token, body, headers)
    said = ""
    while wait and snapshot["state"] in ("queued", "running"):
        if sys.stderr.isatty() and snapshot["progress_text"] not in ("", said):
            click.echo(plain(said := snapshot["progress_text"]), err=True)
        time.sleep(_POLL)
        snapshot = _call(f"{route}{snapshot['id']}/", token)
    if snapshot["state"] in ("failed", "cancelled"):
        raise InputError(plain(snapshot["error"]) or "the import was cancelled")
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


def _write_form(body: IO[bytes], boundary: str, cluster: str, files: Iterable[NamedContent]) -> None:
    def begin(disposition: str) -> None:
        body.write(f"--{boundary}\r\nContent-Disposition: form-data; {disposition}\r\n\r\n".encode(errors="replace"))

    begin('name="cluster"')
    body.write(cluster.encode(errors="replace") + b"\r\n")
    for name, content in files:
        safe_name = "".join(letter if letter.isprintable() and letter not in '"\\' else "_" for letter in name)
        begin(f'name="file"; filename="{safe_name or "upload"}"')
        # Dumps compress well, and the server knows gzip by its content.
        with GzipFile(filename="", mode="wb", compresslevel=1, fileobj=body) as packed:
            copyfileobj(io.BytesIO(content) if isinstance(content, bytes) else content, packed)
        body.write(b"\r\n")
    body.write(f"--{boundary}--\r\n".encode())


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    def redirect_request(self, *args: Any, **kwargs: Any) -> None:
        """A redirect would take the token elsewhere."""


def _call(url: str, token: str, body: IO[bytes] | None = None, headers: dict[str, str] | None = None) -> dict[str, Any]:
    try:
        request = urllib.request.Request(url, body, {"Authorization": f"Bearer {token.strip()}", **(headers or {})})
        with urllib.request.build_opener(_NoRedirects).open(request, timeout=_TIMEOUT) as response:
            answer = _json(response.read())
    except urllib.error.HTTPError as error:
        raise InputError(f"answered {error.code}: {plain(_refusal(error))}", source=url) from None
    except (OSError, HTTPException, ValueError) as error:
        reason = getattr(error, "reason", error)
        # A server that refuses a large upload hangs up before it has read all of it.
        hint = ". Check the token, and the server's upload limit" * isinstance(
            reason, BrokenPipeError | ConnectionResetError
        )
        raise InputError(f"the request failed: {reason}{hint}", source=url) from None
    if "state" not in answer:
        raise InputError("does not answer as a Stowplan server does", source=url)
    return answer


def _json(content: bytes) -> dict[str, Any]:
    try:
        found = json.loads(content)
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def _refusal(error: urllib.error.HTTPError) -> str:
    if location := error.headers.get("Location"):
        return f"it redirects to {location}; give that address as --server"
    answer = _json(error.read())
    return str(answer.get("detail") or answer or error.reason)
