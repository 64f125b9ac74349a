"""The form for a source. It only reads the fields; planner.live.editing judges them."""

from typing import Any

from django import forms

from planner.live import connections
from planner.live.editing import MOST_DAYS
from planner.live.models import Source
from planner.sources.live.kubeconfig import KUBECONFIG_BYTES

_CODE = {"spellcheck": "false", "autocomplete": "off", "autocapitalize": "off", "class": "mono"}


class SecretArea(forms.Textarea):
    """A credential is never sent back to the browser."""

    def format_value(self, value: Any) -> str:
        return ""


def _days(label: str) -> forms.IntegerField:
    return forms.IntegerField(label=label, min_value=0, max_value=MOST_DAYS, required=False)


class SourceForm(forms.Form):
    cluster = forms.CharField(
        label="Cluster name", max_length=100, help_text="A new name, or that of a cluster you have uploaded."
    )
    method = forms.ChoiceField(choices=Source.Method.choices, widget=forms.RadioSelect)
    server = forms.CharField(
        label="API server address",
        required=False,
        widget=forms.TextInput(_CODE | {"placeholder": "https://api.example.com:6443"}),
    )
    ca = forms.CharField(
        label="CA certificate",
        required=False,
        widget=SecretArea(_CODE | {"rows": 3}),
        help_text="PEM or base64. Leave it empty if a public authority signed the server's certificate.",
    )
    token = forms.CharField(label="Token", required=False, widget=forms.PasswordInput({"autocomplete": "new-password"}))
    kubeconfig_file = forms.FileField(label="Kubeconfig file", required=False)
    kubeconfig = forms.CharField(label="Or paste it", required=False, widget=SecretArea(_CODE | {"rows": 4}))
    mounted_file = forms.CharField(label="File", required=False, widget=forms.Select)
    context = forms.CharField(
        required=False, max_length=500, widget=forms.TextInput(_CODE), help_text="Empty for the file's current context."
    )
    kubelet_configs = forms.BooleanField(label="Read kubelet configuration where RBAC allows", required=False)
    schedule = forms.CharField(
        required=False,
        max_length=100,
        widget=forms.TextInput(_CODE),
        help_text="An interval (15m, 1h, 1d) or a cron line in UTC (0 6 * * 1-5). Empty: only on request.",
    )
    keep_all_days = _days("Keep all for (days)")
    keep_daily_days = _days("One a day up to (days)")
    keep_weekly_days = _days("One a week up to (days)")

    def __init__(self, data: Any = None, files: Any = None, *, source: Source | None, cluster: str = "") -> None:
        shown = source or Source(schedule="1h")
        initial = forms.model_to_dict(shown) | {"cluster": source.cluster.name if source else cluster}
        super().__init__(data, files, initial=initial)
        self.mounted = connections.mounted_files()
        self.fields["mounted_file"].widget.choices = [(name, name) for name in self.mounted]
        if source:
            self.fields["cluster"].disabled, self.fields["cluster"].help_text = True, ""
        if source and source.credentials:
            stored = ("ca", "token") if source.method == Source.Method.TOKEN else ("kubeconfig",)
            for name in stored:
                self.fields[name].widget.attrs["placeholder"] = "Leave empty to keep what is stored"

    def changes(self) -> dict[str, Any]:
        fields = dict(self.cleaned_data)
        if upload := fields.pop("kubeconfig_file"):
            fields["kubeconfig"] = upload.read(KUBECONFIG_BYTES + 1)
        return fields
