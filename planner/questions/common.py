"""What every question's answer has."""

import msgspec

from planner.render.summary import Verdict

Table = tuple[list[str], list[list[object]]]  # a header and its rows


class Params(msgspec.Struct, forbid_unknown_fields=True, kw_only=True):
    pass


class Report(msgspec.Struct, kw_only=True):
    summary: str = ""  # the answer in a sentence or two
    verdict: Verdict = "fits"
    assumptions: list[str] = []
    warnings: list[str] = []

    def table(self) -> Table:
        """The answer's main list, for a terminal or a CSV file."""
        raise NotImplementedError
