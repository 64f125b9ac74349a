"""Small pieces of English for answers."""

from collections.abc import Iterable
from datetime import timedelta
from difflib import get_close_matches

_SINGULAR = {"are": "is", "have": "has", "do": "does", "were": "was"}
_PLURALS = {"copy": "copies"}
_MODALS = ("would", "cannot", "can", "could", "may", "must")


def plural(noun: str, number: int) -> str:
    return noun if number == 1 else _PLURALS.get(noun, f"{noun}s")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {plural(noun, number)}"


def listed(names: Iterable[str], most: int = 3, of: int = 0) -> str:
    """ "a", "a and b", "a, b, c and 4 more". `of` is how many there are, if only the first few are given."""
    parts = list(names)
    if (count := of or len(parts)) > most + 1:
        parts[most:] = [f"{count - most:,} more"]
    return " and ".join(filter(None, (", ".join(parts[:-1]), *parts[-1:])))


def agreeing(clause: str, number: int) -> str:
    """A clause written for a plural subject ("lack their NIC"), to follow a subject of this number."""
    if number != 1:
        return clause
    verb, _, rest = clause.partition(" ")
    if verb not in _MODALS:
        verb = _SINGULAR.get(verb) or verb + ("es" if verb.endswith(("ch", "sh", "s")) else "s")
    words = [{"their": "its", "them": "it", "they": "it"}.get(word, word) for word in rest.split()]
    return " ".join([verb, *words])


def did_you_mean(name: str, known: Iterable[str], cutoff: float = 0.6) -> str:
    """To follow a message about a name that is not known. Empty if none is near it."""
    near = get_close_matches(name, list(known), 1, cutoff)
    return f"; did you mean {near[0]}?" if near else ""


def capitalised(text: str) -> str:
    """Unlike `str.capitalize`, it leaves the other letters alone."""
    return text[:1].upper() + text[1:]


def sentence(text: str) -> str:
    return capitalised(text) + ("" if text.endswith((".", "?")) else ".")


def printable(text: str) -> str:
    """Without control characters, which would steer a terminal and which XML cannot hold."""
    return text if text.isprintable() else "".join(c if c.isprintable() or c == "\n" else "?" for c in text)


def spoken_time(span: timedelta) -> str:
    """In its largest unit that gives at least two: "90 minutes", "3 days"."""
    seconds = max(int(span.total_seconds()), 0)
    for unit, size in (("day", 86_400), ("hour", 3_600), ("minute", 60)):
        if seconds >= 2 * size or seconds == size:
            return counted(seconds // size, unit)
    return counted(seconds, "second")
