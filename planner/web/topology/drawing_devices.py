"""Devices in the drawing: on their PCIe roots, as cards, small chips, or cards with partitions."""

import re
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import TypeVar

from planner.kube.quantity import spoken_bytes
from planner.survey.node.results import NodeDevice
from planner.web.topology.marks import Marks
from planner.web.topology.svg import Panel, Piece, moved, panels, rect, stack, text, text_width, tiles

K = TypeVar("K", bound=Hashable)
_MOST_CARDS = {"gpu": 16, "nic": 4}
_CHIP_HEIGHT = 20
_PCI_ADDRESS = re.compile(r"[0-9a-f]{4}:([0-9a-f]{2}:[0-9a-f]{2}\.[0-9a-f])", re.I)


def grouped(devices: Iterable[NodeDevice], key: Callable[[NodeDevice], K]) -> dict[K, list[NodeDevice]]:
    groups: dict[K, list[NodeDevice]] = {}
    for device in devices:
        groups.setdefault(key(device), []).append(device)
    return groups


def draw_devices(marks: Marks, devices: list[NodeDevice], width: float) -> Piece:
    roots = grouped(devices, lambda device: device.pcie_root)
    loose = roots.pop("", [])
    boxes = [
        Panel("root", f"PCIe {root}", _inferred(on_root), partial(_kinds, marks, on_root))
        for root, on_root in sorted(roots.items())
    ]
    least = 330 if any(device.parent for device in devices) else 236
    return stack([panels(boxes, width, least), _kinds(marks, loose, width)])


def _inferred(devices: list[NodeDevice]) -> str:
    return "NUMA node inferred" if any(device.numa_inferred for device in devices) else ""


def _kinds(marks: Marks, devices: list[NodeDevice], width: float) -> Piece:
    kinds = grouped(devices, lambda device: (device.category != "gpu", device.driver))
    return stack(_kind(marks, kinds[key], width) for key in sorted(kinds))


def _kind(marks: Marks, devices: list[NodeDevice], width: float) -> Piece:
    """The devices of one driver or resource."""
    families = grouped((device for device in devices if device.parent), lambda device: device.parent)
    wholes = {device.name: device for device in devices if not device.parent}
    single = [device for name, device in wholes.items() if name not in families]
    as_cards = len(single) <= _MOST_CARDS.get(devices[0].category, 4) and (
        devices[0].source == "dra" or (devices[0].category == "gpu" and not devices[0].profile)
    )
    split = [partial(_family, marks, name, wholes.get(name), parts) for name, parts in families.items()]
    if as_cards:
        plain = tiles([partial(_card, marks, device) for device in single], width, 104, 300, 6)
    else:
        plain = _chips(marks, single, width)
    captioned = devices[0].source == "plugin" or not as_cards
    caption = _caption(devices, len(families) + len(single), width) if captioned else Piece(0, "")
    return stack([caption, tiles(split, width, 280, 540, 6), plain], 5)


def _caption(devices: list[NodeDevice], physical: int, width: float) -> Piece:
    free = sum(device.state == "free" for device in devices)
    count = f"{len(devices)}, use unknown" if devices[0].state == "unknown" else f"{free} of {len(devices)} free"
    if physical < len(devices):
        count += f" · shares of {physical}"
    elif devices[0].profile:
        count += f" · each a {devices[0].profile}"
    room = width - text_width(count, 10.5) - 10
    if room < min(text_width(devices[0].driver, 10.5, mono=True), 110):
        return Piece(27, text(devices[0].driver, 0, 10, 10.5, "id title", width) + text(count, 0, 24, 10.5, "quiet"))
    return Piece(13, text(devices[0].driver, 0, 10, 10.5, "id title", room) + text(count, width, 10, 10.5, "quiet end"))


def _hint(device: NodeDevice) -> str:
    lines = [
        f"{device.name} ({device.driver})",
        " · ".join(filter(None, (device.model, device.profile, _memory(device), device.pci_address))),
        ": ".join(filter(None, (device.state, device.reason))),
        *(device.pods or device.claims),
    ]
    return "\n".join(filter(None, lines))


def _memory(device: NodeDevice) -> str:
    return spoken_bytes(device.memory) if device.memory else ""


def _model(device: NodeDevice) -> str:
    return re.sub(r"^(NVIDIA|AMD|Intel) ", "", device.model) or (device.driver if device.source == "dra" else "")


def _status(device: NodeDevice) -> str:
    if device.state == "partial":
        return f"{device.used:.0%} used" if device.used else "partly used"
    if device.state in ("allocated", "proposed") and (holders := device.pods or device.claims):
        return holders[0].partition("/")[2] + (f" +{len(holders) - 1}" if len(holders) > 1 else "")
    return device.state


