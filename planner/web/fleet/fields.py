"""Form fields for labels, selectors and taints, written as kubectl takes them."""

import re
from typing import Any

from django import forms

from planner.engine.fleet.schema import EFFECTS, LabelSelector
from planner.engine.fleet.selecting import is_label_key, is_label_value, is_object_name
from planner.kube import quantity
from planner.kube.errors import InputError
from planner.kube.kinds import Obj

_TERM = re.compile(r"(?:[^,\n(]|\([^()]*\)?)+")
_SET_TERM = re.compile(r"(\S+)\s+(in|notin)\s*\((.*)\)")
_EQUALITY = re.compile(r"([^\s!=]+)\s*(!=|==?)\s*(\S*)")
_TAINT = re.compile(r"([^=:]+)(?:=([^:]*))?(?::(\w+))?")


def _terms(text: str) -> list[str]:
    return [term.strip() for term in _TERM.findall(text) if term.strip()]


def _check_label(key: str, *values: str) -> None:
    if not is_label_key(key):
        raise forms.ValidationError(f"{key!r:.80} is not a key such as region or example.com/tier.")
    for value in values:
        if not is_label_value(value):
            raise forms.ValidationError(f"{value!r:.80} is not a label value: use letters, digits, '-', '_' and '.'.")


class MonoField(forms.CharField):
    """Text in the identifier font. With `rows` it has several lines; `suggest` is the id of a datalist."""

    def __init__(self, *, placeholder: str = "", rows: int = 0, suggest: str = "", **kwargs: Any) -> None:
        attrs = {"class": "mono", "placeholder": placeholder, "spellcheck": "false", "autocomplete": "off"}
        widget: forms.Widget = forms.TextInput(attrs | ({"list": suggest} if suggest else {}))
        if rows:
            widget = forms.Textarea(attrs | {"rows": rows})
        kwargs.setdefault("max_length", 20_000)
        super().__init__(widget=widget, **kwargs)


class NameField(MonoField):
    def validate(self, value: str) -> None:
        super().validate(value)
        if value and not is_object_name(value):
            raise forms.ValidationError(
                "Use lowercase letters, digits, '-' and '.', with a letter or digit at each end."
            )


class QuantityField(MonoField):
    def validate(self, value: str) -> None:
        try:
            quantity.parse(value or "0")
        except InputError as error:
            raise forms.ValidationError(error.message) from None


class LabelsField(MonoField):
    """key=value pairs, apart by commas or lines."""

    def clean(self, value: Any) -> dict[str, str]:
        labels = {}
        for term in _terms(super().clean(value)):
            key, _, text = (part.strip() for part in term.partition("="))
            _check_label(key, text)
            labels[key] = text
        return labels

    @staticmethod
    def show(labels: dict[str, str]) -> str:
        return "\n".join(f"{key}={value}" for key, value in labels.items())


class SelectorField(MonoField):
    """What `kubectl get -l` takes. It cleans to matchExpressions."""

    def clean(self, value: Any) -> list[Obj]:
        return [self._expression(term) for term in _terms(super().clean(value))]

    @staticmethod
    def show(selector: LabelSelector) -> str:
        written = {"In": "{} in ({})", "NotIn": "{} notin ({})", "Exists": "{}", "DoesNotExist": "!{}"}
        terms = [f"{key}={value}" for key, value in selector.match_labels.items()]
        for each in selector.match_expressions:
            # An operator that does not exist gives a term that the field refuses.
            terms.append(written.get(each.operator, "{} ? ({})").format(each.key, ", ".join(each.values)))
        return ", ".join(terms)

    @staticmethod
    def _expression(term: str) -> Obj:
        values: list[str] = []
        if found := _SET_TERM.fullmatch(term):
            key = found[1]
            operator = "In" if found[2] == "in" else "NotIn"
            values = [each.strip() for each in found[3].split(",")]
        elif found := _EQUALITY.fullmatch(term):
            key = found[1]
            operator = "NotIn" if found[2] == "!=" else "In"
            values = [found[3]]
        elif " " in term or "(" in term:
            raise forms.ValidationError(f"Write {term!r:.80} as key=value, key!=value, key in (a, b), key or !key.")
        else:
            key = term.removeprefix("!")
            operator = "DoesNotExist" if term.startswith("!") else "Exists"
        _check_label(key, *values)
        return {"key": key, "operator": operator} | ({"values": values} if values else {})


class TaintsField(MonoField):
    """key=value:Effect, apart by commas or lines. The value is optional, and the effect defaults to NoSelect."""

    def clean(self, value: Any) -> list[Obj]:
        taints = []
        for term in _terms(super().clean(value)):
            found = _TAINT.fullmatch(term)
            if not found or (found[3] or EFFECTS[0]) not in EFFECTS:
                raise forms.ValidationError(
                    f"Write {term!r:.80} as key=value:Effect, with one of {', '.join(EFFECTS)}."
                )
            _check_label(found[1])
            taints.append(
                {"key": found[1], "effect": found[3] or EFFECTS[0]} | ({"value": found[2]} if found[2] else {})
            )
        return taints
