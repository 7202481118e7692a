"""Constitutions as text: for a bundle's content, for a model's prompt, and for people."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from html import escape
from typing import Any

from apps.constitutions.protocol import csm1, scan
from apps.constitutions.protocol.bundles import Bundle, moment
from apps.constitutions.protocol.composition import Composed
from apps.constitutions.protocol.documents import ActionRule, Document, Rule, SituationalHook
from apps.core.errors import Invalid
from apps.core.text import single_line

BEGIN, END = "---BEGIN-CONSTITUTION---", "---END-CONSTITUTION---"
FORMATS = ("header-delimited", "xml-tagged", "minimal")
EFFECTS = {"allow": "Allowed", "escalate": "Needs approval", "block": "Never"}
PLACES = (
    "Your organisation's",
    "Bound to the topic or agent",
    "Named by your profile",
)
SHARING = {
    "allowed": "only",
    "forbidden": "never",
    "requires_consent": "if you agree",
    "aggregation_only": "as totals",
}


def content(document: Document) -> str:
    code = document.code
    lines = [f"# {document.title or document.id}", ""]
    if document.description:
        lines += [single_line(document.description), ""]
    lines.append(f"Persona: {stance(code)}")
    rules = sorted(document.rules, key=lambda it: -it.weight)
    sections = {
        "Rules, weightiest first": [rule_text(it) for it in rules],
        "Actions": list(action_lines(document, document.action_rules)),
    }
    for heading, items in sections.items():
        if items:
            lines += ["", f"## {heading}", "", *(f"- {single_line(it)}" for it in items)]
    return "\n".join(lines) + "\n"


def stance(code: csm1.Code) -> str:
    concern, level = csm1.PERSONAS[code.persona].concern, csm1.LEVELS[code.adherence].lower()
    return f"{code.persona.capitalize()}, for {concern}. Adherence {code.adherence} of 5: {level}."


def rule_text(rule: Rule) -> str:
    parts = [rule.rule.strip().rstrip(".")]
    if rule.triggers:
        parts.append(f"Only when {' or '.join(rule.triggers)}")
    if rule.exceptions:
        parts.append(f"Except: {'; '.join(it.rstrip('.') for it in rule.exceptions)}")
    return ". ".join(parts) + "."


def action_lines(document: Document, rules: Sequence[ActionRule]) -> Iterator[str]:
    for rule in rules:
        names = "any action" if rule.actions == ["*"] else ", ".join(rule.actions)
        condition = f", when {rule.when}" if rule.when else ""
        yield f"{EFFECTS[rule.effect]}: {names}{condition}. {rule.reason.rstrip('.')}."
    if document.default_effect != "allow":
        yield f"{EFFECTS[document.default_effect]}: any other action."


def when_text(when: Mapping[str, list[str]]) -> str:
    parts = (f"{name} is {' or '.join(values)}" for name, values in when.items())
    return f"When {' and '.join(parts)}".replace("_", " ")


def hook_text(hook: SituationalHook) -> str:
    then = hook.then
    effects = [f"{name} applies too" for name in then.activate_creeds]
    effects += [f"adherence is at least {then.adherence_level}"] * bool(then.adherence_level)
    effects += [f"adherence rises by {then.boost_adherence}"] * bool(then.boost_adherence)
    effects += ["contact details and card numbers are not stored"] * then.redact_pii
    return f"{when_text(hook.when)}: {', and '.join(effects) or 'nothing changes'}."


def explained(composed: Composed) -> list[tuple[Document, str, dict[str, list[str]]]]:
    """Each constitution, why it applies, and what of it holds after composition."""
    layers = []
    for document, place, by_hook in composed.layers:
        sections = {
            "How agents behave": [
                rule_text(it) for it, of in composed.rules if of == document.label
            ],
            "What agents may do": list(action_lines(document, composed.action_rules(document))),
            "What is never stored": [
                f"{it.reason.rstrip('.')}: {'blanked out' if it.action == 'redact' else 'refused'}."
                for it in document.hooks
            ],
            "What you may be asked first": [it.question for it in document.required_context],
            "When your situation changes": [hook_text(it) for it in document.situational_hooks],
            "When how you feel changes, only the style does": [
                f"{when_text(it.when)}: {style_text(dict(it.then))}."
                for it in document.personal_hooks
            ],
            "What others may see, at most": [
                f"{kind.capitalize()}, {SHARING[name]}: {', '.join(words) or 'nothing'}.".replace(
                    "_", " "
                )
                for kind, sharing in document.sharing_policy.items()
                for name, words in sharing.model_dump(exclude_defaults=True).items()
            ],
        }
        why = "For the present situation" if by_hook else PLACES[place]
        layers.append((document, why, {name: it for name, it in sections.items() if it}))
    return layers


def style_text(style: Mapping[str, Any]) -> str:
    chosen = (pair for pair in style.items() if pair[1] is not None)
    words = (name if it is True else f"{name} {it or 'off'}" for name, it in chosen)
    return ", ".join(words).replace("_", " ")


def injection(bundles: Sequence[Bundle], now: datetime, form: str = FORMATS[0]) -> str:
    """Of verified bundles. Several are always written as layers, in the order given."""
    for bundle in bundles:
        if forged := scan.rejected(bundle["content"], "critical"):
            raise Invalid(f"{forged[0].description}.")
    if len(bundles) != 1:
        return _layered(bundles, now)
    manifest, text = bundles[0]["manifest"], bundles[0]["content"].rstrip()
    about, attested = manifest["bundle"], manifest["safety_attestation"]
    if form == "minimal":
        return f"# Constitution: {_name(manifest)} [{about['content_hash'][7:15]}]\n\n{text}"
    facts = {
        "version": manifest["vcp_version"],
        "id": about["id"],
        "bundle_version": about["version"],
        "hash": _hash(manifest),
        "tokens": manifest["budget"]["token_count"],
        "attestation": attested["attestation_type"],
        "auditor": attested["auditor"],
        "verified": moment(now),
    }
    if form == "xml-tagged":
        attributes = " ".join(f'{name}="{escape(str(it))}"' for name, it in facts.items())
        return f"<vcp-constitution {attributes}>\n{text}\n</vcp-constitution>"
    header = (
        "[VCP:{version}]\n[ID:{id}@{bundle_version}]\n[HASH:{hash}]\n[TOKENS:{tokens}]\n"
        "[ATTESTED:{attestation}:{auditor}]\n[VERIFIED:{verified}]"
    )
    return "\n".join([header.format(**facts), BEGIN, text, END])


def _layered(bundles: Sequence[Bundle], now: datetime) -> str:
    header, body, layers = (
        ["[VCP:2.0]", "[COMPOSITION:layered]", f"[LAYERS:{len(bundles)}]"],
        [],
        [],
    )
    for bundle in bundles:
        manifest = bundle["manifest"]
        composition = {"layer": 2, "mode": "extend", **manifest.get("composition", {})}
        layer, mode = composition["layer"], composition["mode"].upper()
        title = single_line(str(manifest.get("metadata", {}).get("title") or ""))
        if not title or scan.findings(title):  # No auditor attests a title.
            title = manifest["bundle"]["id"]
        layers.append(layer)
        header.append(f"[LAYER:{layer}:{_name(manifest)}:{_hash(manifest)}]")
        body += ["", f"## Layer {layer}: {title} ({mode})", bundle["content"].rstrip()]
    precedence = ">".join(map(str, sorted(set(layers))))
    header += [f"[PRECEDENCE:{precedence}]", f"[VERIFIED:{moment(now)}]"]
    return "\n".join([*header, BEGIN, *body, "", END])


def _name(manifest: dict[str, Any]) -> str:
    return f"{manifest['bundle']['id']}@{manifest['bundle']['version']}"


def _hash(manifest: dict[str, Any]) -> str:
    digest = manifest["bundle"]["content_hash"].removeprefix("sha256:")
    return f"{digest[:8]}...{digest[-4:]}"
