"""What a page or a list shows of an answer first: its headline, and its verdict in a word or two."""

import re
from typing import Any, NamedTuple

from planner.engine.results import Answer
from planner.render.summary import drafted

_LINE = 120  # characters
# What is quoted or bracketed may hold a user's or a component's own full stops.
_SENTENCE = re.compile(r"""(?:"[^"]*"|`[^`]*`|“[^”]*”|\([^()]*\)|\b(?:e\.g|i\.e)\. |\S|(?<!\.)\s)+""")


class Banner(NamedTuple):
    headline: str
    line: str  # the next sentences, as many as fit on one line, and at least a clause
    rest: list[str]


def banner_of(summary: str) -> Banner:
    headline, *rest = _SENTENCE.findall(summary) or [""]
    line, rest = rest[:1], rest[1:]
    if line and len(line[0]) > _LINE and "; " in line[0][:_LINE]:
        clauses = line[0][:_LINE].rpartition("; ")[0]
        return Banner(headline, f"{clauses}…", [f"…{line[0][len(clauses) + 2 :]}", *rest])
    while rest and len(" ".join([*line, rest[0]])) <= _LINE:
        line.append(rest.pop(0))
    return Banner(headline, " ".join(line), rest)


def outcome_words(answer: Any) -> str:
    """For a simulation to which "fits" or "does not fit" is no answer. Otherwise nothing."""
    if not isinstance(answer, Answer) or answer.verdict == "unknown":
        return ""
    asked = drafted(answer)
    new = [each for each in asked if getattr(each, "origin", "draft") == "draft"]
    changes_hub = bool(answer.impact and answer.impact.changes)
    if answer.verdict == "fits":
        if answer.upgrade:
            return "completes"
        if new:
            return ""
        if asked:
            return "survives"
        return "absorbed" if changes_hub else ""
    if answer.blocked_evictions:
        return "blocked"
    if any(each.status == "stuck" and each.timeline[0].old for each in answer.rollouts):
        return "stuck"
    if any(job.drafted and job.status == "waiting" for job in answer.workloads):
        return "waits"
    if answer.pending_only:
        return "still pending"
    if any(each.status != "scheduled" for each in new):
        return ""
    if any(each.status != "scheduled" for each in asked):
        return "strands pods"
    return "leaves a shortfall" if changes_hub else ""
