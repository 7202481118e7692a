from typing import Any

from django import forms

from apps.constitutions.models import Response
from apps.constitutions.protocol import csm1, revocation, source
from apps.constitutions.protocol.documents import reference
from apps.context.protocol import wire
from apps.context.protocol.dimensions import PERSONAL, SITUATIONAL, Context, situation_of
from apps.core.errors import Refusal


def _area(label: str, help_text: str = "", rows: int = 10, *, required: bool = True) -> Any:
    widget = forms.Textarea({"rows": rows, "spellcheck": "false"})
    return forms.CharField(label=label, help_text=help_text, widget=widget, required=required)


def _choices(names: Any) -> list[tuple[str, str]]:
    return [(name, name.replace("_", " ").capitalize()) for name in names]


def _mapping(text: str) -> dict[str, Any]:
    try:
        value = source.load(text or "{}").value
    except Refusal as refusal:
        raise forms.ValidationError(refusal.message) from None
    if not isinstance(value, dict):
        raise forms.ValidationError("Write keys and values, such as {amount: 20}.")
    return value


class RevocationForm(forms.Form):
    reason = forms.ChoiceField(choices=_choices(revocation.REASONS))


class AnchorsForm(forms.Form):
    text = _area("Trust anchors", "The JSON that the issuer publishes, with `trust_anchors`.")


class ImportForm(forms.Form):
    text = _area("Bundle", "JSON with `manifest` and `content`. Add its trust anchors first.")
    scope = _area(
        "Where you will use it",
        "Only for a bundle with a scope: {purposes: tutoring, environments: production}.",
        2,
        required=False,
    )

    def clean_scope(self) -> dict[str, str]:
        return {name: str(it) for name, it in _mapping(self.cleaned_data["scope"]).items()}


class EnforcementForm(forms.Form):
    minimum_adherence = forms.TypedChoiceField(
        choices=[(level, f"{level}: {name}") for level, name in enumerate(csm1.LEVELS)],
        coerce=int,
        help_text="Where the constitutions together ask for less, every decision is a block.",
    )
    on_minor = forms.ChoiceField(label="On a small change of context", choices=Response.choices)
    on_major = forms.ChoiceField(label="On a large change", choices=Response.choices)
    on_emergency = forms.ChoiceField(label="In an emergency", choices=Response.choices)


def _contexts(values: dict[str, dict[str, str]]) -> list[Any]:
    groups = [
        (name.replace("_", " ").capitalize(), list(it.items())) for name, it in values.items()
    ]
    return [("", "None"), *(group for group in groups if group[1])]


SITUATIONS = _contexts(
    {
        name: {it.symbol + emoji: value.replace("_", " ") for value, emoji in it.emoji.items()}
        for name, it in SITUATIONAL.items()
    }
)
STATES = _contexts(
    {
        name: {f"{it.symbol}{value}:4": value.replace("_", " ") for value in it.weights}
        for name, it in PERSONAL.items()
    }
)


class SimulatorForm(forms.Form):
    action = forms.CharField(max_length=200, initial="send_email")
    content = _area("Text", rows=2, required=False)
    arguments = _area("Arguments", "Such as {amount: 20}.", 2, required=False)
    situation = forms.ChoiceField(choices=SITUATIONS, required=False)
    also = forms.ChoiceField(label="And also", choices=SITUATIONS, required=False)
    state = forms.ChoiceField(label="How the person feels", choices=STATES, required=False)
    known = _area(
        "What the agent may see of the person", "Such as {budget_limited: true}.", 2, required=False
    )
    constitution = forms.CharField(
        label="With this constitution too",
        required=False,
        max_length=256,
        help_text="Its id. If it has a draft, the draft is used.",
    )

    def clean_arguments(self) -> dict[str, Any]:
        return _mapping(self.cleaned_data["arguments"])

    def clean_known(self) -> dict[str, Any]:
        return _mapping(self.cleaned_data["known"])

    def clean_constitution(self) -> str:
        try:
            return (text := self.cleaned_data["constitution"]) and reference(text)
        except Refusal as refusal:
            raise forms.ValidationError(refusal.message) from None

    def context(self) -> Context:
        given = self.cleaned_data
        pairs = sorted(
            pair for it in ("situation", "also") for pair in wire.decode(given[it]).pairs
        )
        return Context(situation_of(pairs), wire.decode(given["state"]).personal)
