"""Linux CPU lists such as "0-3,8,10-11"."""

import re
from collections.abc import Iterable

from planner.kube.errors import InputError

MOST_CPUS = 8192  # the kernel's own ceiling
_SPAN = re.compile(r"(\d{1,9})(?:-(\d{1,9}))?", re.A)


def parse_cpu_list(text: str) -> frozenset[int]:
    if not text.strip():
        return frozenset()
    bits = 0
    for part in text.split(","):
        span = _SPAN.fullmatch(part.strip())
        if not span:
            raise InputError(f"{part.strip()!r:.40} is not a CPU or a range of CPUs; write a list such as 0-3,8")
        first, last = int(span[1]), int(span[2] or span[1])
        if last < first:
            raise InputError(f"the range {span[0]} runs backwards")
        if last >= MOST_CPUS:
            raise InputError(f"CPU {last} is beyond the {MOST_CPUS} that Linux supports")
        bits |= (2 << last) - (1 << first)
    return frozenset(cpu for cpu in range(bits.bit_length()) if bits >> cpu & 1)


def format_cpu_list(cpus: Iterable[int]) -> str:
    spans: list[list[int]] = []
    for cpu in sorted(set(cpus)):
        if spans and spans[-1][1] == cpu - 1:
            spans[-1][1] = cpu
        else:
            spans.append([cpu, cpu])
    return ",".join(str(first) if first == last else f"{first}-{last}" for first, last in spans)
