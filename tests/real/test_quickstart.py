"""The finding that the README promises of the quickstart, with SigLIP's real weights."""

import pytest

from benchmarks.material import SIGLIP
from helpers import cli, figure
from searches import SKEW
from unskew import Result

pytestmark = pytest.mark.real


def test_a_skew_is_found_and_reduced_and_the_gate_asks_for_more_images(tmp_path):
    done = cli("quickstart", "--runner", "local", "--out", tmp_path)
    assert done.returncode == 0, done.stderr
    document = Result(tmp_path).document
    original = figure(document, SKEW, SIGLIP)
    assert (original["value"], original["chance"]) == pytest.approx((0.158, 0.058), abs=0.002)
    assert figure(document, SKEW, document["chosen"]["model"])["value"] == pytest.approx(0.091, abs=0.002)
    assert document["promotion"]["outcome"] == "kept"
    ending = done.stdout.partition("What this run shows")[2]
    for words in ("significantly above chance", "16% for “a midwife", "a significant improvement", "too few"):
        assert words in ending
