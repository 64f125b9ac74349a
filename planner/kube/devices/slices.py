"""ResourceSlices and their devices, from v1alpha2's named resources to v1."""

from typing import Any

import msgspec

from planner.kube.devices.capacity import Amounts, Capacities, nanos, read_capacities
from planner.kube.devices.decoding import unknown_field, written_fields
from planner.kube.devices.footprints import Footprint, WrittenFootprint, WrittenMapping, read_footprints
from planner.kube.errors import InputError
from planner.kube.kinds import Obj, api_version, describe, name_of
from planner.kube.typed import decode

Scalar = bool | int | str
# An attribute's values, each with its type, since a version never equals a string nor `true` 1.
ValueSet = frozenset[tuple[str, Scalar]]
DeviceId = tuple[str, str, str]  # driver, pool, device


class Attribute(msgspec.Struct, frozen=True, omit_defaults=True, gc=False):
    integer: int | None = msgspec.field(default=None, name="int")
    boolean: bool | None = msgspec.field(default=None, name="bool")
    string: str | None = None
    version: str | None = None
    ints: tuple[int, ...] | None = None
    bools: tuple[bool, ...] | None = None
    strings: tuple[str, ...] | None = None
    versions: tuple[str, ...] | None = None

    @property
    def typed(self) -> tuple[str, Any]:
        """The type as the API names it, and the value. The type is empty if it is newer than we know."""
        for kind, value in zip(self.__struct_encode_fields__, msgspec.structs.astuple(self), strict=True):
            if value is not None:
                return kind, value
        return "", ""

    @property
    def is_scalar(self) -> bool:
        return (self.string, self.integer, self.boolean, self.version) != (None, None, None, None)

    @property
    def values(self) -> ValueSet:
        """For constraints, a single value is a list of one."""
        kind, value = self.typed
        if isinstance(value, tuple):
            return frozenset((kind[:-1], item) for item in value)
        return frozenset([(kind, value)] if kind else ())

    @property
    def shown(self) -> str:
        value = self.typed[1]
        return ", ".join(map(show_scalar, value)) if isinstance(value, tuple) else show_scalar(value)


def show_scalar(value: Scalar) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


class Counters(msgspec.Struct, rename="camel", gc=False):
    """A counter set, or what a device takes from one."""

    name: str = ""
    counter_set: str = ""
    counters: dict[str, Obj] = {}
    compatibility_groups: frozenset[str] = frozenset()

    def amounts(self, field: str) -> Amounts:
        return tuple(
            (name, nanos(self.counters[name].get("value"), f"{field}.counters[{name}]"))
            for name in sorted(self.counters)
        )


class _WrittenDevice(msgspec.Struct, rename="camel", gc=False):
    name: str
    attributes: dict[str, Attribute] = {}
    capacity: dict[str, Any] = {}
    consumes_counters: tuple[Counters, ...] = ()
    node_name: str = ""
    node_selector: Obj | None = None
    all_nodes: bool = False
    taints: tuple[Obj, ...] = ()
    binds_to_node: bool = False
    binding_conditions: tuple[str, ...] = ()
    binding_failure_conditions: tuple[str, ...] = ()
    allow_multiple_allocations: bool = False
    node_allocatable_resources: dict[str, WrittenFootprint] = {}
    node_allocatable_resource_mappings: dict[str, WrittenMapping] = {}


class Where(msgspec.Struct, frozen=True, gc=False):
    """Which nodes reach a device: one by name, those a selector picks, all, or (nothing set) none."""

    node: str = ""
    selector: Obj | None = None
    everywhere: bool = False


class Device(msgspec.Struct, eq=False, gc=False):
    driver: str
    pool: str
    name: str
    where: Where
    attributes: dict[str, Attribute]  # by the names the driver wrote
    capacities: Capacities = ()
    shareable: bool = False
    counters: tuple[tuple[str, Amounts], ...] = ()  # what it takes from each counter set
    taints: tuple[Obj, ...] = ()
    binds_to_node: bool = False
    binding_conditions: tuple[str, ...] = ()
    binding_failure_conditions: tuple[str, ...] = ()
    unmodelled: str = ""  # a field that bears on allocation and that we do not model
    named: list[Obj] | None = None  # v1alpha2's attribute list, which its own CEL dialect reads
    groups: tuple[frozenset[str], ...] = ()  # its compatibility groups on each counter set, if it has any
    footprints: tuple[Footprint, ...] = ()

    @property
    def id(self) -> DeviceId:
        return (self.driver, self.pool, self.name)

    @property
    def full_name(self) -> str:
        return "/".join(self.id)

    def qualified(self, name: str) -> str:
        """A name without a domain belongs to the driver's."""
        return name if "/" in name else f"{self.driver}/{name}"

    def attribute(self, qualified: str) -> Attribute | None:
        found = self.attributes.get(qualified)
        if found is None:
            domain, _, name = qualified.partition("/")
            return self.attributes.get(name) if domain == self.driver else None
        return found


