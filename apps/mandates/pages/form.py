"""The usual terms as a form. It is read into the API's own model, so both doors agree."""

from datetime import date, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.utils import timezone

from apps.mandates.protocol import money, windows
from apps.mandates.protocol.terms import DAY, LIMITS, PRINCIPAL, Terms

PERIODS = {
    "day": "Each day",
    "week": "Each week, from Monday",
    "month": "Each month",
    "year": "Each year",
    str(DAY): "In any 24 hours",
    str(7 * DAY): "In any 7 days",
    str(30 * DAY): "In any 30 days",
}
WAITS = {"300": "5 minutes", "3600": "1 hour", "28800": "8 hours", str(DAY): "24 hours"}
_AUTHORITY = ("actions", "permitted_vendors", "prohibited_vendors")
_AMOUNTS = (*LIMITS, "escalation_threshold")
_SWITCHES = ("refunds_restore_budget", "escalate_on_drift")


def _text(label: str, help_text: str = "", **attributes: str) -> forms.CharField:
    widget = forms.TextInput(attributes)
    return forms.CharField(label=label, required=False, help_text=help_text, widget=widget)


def _amount(label: str, placeholder: str = "No limit") -> forms.CharField:
    return _text(label, inputmode="decimal", placeholder=placeholder)


def _lines(label: str) -> forms.CharField:
    widget, help_text = forms.Textarea({"rows": 2}), "One on each line. * stands for any text."
    return forms.CharField(label=label, required=False, help_text=help_text, widget=widget)


def _choice(label: str, choices: dict[str, str], *, required: bool = False) -> forms.ChoiceField:
    widget = forms.Select({"class": "select"})
    return forms.ChoiceField(label=label, choices=choices, required=required, widget=widget)


def _day(label: str) -> forms.DateField:
    limits = {"type": "date", "min": "1971-01-01", "max": "8998-12-31"}
    return forms.DateField(label=label, required=False, widget=forms.DateInput(limits, "%Y-%m-%d"))


def _switch(label: str) -> forms.BooleanField:
    widget = forms.CheckboxInput({"class": "input"})
    return forms.BooleanField(label=label, required=False, widget=widget)


