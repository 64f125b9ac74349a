"""Throwaway PostgreSQL and Redis servers on loopback."""

import os
import pwd
import shutil
import signal
import subprocess
import tempfile
import uuid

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
