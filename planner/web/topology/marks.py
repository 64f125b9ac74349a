"""How the drawing marks states and pods. A state has a pattern as well as a colour, and a pod has a letter."""

from collections.abc import Iterable
from string import ascii_uppercase

from planner.survey.node.results import NodeDetail
from planner.web.topology.svg import element, rect, tooltip

# Each pattern's tile size, angle and shape.
_PATTERNS = {
    "stripes": (6, 45, '<rect class="stripe" width="2.2" height="6"/>'),
    "hatch": (5, -45, '<rect class="hatch" width="1" height="5"/>'),
    "dots": (5, 45, '<circle class="hatch" cx="2.5" cy="2.5" r="0.8"/>'),
}
_PATTERN_OF = {"proposed": "stripes", "reserved": "hatch", "unavailable": "hatch", "unknown": "dots"}
_LETTERS = ascii_uppercase.replace("I", "").replace("O", "")  # they read as digits beside CPU ids


def pod_tags(node: NodeDetail) -> dict[str, str]:
    """Letters for the pods that hold CPUs, memory or devices. Running pods come first, so that a run renames few."""
    holders = [pod for pod in node.pods if pod.cpu_count or pod.memory or pod.devices or pod.state == "proposed"]
    return {pod.name: _letters(n) for n, pod in enumerate(sorted(holders, key=lambda pod: pod.state == "proposed"))}


def pod_keys(node: NodeDetail) -> dict[str, str]:
    """What ties a pod's shapes together for highlighting. Every pod has one."""
    return {pod.name: f"p{index}" for index, pod in enumerate(node.pods)}


def _letters(number: int) -> str:
    higher, digit = divmod(number, len(_LETTERS))
    return (_letters(higher - 1) if higher else "") + _LETTERS[digit]


class Marks:
    def __init__(self, node: NodeDetail, prefix: str) -> None:
        self.prefix = prefix  # ids must differ between the drawings of one page
        self.tags = pod_tags(node)
        self.keys = pod_keys(node)
        self.proposed = {pod.name for pod in node.pods if pod.state == "proposed"}
        self.has_cpu_holders = any(pod.cpus for pod in node.pods)
        self.states: set[str] = set()  # those drawn so far, for the legend

    def definitions(self) -> str:
        patterns = (
            element(
                "pattern",
                shape,
                id=f"{self.prefix}-{name}",
                width=size,
                height=size,
                patternUnits="userSpaceOnUse",
                patternTransform=f"rotate({angle})",
            )
            for name, (size, angle, shape) in _PATTERNS.items()
        )
        return element("defs", "".join(patterns))

    def shape(self, state: str, x: float, y: float, width: float, height: float, radius: float) -> str:
        self.states.add(state)
        pattern = _PATTERN_OF.get(state)
        texture = rect(x, y, width, height, radius=radius, fill=f"url(#{self.prefix}-{pattern})") if pattern else ""
        return rect(x, y, width, height, "face", radius) + texture

    def item(self, style: str, pods: Iterable[str], hint: str, markup: str, **attributes: object) -> str:
        """Something that is dimmed while another pod is pointed at."""
        keys = " ".join(self.keys[pod] for pod in pods if pod in self.keys)
        return element("g", tooltip(hint) + markup, style_=f"item {style}", data_pods=keys, **attributes)

    def label(self, pods: Iterable[str]) -> str:
        """Such as "A", or "+C" for a proposed pod."""
        tags = [
            ("+" if pod in self.proposed else "") + self.tags[pod] for pod in dict.fromkeys(pods) if pod in self.tags
        ]
        return " ".join(tags) if len(tags) < 3 else f"{tags[0]} …"
