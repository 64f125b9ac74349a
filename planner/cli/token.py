"""stowplan token."""

import click

from planner.cli.serve import data_dir_option, django_project


@click.group()
def token() -> None:
    """Make tokens for the REST API, on the server's own machine."""


@token.command()
@click.argument("name")
@click.option(
    "--role", type=click.Choice(["viewer", "planner", "admin", "collector"]), default="planner", show_default=True
)
@click.option("--cluster", default="", metavar="NAME", help="The one cluster that a collector may push topology to.")
@click.option("--days", default=90, show_default=True, help="How long the token lasts.")
@data_dir_option
def create(name: str, role: str, cluster: str, days: int, data_dir: str | None) -> None:
    """Make a token and print it. It is not shown again."""
    with django_project(data_dir):
        from planner.accounts import tokens
        from planner.server import startup

        startup.migrate()
        click.echo(tokens.create(name, role, cluster=cluster, days=days)[1])
