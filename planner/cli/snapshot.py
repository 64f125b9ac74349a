"""stowplan snapshot: read a live cluster into a file, or onto a server."""

import gzip
import io
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import IO

import click

from planner.cli.common import show_progress, warn
from planner.cli.remote import Server
from planner.cli.upload import describe, push
from planner.engine.wording import printable
from planner.kube.errors import InputError
from planner.kube.objects import ObjectSet
from planner.sources.writing import list_as_json, list_as_yaml


@click.command()
@click.option("--kubeconfig", metavar="FILE", help="Default: the one kubectl uses, else the pod's service account.")
@click.option("--context", default="", metavar="NAME", help="Default: the kubeconfig's current context.")
@click.option(
    "--output-file",
    metavar="FILE",
    help="JSON, or YAML if it ends in .yaml; packed if it ends in .gz; - for standard output.",
)
@click.option("--cluster", metavar="NAME", help="Push the snapshot to this cluster on the server.")
@click.option("--server", envvar="STOWPLAN_SERVER", show_envvar=True, metavar="URL", help="The Stowplan server.")
@click.option("--token", envvar="STOWPLAN_TOKEN", show_envvar=True, help="A planner's token on that server.")
@click.option("--kubelet-config/--no-kubelet-config", default=True, help="Read /configz where RBAC allows (default).")
@click.option("--page-size", type=click.IntRange(1), default=500, show_default=True, help="Objects in one request.")
@click.option("--timeout", type=click.IntRange(1), default=600, show_default=True, help="Seconds for the whole read.")
def snapshot(
    kubeconfig: str | None,
    context: str,
    output_file: str | None,
    cluster: str | None,
    server: str | None,
    token: str | None,
    kubelet_config: bool,
    page_size: int,
    timeout: int,
) -> None:
    """Read a live cluster into a file, or push it to a Stowplan server. Env values and arguments are left out."""
    if not output_file and not cluster:
        raise click.UsageError("Give --output-file FILE, or --cluster NAME to push to a server.")
    if cluster and not (server and token):
        raise click.UsageError("To push, give --server and --token, or set STOWPLAN_SERVER and STOWPLAN_TOKEN.")
    from planner.sources.live import connect, reader

    with ExitStack() as stack:
        # Opened first, so that a path that cannot be written fails before a long read.
        output = stack.enter_context(_replacing(output_file)) if output_file else None
        api = stack.enter_context(connect.with_kubeconfig(kubeconfig, context))
        api.allow(timeout)
        objects = reader.read_cluster(api, _show_progress, kubelet_configs=kubelet_config, page_size=page_size)
        _report(objects, api.url)
        if output and output_file:
            _write(objects, output, output_file.lower())
    if cluster and server and token:
        content = io.BytesIO()
        _write(objects, content, "snapshot.json")
        pushed = push(Server(server, token), cluster, [("snapshot.json", content.getvalue())])
        click.echo(describe(server, pushed), err=output_file == "-")


def _show_progress(fraction: float, text: str) -> None:
    show_progress(fraction, f"{fraction:4.0%} {text:.70}")


def _report(objects: ObjectSet, url: str) -> None:
    from planner.survey.report import effect_of_hiding

    info, counts = objects.info, objects.counts()
    show_progress(1, "")
    warn(f"{kind} is {info.kinds[kind]}. {effect_of_hiding(kind)}" for kind in info.forbidden(*info.kinds))
    warn(objects.notes)
    read = ", ".join(f"{count:,} {kind}" for kind, count in counts.items()) or "no objects"
    click.echo(printable(f"Read from {url} ({info.server_version or 'version unknown'}): {read}."), err=True)


def _write(objects: ObjectSet, output: IO[bytes], name: str) -> None:
    pieces = (list_as_yaml if name.removesuffix(".gz").endswith((".yaml", ".yml")) else list_as_json)(objects)
    if name.endswith(".gz"):
        with gzip.GzipFile(filename="", mode="wb", compresslevel=6, fileobj=output) as packed:
            packed.writelines(pieces)
    else:
        output.writelines(pieces)


@contextmanager
def _replacing(name: str) -> Iterator[IO[bytes]]:
    """A file that takes the place of `name` only once it is complete, so that a failed read keeps the last one."""
    if name == "-":
        yield sys.stdout.buffer
        return
    path = Path(name)
    try:
        if path.exists() and not path.is_file():  # a pipe or a device
            with path.open("wb") as stream:
                yield stream
            return
        path = path.resolve()
        with tempfile.TemporaryDirectory(prefix=".stowplan-", dir=path.parent) as folder:
            with Path(folder, path.name).open("wb") as stream:
                yield stream
            os.replace(stream.name, path)
    except OSError as error:
        raise InputError(f"cannot be written: {error.strerror}", source=name) from None
