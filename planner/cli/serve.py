"""stowplan serve and stowplan manage, and what every command that opens the database does first."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

import click

PARTS = ("web", "worker", "beat")

data_dir_option = click.option(
    "--data-dir",
    type=click.Path(file_okay=False, resolve_path=True),
    help="Where the database and the secret key live. Default: STOWPLAN_DATA_DIR, or ~/.local/share/stowplan.",
)


@contextmanager
def django_project(data_dir: str | None) -> Iterator[None]:
    """Set Django up. The choice goes into the environment, where child processes find it too."""
    import django
    from django.core.exceptions import ImproperlyConfigured
    from django.db import OperationalError

    os.environ["DJANGO_SETTINGS_MODULE"] = "planner.settings"
    if data_dir:
        os.environ["STOWPLAN_DATA_DIR"] = data_dir
    try:
        django.setup()
    except OSError as error:
        raise click.ClickException(f"Cannot use the data directory: {error}") from None
    except ImproperlyConfigured as error:
        raise click.ClickException(str(error)) from None
    try:
        yield
    except OperationalError as error:
        raise click.ClickException(f"Cannot use the database: {error}") from None


@click.command()
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", default=8000, type=click.IntRange(0, 65535), show_default=True, help="0 picks a free one.")
@data_dir_option
@click.option("--no-demo", is_flag=True, help="Do not load the demo fleet on the first start.")
@click.option("--only", multiple=True, type=click.Choice(PARTS), help="Run just this part. Repeats.")
@click.option(
    "--concurrency",
    default=1,
    type=click.IntRange(1),
    envvar="STOWPLAN_CONCURRENCY",
    show_envvar=True,
    show_default=True,
    help="How many runs, and how many imports, at a time, besides one spare for quick work.",
)
def serve(host: str, port: int, data_dir: str | None, no_demo: bool, only: tuple[str, ...], concurrency: int) -> None:
    """Run the dashboard and the REST API, with their workers."""
    if host not in ("0.0.0.0", "::", ""):
        os.environ.setdefault("STOWPLAN_ALLOWED_HOSTS", f"[{host}]" if ":" in host else host)
    # The engine does no linear algebra, and NumPy's would start a thread for each core in each process.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    with django_project(data_dir):
        from planner.server import serve as server

        server.serve(host, port, only or PARTS, concurrency, demo=not no_demo)


@click.command(context_settings={"ignore_unknown_options": True, "allow_interspersed_args": False})
@data_dir_option
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
def manage(data_dir: str | None, arguments: tuple[str, ...]) -> None:
    """Run a maintenance command, such as backup or sign_in_link."""
    with django_project(data_dir):
        from django.core.management import execute_from_command_line

        execute_from_command_line(["stowplan manage", *arguments])
