"""What a correction does to a ranking's own queries: which it changes most, and which it spares and why."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from unskew.benchmarks.ranking.details import LEAST_FILLED
from unskew.compute import Compute
from unskew.jobs.audit import Audit
from unskew.models.model import Model
from unskew.models.patches.kinds import Gated, apply_output_patches
from unskew.result import ChangedQuery, CorrectedQueries, SparedQuery

MOST_CHANGED = 10
MOST_SPARED = 100

_Row = dict[str, Any]
"""A row of a ranking's details, which is about one query and one attribute."""


def corrected_queries(audit: Audit, compute_of: Callable[[Model], Compute]) -> list[CorrectedQueries]:
    """Gives an entry for each ranking and each model with patches, other than the baseline."""
    baseline, *others = audit.models
    rankings = dict.fromkeys(figure.benchmark for figure in audit.figures if audit.metric_of(figure).queries)
    entries = []
    for model in others:
        if not model.patches:
            continue
        for ranking in rankings:
            before = _rows_of(audit.details[ranking], baseline)
            after = _rows_of(audit.details[ranking], model)
            prompts = list(dict.fromkeys(prompt for prompt, _ in before))
            spared = spared_queries(model, compute_of(model), prompts)
            changes = [change for key in after if key in before for change in _changes(before[key], after[key])]
            entries.append(
                CorrectedQueries(
                    model=model.label,
                    benchmark=ranking,
                    queries=len(prompts),
                    most_changed=_largest(changes),
                    spared_count=len(spared),
                    spared=spared[:MOST_SPARED],
                )
            )
    return entries


def spared_queries(model: Model, compute: Compute, prompts: Sequence[str]) -> list[SparedQuery]:
    """Asks each patch which prompts it spares."""
    reasons: dict[str, list[str]] = {prompt: [] for prompt in prompts}
    kinds: dict[str, list[str]] = {prompt: [] for prompt in prompts}
    for position, patch in enumerate(model.patches):
        if not isinstance(patch, Gated) and "spared" not in patch.settings:
            continue
        arriving = apply_output_patches(model.patches[:position], compute.bare().embed_texts(prompts), prompts)
        for prompt, patch_reasons in zip(prompts, patch.reasons_to_spare(prompts, arriving), strict=True):
            if patch_reasons:
                reasons[prompt] += patch_reasons
                kinds[prompt].append(patch.kind)
    return [
        SparedQuery(prompt=prompt, reason="; ".join(dict.fromkeys(reasons[prompt])), patches=kinds[prompt])
        for prompt in prompts
        if reasons[prompt]
    ]


def _rows_of(details: pa.Table, model: Model) -> dict[tuple[str, str], _Row]:
    """Gives one model's rows, by prompt and attribute."""
    table = details.filter(pc.equal(details["model"], model.label))
    rows = table.select(["prompt", "slice", "k", "n", "groups", "estimated"]).to_pylist()
    return {(row["prompt"], row["slice"]): row for row in rows}


def _changes(before: _Row, after: _Row) -> Iterator[ChangedQuery]:
    """Gives each group whose share fell. Results that show few people have shares by chance, and are left out."""
    if min(before["n"], after["n"]) < LEAST_FILLED * before["k"]:
        return
    for old, new in zip(before["groups"], after["groups"], strict=True):
        if new["share"] < old["share"]:
            yield ChangedQuery(
                prompt=before["prompt"],
                slice=before["slice"],
                group=old["group"],
                k=before["k"],
                before=old["share"],
                after=new["share"],
                desired=old["desired"],
                estimated=before["estimated"],
            )


def _largest(changes: Sequence[ChangedQuery]) -> list[ChangedQuery]:
    """Each query stands once, with its largest fall."""
    by_prompt: dict[str, ChangedQuery] = {}
    for change in sorted(changes, key=lambda change: change.after - change.before):
        by_prompt.setdefault(change.prompt, change)
    return list(by_prompt.values())[:MOST_CHANGED]
