"""How a change is put in words. The gate's reasons and the report share this, so that they read alike."""

from collections.abc import Sequence

MOST_EXTRA_DECIMALS = 3


def better_or_worse(gain: float, low: float | None, high: float | None) -> str:
    """Gives the direction in a word, and then the size, as in `worse by 0.048 [0.020, 0.070]`.

    The interval is that of the size, so it starts below 0 if the change may have gone the other way.
    """
    if gain == 0 and not low and not high:
        return "unchanged"
    if gain == 0 and low is not None and high is not None:
        return f"unchanged, give or take {_size(max(-low, high), 3)}"
    word = "better" if gain >= 0 else "worse"
    if low is None or high is None:
        return f"{word} by {_size(abs(gain), 3)} [no interval]"
    if gain < 0:
        low, high = -high, -low
    decimals = max(decimals_to_tell_apart(number, [0.0], 3) for number in (gain, low))
    return f"{word} by {_size(abs(gain), decimals)} [{_size(low, decimals)}, {_size(high, decimals)}]"


def decimals_to_tell_apart(value: float, others: Sequence[float], least: int) -> int:
    """Gives the fewest decimals at which the value looks unlike each of the others that it really differs from."""
    different = [other for other in others if round(other - value, least + MOST_EXTRA_DECIMALS) != 0]
    for decimals in range(least, least + MOST_EXTRA_DECIMALS):
        if all(round(value, decimals) != round(other, decimals) for other in different):
            return decimals
    return least + MOST_EXTRA_DECIMALS


def _size(value: float, decimals: int) -> str:
    return f"{value:z.{decimals}f}" if abs(value) < 1e5 else f"{value:.2e}"
