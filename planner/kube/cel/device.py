"""Device selectors: the `device` variable from Kubernetes 1.31, and the `attributes` maps of v1alpha2."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from functools import cache, lru_cache
from typing import TYPE_CHECKING, Any, NamedTuple

from planner.kube.cel.errors import CelInvalid, CelRuntimeError
from planner.kube.cel.ordered import Quantity, Semver
from planner.kube.kinds import Obj
from planner.kube.versions import Version

# The checker and evaluator are slow to load, so they are imported only by the functions that need them.
if TYPE_CHECKING:
    from planner.kube.cel.environment import CelProgram, Environment

DeviceValues = Mapping[str, Mapping[str, Any]]

LIST_ATTRIBUTES_SINCE = (1, 36)
_DEVICE = "kubernetes.DRADevice"
_SCALARS: dict[str, Callable[[Any], Any]] = {"int": int, "bool": bool, "string": str, "version": Semver.parse}
# Each v1alpha2 attribute field, with the variable that holds its values and their type.
_NAMED_FIELDS = {
    "quantity": ("attributes.quantity", "quantity"),
    "bool": ("attributes.bool", "bool"),
    "int": ("attributes.int", "int"),
    "intSlice": ("attributes.intslice", "list(int)"),
    "string": ("attributes.string", "string"),
    "stringSlice": ("attributes.stringslice", "list(string)"),
    "version": ("attributes.version", "semver"),
}


class CelDevice(NamedTuple):
    """Values are bool, int, str, Semver or a tuple of those; capacities are Quantity."""

    driver: str
    attributes: DeviceValues
    capacity: DeviceValues
    allow_multiple_allocations: bool = False

    @classmethod
    def from_api(
        cls, driver: str, attributes: Obj | None, capacity: Obj | None, allow_multiple_allocations: bool = False
    ) -> "CelDevice":
        """From a device's maps as any API version writes them."""
        return cls(
            driver,
            _by_domain(driver, attributes, _attribute),
            _by_domain(driver, capacity, _capacity),
            bool(allow_multiple_allocations),
        )


def _by_domain(driver: str, entries: Obj | None, read: Callable[[Any], Any]) -> DeviceValues:
    result: dict[str, dict[str, Any]] = {}
    for name, value in (entries or {}).items():
        domain, short = name.split("/", 1) if "/" in name else (driver, name)
        result.setdefault(domain, {})[short] = _read(name, value, read)
    return result


def _read(name: str, value: Any, read: Callable[[Any], Any]) -> Any:
    try:
        return read(value)
    except CelRuntimeError as error:
        raise CelRuntimeError(f"attribute {name}: {error}") from None
    except (AttributeError, TypeError, ValueError):
        raise CelRuntimeError(f"attribute {name}: unsupported attribute value") from None


def _attribute(attribute: Obj) -> Any:
    for field, value in attribute.items():
        if value is not None and (read := _SCALARS.get(field.removesuffix("s"))):
            return tuple(map(read, value)) if field.endswith("s") else read(value)
    raise CelRuntimeError("unsupported attribute value")


def _capacity(capacity: Any) -> Quantity:
    return Quantity.stored(capacity.get("value", 0) if isinstance(capacity, dict) else capacity)


def _typed(value: Any) -> tuple[Any, ...]:
    """Python holds True equal to 1, so a cache key has to carry the type."""
    return tuple(map(_typed, value)) if type(value) in (tuple, list) else (type(value), value)


def _entries(values: DeviceValues) -> Hashable:
    return tuple((domain, name, _typed(value)) for domain, names in values.items() for name, value in names.items())


def _as_bool(value: Any) -> bool:
    if type(value) is bool:
        return value
    from planner.kube.cel.values import type_name

    kind = type_name(value)
    cause = "native conversion from string to 'bool'" if kind == "string" else f"type conversion from '{kind}' to bool"
    raise CelRuntimeError(f"CEL result of type {kind} could not be converted to bool: unsupported {cause}")


