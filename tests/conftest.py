"""Fixtures for every test. With `-p no:django`, Django is never imported."""

import gc
import os
from contextlib import ExitStack
from pathlib import Path

import pytest

pytest_plugins = ["tests.support.django_fixtures", "tests.support.live_fixtures", "tests.support.controlplane"]


def pytest_addoption(parser):
    parser.addoption("--postgres", action="store_true", help="run only the database tests, on PostgreSQL")


def pytest_configure(config):
    # Tests talk only to servers that they start, whatever the developer's shell points at.
    for name in list(os.environ):
        if (
            name in ("DATABASE_URL", "REDIS_URL", "KUBECONFIG")
            or name.startswith(("STOWPLAN_", "CELERY_", "KUBERNETES_"))
            or name.lower().endswith("_proxy")
        ):
            del os.environ[name]
    if config.pluginmanager.has_plugin("django"):
        if config.getoption("--postgres"):
            from tests.support.services import Postgres

            # The settings need the address, so this cannot wait for a fixture.
            stack = ExitStack()
            config.add_cleanup(stack.close)
            try:
                os.environ["DATABASE_URL"] = stack.enter_context(Postgres()).url("postgres")
            except (pytest.skip.Exception, pytest.fail.Exception) as missing:
                raise pytest.UsageError(f"--postgres {missing}") from None
        os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
        from django.conf import settings

        assert settings.INSTALLED_APPS  # pytest-django sets Django up once the settings are loaded
        os.environ.pop("DATABASE_URL", None)


def pytest_collection_modifyitems(config, items):
    # The folders that start real servers go first, so that no worker is left with a long one at the end.
    items.sort(key=lambda item: item.path.parent.name not in ("ui", "platform", "live"))
    if config.getoption("--postgres"):
        items[:] = [
            item
            for item in items
            if item.get_closest_marker("django_db") or {"db", "transactional_db"} & set(item.fixturenames)
        ]


@pytest.fixture(autouse=True)
def _usual_collector():
    """A command tunes the collector for a process that is about to end. Left so, it slows every later import."""
    thresholds = gc.get_threshold()
    yield
    gc.unfreeze()
    gc.set_threshold(*thresholds)
    gc.enable()


@pytest.fixture(scope="session")
def shared():
    """The folder of samples and recordings that are not part of this repository."""
    path = Path(os.environ.get("SHARED_DIR") or Path(__file__).resolve().parents[2] / "shared")
    if not (path / "samples").is_dir():
        pytest.skip("needs the shared samples: set SHARED_DIR")
    return path
