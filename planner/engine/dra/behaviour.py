"""Where Kubernetes releases allocate devices differently."""

from typing import NamedTuple

from planner.kube.versions import Version


class Behaviour(NamedTuple):
    admin_holds: bool  # an allocation with admin access keeps the device from later claims
    admin_excludes: bool  # within one pod, admin access and other requests do not get the same device
    all_is_loose: bool  # allocationMode All ignores the class, and passes over devices in use
    all_is_final: bool  # the search does not go back past an All request
    all_fails_loudly: bool  # and a dead end after one is an error
    all_lingers: bool  # an All request that fails part of the way keeps the devices that it had taken
    all_needs_one: bool
    mixes_alternatives: bool  # an alternative that asks for all devices is confused with those before it
    checks_pools: bool  # a pool with a repeated device name is invalid
    miscounts_slices: bool  # a pool with slices of an older generation can seem incomplete
    whole_pools: bool  # a pool is judged with all of its slices, and skipped if incomplete or invalid
    repeats_shared: bool  # one request may get the same shareable device several times
    probes_slot: bool  # a request's nth device is refused unless its slice's nth device has room too
    leaks_counters: bool  # a partition that a taint or constraint turns down keeps its counters for that search
    forgets_distinct: bool  # distinctAttribute remembers only the latest device of each request
    distinct_by_device: bool  # distinctAttribute compares devices, not their values
    orders_picks: bool  # the search tries combinations rather than every ordering
    scores_alternatives: bool
    names_failed_device: bool  # a CEL error says on which device
    crashes_on_all_with_counters: bool  # until a patch release
    most_consumers: int

    @classmethod
    def of(cls, version: Version) -> "Behaviour":
        minor = version[1]
        return cls(
            admin_holds=minor == 31,
            admin_excludes=minor >= 34,
            all_is_loose=minor == 31,
            all_is_final=minor <= 32,
            all_fails_loudly=minor == 31,
            all_lingers=minor == 33,
            all_needs_one=minor >= 33,
            mixes_alternatives=minor <= 35,
            checks_pools=minor >= 32,
            miscounts_slices=minor == 31,
            whole_pools=minor >= 35,
            repeats_shared=minor <= 35,
            probes_slot=minor == 34,
            leaks_counters=34 <= minor <= 36,
            forgets_distinct=minor <= 36,
            distinct_by_device=minor == 34,
            orders_picks=minor >= 36,
            scores_alternatives=minor >= 35,
            names_failed_device=minor >= 37,
            crashes_on_all_with_counters=minor in (35, 36),
            most_consumers=256 if minor >= 32 else 32,
        )
