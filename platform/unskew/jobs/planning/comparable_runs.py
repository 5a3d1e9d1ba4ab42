"""Whether a figure means the same as an earlier run's.

Their data may differ, since that is what a nightly job watches. The settings that define the figure may not.
"""

from collections.abc import Mapping
from typing import Any

from unskew.result import Document, Figure

DEFINING_SETTINGS = ("k", "desired", "mode", "pooling", "positions", "x_y_a_b")
"""Of a coverage's `settings`, these change what a figure means. The others describe the data, or the seed."""


def settings_of(figure: Figure, document: Document) -> Mapping[str, Any]:
    """Gives the settings of the figure's benchmark, as they were worked out for its data."""
    for coverage in document.coverage:
        if coverage.benchmark == figure.benchmark and coverage.split == figure.split:
            return coverage.settings
    return {}


def changed_setting(settings: Mapping[str, Any], earlier: Figure, run: Document) -> str | None:
    """Says which of today's `settings` makes a figure mean something else than `earlier`, which `run` holds."""
    earlier_settings = settings_of(earlier, run)
    for key in DEFINING_SETTINGS:
        if key not in settings or key not in earlier_settings:
            continue
        now = _for_slice(key, settings[key], earlier.slice)
        then = _for_slice(key, earlier_settings[key], earlier.slice)
        if now != then:
            return f"`{key}` is {now} here and was {then} there; set the same value, or name another run"
    return None


def _for_slice(key: str, setting: Any, attribute: str | None) -> Any:
    """`k` and `desired` may be given by attribute. One that the job did not ask for has the first one's k."""
    if not isinstance(setting, Mapping):
        return setting
    if key == "k":
        first_depth = next(iter(setting.values()), None)
        return setting.get(attribute, first_depth)
    if key == "desired":
        return _as_fractions(setting.get(attribute, "pool"))
    return setting


def _as_fractions(desired: str | Mapping[str, float]) -> str | dict[str, float]:
    """The same shares may be written as fractions or as percentages."""
    if isinstance(desired, str):
        return desired
    total = sum(desired.values())
    return {group: round(share / total, 6) for group, share in desired.items()}
