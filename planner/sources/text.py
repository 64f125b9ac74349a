"""A file's bytes as UTF-8 with Unix line ends, without the lines that a terminal mixed into the data."""

import codecs
import logging
import re
import textwrap
from typing import TYPE_CHECKING

from planner.sources.listing import Data

if TYPE_CHECKING:
    from bs4.dammit import UnicodeDammit

logging.getLogger("bs4.dammit").setLevel(logging.ERROR)  # it warns of a file that is empty

_ENCODINGS = ["utf-8", "windows-1252", "latin-1"]  # after the one that a byte order mark names
# Whole characters, a megabyte at a time: as one string, a dump with one emoji would take four times its size.
_PIECE = re.compile(rb"(?s).{1,1048576}[\x80-\xff]*")
_COLOUR = re.compile(rb"\x1b\[[0-9;]*m")
# What kubectl, Helm, a shell and a chat window put beside the data. No key of an object starts like these.
_ASIDE = (
    rb"(?:Warning: |WARNING: |warning: |[WEI]\d{4} \d\d:\d\d|error: |Error from server|Error: |No resources found"
    rb"|Unable to connect|The connection to the server|Pulled: |Digest: |\$ |PS [A-Z/][^\n>]*> |```|//|\w+\.go:\d+: "
    rb"|\[?[-\w.]+@[-\w.]+[: ][^\n]*?[$#%](?=\s|\Z)|(?:kubectl|oc|cat) [^\n]*<<|EOF(?=\n|\Z))[^\n]*"
)
_LOGS = rb"==== START logs for [^\n]*(?s:.*?)(?:==== END logs for [^\n]*|\Z)"
_NOISE = rb"(" + _ASIDE + rb"|" + _LOGS + rb"|\xef\xbb\xbf)"
_FIRST_NOISE = re.compile(_NOISE)
_LATER_NOISE = re.compile(rb"\n(?=[^ -])" + _NOISE)
# Prompts and credential plugins say anything. Above the data, a line of several words that is no `key:` is not YAML.
_SENTENCE = rb"""(?![-#{"'&!*?]|\[\W|%[A-Z]|[^\s:]+ *:\s)\S+ [^\n]*"""
_PREAMBLE = re.compile(rb"(?:(?:" + _SENTENCE + rb")?\n){1,20}+(?=apiVersion: |kind: |---\s|\{)")
# Text copied out of a wiki or a script is indented as a whole, which YAML allows for all but its `---`.
_INDENTED_MARKER = re.compile(rb"\n*( +)\S(?s:.*?)\n\1---\s")


class Text:
    """`asides` are the lines that were taken out. Line numbers stay those of the user's file."""

    def __init__(self, name: str, data: Data, is_dump: bool = False) -> None:
        """A dump is read only for what a snapshot keeps."""
        self.name, self.is_dump = name, is_dump
        self.asides: list[str] = []
        data = _as_utf8(data)
        head = data[:65536]
        if b"\r" in head:
            data = data[:].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        if b"\x1b[" in head:
            data = _COLOUR.sub(b"", data)
        if _FIRST_NOISE.match(data) or _LATER_NOISE.search(data):
            data = _LATER_NOISE.sub(self._blank, b"\n" + data[:])[1:]
        if (preamble := _PREAMBLE.match(data[:65536])) and (lines := preamble[0].strip()):
            self.asides += filter(None, lines.decode(errors="replace").splitlines())
            data = b"\n" * preamble[0].count(b"\n") + data[preamble.end() :]
        if _INDENTED_MARKER.match(data[:65536]):
            data = textwrap.dedent(data[:].decode()).encode()
        self.data = data
        self.head = data[:65536]
        self._counted = (0, 1)

    def _blank(self, found: re.Match[bytes]) -> bytes:
        if not found[1].startswith((b"====", codecs.BOM_UTF8)):
            self.asides.append(found[1][:1000].decode(errors="replace"))
        return b"\n" * found[0].count(b"\n")

    def line_at(self, offset: int) -> int:
        """Counts on from the last offset asked about, so that a walk through the file is linear."""
        start, line = self._counted
        low, high = sorted((start, offset))
        between = sum(self.data[at : min(at + 2**24, high)].count(b"\n") for at in range(low, high, 2**24))
        self._counted = (offset, line + between if offset >= start else line - between)
        return self._counted[1]


def decode(data: Data) -> str:
    return _decoded(data).unicode_markup or ""


def _decoded(data: Data) -> "UnicodeDammit":
    from bs4.dammit import UnicodeDammit  # slow to import, and not every command reads a file

    return UnicodeDammit(data, user_encodings=_ENCODINGS)  # type: ignore[arg-type]


def _as_utf8(data: Data) -> Data:
    """A mapped file's pages can be given back as it is read, which a copy's cannot."""
    if all(_decoded(piece[0]).original_encoding == "utf-8" for piece in _PIECE.finditer(data)):
        return data
    return decode(data).encode()
