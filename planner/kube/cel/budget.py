"""The running cost of an evaluation. Whatever grows is paid for first, so the limit bounds memory as well as time."""

import threading

COST_LIMIT = 1_000_000
CHARACTERS_PER_UNIT = 10


class CelOverBudget(Exception):
    """Not a CelRuntimeError, because `||` and `exists` must not absorb it."""


class _Meter(threading.local):
    left = float(COST_LIMIT)


_meter = _Meter()


def reset() -> None:
    _meter.left = COST_LIMIT


def spend(cost: float) -> None:
    _meter.left -= cost
    if _meter.left < 0:
        raise CelOverBudget


def spend_on_text(length: int) -> None:
    spend(length / CHARACTERS_PER_UNIT)