class Slice(msgspec.Struct, eq=False):
    name: str
    driver: str
    pool: str
    generation: int
    declared: int  # how many slices this generation of the pool should have
    where: Where | None  # None when each device says
    devices: list[Device]
    counter_sets: list[tuple[str, Amounts]] = []


class _Pool(msgspec.Struct, rename="camel"):
    name: str
    generation: int = 0
    resource_slice_count: int = 1


class _Spec(msgspec.Struct, rename="camel"):
    driver: str
    pool: _Pool
    node_name: str = ""
    node_selector: Obj | None = None
    all_nodes: bool = False
    per_device_node_selection: bool = False
    devices: list[Obj] = []
    shared_counters: list[Counters] = []


_DEVICE_FIELDS = written_fields(_WrittenDevice)
_SPEC_FIELDS = written_fields(_Spec) | {"partitionTypeAttribute", "skipNodeOperations"}  # no allocator reads these


def read_slice(obj: Obj) -> Slice:
    try:
        return _read_named(obj) if api_version(obj) == "v1alpha2" else _read_structured(obj)
    except InputError as error:
        raise error.within(obj=describe(obj)) from None


def _read_structured(obj: Obj) -> Slice:
    spec = decode(obj.get("spec"), _Spec, "spec")
    where = None if spec.per_device_node_selection else Where(spec.node_name, spec.node_selector, spec.all_nodes)
    unmodelled = unknown_field(obj["spec"], _SPEC_FIELDS)
    flat = [_flattened(device) if "basic" in device else device for device in spec.devices]
    devices = []
    for index, written in enumerate(decode(flat, list[_WrittenDevice], "spec.devices")):
        try:
            devices.append(_device(spec, written, where, unmodelled or unknown_field(flat[index], _DEVICE_FIELDS)))
        except InputError as error:
            raise error.within(field=f"spec.devices[{index}]") from None
    sets = [(each.name, each.amounts(f"spec.sharedCounters[{i}]")) for i, each in enumerate(spec.shared_counters)]
    pool = spec.pool
    return Slice(name_of(obj), spec.driver, pool.name, pool.generation, pool.resource_slice_count, where, devices, sets)


def _flattened(device: Obj) -> Obj:
    """Up to v1beta1 a device's fields sit under `basic`."""
    outer = {key: value for key, value in device.items() if key != "basic"}
    return outer | decode(device["basic"], dict[str, Any], "spec.devices[].basic")


def _device(spec: _Spec, written: _WrittenDevice, where: Where | None, unmodelled: str) -> Device:
    uses = written.consumes_counters
    device = Device(
        spec.driver,
        spec.pool.name,
        written.name,
        where or Where(written.node_name, written.node_selector, written.all_nodes),
        written.attributes,
        read_capacities(written.capacity),
        written.allow_multiple_allocations,
        tuple((use.counter_set, use.amounts("consumesCounters")) for use in uses) if uses else (),
        written.taints,
        written.binds_to_node,
        written.binding_conditions,
        written.binding_failure_conditions,
        unmodelled,
    )
    if uses and any(use.compatibility_groups for use in uses):
        device.groups = tuple(use.compatibility_groups for use in uses)
    if written.node_allocatable_resources or written.node_allocatable_resource_mappings:
        device.footprints = read_footprints(
            written.node_allocatable_resources, written.node_allocatable_resource_mappings
        )
    return device


class _Instance(msgspec.Struct):
    name: str
    attributes: list[Obj] = []


class _Instances(msgspec.Struct):
    instances: list[_Instance] = []


class _NamedSlice(msgspec.Struct, rename="camel"):
    driver_name: str
    node_name: str = ""
    named_resources: _Instances = msgspec.field(default_factory=_Instances)  # another model publishes nothing


def _read_named(obj: Obj) -> Slice:
    """v1alpha2 has no pools: a node's instances stand for one, under the node's name."""
    spec = decode(obj, _NamedSlice, "")
    where = Where(spec.node_name)
    devices = []
    for index, instance in enumerate(spec.named_resources.instances):
        attributes, quantities = {}, {}
        for written in instance.attributes:
            name = str(written.get("name", ""))
            if written.get("quantity") is not None:
                quantities[name] = written["quantity"]
            else:
                attributes[name] = written.get("intSlice") or written.get("stringSlice") or written
        try:
            typed = decode(attributes, dict[str, Attribute], "attributes")
            capacities = read_capacities(quantities)
        except InputError as error:
            raise error.within(field=f"namedResources.instances[{index}]") from None
        devices.append(
            Device(spec.driver_name, spec.node_name, instance.name, where, typed, capacities, named=instance.attributes)
        )
    return Slice(name_of(obj), spec.driver_name, spec.node_name, 0, 0, where, devices)
