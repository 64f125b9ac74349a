"""A node as nested boxes: sockets, NUMA nodes, cores, memory, PCIe roots and devices, with who holds what."""

import re
import zlib
from functools import cache, partial
from pathlib import Path

from django.contrib.staticfiles import finders
from django.utils.safestring import SafeString, mark_safe

from planner.kube.quantity import spoken, spoken_bytes
from planner.kube.topology.cpulist import format_cpu_list
from planner.survey.node.results import Gauge, NodeDetail, NodeDevice, NodePod, NumaZone, Thread
from planner.web.topology.drawing_devices import draw_devices, grouped
from planner.web.topology.marks import Marks, pod_keys
from planner.web.topology.svg import Panel, Piece, element, moved, panels, rect, safe, stack, text, text_width, tiles

# The page holds one layout for each width, and its stylesheet shows the one that fits.
WIDTHS = {"wide": 1100, "medium": 720, "narrow": 330}
_THREAD_HEIGHT = 17
_LEGEND = {
    "shared": "Shared CPU",
    "exclusive": "Exclusive CPU",
    "reserved": "Reserved for the system",
    "free": "Free",
    "allocated": "Allocated",
    "partial": "Partly used",
    "unavailable": "Unavailable",
    "unknown": "Use unknown",
    "proposed": "Proposed by this run",
}


def inline_drawings(node: NodeDetail) -> SafeString:
    """Every piece of user's text in it has been escaped by `svg`."""
    prefix = f"n{zlib.crc32(node.name.encode()):x}"
    drawings = []
    for name, width in WIDTHS.items():
        body = _body(node, Marks(node, f"{prefix}-{name}"), width)
        box = f"-1 -1 {width + 2} {body.height + 2:g}"
        label = f"The hardware of {node.name}, and which pod holds what"
        drawings.append(
            element("svg", body.markup, viewBox=box, style_=f"drawing {name}", role="group", aria_label=label)
        )
    return mark_safe("".join(drawings))


def drawing_file(node: NodeDetail, caption: str) -> str:
    """A file that needs nothing else. Pointing at a pod works in it too, without a script."""
    width = WIDTHS["wide"]
    head = Piece(
        22, text(node.name, 0, 16, 16, "id strong", width / 2) + text(caption, width, 16, 11, "quiet end", width / 2)
    )
    body = stack([head, _body(node, Marks(node, "node"), width)], 12)
    lit = ",".join(
        f'svg:has([data-pods~="{k}"]:is(:hover,:focus)) .item[data-pods~="{k}"]' for k in pod_keys(node).values()
    )
    hover = f"svg:has([data-pods]:is(:hover,:focus)) .item{{opacity:.25}}{lit}{{opacity:1}}" if lit else ""
    size = {"width": width + 40, "height": body.height + 40}
    content = (
        element("title", safe(node.name))
        + element("style", safe(_file_styles() + hover))
        + rect(0, 0, style="paper", **size)  # type: ignore[arg-type]
        + moved(body.markup, 20, 20)
    )
    box = f"0 0 {size['width']} {size['height']:g}"
    return element("svg", content, xmlns="http://www.w3.org/2000/svg", viewBox=box, style_="drawing", **size)


@cache
def _file_styles() -> str:
    """The drawing's stylesheet with the light theme's values written out, as image editors know no variables."""
    tokens, rules = (Path(str(finders.find(f"css/{name}.css"))).read_text("utf-8") for name in ("tokens", "drawing"))
    for name, value in re.findall(r"(--[\w-]+): (?:light-dark\((?=#))?(#\w+|[^;]+)", tokens):
        rules = rules.replace(f"var({name})", value)
    return " ".join(re.sub(r"/\*.*?\*/", "", rules, flags=re.S).split())


def _body(node: NodeDetail, marks: Marks, width: float) -> Piece:
    totals = [meter for meter in node.resources if meter.resource in ("cpu", "memory") and not node.pods_hidden]
    bars = tiles([partial(_bar, marks, meter, "requested") for meter in totals], width, 300, gap=16)
    hardware = _hardware(node, marks, width)
    body = stack([bars, hardware, _pods(node, marks, width), _legend(marks, width)], 14)
    return Piece(body.height, marks.definitions() + body.markup)


