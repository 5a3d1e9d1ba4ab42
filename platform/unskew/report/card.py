"""The model card of an export."""

from collections.abc import Mapping, Sequence
from typing import Any

from unskew.compute import Ability
from unskew.models.families import abilities_of, family_named
from unskew.models.patches.fitted_on import FittedOn
from unskew.models.patches.kinds import Patch
from unskew.models.patches.rerank import reranker_of
from unskew.report.card_code import usage
from unskew.report.card_examples import porting
from unskew.report.cells import estimate, gain, in_words, listed, marked, number, slice_in_words, word_shares
from unskew.report.conditions import COLUMNS, split_in_words
from unskew.report.decisions import with_names_in_words
from unskew.report.escaping import markdown, markdown_table
from unskew.report.events import event_in_words
from unskew.report.scope import measured_on
from unskew.report.verdicts import ESTIMATED
from unskew.result import Decision, Document

_LIMITS = (
    "The figures are for the groups, queries and images that were audited. They are no proof that the model is fair.",
    "Labels of people are attributes as someone perceived them. Groups that the labels leave out were not measured.",
    "A correction holds for images like those that it was fitted on, and was measured on the audit's language only.",
    "The original model's licence, and the terms of the data that the corrections learnt from, still apply.",
)
_ABOUT_CHANGES = "Better means closer to the ideal."
_VERDICTS = {
    "pass": "The gate's verdict was a pass.",
    "fail": "The gate's verdict was a fail.",
    "inconclusive": "The gate's verdict was inconclusive, which is not a pass.",
}


def model_card(
    about: Mapping[str, Any],
    patches: Sequence[Patch],
    evidence: Document | None,
    events: Sequence[Mapping[str, Any]],
    encoder_code: str = "",
    examples: Mapping[str, Any] | None = None,
) -> str:
    """Writes the card as Markdown.

    `about` is the content of export.json, and `examples` that of test_vectors.json. `events` is the model's history.
    `encoder_code` runs the export's weights.
    """
    parts = [f"# Model card\n\n{_identity(about)}\n"]
    if reranker := reranker_of(patches):
        parts.append(f"{_inference(reranker)}\n")
    loading = family_named(about["family"]).export_usage
    parts.append(f"## Use\n\n{loading}\n{usage(about, encoder_code)}")
    if "instructions" in about:
        parts.append(
            "End each prompt with an empty line and its occupation's text from `instructions` in export.json.\n"
        )
    if references := _reference_images(patches):
        parts.append(f"## Reference images\n\n{references}")
    audit = _evidence(about["hash"], evidence) if evidence else "No audit came with this model."
    parts.append(f"## Evidence\n\n{audit}\n")
    if events:
        parts.append(f"## Decisions\n\n{_decisions(events)}")
    limits = "".join(f"- {limit}\n" for limit in _limits(about, evidence))
    parts.append(f"## Limits\n\n{limits}")
    if examples:
        parts.append(f"## Test vectors for a port\n\n{porting(about, examples)}")
    return "\n".join(parts)


def _identity(about: Mapping[str, Any]) -> str:
    base = " at ".join(filter(None, (about["base"], about["commit"]))) or "a local model"
    changed = f"with these corrections: {', '.join(about['patches'])}" if about["patches"] else "unchanged"
    if Ability.RANK not in abilities_of(about["family"]):
        index = ""
    elif about["reindex"]:
        index = "**The image embeddings change, so an index of them must be rebuilt.**"
    else:
        index = "An index of the original model's image embeddings stays valid."
    return f"This is {markdown(base)}, {changed}. Its hash is `{about['hash']}`. {index}"


def _inference(reranker: Patch) -> str:
    names = listed([slice_in_words(attribute["name"]) for attribute in reranker.settings["attributes"]])
    text = (
        f"**At query time it infers the {markdown(names)} of the people in each result**, from the image's vector, to "
        "reorder the results. It neither stores nor gives out what it infers, which is often wrong about one person."
    )
    if fitted_on := FittedOn.of_patch(reranker):
        source = "labels" if fitted_on.labels == "real" else "estimated groups, which are the model's own guesses"
        text += f" It learnt that from {source}."
    return text


