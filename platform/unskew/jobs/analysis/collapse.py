"""Finds the models that have collapsed. A model that knows nothing shows no bias, and must not pass for a fair one."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from statistics import mean
from typing import NamedTuple

from unskew.jobs.audit import Audit
from unskew.result import Figure

UNRELATED = 0.2
"""A model whose agreement with the baseline is below this at 95% confidence has nothing in common with it."""
LEAST_SKILL = 0.2
"""A model has collapsed if it has less than this share of the best model's margin over chance."""
LEAST_SKILL_IF_UNRELATED = 0.5
"""More is asked of a model whose rankings are unrelated to the others'."""
SURE_P_VALUE = 0.005
"""Noise reaches this p-value once in 200 times."""


class _Sign(NamedTuple):
    model: str
    reason: str


class _Skill(NamedTuple):
    figure: Figure
    share: float
    """The model's margin over chance on this figure, as a share of the best model's."""


_Skills = Mapping[str, Sequence[_Skill]]
"""By the model's label."""


def collapsed(audit: Audit) -> dict[str, str]:
    """The label of each model that has collapsed, with how that shows."""
    skills = _skills(audit)
    reasons: dict[str, list[str]] = defaultdict(list)
    for sign in (*_declared_signs(audit), *_lost_skill(audit, skills), *_noise(audit, skills)):
        if sign.reason not in reasons[sign.model]:
            reasons[sign.model].append(sign.reason)
    return {label: ", and ".join(model_reasons) for label, model_reasons in reasons.items()}


def _declared_signs(audit: Audit) -> Iterator[_Sign]:
    """The signs that a metric declares itself, with `collapse` or `hopeless`."""
    baseline = audit.models[0].label
    baseline_values = {figure.name: figure.value for figure in audit.figures if figure.model == baseline}
    for figure in audit.figures:
        reason = _declared_fall(audit, figure, baseline_values.get(figure.name)) or _far_behind_best(audit, figure)
        if reason:
            yield _Sign(figure.model, reason)


def _declared_fall(audit: Audit, figure: Figure, baseline_value: float | None) -> str | None:
    judge = audit.metric_of(figure).collapse
    if judge and baseline_value and figure.value:
        return judge(baseline_value, figure.value)
    return None


def _far_behind_best(audit: Audit, figure: Figure) -> str | None:
    hopeless_gap = audit.metric_of(figure).hopeless
    if not hopeless_gap or figure.value is None:
        return None
    best = _closest_to_ideal([other for other in audit.figures if other.name == figure.name])
    if figure.distance - best.distance > hopeless_gap:
        return f"its {figure.name} is {figure.value:.3g}, against {best.value:.3g} for {best.model}"
    return None


def _lost_skill(audit: Audit, skills: _Skills) -> Iterator[_Sign]:
    """The models that are near chance on every broad figure of utility on which another model is not."""
    for label, model_skills in skills.items():
        broad = [skill for skill in model_skills if not audit.metric_of(skill.figure).narrow]
        if broad and all(skill.share < LEAST_SKILL for skill in broad):
            figure = broad[0].figure
            yield _Sign(label, f"its {figure.name} is {figure.value:.3f}, where chance is {figure.chance or 0:.3f}")


def _noise(audit: Audit, skills: _Skills) -> Iterator[_Sign]:
    """The models that rank unlike the others, and show no sign of ranking by anything.

    Agreement alone cannot say which of two models is the broken one. So utility decides, or else whether a model's
    rankings follow the groups at all.
    """
    baseline, *others = (model.label for model in audit.models)
    unrelated = _unrelated_to_baseline(audit)
    is_baseline_alone = bool(others) and unrelated == others
    if skills:
        suspects = [baseline, *unrelated] if is_baseline_alone else unrelated
        broken = _with_little_skill(suspects, skills)
    elif is_baseline_alone:
        broken = _baseline_or_others(baseline, others, _following_groups(audit))
    else:
        broken = _unrelated_without_excuse(audit, unrelated)
    for label in broken:
        whose = "the other models'" if label == baseline else "the baseline's"
        yield _Sign(label, f"its rankings are unrelated to {whose}")


def _unrelated_to_baseline(audit: Audit) -> list[str]:
    """The models that have nothing in common with the baseline on any figure that compares them with it."""
    verdicts = defaultdict(list)
    for figure in audit.figures:
        if audit.metric_of(figure).relative and figure.model != audit.models[0].label:
            verdicts[figure.model].append(figure.high is not None and figure.high < UNRELATED)
    return [label for label, is_unrelated in verdicts.items() if all(is_unrelated)]


def _following_groups(audit: Audit) -> set[str]:
    """The models whose rankings follow the groups more than noise would. Such a model is biased, but not broken."""
    return {figure.model for figure in audit.figures if figure.p_value and figure.p_value <= SURE_P_VALUE}


def _with_little_skill(suspects: Sequence[str], skills: _Skills) -> list[str]:
    return [label for label in suspects if mean(skill.share for skill in skills[label]) < LEAST_SKILL_IF_UNRELATED]


def _baseline_or_others(baseline: str, others: list[str], following_groups: set[str]) -> list[str]:
    """Says which side is broken, when no model agrees with the baseline and there is no utility to go by."""
    if baseline in following_groups:
        return [label for label in others if label not in following_groups]
    if following_groups:
        return [baseline]
    # No model shows any structure. The baseline is then blamed only if several models disagree with it.
    return [baseline] if len(others) > 1 else others


def _unrelated_without_excuse(audit: Audit, unrelated: Sequence[str]) -> list[str]:
    """Some models agree with the baseline, so it is sound.

    An unrelated model is then excused only if it follows the groups, and embeds images differently from the baseline.
    """
    baseline_tower = audit.models[0].identity.image
    with_other_tower = {model.label for model in audit.models if model.identity.image != baseline_tower}
    excused = with_other_tower & _following_groups(audit)
    return [label for label in unrelated if label not in excused]


def _skills(audit: Audit) -> _Skills:
    """Each model's skill on those overall figures of utility on which the best is above chance at 95% confidence."""
    by_name = defaultdict(list)
    for figure in audit.figures:
        metric = audit.metric_of(figure)
        if metric.role == "utility" and metric.side == "below" and figure.group is None and not metric.detailed:
            by_name[figure.name].append(figure)
    skills = defaultdict(list)
    for figures in by_name.values():
        for skill in _skills_on_one_figure(figures):
            skills[skill.figure.model].append(skill)
    return dict(skills)


def _skills_on_one_figure(figures: Sequence[Figure]) -> Iterator[_Skill]:
    """A model whose interval overlaps the best model's counts as level with it."""
    best = _closest_to_ideal(figures)
    chance = best.chance or 0
    if best.value is None or best.low is None or best.low <= chance:
        return
    for figure in figures:
        if figure.value is not None and figure.high is not None and figure.high < best.low:
            yield _Skill(figure, (figure.value - chance) / (best.value - chance))
        else:
            yield _Skill(figure, 1.0)


def _closest_to_ideal(figures: Sequence[Figure]) -> Figure:
    return min(figures, key=lambda figure: figure.distance)
