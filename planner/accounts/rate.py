"""The request rate limit, counted in Redis when there is one and otherwise in each web process."""

import time

from django.conf import settings
from django.core.cache import cache
from redis import RedisError

WINDOW = 10  # seconds, so that a short burst may pass the rate


def wait_for(caller: str) -> int:
    """Count a request. Returns the seconds that the caller must wait, or 0."""
    window, elapsed = divmod(int(time.time()), WINDOW)
    key = f"rate:{caller}:{window}"
    try:
        count = 1 if cache.add(key, 1, timeout=2 * WINDOW) else cache.incr(key)
    except (RedisError, ValueError):
        return 0  # losing the counter must not take the site down
    return WINDOW - elapsed if count > settings.REQUESTS_PER_SECOND * WINDOW else 0


def refusal() -> str:
    return f"Over the request rate limit of {settings.REQUESTS_PER_SECOND} a second (STOWPLAN_REQUESTS_PER_SECOND)."
