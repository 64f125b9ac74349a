"""Selectors over all devices at once. Each is evaluated once per distinct value of what it reads."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import Any, NamedTuple

import msgspec
import numpy as np
from numpy.typing import NDArray

from planner.engine.dra.recent import Recent
from planner.kube.devices.claims import Option
from planner.kube.devices.decoding import canonical
from planner.kube.devices.slices import Device
from planner.kube.kinds import Obj
from planner.kube.selectors import tolerated
from planner.kube.versions import Version

# What selectors make of a device. The last two end the search if it gets as far as that device.
MISMATCH, MATCH, TAINTED, BROKEN, UNSUPPORTED = range(5)

Verdicts = NDArray[np.int8]  # one entry per device
Codes = NDArray[np.int64]  # one entry per device; equal values have equal codes


class Column(NamedTuple):
    codes: Codes
    values: list[Any]


class Evaluation(NamedTuple):
    verdict: int
    error: str = ""
    stage: str = ""  # "compile" or "runtime", with an error


def combined(columns: Iterable[NDArray[Any]], size: int) -> Codes:
    """One code for each distinct row of these columns of small non-negative numbers."""
    codes = np.zeros(size, np.int64)
    bound = 1
    for column in columns:
        width = int(column.max(initial=0)) + 1
        if bound * width >= 2**62:
            codes = np.unique(codes, return_inverse=True)[1].astype(np.int64)
            bound = size
        codes, bound = codes * width + column, bound * width
    return codes


def blocking_taints(taints: Iterable[Obj], tolerations: list[Obj]) -> list[Obj]:
    """The effect None is for information only."""
    return [t for t in taints if t.get("effect") in ("NoSchedule", "NoExecute") and not tolerated(t, tolerations)]


def _compile(expression: str, version: Version, named: bool) -> Any:
    """The selector, or the Evaluation that every device gets because there is none."""
    from planner.kube import cel  # slow to load, and most drafts have no selector

    try:
        return cel.compile_named_selector(expression) if named else cel.compile_selector(expression, version)
    except cel.CelInvalid as error:
        return Evaluation(BROKEN, str(error), "compile")
    except cel.CelUnsupported as error:
        return Evaluation(UNSUPPORTED, str(error), "compile")


def evaluate(expression: str, device: Device, version: Version, named: bool = False) -> Evaluation:
    from planner.kube import cel

    selector = _compile(expression, version, named)
    if isinstance(selector, Evaluation):
        return selector
    try:
        if named:
            return Evaluation(MATCH if selector.evaluate(device.named or []) else MISMATCH)
        capacity = {each.name: each.written for each in device.capacities}
        attributes = msgspec.json.decode(canonical(device.attributes))
        subject = cel.CelDevice.from_api(device.driver, attributes, capacity, device.shareable)
        return Evaluation(MATCH if selector.evaluate(subject) else MISMATCH)
    except cel.CelRuntimeError as error:
        return Evaluation(BROKEN, str(error), "runtime")
    except cel.CelUnsupported as error:
        return Evaluation(UNSUPPORTED, str(error), "runtime")


def reads_of(expression: str, version: Version) -> list[tuple[str, str]] | None:
    """Pairs of "attributes" or "capacity" and a qualified name; None if the expression does not say."""
    selector = _compile(expression, version, False)
    if isinstance(selector, Evaluation):
        return []
    if selector.reads is None:
        return None
    return sorted((section, f"{domain}/{name}") for section, domain, name in selector.reads)


class Matcher:
    def __init__(self, devices: Sequence[Device], version: Version) -> None:
        self.devices, self.version = devices, version
        self._columns: Recent[Hashable, Column] = Recent(64)
        self._verdicts: Recent[tuple[tuple[str, ...], str | None], Verdicts] = Recent(256)

    def column(self, name: Hashable, value_of: Callable[[Device], Hashable]) -> Column:
        def build(_: Hashable) -> Column:
            seen: dict[Hashable, int] = {}
            codes = [seen.setdefault(value_of(device), len(seen)) for device in self.devices]
            return Column(np.array(codes, np.int64), list(seen))

        return self._columns.get(name, build)

    def attribute(self, qualified: str) -> Column:
        return self.column(("attribute", qualified), lambda device: device.attribute(qualified))

    def capacities(self) -> Column:
        return self.column("capacities", lambda device: (device.shareable, device.capacities))

    def drivers(self) -> Column:
        return self.column("drivers", lambda device: (device.driver, device.shareable))

    def where(self, column: Column, test: Callable[[Any], object]) -> NDArray[np.bool_]:
        """The devices whose value in this column passes the test."""
        return np.array([bool(test(value)) for value in column.values], np.bool_)[column.codes]

    def verdicts(self, selectors: tuple[str, ...], named_driver: str | None = None) -> Verdicts:
        """Selectors short-circuit, so one is not evaluated on a device that an earlier one refused."""
        return self._verdicts.get((selectors, named_driver), self._select)

    def _select(self, key: tuple[tuple[str, ...], str | None]) -> Verdicts:
        selectors, named_driver = key
        if not selectors:
            return self.where(self.drivers(), lambda value: named_driver in (None, value[0])).astype(np.int8)
        verdicts = self.verdicts(selectors[:-1], named_driver).copy()
        left, named = (verdicts == MATCH).nonzero()[0], named_driver is not None
        if len(left):
            codes = combined((column.codes[left] for column in self._read_by(selectors[-1], named)), len(left))
            _, examples, inverse = np.unique(codes, return_index=True, return_inverse=True)
            found = [
                evaluate(selectors[-1], self.devices[number], self.version, named).verdict
                for number in left[examples].tolist()
            ]
            verdicts[left] = np.array(found, np.int8)[inverse]
        return verdicts

    def _read_by(self, expression: str, named: bool) -> list[Column]:
        reads = None if named else reads_of(expression, self.version)
        if reads is None:
            everything = self.column("attributes", lambda device: frozenset(device.attributes.items()))
            return [self.drivers(), everything, self.capacities()]
        read = [self.attribute(name) if section == "attributes" else self.capacities() for section, name in reads]
        return [self.drivers(), *read]

    def tainted(self, tolerations: list[Obj]) -> NDArray[np.bool_]:
        taints = self.column("taints", lambda device: canonical(device.taints) if device.taints else b"[]")
        return self.where(taints, lambda encoded: blocking_taints(msgspec.json.decode(encoded), tolerations))

    def for_option(self, option: Option, class_selectors: tuple[str, ...]) -> Verdicts:
        verdicts = self.verdicts(class_selectors + option.selectors, option.driver).copy()
        unmodelled = self.where(self.column("unmodelled", lambda device: device.unmodelled), bool)
        verdicts[(verdicts == MATCH) & self.tainted(option.tolerations)] = TAINTED
        verdicts[(verdicts == MATCH) & unmodelled] = UNSUPPORTED
        return verdicts
