"""Kubernetes versions and timestamps."""

import re
from datetime import UTC, datetime

from planner.kube.errors import InputError

Version = tuple[int, int]

OLDEST: Version = (1, 30)
NEWEST: Version = (1, 37)

# The newest release whose preferred resource.k8s.io version is this one.
PREFERRING: dict[str, Version] = {
    "v1alpha2": (1, 30),
    "v1alpha3": (1, 31),
    "v1beta1": (1, 32),
    "v1beta2": (1, 33),
    "v1": NEWEST,
}


def preferred_dra(version: Version) -> str:
    """The version of resource.k8s.io that a release prefers, such as "v1beta1"."""
    return next(name for name, newest in PREFERRING.items() if version <= newest)


def find_version(text: object) -> Version | None:
    """The release in text such as "1.34" or "v1.31.6-eks-1a2b3c"."""
    found = re.match(r"v?(\d{1,3})\.(\d{1,3})(?!\d)", text) if isinstance(text, str) else None
    return (int(found[1]), int(found[2])) if found else None


def parse_version(text: str) -> Version:
    """A version that a user chose, which must be one that we model."""
    version = find_version(text)
    if version is None or not OLDEST <= version <= NEWEST:
        raise InputError(f"{text!r:.40} is not a Kubernetes version from {show(OLDEST)} to {show(NEWEST)}")
    return version


def show(version: Version) -> str:
    return f"{version[0]}.{version[1]}"


def parse_time(text: object) -> datetime:
    try:
        moment = datetime.fromisoformat(str(text).upper())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        raise InputError(f"{text!r:.60} is not an RFC 3339 time such as 2026-01-31T12:00:00Z") from None


def show_time(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
