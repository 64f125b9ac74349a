"""Starts the web server, the workers and beat, and says when they are ready."""

import http.client
import shlex
import socket
from collections.abc import Collection
from ipaddress import ip_address

import click
from django.conf import settings
from django.db import connection

from planner.accounts import signin
from planner.jobs import database
from planner.server import startup, workers
from planner.server.supervisor import Child, Supervisor

LOOPBACK = {"0.0.0.0": "127.0.0.1", "::": "::1"}


def serve(host: str, port: int, parts: Collection[str], concurrency: int, demo: bool) -> None:
    listener = _bind(host, port) if "web" in parts else None
    with Supervisor() as supervisor:
        if listener:
            _wait_for_database(supervisor, listener)
            startup.migrate()
        if "worker" in parts:
            for worker in workers.workers(concurrency):
                supervisor.add(worker)
        if "beat" in parts:
            supervisor.add(workers.beat())
        if listener:
            startup.first_start(demo)
            supervisor.add(_web(listener))
            bound, port = listener.getsockname()[:2]
            while not _answers(LOOPBACK.get(bound, bound), port):
                supervisor.tick()
            _announce(LOOPBACK.get(host, host), port, bound)
        connection.close()
        while True:
            supervisor.tick()


def _bind(host: str, port: int) -> socket.socket:
    """The supervisor owns the socket, so that requests wait while gunicorn restarts, and are not refused."""
    listener = socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    try:
        listener.bind((host, port))
    except OSError as error:
        raise click.ClickException(f"Cannot listen on {host} port {port}: {error.strerror}.") from None
    return listener


def _web(listener: socket.socket) -> Child:
    config, fd = "python:planner.server.gunicorn_config", listener.fileno()
    options = [f"--config={config}", f"--bind=fd://{fd}", f"--workers={settings.WEB_PROCESSES}"]
    return Child("web", ["gunicorn", *options, "planner.wsgi"], [fd])


def _wait_for_database(supervisor: Supervisor, listener: socket.socket) -> None:
    """Answer 503 in the meantime. The web server then stops, so that requests wait for the migration."""
    if database.failure():
        supervisor.add(web := _web(listener))
        database.wait(lambda: supervisor.tick(0.5))
        supervisor.remove(web)


def _answers(host: str, port: int) -> bool:
    probe = http.client.HTTPConnection(host, port, timeout=5)
    try:
        probe.request("GET", "/healthz")
        return probe.getresponse().status == 200
    except (OSError, http.client.HTTPException):
        return False
    finally:
        probe.close()


def _announce(host: str, port: int, listens_on: str) -> None:
    url = settings.PUBLIC_URL or f"http://{f'[{host}]' if ':' in host else host}:{port}"
    lines = [f"Stowplan is ready at {url}/ with its data in {settings.DATA_DIR}"]
    # What a server that others can reach prints goes to a log, and more people read logs than should be admins.
    personal = connection.vendor == "sqlite" and not settings.PUBLIC_URL and ip_address(listens_on).is_loopback
    with startup.one_at_a_time():
        admin = signin.admin_without_password()
        if admin and personal:
            link = signin.make_link(admin, keep_sessions=True)
            lines.append(f"Sign in with this link, which works once:\n\n    {url}{link}\n")
        elif admin:
            command = ["stowplan", "manage", "--data-dir", str(settings.DATA_DIR), "sign_in_link", str(admin)]
            lines.append(f"For a sign-in link, run:\n\n    {shlex.join([*command, '--url', url])}\n")
    click.echo("\n".join(lines))
