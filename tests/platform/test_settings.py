"""Settings as operators really write them, and the files and connections that they lead to."""

import os
import runpy
import stat
import subprocess

import pytest
from kombu import Connection
from kombu.exceptions import OperationalError

from planner.accounts import crypto, rate
from planner.server.environment import BadSetting
from tests.support.programs import ROOT, free_port
from tests.support.server import STOWPLAN
from tests.support.services import Redis, self_signed


@pytest.fixture
def load(monkeypatch, tmp_path):
    def load(**variables):
        with monkeypatch.context() as patch:
            for name, value in {"STOWPLAN_DATA_DIR": str(tmp_path), **variables}.items():
                patch.setenv(name, value)
            return runpy.run_path(str(ROOT / "planner/settings.py"))

    return load


def test_a_key_may_start_with_a_dollar_and_what_was_encrypted_without_it_still_opens(load, settings):
    settings.SECRET_KEY = load()["SECRET_KEY"]
    sealed = crypto.encrypt(b"credentials")
    loaded = load(STOWPLAN_SECRET_KEY="$HOME")
    assert loaded["SECRET_KEY"] == "$HOME"
    settings.SECRET_KEY, settings.SECRET_KEY_FALLBACKS = "$HOME", loaded["SECRET_KEY_FALLBACKS"]
    assert crypto.decrypt(sealed) == b"credentials"


def test_spaces_case_ports_and_empty_values_change_nothing(load):
    loaded = load(
        STOWPLAN_TRUSTED_PROXIES="127.0.0.2, 127.1.0.1/16 ,",
        STOWPLAN_ALLOWED_HOSTS="a.example, B.example:8000",
        STOWPLAN_OLD_SECRET_KEYS="$one, two",
        STOWPLAN_URL="HTTPS://Stowplan.example:443/\n",
        STOWPLAN_PROXY_USER_ROLE="Planner ",
        STOWPLAN_JOB_SECONDS="",
    )
    assert loaded["TRUSTED_PROXIES"] == ["127.0.0.2/32", "127.1.0.0/16"]
    assert loaded["ALLOWED_HOSTS"][-3:] == ["a.example", "b.example", "stowplan.example"]
    assert {"$one", "two"} <= set(loaded["SECRET_KEY_FALLBACKS"])
    assert (loaded["CSRF_TRUSTED_ORIGINS"], loaded["SESSION_COOKIE_SECURE"]) == (["https://stowplan.example"], True)
    assert (loaded["PROXY_USER_ROLE"], loaded["JOB_TIME_LIMIT"]) == ("planner", 900)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("STOWPLAN_MAX_UPLOAD_MIB", "2Gi"),
        ("STOWPLAN_JOB_LEASE_SECONDS", "nan"),
        ("STOWPLAN_REQUESTS_PER_SECOND", "-1"),
        ("STOWPLAN_WEB_PROCESSES", "two"),
        ("STOWPLAN_TRUSTED_PROXIES", "127.0.0.1, nginx"),
        ("STOWPLAN_ALLOWED_HOSTS", "https://a.example"),
        ("STOWPLAN_URL", "stowplan.example"),
        ("STOWPLAN_URL", "https://a.example/stowplan"),
        ("STOWPLAN_PROXY_USER_ROLE", "editor"),
        ("STOWPLAN_OIDC_ISSUER", "http://id.example"),
        ("STOWPLAN_OIDC_ISSUER", "https://id.example"),
        ("STOWPLAN_LOG_FORMAT", "logfmt"),
        ("STOWPLAN_LOG_LEVEL", "verbose"),
        ("STOWPLAN_DEBUG", "maybe"),
        ("DATABASE_URL", "mysql://me:hunter2@127.0.0.1/db"),
        ("DATABASE_URL", "postgresql://me:hunter2/x@127.0.0.1/db"),
        ("DATABASE_URL", "postgresql://me:hunter2#x@127.0.0.1/db"),
        ("REDIS_URL", "127.0.0.1:6379"),
        ("REDIS_URL", "redis://:hunter2/x@127.0.0.1/0"),
    ],
)
def test_a_bad_value_names_its_variable_and_no_password(load, name, value):
    with pytest.raises(BadSetting, match=name) as refusal:
        load(**{name: value})
    assert "hunter2" not in str(refusal.value)


@pytest.mark.parametrize("name", ["STOWPLAN_JOB_SECONDS", "STOWPLAN_CONCURRENCY"])
def test_the_command_says_so_in_a_line(name, tmp_path):
    command = [*STOWPLAN, "serve", "--port", "0", "--data-dir", tmp_path]
    done = subprocess.run(command, env=os.environ | {name: "15m"}, capture_output=True, text=True, timeout=120)
    assert done.returncode and name in done.stderr.splitlines()[-1] and "Traceback" not in done.stderr


def test_sign_on_needs_to_be_told_who_may_come_in(load):
    with pytest.raises(BadSetting, match="STOWPLAN_OIDC_VIEWER_GROUPS"):
        load(STOWPLAN_OIDC_ISSUER="https://id.example", STOWPLAN_OIDC_CLIENT_ID="stowplan")


def test_only_its_owner_reads_the_database_new_or_old(load, tmp_path):
    database, journal = tmp_path / "stowplan.sqlite3", tmp_path / "stowplan.sqlite3-wal"
    load()
    assert stat.S_IMODE(database.stat().st_mode) == 0o600
    journal.touch()
    for file in (database, journal):
        file.chmod(0o644)
    load()
    assert [stat.S_IMODE(file.stat().st_mode) for file in (database, journal)] == [0o600, 0o600]


@pytest.fixture(scope="module")
def secure_redis(tmp_path_factory):
    folder, port = tmp_path_factory.mktemp("rediss"), free_port()
    ca, key = self_signed(folder)
    tls = ["--tls-port", str(port), "--tls-cert-file", ca, "--tls-key-file", key, "--tls-auth-clients", "no"]
    with Redis(folder, *tls):
        yield {"port": port, "ca": ca}


@pytest.mark.parametrize(
    ("address", "trusted"),
    [
        ("127.0.0.1:{port}/0", False),
        ("localhost:{port}/0?ssl_ca_certs={ca}", False),
        ("127.0.0.1:{port}/0?ssl_ca_certs={ca}", True),
        ("127.0.0.1:{port}/0?ssl_ca_certs={ca}&ssl_cert_reqs=CERT_REQUIRED", True),
        ("127.0.0.1:{port}/0?ssl_cert_reqs=none", True),
    ],
)
def test_the_broker_and_the_rate_limit_verify_redis_alike_and_the_limit_holds_without_it(
    load, settings, secure_redis, address, trusted, caplog, monkeypatch
):
    loaded = load(REDIS_URL="rediss://" + address.format(**secure_redis))
    with Connection(loaded["CELERY_BROKER_URL"]) as broker:
        if trusted:
            assert broker.ensure_connection(max_retries=0).connected
        else:
            with pytest.raises(OperationalError, match="certificate verify failed"):
                broker.ensure_connection(max_retries=0)

    settings.CACHES, settings.REQUESTS_PER_SECOND = loaded["CACHES"], 1
    rate.cache.clear()
    monkeypatch.setattr(rate.time, "time", lambda: 0)
    assert [bool(rate.wait_for(address)) for _ in range(rate.WINDOW + 1)] == [False] * rate.WINDOW + [True]
    assert caplog.text.count("counts requests for itself") == (not trusted)
    rate.cache.clear()
