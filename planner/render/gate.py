"""An answer as Markdown for a pull request's comment, and as JUnit for a CI report."""

import re
from typing import NamedTuple
from xml.etree import ElementTree

from planner.engine.wording import capitalised, printable
from planner.render.review import Effect
from planner.render.text import Table

# GitHub refuses a comment of more than 65,536 characters.
_MOST_ROWS = 40
_MOST_NOTES = 10
_LONGEST_CELL = 500
_LONGEST_TEXT = 15_000
_LONGEST_TABLE = 25_000


class Review(NamedTuple):
    title: str
    passes: bool
    verdict: str  # in the question's words; empty where the answer is no verdict
    summary: str
    effects: list[Effect]
    table: Table  # shown where there are no effects
    lines: list[str]  # a sentence each, after the table
    text: str  # the terminal's answer, folded away
    warnings: list[str]
    link: str = ""


def markdown(review: Review) -> str:
    if not review.verdict:
        mark = ""
    elif review.passes:
        mark = "✅ "
    elif review.verdict == "unknown":
        mark = "❓ "
    else:
        mark = "❌ "
    heading = f"Stowplan: {review.verdict}" if review.verdict else f"Stowplan: {review.title}"
    rows: list[list[object]] = [[each.subject, each.outcome, each.detail] for each in review.effects]
    warnings = [f"- ⚠️ {_escaped(warning)}" for warning in review.warnings[:_MOST_NOTES]]
    if more := len(review.warnings[_MOST_NOTES:]):
        warnings.append(f"- And {more:,} more warnings.")
    blocks = [
        f"### {mark}{_escaped(heading)}",
        _escaped(review.summary, 2000),
        _table(["what", "outcome", "detail"], rows) if rows else _table(*review.table),
        *map(_escaped, review.lines),
        "\n".join(warnings),
        f"<details><summary>The whole answer</summary>\n\n{_fenced(review.text)}\n\n</details>",
        f"[Open it in Stowplan](<{review.link}>)" if review.link else "",
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _escaped(text: object, longest: int = _LONGEST_CELL) -> str:
    """One line with no markup, and nothing that would mention someone or be taken for a GitLab quick action."""
    line = printable(" ".join(str(text).split()))
    line = line if len(line) <= longest else line[:longest] + "…"
    line = re.sub(r"[\\`*_\[\]<>|#&~$!]|^[-+/=]|(?<=:)/(?=/)", r"\\\g<0>", line)
    return line.replace("@", "@&#8203;")


def _table(header: list[str], rows: list[list[object]]) -> str:
    if not rows:
        return ""
    lines = [_row([capitalised(title) for title in header]), "|---" * len(header) + "|"]
    for row in rows[:_MOST_ROWS]:
        if sum(map(len, lines)) < _LONGEST_TABLE:
            lines.append(_row(row))
    left = len(rows) - len(lines[2:])
    return "\n".join(lines) + (f"\n\nAnd {left:,} more." if left else "")


def _row(cells: list[str] | list[object]) -> str:
    return f"| {' | '.join(map(_escaped, cells))} |"


def _fenced(text: str) -> str:
    shown = printable(text[:_LONGEST_TEXT]) + ("\n…" if text[_LONGEST_TEXT:] else "")
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", shown))])
    return f"{fence}text\n{shown}\n{fence}"


def junit(review: Review) -> str:
    """A case for the verdict and one for each effect. None fails unless the command does."""
    cases = [Effect(review.title, review.verdict, "\n\n".join([review.text, *review.warnings]), not review.passes)]
    cases += [effect._replace(bad=effect.bad and not review.passes) for effect in review.effects]
    totals = {"name": "stowplan", "tests": str(len(cases)), "failures": str(sum(case.bad for case in cases))}
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(root, "testsuite", totals | {"errors": "0", "skipped": "0"})
    for case in cases:
        first = case is cases[0]
        name = case.subject if first else f"{case.subject}: {case.outcome}"
        element = ElementTree.SubElement(suite, "testcase", classname="stowplan", name=printable(name), time="0")
        if case.bad:
            said = ElementTree.SubElement(
                element, "failure", message=printable(review.summary if first else case.detail)
            )
        else:
            said = ElementTree.SubElement(element, "system-out")
        said.text = printable(case.detail)
    ElementTree.indent(root)
    return ElementTree.tostring(root, "us-ascii", xml_declaration=True).decode() + "\n"
