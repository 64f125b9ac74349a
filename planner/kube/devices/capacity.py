"""A device's capacities, and how much of them a request takes. Amounts are whole nano-units."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any, NamedTuple

import msgspec

from planner.kube import quantity
from planner.kube.devices.decoding import canonical
from planner.kube.errors import InputError
from planner.kube.typed import decode

UNIT = 10**9

# Amounts by name, in name order.
Amounts = tuple[tuple[str, int], ...]


def nanos(value: object, field: str = "") -> int:
    try:
        return _nanos(value) if type(value) is str else int(quantity.parse(value) * UNIT)
    except InputError as error:
        raise error.within(field=field) from None


@lru_cache(maxsize=4096)
def _nanos(text: str) -> int:
    return int(quantity.parse(text) * UNIT)


def read_amounts(written: Mapping[str, Any], field: str) -> Amounts:
    return tuple((name, nanos(written[name], f"{field}[{name}]")) for name in sorted(written))


@lru_cache(maxsize=1024)
def show_amount(amount: int) -> str:
    """The shortest exact quantity."""
    binary = [(UNIT * 1024**power, f"{prefix}i") for power, prefix in enumerate("KMGTPE", 1)]
    decimal = [(1000**power, prefix.strip()) for power, prefix in enumerate("num kMGTPE")]
    # Small whole numbers read best as they are: 1000 rather than 1k.
    if amount % UNIT == 0 and abs(amount) < 10_000 * UNIT:
        return str(amount // UNIT)
    return min((f"{amount // size}{suffix}" for size, suffix in binary + decimal if amount % size == 0), key=len)


def show_amounts(amounts: Amounts) -> dict[str, str] | None:
    return {name: show_amount(amount) for name, amount in amounts} or None


class Capacity(NamedTuple):
    """One capacity with its request policy."""

    name: str
    written: str
    value: int
    default: int
    valid_values: tuple[int, ...] = ()
    minimum: int | None = None
    maximum: int | None = None
    step: int | None = None

    def charge(self, asked: int | None) -> int | None:
        """What a request takes once the policy has rounded it up, or None if the policy refuses it."""
        if asked is None:
            return self.default
        if self.valid_values:
            return next((value for value in self.valid_values if value >= asked), None)
        if self.minimum is not None and asked <= self.minimum:
            asked = self.minimum
        elif self.minimum is not None and self.step:
            asked = self.minimum - (self.minimum - asked) // self.step * self.step
        return None if self.maximum is not None and asked > self.maximum else asked


Capacities = tuple[Capacity, ...]


class _Range(msgspec.Struct):
    min: Any = None
    max: Any = None
    step: Any = None


class _Policy(msgspec.Struct, rename="camel"):
    default: Any = None
    valid_values: list[Any] = []
    valid_range: _Range = msgspec.field(default_factory=_Range)


def read_capacities(written: Mapping[str, Any]) -> Capacities:
    return _read_capacities(canonical(written)) if written else ()


@lru_cache(maxsize=4096)
def _read_capacities(encoded: bytes) -> Capacities:
    return tuple(_read_capacity(name, entry) for name, entry in msgspec.json.decode(encoded).items())


def _read_capacity(name: str, entry: Any) -> Capacity:
    field = f"capacity[{name}]"
    if not isinstance(entry, dict):  # v1alpha3 writes the bare quantity
        entry = {"value": entry}
    policy = decode(entry.get("requestPolicy"), _Policy, f"{field}.requestPolicy")
    limits = policy.valid_range
    default, minimum, maximum, step = (
        None if value is None else nanos(value, f"{field}.requestPolicy")
        for value in (policy.default, limits.min, limits.max, limits.step)
    )
    total = nanos(entry.get("value"), field)
    valid = tuple(sorted(nanos(value, f"{field}.requestPolicy.validValues") for value in policy.valid_values))
    return Capacity(
        name, str(entry["value"]), total, total if default is None else default, valid, minimum, maximum, step
    )


@lru_cache(maxsize=4096)
def consumption(capacities: Capacities, asked: Amounts) -> Amounts | None:
    """What one allocation takes of each capacity, or None if even the idle device could not give it."""
    wanted = dict(asked)
    taken = []
    for capacity in capacities:
        amount = capacity.charge(wanted.pop(capacity.name, None))
        if amount is None or amount > capacity.value:
            return None
        taken.append((capacity.name, amount))
    return None if wanted else tuple(taken)


def has_room(capacities: Capacities, used: Mapping[str, int], wanted: Amounts) -> bool:
    """`wanted` comes from `consumption`, so it lists every capacity in order."""
    for capacity, (name, amount) in zip(capacities, wanted, strict=True):
        if used.get(name, 0) + amount > capacity.value:
            return False
    return True


def added(first: Amounts, second: Amounts) -> Amounts:
    total = dict(first)
    for name, amount in second:
        total[name] = total.get(name, 0) + amount
    return tuple(sorted(total.items()))
