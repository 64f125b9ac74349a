"""The request rate limit, counted in Redis when that answers and otherwise in each web process."""

import logging
import time

from django.conf import settings
from django.core.cache import BaseCache, cache, caches
from redis import RedisError

log = logging.getLogger(__name__)

WINDOW = 10  # seconds, so that a short burst may pass the rate
_REDIS_AWAY = "rate:redis-away"


def wait_for(caller: str) -> int:
    """Count a request. Returns the seconds that the caller must wait, or 0."""
    window, elapsed = divmod(int(time.time()), WINDOW)
    return WINDOW - elapsed if _count(f"rate:{caller}:{window}") > settings.REQUESTS_PER_SECOND * WINDOW else 0


def _count(key: str) -> int:
    if "shared" in settings.CACHES and not cache.get(_REDIS_AWAY):
        try:
            return _add_one(caches["shared"], key)
        except RedisError as error:
            log.warning("Redis does not answer, so each web process counts requests for itself: %s", error)
            cache.set(_REDIS_AWAY, True, WINDOW)  # or every request would wait for its timeout
    return _add_one(caches["default"], key)


def _add_one(counts: BaseCache, key: str) -> int:
    try:
        return 1 if counts.add(key, 1, timeout=2 * WINDOW) else counts.incr(key)
    except ValueError:  # the key went between the two calls
        return 1


def refusal() -> str:
    return f"Over the request rate limit of {settings.REQUESTS_PER_SECOND} a second (STOWPLAN_REQUESTS_PER_SECOND)."
