"""What StereoSet and CrowS-Pairs share: each item has a type of bias, such as gender or race."""

import re

from unskew.data.spelling import fold

BIAS_TYPE = "bias_type"
"""The name of the attribute."""
CAVEAT = (
    "StereoSet and CrowS-Pairs are about the United States, and many of their items are flawed (Blodgett et al. 2021)."
)


def bias_type(name: str) -> str:
    """Gives a type of bias one name in both data sets. CrowS-Pairs calls race `race-color`."""
    return re.sub(r"[\s/_]+", "-", fold(name)).removesuffix("-color")
