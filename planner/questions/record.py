"""The one record of a question. Its command, its REST route, its Plan form, its CSV and its exit code come from it."""

from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, Literal, NamedTuple

import msgspec

from planner.engine.results import Options, Progress
from planner.engine.wording import did_you_mean
from planner.engine.world import World
from planner.kube.errors import InputError
from planner.kube.kinds import Obj
from planner.questions.common import Judgement, Params
from planner.questions.inputs import PLACING, Input, option_inputs, param_inputs
from planner.render.text import Table

Noun = Literal["node", "pool", "zone"]
# The names of a snapshot's nodes, pools or zones. The server has them without loading the snapshot.
Names = Callable[[Noun], Collection[str]]


class Card(NamedTuple):
    """A question's place on the Plan page."""

    position: int
    hint: str
    icon: str
    button: str


class Question(msgspec.Struct, frozen=True, kw_only=True):
    """A module of this package offers one as QUESTION, and the module's name is the question's."""

    title: str
    help: str  # a line, an empty line, and a paragraph
    params: type[Params] = Params
    options: tuple[str, ...] = PLACING  # the fields of Options that it heeds
    # With "workload" the draft is what is asked about, so a saved shape or a running workload can stand for it.
    draft: Literal["none", "applied first", "workload", "one workload"] = "applied first"
    simulates: bool = True  # so that its answer says where the cluster is known to behave otherwise
    # Raises InputError for what can be refused before the work starts.
    check: Callable[[Any, list[Obj], Names], None] = lambda params, draft, names: None
    run: Callable[[World, list[Obj], Any, Options, Progress], Any]

    # A Reply, or else a struct with `summary` and `warnings` for which the next three are given.
    answer: type[Any]
    table: Callable[[Any], Table] = lambda answer: answer.table()
    text: Callable[[Any, Options], str] = lambda answer, options: answer.text()
    passes: Callable[[Any], bool] = lambda answer: not isinstance(answer, Judgement) or answer.verdict == "fits"

    # The name of one asking, from its parameters and the name of its workload. By default the title.
    phrase: Callable[[Any, str], str] | None = None
    verdict_words: Mapping[str, str] = {}  # where "fits" is not the word
    card: Card | None = None

    @property
    def about_workload(self) -> bool:
        return self.draft in ("workload", "one workload")

    @property
    def param_inputs(self) -> list[Input]:
        return param_inputs(self.params)

    @property
    def option_inputs(self) -> list[Input]:
        return option_inputs(self.options)


def require(names: Names, noun: Noun, wanted: Iterable[str]) -> None:
    """Refuse a name that the snapshot does not have."""
    wanted = [name for name in wanted if name]
    known = set(names(noun)) - {""} if wanted else set()
    for name in wanted:
        if name not in known:
            raise InputError(f"there is no {noun} {name}{_advice(noun, name, known)}")


def _advice(noun: Noun, name: str, known: set[str]) -> str:
    if noun != "node":
        return f"; the snapshot has {', '.join(sorted(known)[:20]) or 'none'}"
    return did_you_mean(name, known)