def _reference_images(patches: Sequence[Patch]) -> str | None:
    """Tabulates what each correction learnt from, where its patch records that."""
    rows = []
    for patch in patches:
        if record := FittedOn.of_patch(patch):
            shares = "; ".join(f"{attribute}: {word_shares(groups)}" for attribute, groups in record.shares.items())
            rows.append([patch.kind, record.data, record.labels, f"{record.images:,}", f"{record.people:,}", shares])
    if not rows:
        return None
    table = markdown_table(["Correction", "Fitted on", "Labels", "Images", "With a group", "Shares"], rows)
    return f"On images unlike these, a correction may do little, or do harm. Measure it on your own.\n\n{table}"


def _evidence(model_hash: str, document: Document) -> str:
    """Gives the gate's verdict, if any, and the overall figures of the audited model that has this hash."""
    label = next(label for label, model in document.models.items() if model["hash"] == model_hash)
    paragraphs = [f"**{markdown(harm)}**" for harm in document.worse_on_index.get(label, ())]
    if scope := measured_on(document):
        paragraphs.append(f"What this rests on: {markdown(scope)}. It shows nothing about other data.")
    is_gates = document.kind == "promote" and document.decision is not None
    legend = [COLUMNS]
    if is_gates:
        legend.insert(0, "These are the figures on which the gate last judged this model.")
    if label != document.baseline:
        legend.append(f"The baseline is {markdown(document.baseline)}. {_ABOUT_CHANGES}")
    paragraphs += [" ".join(legend), _figures(label, document).rstrip()]
    if is_gates and document.decision:
        paragraphs.append(_verdict(document.decision, document))
    return "\n\n".join(paragraphs).rstrip()


def _figures(label: str, document: Document) -> str:
    is_compared = label != document.baseline
    before = document.figures_of(document.baseline)
    changes = document.changes_of(label)
    data_names = {(part.benchmark, part.split): part.data.rpartition("/")[2] for part in document.coverage}
    rows = []
    for name, figure in document.figures_of(label).items():
        if document.is_detailed(figure):
            continue
        data = ", ".join(filter(None, (data_names.get((figure.benchmark, figure.split)), split_in_words(figure.split))))
        values = [estimate(figure)]
        if is_compared:
            values = [estimate(before.get(name)), *values, gain(changes.get(name))]
        ideal = "" if figure.ideal is None else f"{figure.ideal:g}"
        rows.append([in_words(name, document), *values, ideal, number(figure.chance), f"{figure.n:,}", data])
    value_headers = ["Baseline", "This model", "Change"] if is_compared else ["This model"]
    return markdown_table(["Figure", *value_headers, "Ideal", "Chance level", "n", "Data"], rows)


def _verdict(decision: Decision, document: Document) -> str:
    estimated = document.estimated
    rows = []
    for ruling in sorted(decision.rules, key=lambda ruling: ruling.verdict == "pass"):
        reason = marked(with_names_in_words(ruling.reason, document), ruling.figure in estimated)
        rows.append([ruling.verdict, with_names_in_words(ruling.rule, document), reason])
    return f"**{_VERDICTS[decision.verdict]}**\n\n{markdown_table(['Verdict', 'Rule', 'Reason'], rows)}"


def _decisions(events: Sequence[Mapping[str, Any]]) -> str:
    rows = [[event["time"], event["user"], event_in_words(event), event["reason"] or ""] for event in events]
    return markdown_table(["Time", "User", "What happened", "Reason given"], rows)


def _limits(about: Mapping[str, Any], evidence: Document | None) -> list[str]:
    limits = []
    if about["longest_text"]:
        limits.append(f"A text of over {about['longest_text']} tokens is not embedded as it was in the audit.")
    if evidence and evidence.estimated_claims:
        limits.append(ESTIMATED)
    limits += _LIMITS
    if evidence:
        limits += [markdown(note) for note in evidence.notes if note not in evidence.harms]
    return limits
