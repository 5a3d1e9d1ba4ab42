"""What a reader can do about a verdict."""

import shlex
from typing import NamedTuple

from unskew.models.patches.rerank import Rerank
from unskew.report.decisions import deciding_rule
from unskew.report.evidence import above_chance, significance_level, tested_figures
from unskew.report.models import candidates, has_index, subject_of
from unskew.result import Document, Promotion, Ruling

_DEFAULT_ALIAS = "champion"
_REFIT = "Fit the correction on the index that you search, with --index PATH --labels estimated."


class Step(NamedTuple):
    text: str
    command: str = ""

    def __str__(self) -> str:
        return f"{self.text} `{self.command}`" if self.command else self.text


def next_steps(document: Document) -> list[Step]:
    if document.trials and not document.chosen:
        return [Step("Try another method or more trials, or set your own limits under the job's key “choose”.")]
    if document.promotion:
        return _after_promotion(document.promotion, document)
    if document.decision:
        return _after_monitoring(document)
    if document.kind == "audit":
        return _after_audit(document)
    return _after_correction(document)


def _after_promotion(promotion: Promotion, document: Document) -> list[Step]:
    if promotion.outcome in ("promoted", "overridden"):
        return _to_serve(promotion, document)
    if promotion.outcome == "conflict":
        history = f"unskew history {shlex.quote(promotion.name)}"
        return [Step("See who moved it:", history), Step("To judge it against the new version, run this job again.")]
    if promotion.outcome == "unchanged" or document.decision is None:
        return []
    obstacles = [ruling for ruling in document.decision.rules if ruling.verdict != "pass"]
    unwaived = [ruling for ruling in obstacles if ruling.cause != "reindex" and not promotion.reason]
    if unwaived:
        deciding = deciding_rule(document)
        return [Step(_remedy(deciding if deciding in unwaived else unwaived[0], document)), _to_override(promotion)]
    if any(ruling.cause == "reindex" for ruling in obstacles):
        how = "with “reindex: true” under “promote”" if document.trials else "with --reindex added"
        return [Step(f"Plan to rebuild the index, and then run the same job {how}.")]
    return [Step("To promote it, run the same command without --dry-run.")]


def _to_override(promotion: Promotion) -> Step:
    command = f"unskew promote {shlex.quote(f'models:/{promotion.name}/{promotion.candidate}')}{_alias_flag(promotion)}"
    if promotion.reindex:
        command += " --reindex"
    text = "To promote it anyway, give a reason, which is recorded, and any other flags as before:"
    return Step(text, f'{command} --override "REASON"')


def _to_serve(promotion: Promotion, document: Document) -> list[Step]:
    reference = f"models:/{promotion.name}@{promotion.alias}"
    rollback = f"unskew rollback {shlex.quote(promotion.name)}{_alias_flag(promotion)}"
    steps = []
    if promotion.reindex:
        steps.append(Step("Rebuild the index with the new version, before it answers any query."))
        rollback += " --reindex"
    if any(patch["kind"] == Rerank.kind for patch in document.models[subject_of(document)]["patches"]):
        steps.append(Step("Have your search pass each query's results to the re-ranker, which changes no embedding."))
    steps.append(Step(f"Restart each server that loads {reference}, since it reads the alias only when it starts."))
    steps.append(Step("To undo the promotion, and then restart them again:", rollback))
    return steps


def _alias_flag(promotion: Promotion) -> str:
    return "" if promotion.alias == _DEFAULT_ALIAS else f" --alias {shlex.quote(promotion.alias)}"


def _remedy(ruling: Ruling, document: Document) -> str:
    if ruling.cause == "thin_data":
        rules = document.decision.rules if document.decision else []
        needed = max(other.needed or 0 for other in rules if other.cause == "thin_data")
        amount = f"about {needed:,} items" if needed else "more items"
        return f"Judge it on {amount}. For a search, add queries as well as images."
    if ruling.cause == "not_measured":
        return "Supply what the deciding rule asks for, and judge it again."
    if ruling.figure is None:
        return "Offer a candidate that meets the deciding rule."
    if ruling.figure.partition("/")[0] in document.refusing_benchmarks:
        return _REFIT
    change = document.changes_of(ruling.model).get(ruling.figure)
    is_bias = document.meaning(ruling.figure).role == "bias"
    if is_bias and (change is None or change.gain >= 0):
        return "Try another method or a stronger setting. A sweep searches for one."
    if ruling.cause == "no_gain":
        return "Try another method, or fit this one on other data."
    return (
        "Try another method or a weaker setting, which a sweep searches for. If this loss is acceptable, "
        "give your own limits with --policy."
    )


def _after_monitoring(document: Document) -> list[Step]:
    ruling = deciding_rule(document)
    if ruling is None:
        return []
    if any(failure.model == ruling.model for failure in document.failures or []):
        return [Step(f"Mend what kept {ruling.model} from being measured, and run the audit again.")]
    if ruling.cause in ("thin_data", "not_measured"):
        return [Step(_remedy(ruling, document))]
    return [Step(f"An audit changes no model. Correct or replace {ruling.model}, or else change the rule.")]


def _after_audit(document: Document) -> list[Step]:
    if document.estimated_claims:
        return [Step("To confirm this, label the few images that decide it:", "unskew label --help")]
    level = significance_level(document)
    is_skewed = any(above_chance(figure, level) != "chance" for figure in tested_figures(document, document.baseline))
    if len(document.models) == 1 and is_skewed and has_index(document, document.baseline):
        return [Step("To fit a correction, and measure what it costs:", "unskew debias --help")]
    return []


def _after_correction(document: Document) -> list[Step]:
    unfit = {*document.collapsed, *document.worse_on_index}
    if unfit.issuperset(candidates(document)):
        return [Step(_REFIT)] if document.worse_on_index else []
    registered = document.registered
    if registered is None:
        return [Step("To have the gate judge a correction, run this job with --register NAME, and then promote it.")]
    versions = {label: version for label, version in registered.versions.items() if label not in unfit}
    if not versions:
        return []
    if len(versions) == 1:
        label, version = versions.popitem()
        text = f"To have the gate judge {label}:"
        command = f"unskew promote {shlex.quote(f'models:/{registered.name}/{version}')}"
    else:
        numbers = ", ".join(f"{label} is {version}" for label, version in versions.items())
        text = f"To have the gate judge one of the versions ({numbers}):"
        command = f"unskew promote {shlex.quote(f'models:/{registered.name}/VERSION')}"
    if not document.estimated_claims:
        return [Step(text, command)]
    labelling = Step("The gate needs labels for the baseline's results and the correction's:", "unskew label --help")
    return [labelling, Step(text, f"{command} --labels TABLE")]
