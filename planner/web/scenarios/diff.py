"""The lines by which two drafts differ."""

import difflib
from itertools import islice

SHOWN_LINES = 400
# difflib can take quadratic time, and this runs in a request.
LONGEST_COMPARED = 3000


def draft_diff(before: str, after: str) -> list[tuple[str, str]]:
    """(class, text) for each line, where the class is "added", "removed" or empty."""
    if before == after:
        return []
    old, new = before.splitlines(), after.splitlines()
    if max(len(old), len(new)) > LONGEST_COMPARED:
        return [("", "The drafts differ, and are too long to compare here.")]
    lines = list(islice(difflib.unified_diff(old, new, lineterm="", n=2), 3, 4 + SHOWN_LINES))
    shown = [({"+": "added", "-": "removed"}.get(line[0], ""), "…" if line[0] == "@" else line) for line in lines]
    return [*shown[:-1], ("", "… and more")] if len(lines) > SHOWN_LINES else shown