def _card(marks: Marks, device: NodeDevice, width: float) -> Piece:
    tag = marks.label(device.pods)
    room = width - 14
    tall = device.category == "gpu"
    height = 54 if tall else 38
    model = _model(device)
    if device.memory and text_width(f"{model} · {_memory(device)}", 10) <= room:
        model = " · ".join(filter(None, (model, _memory(device))))
    name = device.name if device.named else f"{'GPU' if tall else 'Device'} {device.name}"
    markup = marks.shape(device.state, 0, 0, width, height, 6)
    if device.state == "partial":
        markup += rect(7, height - 5, room * min(device.used, 1), 2.5, "filled", 1)
    markup += text(name, 7, 16, 11, "id strong", room - text_width(tag, 11) - 6)
    markup += text(tag, width - 7, 16, 11, "tag end")
    if tall:
        markup += text(model, 7, 31, 10, "soft", room)
    status = _status(device)
    if not tall and device.state == "free" and device.model:
        status = f"free · {model}"
    markup += text(status, 7, height - 8, 10, "soft", room)
    return Piece(height, marks.item(device.state, device.pods, _hint(device), markup))


def _short_names(devices: list[NodeDevice]) -> list[str]:
    """What tells each device from the others of its group."""
    if all(found := [_PCI_ADDRESS.fullmatch(device.name) for device in devices]):
        return [match[1] for match in found if match]
    names = [device.name for device in devices]
    if max(map(len, names)) <= 7:
        return names
    shared = re.sub(r"[^-_.:/]*$", "", names[0])
    while not all(name.startswith(shared) for name in names):
        shared = re.sub(r"[^-_.:/]*$", "", shared[:-1])
    return [name.removeprefix(shared)[:10] or name for name in names]


def _chips(marks: Marks, devices: list[NodeDevice], width: float, names: list[str] | None = None) -> Piece:
    if not devices:
        return Piece(0, "")
    names = names or [name if device.named else "" for name, device in zip(_short_names(devices), devices, strict=True)]
    least = max(text_width(name, 9.5, mono=True) for name in names) + 26
    return tiles(
        [partial(_chip, marks, *pair) for pair in zip(devices, names, strict=True)], width, least, least * 2, 3
    )


def _chip(marks: Marks, device: NodeDevice, name: str, width: float) -> Piece:
    tag = marks.label(device.pods)
    markup = marks.shape(device.state, 0, 0, width, _CHIP_HEIGHT, 4)
    if name:
        markup += text(name, 5, 13.5, 9.5, "id", width - text_width(tag, 9) - 8)
    markup += text(tag, width - 4 if name else width / 2, 13.5, 9.5, "tag end" if name else "tag middle")
    return Piece(_CHIP_HEIGHT, marks.item(device.state, device.pods, _hint(device), markup))


def _family(marks: Marks, name: str, whole: NodeDevice | None, parts: list[NodeDevice], width: float) -> Piece:
    """A physical device with its partitions or time-sliced shares."""
    room = width - 14
    shown = whole or parts[0]
    if all(part.slices for part in parts):
        inner = _slice_chart(marks, parts, room)
    else:
        names = [part.profile or part.name.removeprefix(name).lstrip("-:") or part.name for part in parts]
        inner = _chips(marks, parts, room, names)
    taken = sum(part.state in ("allocated", "proposed") for part in parts)
    status = _status(whole) if whole else f"{taken} of {len(parts)} taken"
    tag = marks.label(whole.pods) if whole else ""
    status, height = f"{status}  {tag}".strip(), inner.height + 45
    state = whole.state if whole and whole.state != "partial" else "free"
    model = " · ".join(filter(None, (_model(shown), _memory(whole) if whole else "")))
    card = marks.shape(state, 0, 0, width, height, 6)
    card += text(name, 7, 16, 11, "id strong", room - min(text_width(status, 10), room / 2) - 8)
    card += text(status, width - 7, 16, 10, "soft end", room / 2) + text(model, 7, 30, 10, "soft", room)
    holders = whole.pods if whole else []
    outer = marks.item(state, holders, _hint(whole) if whole else name, card)
    return Piece(height, outer + moved(inner.markup, 7, 38))


def _slice_chart(marks: Marks, parts: list[NodeDevice], width: float) -> Piece:
    """Each partition over the memory slices that it takes, so that overlaps and stranded slices show."""
    unit = (width + 3) / (max(part.slices[-1] for part in parts) + 1)
    rows: list[list[NodeDevice]] = []
    for part in sorted(parts, key=lambda part: (-len(part.slices), part.profile, part.slices)):
        if not rows or rows[-1][-1].profile != part.profile or rows[-1][-1].slices[-1] >= part.slices[0]:
            rows.append([])
        rows[-1].append(part)

    def placed(part: NodeDevice) -> str:
        span = (part.slices[-1] - part.slices[0] + 1) * unit - 3
        name = part.profile or part.name
        if text_width(name, 9.5, mono=True) + 24 > span:
            name = name.partition(".")[0]
        return moved(_chip(marks, part, name, span).markup, part.slices[0] * unit, 0)

    return stack((Piece(_CHIP_HEIGHT, "".join(map(placed, row))) for row in rows), 3)
