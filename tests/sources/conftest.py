"""Fixtures for the tests of sources."""

from tests.support.stand_in_api import api  # noqa: F401