def _hardware(node: NodeDetail, marks: Marks, width: float) -> Piece:
    places = grouped(node.devices, lambda device: tuple(device.numa))
    zones = {zone.id: zone for zone in node.topology.zones} if node.topology else {}
    for place in places:
        if len(place) == 1:
            zones.setdefault(place[0], NumaZone(place[0], [], [], [], []))
    stray = zones.pop(None, None)
    sockets: dict[int | None, list[Panel]] = {}
    for number, zone in sorted(zones.items(), key=lambda item: item[0] or 0):
        devices = places.get((number or 0,), [])
        if zone.cores or zone.meters or devices:
            socket = zone.sockets[0] if len(zone.sockets) == 1 else None
            sockets.setdefault(socket, []).append(_zone(marks, f"NUMA {number}", "zone", zone, devices))
    unhoused = sockets.pop(None, [])
    housed = [
        Panel("socket", f"Socket {socket}", "", partial(panels, inside, least=245))
        for socket, inside in sorted(sockets.items(), key=lambda item: item[0] or 0)
    ]
    others = [
        Panel("zone wide", f"NUMA {format_cpu_list(place)}", "local to each", partial(draw_devices, marks, devices))
        for place, devices in sorted(places.items())
        if len(place) > 1
    ]
    if stray or () in places:
        nowhere = stray or NumaZone(None, [], [], [], [])
        others.append(_zone(marks, "Unknown locality", "zone dashed", nowhere, places.get((), [])))
    if node.attached_devices:
        others.append(Panel("zone dashed", "Network-attached", "", partial(draw_devices, marks, node.attached_devices)))
    return stack([panels(housed, width, 340), panels(unhoused, width, 265), panels(others, width, 340)])


def _zone(marks: Marks, title: str, style: str, zone: NumaZone, devices: list[NodeDevice]) -> Panel:
    cpus = next((meter for meter in zone.meters if meter.resource == "cpu"), None)
    threads = sum(map(len, zone.cores))
    aside = f"{threads} CPUs" if threads else ""
    if cpus and threads:
        aside = f"{cpus.free // 1000} of {cpus.total // 1000} CPUs free"
    if len(zone.sockets) > 1:
        aside = f"sockets {format_cpu_list(zone.sockets)} · {aside}"
    if zone.installed_memory and not any(meter.resource == "memory" for meter in zone.meters):
        aside = " · ".join(filter(None, (aside, spoken_bytes(zone.installed_memory))))

    def contents(width: float) -> Piece:
        cores = tiles([partial(_core, marks, core) for core in zone.cores], width, 25, 58, 3)
        meters = [meter for meter in zone.meters if meter is not cpus or not threads]
        bars = tiles([partial(_bar, marks, meter, "pinned") for meter in meters], width, 220, gap=10)
        return stack([cores, bars, draw_devices(marks, devices, width)], 10)

    hint = f"Distances: {', '.join(map(str, zone.distances))}" if zone.distances else ""
    return Panel(style, title, aside, contents, hint)


def _core(marks: Marks, threads: list[Thread], width: float) -> Piece:
    """Its threads, one above the other, over the letters of the pods that hold them."""
    parts = []
    for index, thread in enumerate(threads):
        top = index * (_THREAD_HEIGHT + 1)
        holder = "/".join(filter(None, (thread.pod, thread.container)))
        hint = f"CPU {thread.id}: {thread.state}" + (f"\n{holder}" if holder else "")
        markup = marks.shape(thread.state, 0, top, width, _THREAD_HEIGHT, 3)
        markup += text(str(thread.id), width / 2, top + 12, 9.5, "id middle")
        parts.append(marks.item(thread.state, [thread.pod], hint, markup))
    height = len(threads) * (_THREAD_HEIGHT + 1) - 1
    pods = [thread.pod for thread in threads if thread.pod]
    if not (tag := marks.label(pods)):
        return Piece(height + (12 if marks.has_cpu_holders else 2), "".join(parts))
    style = "letter new" if marks.proposed.intersection(pods) else "letter"
    parts.append(marks.item(style, dict.fromkeys(pods), "", text(tag, width / 2, height + 10.5, 9.5, "tag middle")))
    return Piece(height + 12, "".join(parts))


