"""The kinds of node that may be added: a copy of one in the cluster, or hardware that it does not have."""

from typing import Annotated

import msgspec
from msgspec import Meta

from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.kube.typed import convert
from planner.questions.common import Params
from planner.questions.hardware import NodeDesign, check_hardware
from planner.questions.inputs import Flag, read_document
from planner.questions.record import Names

MOST_CANDIDATES = 24


class Candidate(Params):
    """A node or a pool to copy, or hardware that the cluster does not have."""

    like: str = ""
    hardware: NodeDesign | None = None
    price: Annotated[float, Meta(gt=0, le=1e12)] | None = None

    @property
    def name(self) -> str:
        return self.hardware.name if self.hardware else self.like


def _copy_of(text: str) -> list[Obj]:
    name, priced, price = text.partition("=")
    try:
        return [{"like": name, "price": float(price) if priced else None}]
    except ValueError:
        raise InputError(f"{price!r} is not a price; write NODE=12.5") from None


def _described_in(path: str) -> list[Obj]:
    written = read_document(path)
    entries = written if isinstance(written, list) else [written]
    candidates = []
    for entry in entries:
        price = entry.pop("price", None) if isinstance(entry, dict) else None
        try:
            candidates.append({"hardware": msgspec.to_builtins(convert(entry, NodeDesign)), "price": price})
        except InputError as error:
            raise error.within(source=path) from None
    return candidates


Candidates = Annotated[
    list[Candidate],
    Meta(max_length=MOST_CANDIDATES, description="What may be added. Give a price for each, or for none."),
    Flag("--like", "NODE_OR_POOL[=PRICE]", "A node that may be copied, or a pool that may grow.", _copy_of),
    Flag("--hardware", "FILE", "A node that you do not own yet, or a list of them, in YAML or JSON.", _described_in),
]


def check_candidates(candidates: list[Candidate], names: Names) -> None:
    is_node = set(names("node")).__contains__
    for index, candidate in enumerate(candidates):
        try:
            if bool(candidate.like) == bool(candidate.hardware):
                raise InputError("give either the name of a node or a pool, or hardware")
            if (candidate.price is None) != (candidates[0].price is None):
                raise InputError("give a price for every candidate, or for none", field="price")
            if candidate.name in (earlier.name for earlier in candidates[:index]):
                raise InputError(f"{candidate.name} is listed twice")
            if candidate.hardware:
                check_hardware(candidate.hardware, is_node)
            elif not is_node(candidate.like) and candidate.like not in names("pool"):
                raise InputError(f"there is no Node {candidate.like}, and no pool of that name", field="like")
        except InputError as error:
            raise error.within(field=f"candidates[{index}]") from None
