"""The fast way to read a piece of a large YAML file, taken only where it gives what `yaml_loader` would."""

import re
from typing import Any

from planner.sources import limits

_WORDS = rb"[yYnN~=]|<<|[yY]es|YES|[nN]o|NO|[oO]n|ON|[oO]ff|OFF|[tT]rue|TRUE|[fF]alse|FALSE|[nN]ull|NULL"
_NUMBER = (
    rb"(?!(?:0|-?[1-9]\d{0,17})\n)[-+]?"  # plain integers are safe
    rb"(?:[\d_]*+\.?[\d_]*+(?:[eE][-+_\d]+)?|0[oOxXbB]\w+|[\d_]++(?::\d+)+\.?[\d_]*|\.[iInN]\w\w)"
)
# ryaml reads YAML 1.1 scalars, which are not quite kubectl's, and it bounds neither aliases nor depth.
_RISKY_VALUE = re.compile(
    rb" (?=[-+.\d&*!?\[{yYnN=<])(?<=[-: ] )"
    rb"(?:[&*!?]|\[(?!\])|\{(?!\})|- +- |\d{4}-\d\d?-\d\d?[Tt\s]|(?:[yYnN=]|<<|" + _NUMBER + rb")[ ]*(?:\n| #))"
)
_RISKY_KEY = re.compile(rb"\n[ -]*+(?:[&*!?\[{]|(?:" + _WORDS + rb"|[+._\d][-+.:\w ]*?) *:\s)")
_TOO_INDENTED = b" " * (limits.NESTING // 2)


def load_quickly(data: bytes) -> list[Any] | None:
    """The one document in `data`, or None if it needs the careful loader."""
    lines = b"\n" + data + b"\n"
    if _TOO_INDENTED in data or b"\t" in data or lines.count(b"\nkind:") > 1 or lines.count(b"\nmetadata:") > 1:
        return None
    if _RISKY_KEY.search(lines) or _RISKY_VALUE.search(lines):
        return None
    import ryaml

    try:
        return [ryaml.loads(data.decode())]
    except Exception:  # the careful loader says what is wrong, and where
        return None
