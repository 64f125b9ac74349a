"""Fixtures for the tests of live sources."""

from tests.support.stand_in_api import api  # noqa: F401