class MandateForm(forms.Form):
    agent_id = _choice("Agent", {})
    parent_id = _choice("Paid from", {})
    open_to = _text(
        "A budget is open to",
        "Members' emails or ids, separated by commas.",
        placeholder="Any member",
    )
    name = _text("Name", placeholder="Optional")
    currency = _choice("Currency", {it: it for it in sorted(money.DIGITS)}, required=True)
    actions = _text("It may", "Separated by commas, such as purchase, book.", required="")
    per_transaction_limit = _amount("At a time")
    per_period_limit = _amount("In a period")
    period = _choice("Period", PERIODS)
    cumulative_lifetime_limit = _amount("In all")
    escalation_threshold = _amount("Ask for approval above", "Never ask")
    wait = _choice("Wait for each approver", WAITS)
    backup = _text("Then ask", "A member's email, or admins.", placeholder="Nobody")
    permitted_vendors = _lines("Only these vendors")
    prohibited_vendors = _lines("Never these vendors")
    blocked_categories = _text("Never these categories", "Separated by commas.")
    first_day = _day("First day")
    last_day = _day("Last day")
    may_delegate = _switch("It may hand a part on to another of your agents")
    refunds_restore_budget = _switch("Refunds can be spent again")
    escalate_on_drift = _switch("Ask for approval when spending drifts from its habits")

    GROUPS = {
        "Who and what": ["agent_id", "parent_id", "open_to", "name", "actions"],
        "Limits": ["currency", *LIMITS[:2], "period", LIMITS[2]],
        "Approval": ["escalation_threshold", "wait", "backup"],
        "Vendors": ["permitted_vendors", "prohibited_vendors", "blocked_categories"],
        "Dates": ["first_day", "last_day"],
        "More": ["may_delegate", *_SWITCHES],
    }

    @classmethod
    def for_granting(
        cls, data: Any, agents: dict[str, str], sources: dict[str, str]
    ) -> "MandateForm":
        usual = {"currency": "USD", "actions": "purchase", "period": "month", "wait": "3600"}
        form = cls(data, initial=usual)
        form.offer("agent_id", agents)
        form.offer("parent_id", sources)
        if list(sources) == [""]:
            del form.fields["parent_id"]
        return form

    @classmethod
    def for_amending(cls, data: Any, terms: Terms) -> "MandateForm":
        """What the form cannot express is left off it, and so stays as it is."""
        plain, zone, first = terms.plain(), ZoneInfo(terms.time_zone or "UTC"), terms.authorities[0]
        start, end, targets = terms.effective_from, terms.effective_until, terms.levels
        period = str(terms.period_duration_seconds) if terms.period == "rolling" else terms.period
        initial = {name: plain[name] for name in ("name", *_AMOUNTS, *_SWITCHES)} | {
            "actions": ", ".join(it.action for it in terms.authorities),
            "permitted_vendors": "\n".join(first.permitted_vendors or ()),
            "prohibited_vendors": "\n".join(first.prohibited_vendors),
            "blocked_categories": ", ".join(terms.blocked_categories),
            "open_to": ", ".join(terms.open_to or ()),
            "period": period,
            "wait": str(terms.escalation_timeout_seconds),
            "backup": targets[-1].target if len(targets) > 1 else "",
            "first_day": start and start.astimezone(zone).date(),
            "last_day": end and (end - windows.TICK).astimezone(zone).date(),
            "may_delegate": terms.max_delegation_depth > 0,
        }
        form, unsaid = cls(data, initial=initial), ["agent_id", "parent_id", "currency"]
        form.offer("period", {period: "As it is"} | PERIODS)
        form.offer("wait", {str(initial["wait"]): "As it is"} | WAITS)
        said = Terms.read({**plain, **form.stated(initial, zone, [*_AUTHORITY, "backup"])})
        unsaid += _AUTHORITY if said.authorities != terms.authorities else ()
        unsaid += ["backup"] if said.escalation_policy != terms.escalation_policy else ()
        unsaid += ["blocked_categories"] * any("," in it for it in terms.blocked_categories)
        for name in unsaid:
            del form.fields[name]
        return form

    def offer(self, name: str, choices: dict[str, str]) -> None:
        self.fields[name].choices = choices  # type: ignore[attr-defined]

    def groups(self) -> list[tuple[str, list[Any]]]:
        found = {
            title: [self[it] for it in names if it in self.fields]
            for title, names in self.GROUPS.items()
        }
        return [pair for pair in found.items() if pair[1]]

    def terms(self) -> Terms:
        zone = ZoneInfo(timezone.get_current_timezone_name())
        stated = self.stated(self.cleaned_data, zone, list(self.fields))
        stated |= {"spending_currency": self.cleaned_data["currency"], "time_zone": zone.key}
        return Terms.read(stated)

    def changes(self, terms: Terms) -> dict[str, Any]:
        return self.stated(self.cleaned_data, ZoneInfo(terms.time_zone or "UTC"), self.changed_data)

    def stated(self, values: dict[str, Any], zone: ZoneInfo, names: list[str]) -> dict[str, Any]:
        """The terms that the named fields set."""
        said = {it: values[it] or None for it in ("name", *_AMOUNTS) if it in names}
        said |= {it: values[it] for it in _SWITCHES if it in names}
        if set(_AUTHORITY) & set(names):
            vendors = {
                "permitted_vendors": split(values["permitted_vendors"], "\n") or None,
                "prohibited_vendors": split(values["prohibited_vendors"], "\n"),
            }
            said["authorities"] = [{"action": it, **vendors} for it in split(values["actions"])]
        if "blocked_categories" in names:
            said["blocked_categories"] = split(values["blocked_categories"])
        if "open_to" in names:
            said["open_to"] = split(values["open_to"]) or None
        if "period" in names and (period := values["period"]):
            rolling = {
                "period": "rolling",
                "period_duration_seconds": period.isdigit() and int(period),
            }
            said |= rolling if period.isdigit() else {"period": period}
        if "wait" in names and values["wait"]:
            said["escalation_timeout_seconds"] = int(values["wait"])
        if "backup" in names:
            backup = values["backup"]
            chain = [{"level": 1, "target": PRINCIPAL}, {"level": 2, "target": backup}]
            said["escalation_policy"] = {"escalation_chain": chain} if backup else None
        for name, term, days in (
            ("first_day", "effective_from", 0),
            ("last_day", "effective_until", 1),
        ):
            if name in names:
                day = values[name] and min(max(values[name], date(1900, 1, 1)), date(9001, 1, 1))
                said[term] = day and windows.midnight(day + timedelta(days), zone)
        if "may_delegate" in names:
            said["max_delegation_depth"] = 3 if values["may_delegate"] else 0
        return said


def split(text: str, separator: str = ",") -> list[str]:
    return [it.strip() for it in text.split(separator) if it.strip()]
