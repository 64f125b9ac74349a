"""What the Plan page's forms are made of."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from decimal import Decimal
from typing import Any

from django import forms

from planner.engine.money import PriceList
from planner.inventory.models import Snapshot
from planner.kube import names, quantity
from planner.kube.errors import InputError
from planner.kube.kinds import Obj

EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")


class Invalid(Exception):
    """A section has recorded what is wrong with it."""


class Section(forms.Form):
    """Some of the page's fields. All show what was typed, but only those that a question reads are judged."""

    use_required_attribute = False

    def __init__(self, snapshot: Snapshot, given: Mapping[str, str], posted: bool = False) -> None:
        super().__init__()
        self.snapshot, self.given = snapshot, given
        self.prepare()
        self.values: dict[str, str] = {}
        for name, field in self.fields.items():
            unticked = posted and isinstance(field, forms.BooleanField)
            self.values[name] = value = given.get(name, "" if unticked or field.initial is None else str(field.initial))
            # Or the browser would show the first choice, and ask about that.
            if isinstance(field, forms.ChoiceField) and value and not field.valid_value(value):
                field.widget.choices = [*field.widget.choices, (value, f"{value} (not available)")]
        self.initial = self.values

    def prepare(self) -> None:
        """Set the choices and defaults that depend on the snapshot."""

    def offer(self, name: str, choices: Iterable[tuple[str, str]]) -> None:
        """The first choice is the default."""
        field: Any = self.fields[name]
        field.choices = listed = list(choices)
        field.initial = listed[0][0] if listed else None

    def read(self, *needed: str) -> dict[str, Any]:
        """The cleaned values, or Invalid. With names, only those fields are judged."""
        self.data, self.is_bound = self.values, True
        if needed:
            for name in set(self.errors).difference(needed):
                del self.errors[name]
        if self.errors:
            raise Invalid
        return self.cleaned_data

    def refuse(self, name: str | None, message: str) -> Invalid:
        self.add_error(name, message)
        return Invalid()

    def mark(self, name: str, message: str) -> None:
        """Show a mistake that was found after the form was sent."""
        with suppress(Invalid):
            self.read(name)
        self.add_error(name, message)

    @contextmanager
    def blaming(self, name: str | None) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            raise self.refuse(name, str(error)) from None


def text_input(placeholder: str = "", options: str = "", search: str = "") -> forms.TextInput:
    """`options` is the id of a datalist; with `search`, the page fills one from the server as the user types."""
    given = {"placeholder": placeholder, "list": options or (search and f"found-{search}"), "data-search": search}
    plain = {"class": "mono", "autocomplete": "off", "spellcheck": "false", "autocapitalize": "off"}
    return forms.TextInput(plain | {name: value for name, value in given.items() if value})


def text(label: str, placeholder: str = "", *, options: str = "", search: str = "", **more: Any) -> forms.CharField:
    more.setdefault("max_length", 600)
    return forms.CharField(label=label, widget=text_input(placeholder, options, search), **more)


def count(label: str, initial: int | None, least: int | None, most: int | None, **more: Any) -> forms.IntegerField:
    return forms.IntegerField(label=label, initial=initial, min_value=least, max_value=most, **more)


def price(label: str, initial: Decimal | None = None, least: Decimal = Decimal("0.0001")) -> forms.DecimalField:
    widget = forms.NumberInput({"aria-label": label, "placeholder": "No price", "step": "any"})
    bounds: Obj = {"min_value": least, "max_value": 10**12, "decimal_places": 8}
    return forms.DecimalField(label=label, required=False, initial=initial or None, widget=widget, **bounds)


def listed_price(prices: PriceList, kind: Obj) -> Decimal | None:
    """Of one of `nodes.kinds`."""
    return prices.price_of(kind["instance_type"], kind["pool"], kind["capacity_type"])


def _raise_first(problems: Iterable[str], subject: str) -> None:
    for problem in problems:
        raise forms.ValidationError(f"{subject}: {problem}")


def label_key(value: str) -> None:
    _raise_first(names.qualified_name(value), value)


def label_keys(value: str) -> None:
    for key in value.replace(",", " ").split():
        label_key(key)


def dns_label(value: str) -> None:
    _raise_first(names.dns_label(value), value)


def amount(value: str) -> None:
    try:
        if quantity.parse(value) < 0:
            raise InputError("it cannot be negative")
    except InputError as error:
        raise forms.ValidationError(error.message) from None


class Pairs(forms.CharField):
    """ "a=1, b=2" as a map: of labels, or with `amounts` of resources."""

    def __init__(
        self, label: str, placeholder: str, *, amounts: bool = False, required: bool = False, **more: Any
    ) -> None:
        widget = text_input(placeholder, "" if amounts else "label-pairs")
        super().__init__(label=label, widget=widget, max_length=2000, required=required, **more)
        self.amounts = amounts

    def clean(self, value: Any) -> dict[str, str]:
        pairs = {}
        for pair in super().clean(value).replace(",", " ").split():
            key, equals, given = pair.partition("=")
            if not equals:
                raise forms.ValidationError(f"Write {pair} as KEY=VALUE.")
            label_key(key)
            if self.amounts:
                amount(given)
            else:
                _raise_first(names.label_value(given), given)
            pairs[key] = given
        return pairs


class TaintField(forms.CharField):
    """ "key=value:Effect", as kubectl writes it."""

    def clean(self, value: Any) -> Obj:
        pair, _, effect = super().clean(value).rpartition(":")
        if effect not in EFFECTS:
            raise forms.ValidationError(f"Write KEY=VALUE:EFFECT or KEY:EFFECT, with one of {', '.join(EFFECTS)}.")
        key, _, given = pair.partition("=")
        label_key(key)
        _raise_first(names.label_value(given), given)
        return {"key": key, **({"value": given} if given else {}), "effect": effect}
