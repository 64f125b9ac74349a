"""The node annotations in which HAMi's and Volcano's device plugins list the devices that they share."""

import re
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import msgspec

REGISTER = re.compile(r"hami\.io/node-(.+-register|register-.+)|volcano\.sh/node-vgpu-register")


class Registered(msgspec.Struct):
    """One device, under the names of HAMi's JSON form."""

    count: int = 0  # shares
    devmem: int = 0  # MiB
    type: str = ""


class Register(NamedTuple):
    project: str
    devices: list[Registered]

    @property
    def shares(self) -> int:
        return sum(device.count for device in self.devices)


def registers(annotations: Mapping[str, str]) -> Iterator[Register]:
    """One that cannot be read is passed over, as its own scheduler does."""
    for key in filter(REGISTER.fullmatch, annotations):
        text = str(annotations[key]).strip()
        project = "HAMi" if key.startswith("hami") else "Volcano"
        try:
            if text.startswith("["):
                devices = msgspec.json.decode(text, type=list[Registered])
            else:
                devices = [_listed(entry.split(","), project) for entry in text.split(":") if entry]
        except (msgspec.DecodeError, ValueError, IndexError):
            continue
        if devices and all(device.count > 0 and device.devmem >= 0 for device in devices):
            yield Register(project, devices)


def _listed(fields: list[str], project: str) -> Registered:
    """An id, shares and memory; then HAMi's has cores; then the model."""
    return Registered(int(fields[1]), int(fields[2]), fields[4 if project == "HAMi" else 3])
