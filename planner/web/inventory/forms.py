"""The import and label forms."""

from typing import Any

from django import forms

from planner.inventory import services
from planner.inventory.uploads import Upload
from planner.kube.errors import InputError


class ImportForm(forms.Form):
    cluster = forms.CharField(
        max_length=100,
        help_text="A new name makes a new cluster. An existing one adds to its history.",
        widget=forms.TextInput({"list": "cluster-names", "autocomplete": "off", "class": "mono"}),
    )
    text = forms.CharField(
        label="Or paste YAML or JSON",
        required=False,
        strip=False,
        widget=forms.Textarea({"rows": 8, "class": "mono", "spellcheck": "false"}),
    )

    def clean_cluster(self) -> str:
        try:
            return services.check_cluster_name(self.cleaned_data["cluster"])
        except InputError as error:
            raise forms.ValidationError(error.message) from None

    def clean(self) -> dict[str, Any]:
        if "text" in self.cleaned_data and not self.uploads():
            raise forms.ValidationError("Choose a file or a folder, or paste some objects.")
        return self.cleaned_data

    def uploads(self) -> list[Upload]:
        found: list[Upload] = [(file.name or "upload", file) for file in self.files.getlist("file")]
        text = self.cleaned_data["text"]
        return [*found, ("pasted text", text.encode())] if text.strip() else found


class LabelsForm(forms.Form):
    labels = forms.CharField(
        required=False,
        help_text="One key=value a line. Placements select clusters by these when there is no hub.",
        widget=forms.Textarea({"rows": 6, "class": "mono", "spellcheck": "false", "placeholder": "region=eu-west"}),
    )

    def clean_labels(self) -> dict[str, str]:
        labels: dict[str, str] = {}
        for number, line in enumerate(self.cleaned_data["labels"].splitlines(), start=1):
            key, equals, value = (part.strip() for part in line.partition("="))
            if key in labels:
                raise forms.ValidationError(f"Line {number} repeats the key {key}.")
            if equals:
                labels[key] = value
            elif key:
                raise forms.ValidationError(f"Line {number} is not key=value.")
        return labels