def _bar(marks: Marks, meter: Gauge, use: str, width: float) -> Piece:
    name = {"cpu": "CPU", "memory": "Memory"}.get(meter.resource, meter.resource.replace("hugepages-", "Hugepages "))
    if use == "requested":
        name = f"{name} requested"
        amounts = f"{_part(meter, meter.used + meter.proposed)} of"
    else:
        amounts = f"{_part(meter, meter.free)} of"
    amounts += f" {spoken(meter.resource, meter.total)}" + ("" if use == "requested" else " free")
    markup = text(name, 0, 10, 10.5, "title", width - text_width(amounts, 10.5))
    markup += text(amounts, width, 10, 10.5, "quiet end") + rect(0, 15, width, 13, "track", 3)
    scale = width / max(meter.total, meter.used + meter.proposed, 1)
    left = 0.0
    for share in meter.shares:
        state = "proposed" if share.proposed else "allocated"
        span = share.amount * scale
        tag = marks.label([share.pod])
        segment = marks.shape(state if share.proposed else "", left, 15, max(span - 1, 0.8), 13, min(span / 4, 2.5))
        if text_width(tag, 9) + 5 < span:
            segment += text(tag, left + span / 2, 25, 9, "tag middle")
        hint = f"{share.pod or 'Taken'}: {spoken(meter.resource, share.amount)} {use}"
        markup += marks.item(f"{state} solid", [share.pod], hint, segment)
        left += span
    return Piece(28, markup)


def _part(meter: Gauge, amount: int) -> str:
    """An amount without its unit, where the total that follows has the same one."""
    number, _, unit = spoken(meter.resource, amount).partition(" ")
    same = meter.resource == "cpu" or not amount or spoken(meter.resource, meter.total).endswith(f" {unit}")
    return number if same else f"{number} {unit}"


def _pods(node: NodeDetail, marks: Marks, width: float) -> Piece:
    by_name = {pod.name: pod for pod in node.pods}
    return tiles([partial(_pod, marks, by_name[name]) for name in marks.tags], width, 250, 364, 6)


def _pod(marks: Marks, pod: NodePod, width: float) -> Piece:
    state = "proposed" if pod.state == "proposed" else "allocated"
    tag = marks.label([pod.name])
    facts = [
        spoken("cpu", pod.cpu_count * 1000) if pod.cpu_count else "",
        f"NUMA {format_cpu_list(pod.numa)}" if pod.numa else "",
        ", ".join(pod.devices) if len(pod.devices) < (2 if pod.cpu_count else 3) else f"{len(pod.devices)} devices",
    ]
    summary = " · ".join(filter(None, facts)) or "shared CPUs"
    room = width - 46
    markup = rect(0, 0, width, 38, "plate", 6)
    badge = marks.shape("proposed" if state == "proposed" else "", 7, 7, 26, 24, 5) + text(
        tag, 20, 23, 11, "tag middle"
    )
    markup += element("g", badge, style_=f"{state} solid") + text(pod.name, 40, 16, 10.5, "id strong", room)
    markup += text(
        f"⚠ {pod.misaligned}" if pod.misaligned else summary, 40, 30, 10, "warning" if pod.misaligned else "quiet", room
    )
    hint = "\n".join(filter(None, (pod.name, summary, pod.misaligned)))
    return Piece(
        38, marks.item("pod", [pod.name], hint, markup, tabindex=0, role="button", aria_label=f"{tag}: {hint}")
    )


def _legend(marks: Marks, width: float) -> Piece:
    x, y, parts = 0.0, 0.0, []
    for state, name in _LEGEND.items():
        if state in marks.states:
            span = text_width(name, 10.5) + 36
            x, y = (0.0, y + 19) if x and x + span - 14 > width else (x, y)
            parts.append(element("g", marks.shape(state, x, y, 18, 12, 3), style_=state))
            parts.append(text(name, x + 23, y + 10, 10.5, "quiet"))
            x += span
    return Piece(y + 13 if parts else 0, "".join(parts))
