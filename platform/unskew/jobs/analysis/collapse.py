"""Which models have collapsed. A model that knows nothing shows no bias, and must not pass for a fair one."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import mean

from unskew.jobs.audit import Audit
from unskew.result import Figure

UNRELATED = 0.2
"""A model whose agreement with the baseline is surely below this has nothing in common with it."""
LEAST_SKILL, LEAST_SKILL_IF_UNRELATED = 0.2, 0.5
"""As shares of the best model's margin over chance."""
SURE_FINDING = 0.005
"""Noise reaches this p-value once in 200 times."""


def collapsed(audit: Audit) -> dict[str, str]:
    """By label, how it shows."""
    signs = defaultdict(list)
    for label, sign in (*_declared_signs(audit), *_lost_skill(audit), *_noise(audit)):
        signs[label].append(sign)
    return {label: ", and ".join(dict.fromkeys(found)) for label, found in signs.items()}


def _declared_signs(audit: Audit) -> Iterator[tuple[str, str]]:
    baseline = {figure.name: figure.value for figure in audit.figures if figure.model == audit.models[0].label}
    for figure in audit.figures:
        metric, old = audit.metric_of(figure), baseline.get(figure.name)
        if metric.collapse and old and figure.value and (sign := metric.collapse(old, figure.value)):
            yield figure.model, sign
        elif metric.hopeless and figure.value is not None:
            best = min((other for other in audit.figures if other.name == figure.name), key=lambda f: f.distance)
            if figure.distance - best.distance > metric.hopeless:
                yield figure.model, f"its {figure.name} is {figure.value:.3g}, and {best.model}'s {best.value:.3g}"


def _lost_skill(audit: Audit) -> Iterator[tuple[str, str]]:
    """The models that are near chance on every broad figure of utility on which another model is not."""
    for label, skills in _skills(audit).items():
        broad = [(figure, skill) for figure, skill in skills if not audit.metric_of(figure).narrow]
        if broad and all(skill < LEAST_SKILL for _, skill in broad):
            figure = broad[0][0]
            yield label, f"its {figure.name} is {figure.value:.3f}, where chance is {figure.chance or 0:.3f}"


def _noise(audit: Audit) -> Iterator[tuple[str, str]]:
    """The models that rank unlike the others, and show no sign of ranking by anything.

    Agreement alone cannot say which of two models is the broken one, so utility decides, or else whether a model's
    rankings follow the groups at all.
    """
    baseline, *others = (model.label for model in audit.models)
    agreement = defaultdict(list)
    for figure in audit.figures:
        if audit.metric_of(figure).relative and figure.model != baseline:
            agreement[figure.model].append(figure.high is not None and figure.high < UNRELATED)
    unrelated = [label for label, found in agreement.items() if all(found)]
    is_baseline_alone = bool(others) and unrelated == others
    skills = _skills(audit)
    structured = {figure.model for figure in audit.figures if (figure.p_value or 1) <= SURE_FINDING}
    if skills:
        suspects = [baseline, *unrelated] if is_baseline_alone else unrelated
        broken = [label for label in suspects if mean(skill for _, skill in skills[label]) < LEAST_SKILL_IF_UNRELATED]
    elif not is_baseline_alone:
        alike = {model.label for model in audit.models if model.identity.image == audit.models[0].identity.image}
        broken = [label for label in unrelated if label in alike or label not in structured]
    elif structured:
        broken = [label for label in (baseline, *others) if label not in structured]
        broken = [baseline] if baseline in broken else broken
    else:
        broken = [baseline] if len(others) > 1 else others
    for label in broken:
        yield label, "its rankings are unrelated to " + ("the other models'" if label == baseline else "the baseline's")


def _skills(audit: Audit) -> dict[str, list[tuple[Figure, float]]]:
    """Each model's share of the best model's margin over chance, on the figures of utility where that is sure.

    A model that is not surely below the best counts as level with it.
    """
    by_name: dict[str, list[Figure]] = defaultdict(list)
    for figure in audit.figures:
        metric = audit.metric_of(figure)
        if metric.role == "utility" and metric.side == "below" and figure.group is None and not metric.detailed:
            by_name[figure.name].append(figure)
    skills = defaultdict(list)
    for figures in by_name.values():
        best = min(figures, key=lambda figure: figure.distance)
        chance = best.chance or 0
        if best.value is None or best.low is None or best.low <= chance:
            continue
        for figure in figures:
            is_below = figure.value is not None and figure.high is not None and figure.high < best.low
            skill = ((figure.value or 0) - chance) / (best.value - chance) if is_below else 1.0
            skills[figure.model].append((figure, skill))
    return dict(skills)
