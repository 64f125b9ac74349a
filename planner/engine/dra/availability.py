"""Which devices could be handed out now, over the whole cluster."""

import numpy as np

from planner.engine.dra.hardware import DeviceMask
from planner.engine.dra.state import Devices
from planner.kube.devices.capacity import consumption, has_room
from planner.kube.devices.claims import Option


def free_devices(devices: Devices, option: Option | None = None) -> DeviceMask:
    """Not taken, not overlapped by a partition in use, and with room for the option (without one, with any room)."""
    hardware = devices.hardware
    busy = 0
    for pool, usage in zip(hardware.pools, devices.ledger.usage, strict=True):
        if not usage.taken and not usage.shares:
            continue
        bits = 0 if option and option.admin else usage.taken
        for position, amounts in usage.shares:
            capacities = pool.devices[position].capacities
            wanted = consumption(capacities, option.capacity) if option else tuple((c.name, 1) for c in capacities)
            if wanted is None or not has_room(capacities, dict(amounts), wanted):
                bits |= 1 << position
        if pool.has_counters:
            shared = dict(usage.shares)
            for position in pool.counters.blocked(usage.in_use):
                bits |= (position not in shared) << position
        busy |= bits << pool.start
    packed = np.frombuffer(busy.to_bytes(len(hardware.devices) // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=len(hardware.devices), bitorder="little") == 0
