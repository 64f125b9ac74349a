"""A KubeSchedulerConfiguration's profiles: which plugins run, in what order, with what weights and arguments."""

from itertools import pairwise
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from planner.engine.scheduler.registry import BUILT_IN, PLUGINS
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.pods import Pod
from planner.kube.typed import convert

DEFAULT_SCHEDULER = "default-scheduler"
_KIND = "KubeSchedulerConfiguration"
_DEFAULT_WEIGHTS = {plugin.name: plugin.weight for plugin in PLUGINS} | dict.fromkeys(BUILT_IN, 0)


class _Weighted(Struct):
    name: str
    weight: Annotated[int, Meta(ge=0, lt=2**31)] = 0


class _Point(Struct):
    enabled: list[_Weighted] = []
    disabled: list[_Weighted] = []


class _PluginConfig(Struct):
    name: str
    args: Obj = {}


class _Profile(Struct, rename="camel"):
    scheduler_name: str = DEFAULT_SCHEDULER
    plugins: dict[str, _Point] = {}
    plugin_config: list[_PluginConfig] = []


class _Extender(Struct, rename="camel"):
    filter_verb: str = ""
    managed_resources: list[_Weighted] = []


class _Configuration(Struct):
    profiles: list[_Profile] = []
    extenders: list[_Extender] = []


class _CurvePoint(Struct):
    utilization: Annotated[int, Meta(ge=0, le=100)] = 0
    score: Annotated[int, Meta(ge=0, le=10)] = 0


class _Curve(Struct):
    shape: list[_CurvePoint] = []


class _Strategy(Struct, rename="camel"):
    type: Literal["LeastAllocated", "MostAllocated", "RequestedToCapacityRatio"] = "LeastAllocated"
    resources: list[_Weighted] = []
    requested_to_capacity_ratio: _Curve | None = None

    def __post_init__(self) -> None:
        shape = self.requested_to_capacity_ratio.shape if self.requested_to_capacity_ratio else []
        rising = all(a.utilization < b.utilization for a, b in pairwise(shape))
        if self.type == "RequestedToCapacityRatio" and not (shape and rising):
            raise ValueError("requestedToCapacityRatio.shape needs points whose utilization rises")


class _Spread(Struct, rename="camel"):
    topology_key: str
    max_skew: int


class _Args(Struct, rename="camel"):
    """The arguments that our plugins read, checked here so that they can read them plainly."""

    scoring_strategy: _Strategy | None = None
    resources: list[_Weighted] = []
    ignored_resources: list[str] = []
    ignored_resource_groups: list[str] = []
    hard_pod_affinity_weight: Annotated[int, Meta(ge=0, le=100)] = 1
    defaulting_type: Literal["System", "List"] = "System"
    default_constraints: list[_Spread] = []
    added_affinity: dict[str, Any] = {}


class Profile:
    def __init__(self, written: _Profile, extenders: list[_Extender]) -> None:
        self.name, self.extenders = written.scheduler_name, extenders
        self.args = {entry.name: entry.args for entry in written.plugin_config}
        everywhere = written.plugins.get("multiPoint", _Point())
        # Naming a default plugin again keeps its place, and resets its weight to the one given, or to 1.
        self._all = _enabled(_DEFAULT_WEIGHTS, everywhere) | {p.name: p.weight or 1 for p in everywhere.enabled}
        self._points = written.plugins
        self.filters = self._at("filter")
        self.weights = self._at("score")
        self.preempts = "DefaultPreemption" in self._at("postFilter")
        self.gates = "SchedulingGates" in self._at("preEnqueue")
        named = {plugin.name for point in written.plugins.values() for plugin in point.enabled}
        self.foreign = sorted(named - _DEFAULT_WEIGHTS.keys())

    def _at(self, name: str) -> dict[str, int]:
        """Plugins that are enabled at one extension point run ahead of those enabled everywhere."""
        point = self._points.get(name, _Point())
        own = {plugin.name: plugin.weight or 1 for plugin in point.enabled}
        return own | {plugin: weight for plugin, weight in _enabled(self._all, point).items() if plugin not in own}

    def unmodelled(self, pod: Pod, standing_in: list[str]) -> str:
        """What has a say in this pod's placement besides upstream's plugins and those named, if anything."""
        for name in self.foreign:
            if name not in standing_in:
                hint = "; the topology-aware option stands in for it" if name == "NodeResourceTopologyMatch" else ""
                return f"profile {self.name} runs the plugin {name}, which Stowplan does not model{hint}"
        for extender in self.extenders:
            managed = [resource.name for resource in extender.managed_resources]
            if extender.filter_verb and (not managed or any(name in pod.shape.requests for name in managed)):
                return "a scheduler extender filters this pod's nodes, and Stowplan cannot ask it"
        return ""


def _enabled(plugins: dict[str, int], point: _Point) -> dict[str, int]:
    disabled = {plugin.name for plugin in point.disabled}
    return {} if "*" in disabled else {name: weight for name, weight in plugins.items() if name not in disabled}


def read_profiles(configuration: Obj | None) -> dict[str, Profile]:
    """A configuration that names only other schedulers leaves the default one running beside them."""
    read = convert(configuration or {}, _Configuration, obj=_KIND)
    profiles = {DEFAULT_SCHEDULER: Profile(_Profile(), [] if read.profiles else read.extenders)}
    for index, written in enumerate(read.profiles):
        for position, entry in enumerate(written.plugin_config):
            if entry.name in _DEFAULT_WEIGHTS:
                convert(entry.args, _Args, obj=_KIND, field=f"profiles[{index}].pluginConfig[{position}].args")
        if any(earlier.scheduler_name == written.scheduler_name for earlier in read.profiles[:index]):
            field = f"profiles[{index}].schedulerName"
            raise InputError(f"two profiles are named {written.scheduler_name}", obj=_KIND, field=field)
        profiles[written.scheduler_name] = Profile(written, read.extenders)
    return profiles
