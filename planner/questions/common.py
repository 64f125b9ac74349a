"""What the parameters and answers of questions are made from."""

from collections.abc import Iterable

import msgspec

from planner.engine.wording import listed
from planner.render.text import Table, note_lines, shortened
from planner.render.verdict import Verdict


class Params(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    pass


class Reply(msgspec.Struct, kw_only=True):
    """An answer that is neither a yes nor a no."""

    summary: str = ""  # the answer in a sentence or two
    assumptions: list[str] = []
    warnings: list[str] = []

    def table(self) -> Table:
        """The answer's main list, for a terminal or a CSV file."""
        raise NotImplementedError

    def details(self) -> Iterable[str]:
        """Paragraphs that follow the table in a terminal."""
        return ()

    def text(self) -> str:
        notes = note_lines(self.assumptions)
        return "\n\n".join(filter(None, [self.summary, shortened(*self.table()), *self.details(), notes]))


class Judgement(Reply, kw_only=True):
    verdict: Verdict = "fits"

    def doubt(self, subjects: list[str]) -> None:
        """A yes does not stand while the pods of these drafted objects are unknown."""
        if subjects:
            self.doubt_because(f"Stowplan cannot tell all that {listed(subjects)} needs")

    def doubt_because(self, reason: str) -> None:
        if self.verdict == "fits":
            self.verdict = "unknown"
            self.summary = f"Unknown, as {reason}. Otherwise: {self.summary}"
