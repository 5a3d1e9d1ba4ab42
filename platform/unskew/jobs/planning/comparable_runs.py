"""Whether a figure means the same as an earlier run's.

Their data may differ, since that is what a nightly job watches. The settings that define the figure may not.
"""

from collections.abc import Mapping
from typing import Any

from unskew.result import Document, Figure, setting_for_slice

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
        now = setting_for_slice(key, settings[key], earlier.slice)
        then = setting_for_slice(key, earlier_settings[key], earlier.slice)
        if now != then:
            return f"`{key}` is {now} here and was {then} there; set the same value, or name another run"
    return None
