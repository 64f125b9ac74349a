"""Where a question's cluster is: in files, behind a kubeconfig's context, or on a Stowplan server."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar

import click

from planner.cli.common import PLUGIN_NAME, SNAPSHOT_HELP
from planner.kube.objects import ObjectSet
from planner.sources.files import read_snapshot

C = TypeVar("C")

_SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86_400}
_READ_SECONDS = 600


class Place(NamedTuple):
    snapshots: tuple[str, ...] = ()
    context: str | None = None  # empty for the current one
    kubeconfig: str | None = None
    cluster: str | None = None
    server: str | None = None
    token: str | None = None
    max_age: int | None = None

    def read(self, progress: Callable[[float, str], None]) -> ObjectSet:
        if self.context is None:
            return read_snapshot(self.snapshots, progress)
        from planner.sources.live import connect, reader  # slow to import

        with connect.with_kubeconfig(self.kubeconfig, self.context) as api:
            api.allow(_READ_SECONDS)
            return reader.read_cluster(api, progress)

    def namespace(self) -> str:
        """The context's own, which kubectl would apply a draft in."""
        if self.context is None:
            return ""
        from planner.sources.live import connect

        return connect.namespace_of(self.kubeconfig, self.context)


def _seconds(context: click.Context, parameter: click.Parameter, text: str | None) -> int | None:
    if text is None:
        return None
    if not re.fullmatch(r"([0-9]{1,5}[smhd]){1,4}", text):
        raise click.BadParameter("write a time such as 30m, 2h or 1d")
    return sum(int(number) * _SECONDS[unit] for number, unit in re.findall(r"(\d+)(.)", text))


def place_options(command: C) -> C:
    options: list[Any] = [
        click.option("-s", "--snapshot", "snapshots", multiple=True, metavar="PATH", help=SNAPSHOT_HELP),
        click.option("--context", metavar="NAME", help="In place of -s: read this context's cluster now."),
        click.option("--kubeconfig", metavar="FILE", help="Where the context is. Default: the one kubectl uses."),
        click.option("--cluster", metavar="NAME", help="In place of -s: ask the server about its newest snapshot."),
        click.option("--server", envvar="STOWPLAN_SERVER", show_envvar=True, metavar="URL", help="That server."),
        click.option("--token", envvar="STOWPLAN_TOKEN", show_envvar=True, help="A viewer's token on it."),
        click.option("--max-age", callback=_seconds, metavar="2h", help="Exit 2 if that snapshot is older."),
    ]
    for option in options:
        command = option(command)
    return command


def place_of(given: dict[str, Any]) -> Place:
    place = Place(**{name: given[name] for name in Place._fields})
    live = place.context is not None or place.kubeconfig is not None
    named = [bool(place.snapshots), live, place.cluster is not None].count(True)
    if not named and click.get_current_context().find_root().info_name == PLUGIN_NAME:
        live = True
    elif named != 1:
        raise click.UsageError("say which cluster with one of -s PATH, --context NAME and --cluster NAME")
    if place.cluster is not None and not (place.cluster and place.server and place.token):
        raise click.UsageError("--cluster needs a name, and STOWPLAN_SERVER and STOWPLAN_TOKEN or --server and --token")
    if place.max_age is not None and place.cluster is None:
        raise click.UsageError("--max-age is about the server's snapshot, so it goes with --cluster")
    return place._replace(context=place.context or "") if live else place
