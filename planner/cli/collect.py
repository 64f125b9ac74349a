"""`stowplan collect` reads a node where it runs; `stowplan topology` reads files that were copied from one."""

import os
import platform
import signal
import sys
import time
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

import click

from planner.cli.common import emit, warn
from planner.cli.remote import Server
from planner.engine.wording import printable
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.sources.text import decode

_SOCKET = "/var/lib/kubelet/pod-resources/kubelet.sock"
_PATH = click.Path(path_type=Path)

_output_option = click.option("-o", "--output", type=click.Choice(["yaml", "json"]), default="yaml", show_default=True)


@click.command()
@click.option("--node", envvar="NODE_NAME", help="The node's name. Default: $NODE_NAME, else the host's name.")
@click.option("--socket", type=_PATH, default=_SOCKET, show_default=True, help="The kubelet's pod-resources socket.")
@click.option("--sysfs", type=_PATH, default="/sys", show_default=True, help="Where the node's /sys is mounted.")
@click.option("--root", type=_PATH, default="/", show_default=True, help="Where the node's /proc and files are.")
@click.option(
    "--kubelet-config",
    "configs",
    type=_PATH,
    multiple=True,
    help="The kubelet's config file, its drop-in folder or a saved /configz. Repeats. Default: what its flags name.",
)
@click.option("--server", envvar="STOWPLAN_SERVER", metavar="URL", help="Push to this server instead of printing.")
@click.option("--cluster", envvar="STOWPLAN_CLUSTER", metavar="NAME", help="The cluster's name on that server.")
@click.option("--token-file", type=_PATH, help="A file with a collector token. Default: $STOWPLAN_TOKEN.")
@click.option("--every", type=click.IntRange(1, 86400), metavar="SECONDS", help="Keep pushing, through failures too.")
@click.option("--timeout", type=click.IntRange(1, 600), default=30, show_default=True, metavar="SECONDS")
@_output_option
def collect(
    node: str | None,
    socket: Path,
    sysfs: Path,
    root: Path,
    configs: tuple[Path, ...],
    server: str | None,
    cluster: str | None,
    token_file: Path | None,
    every: int | None,
    timeout: int,
    output: str,
) -> None:
    """On a node: print its NodeTopology, or push it to a server."""
    from planner.sources.collector.node import read_node

    name = node or platform.node().lower()
    if not server:
        if every:
            raise click.UsageError("--every needs --server.")
        _print(read_node(name, socket, sysfs, root, configs, timeout), output)
        return
    if not cluster:
        raise click.UsageError("--server needs --cluster.")
    _token(token_file)
    if every:  # a container's first process ignores a signal that it has no handler for
        signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    while True:
        try:
            found = read_node(name, socket, sysfs, root, configs, timeout)
            route = f"clusters/{quote(cluster, safe='')}/topologies/"
            Server(server, _token(token_file), timeout).post(route, found)
            _warn_of_gaps(found)
            click.echo(printable(f"Pushed the topology of {name}. It joins the next snapshot of {cluster}."), err=True)
        except InputError as error:
            if not every:
                raise
            warn([error])
        if not every:
            return
        time.sleep(every)


@click.command()
@click.option("--node", required=True, help="The name of the node that the files describe.")
@_output_option
@click.argument("files", nargs=-1, required=True, type=click.File("rb"))
def topology(node: str, output: str, files: tuple[BinaryIO, ...]) -> None:
    """Print a NodeTopology made from a node's files.

    They may be pod-resources replies, the output of lscpu, cAdvisor's machine information, the kubelet's
    configuration or /configz, and a NodeResourceTopology, in any order.
    """
    from planner.sources.inputs import NamedBytes
    from planner.sources.topology.files import MOST_BYTES, read_node_files

    named = [NamedBytes(getattr(file, "name", "standard input"), file.read(MOST_BYTES + 1)) for file in files]
    _print(read_node_files(node, named), output)


def _token(file: Path | None) -> str:
    """Read for every push, so that a mounted Secret can be rotated."""
    try:
        token = decode(file.read_bytes()) if file else os.environ.get("STOWPLAN_TOKEN", "")
    except OSError as error:
        raise InputError(f"cannot read it: {error.strerror}", source=str(file)) from None
    if not token.strip():
        raise InputError("pushing needs a collector token: set STOWPLAN_TOKEN, or give --token-file")
    return token.strip()


def _print(found: Obj, output: str) -> None:
    _warn_of_gaps(found)
    emit(found, output, str)


def _warn_of_gaps(found: Obj) -> None:
    from planner.kube.topology.read import gaps_of

    warn(gaps_of(found))
