"""Throwaway PostgreSQL, Redis and other servers on loopback."""

import os
import pwd
import shutil
import signal
import socket
import subprocess
import tempfile
import uuid
from contextlib import contextmanager

import psycopg
import redis

from tests.support.programs import free_port, program
from tests.support.server import wait_until


class Postgres:
    def __enter__(self):
        initdb, postgres = program("initdb"), program("postgres")
        self.folder, self.port = tempfile.mkdtemp(prefix="stowplan-postgres-"), free_port()
        options = {"cwd": self.folder, "stdout": subprocess.DEVNULL}
        if os.geteuid() == 0:  # PostgreSQL does not run as root
            nobody = pwd.getpwnam("nobody")
            os.chown(self.folder, nobody.pw_uid, nobody.pw_gid)
            options.update(user=nobody.pw_uid, group=nobody.pw_gid, extra_groups=[])
        setup = ["--username=stowplan", "--auth=trust", "--encoding=UTF8", "--locale=C", "--no-sync"]
        subprocess.run([initdb, "-D", self.folder, *setup], check=True, **options)
        self.command = [postgres, "-D", self.folder, "-h", "127.0.0.1", "-p", str(self.port), "-k", "", "-F"]
        self.options = options
        return self.start()

    def start(self):
        self.process = subprocess.Popen(self.command, stderr=subprocess.DEVNULL, **self.options)
        wait_until(self._answers, "PostgreSQL")
        return self

    def stop(self):
        self.process.send_signal(signal.SIGQUIT)
        self.process.wait()

    def __exit__(self, *error):
        self.stop()
        shutil.rmtree(self.folder, ignore_errors=True)

    def _answers(self):
        assert self.process.poll() is None, "PostgreSQL did not start"
        try:
            psycopg.connect(self.url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True

    def url(self, database):
        return f"postgresql://stowplan@127.0.0.1:{self.port}/{database}"

    def new_database(self):
        name = f"db_{uuid.uuid4().hex}"
        with psycopg.connect(self.url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self.url(name)


class Redis:
    """Keeps nothing on disk, so a restart loses every message."""

    def __init__(self, folder, *arguments):
        self.folder, self.arguments, self.port = folder, arguments, free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = [program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen([*command, *self.arguments], cwd=self.folder, stdout=subprocess.DEVNULL)
        wait_until(self._answers, "Redis")
        return self

    def stop(self, *error):
        self.process.kill()
        self.process.wait()

    __enter__, __exit__ = start, stop

    def _answers(self):
        assert self.process.poll() is None, "Redis did not start"
        try:
            with redis.Redis.from_url(self.url) as client:
                return client.ping()
        except redis.ConnectionError:
            return False


@contextmanager
def listening(command, port, **options):
    """Run a server for the length of a block, which starts once it takes connections."""

    def answers():
        assert process.poll() is None, f"{command[0]} did not start"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with subprocess.Popen(command, **options) as process:
        try:
            wait_until(answers, command[0])
            yield process
        finally:
            process.kill()


def self_signed(folder):
    """The files of a certificate for 127.0.0.1, and of its key."""
    subject = "-subj /CN=test -addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out ca.pem"
    make = f"req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes {subject}"
    subprocess.run([program("openssl"), *make.split()], cwd=folder, check=True, capture_output=True)
    return folder / "ca.pem", folder / "key.pem"