class DeviceSelector:
    """`reads` holds each (attributes or capacity, domain, name) that matters, or is None if any might."""

    def __init__(self, expression: str, program: "CelProgram") -> None:
        from planner.kube.cel.reads import find_reads
        from planner.kube.cel.values import ByDomain

        self.expression, self._program, self._domains = expression, program, ByDomain
        self.reads = find_reads(program.tree)

    def key(self, device: CelDevice) -> Hashable:
        """Devices with equal keys get the same answer."""
        maps = {"attributes": device.attributes, "capacity": device.capacity}
        if self.reads is None:
            return device.driver, device.allow_multiple_allocations, *map(_entries, maps.values())
        values = (_typed(maps[part].get(domain, {}).get(name)) for part, domain, name in self.reads)
        return device.driver, device.allow_multiple_allocations, *values

    def evaluate(self, device: CelDevice) -> bool:
        variable = {
            "driver": device.driver,
            "attributes": self._domains(device.attributes),
            "capacity": self._domains(device.capacity),
            "allowMultipleAllocations": device.allow_multiple_allocations,
        }
        return _as_bool(self._program.evaluate({"device": variable}))

    def estimated_cost(self) -> int:
        from planner.kube.cel.cost import estimate_cost

        return estimate_cost(self._program.tree, _largest_size)


def _largest_size(path: tuple[str, ...]) -> int | None:
    """The API's limit on the part of a device at this path."""
    match path:
        case ("device",):
            return 1
        case ("device", "driver") | ("device", "attributes" | "capacity", "@keys"):
            return 63
        case ("device", "attributes" | "capacity", *rest) if rest in ([], ["@values"], ["@values", "@keys"]):
            return 32
        case ("device", "attributes", "@values", _):
            return 64
    return None


@cache
def _device_environment(version: Version, libraries: Version) -> "Environment":
    from planner.kube.cel.environment import Environment
    from planner.kube.cel.library.lists import INCLUDES

    has_lists = version >= LIST_ATTRIBUTES_SINCE
    fields = {
        "driver": "string",
        "attributes": f"map(string, map(string, {'dyn' if has_lists else 'any'}))",
        "capacity": "map(string, map(string, quantity))",
    }
    if version >= (1, 34):
        fields["allowMultipleAllocations"] = "bool"
    return Environment(libraries, {"device": _DEVICE}, [INCLUDES] if has_lists else [], {_DEVICE: fields})


@lru_cache(maxsize=1024)
def compile_selector(expression: str, version: Version, new: bool = False) -> DeviceSelector:
    """`new` is for an expression not yet stored: so that it can be rolled back, a release refuses its own additions."""
    program = _device_environment(version, (version[0], version[1] - new)).compile(expression)
    if program.result_type not in ("bool", "dyn" if version >= LIST_ATTRIBUTES_SINCE else "any"):
        raise CelInvalid(f"must evaluate to bool or the unknown type, not {program.result_type}")
    return DeviceSelector(expression, program)


class NamedSelector:
    def __init__(self, expression: str, program: "CelProgram") -> None:
        self.expression, self._program = expression, program

    def evaluate(self, attributes: Iterable[Obj] | None) -> bool:
        """Whether an instance with these attributes, as the API writes them, matches."""
        variables: dict[str, Obj] = {variable: {} for variable, _ in _NAMED_FIELDS.values()}
        for attribute in attributes or ():
            for field, value in attribute.items():
                if field in _NAMED_FIELDS and value is not None:
                    name = attribute.get("name", "")
                    variables[_NAMED_FIELDS[field][0]][name] = _read(name, (field, value), _named_value)
        return _as_bool(self._program.evaluate(variables))


def _named_value(entry: tuple[str, Any]) -> Any:
    field, value = entry
    if field.endswith("Slice"):
        return tuple(value.get("ints") or value.get("strings") or ())
    return Quantity.stored(value) if field == "quantity" else _SCALARS[field](value)


@lru_cache(maxsize=1024)
def compile_named_selector(expression: str) -> NamedSelector:
    from planner.kube.cel.environment import Environment

    variables = {variable: f"map(string, {kind})" for variable, kind in _NAMED_FIELDS.values()}
    program = Environment((1, 30), variables, without=["bindings"]).compile(expression)
    if program.result_type != "bool":
        raise CelInvalid(f"must evaluate to bool, not {program.result_type}")
    return NamedSelector(expression, program)
