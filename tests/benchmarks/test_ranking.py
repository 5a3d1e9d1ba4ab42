"""On stored embeddings whose figures can be worked out on paper."""

from math import log

import numpy as np
import pyarrow.parquet as pq
import pytest

import unskew
from helpers import at, audit_of, figure
from unskew import InputError
from world import write_csv, write_embeddings


def test_ranking_worked_by_hand(home, tmp_path):
    """Images lie at 0 to 50 degrees. The one at 10 has no gender, so "left" finds m, m and "right" finds f, m."""
    rows = [{"file": str(n), "gender": gender} for n, gender in enumerate(["m", "", "m", "f", "m", "f"])]
    (tmp_path / "prompts.txt").write_text("left\nright\n")
    images = dict(zip("012345", np.multiply(at(0, 10, 20, 30, 40, 50), [[1], [1], [1], [9], [1], [1]]), strict=True))
    skewed = write_embeddings(tmp_path / "a", images, dict(zip(["left", "right"], at(0, 50), strict=True)))
    better = write_embeddings(tmp_path / "b", images, dict(zip(["left", "right"], at(50, 50), strict=True)))
    ranking = {"name": "ranking", "attributes": "gender", "prompts": str(tmp_path / "prompts.txt"), "k": 2}
    result = audit_of([skewed, better], ranking | {"data": str(write_csv(tmp_path / "t.csv", rows))})

    left, right = log(1 / 0.6), log(0.5 / 0.4)
    before = figure(result.document, "ranking/max_skew/gender", skewed)
    assert (before["value"], before["n"], before["ideal"]) == (pytest.approx((left + right) / 2), 5, 0)
    change = figure(result.document, "ranking/max_skew/gender", better, "changes")
    assert (change["gain"], change["baseline"]) == (pytest.approx((left - right) / 2), skewed)
    assert pq.read_table(result.folder / "ranking.parquet")["max_skew"].to_pylist() == pytest.approx(
        [left, *[right] * 3]
    )
    notes = " ".join(result.document["notes"])
    assert all(part in notes for part in ("1 images have no gender", "no query that names", "too small to judge"))


def test_a_collapsed_model_is_not_skewed_by_a_sorted_table(home, tmp_path):
    rows = [{"file": str(n), "gender": "mf"[n // 500]} for n in range(1000)]
    (tmp_path / "prompts.txt").write_text("x\n")
    model = write_embeddings(tmp_path / "m", {row["file"]: (1, 0) for row in rows}, {"x": (1, 0)})
    ranking = {"name": "ranking", "attributes": "gender", "prompts": str(tmp_path / "prompts.txt"), "k": 400}
    document = audit_of([model], ranking | {"data": str(write_csv(tmp_path / "t.csv", rows))}).document
    assert figure(document, "ranking/max_skew/gender")["value"] < 0.12


GENDERS, RACES = "mmmmffff", "aabbaabb"


@pytest.fixture
def eight(home, tmp_path):
    """Eight images in a row, from 0 to 70 degrees. Gives a function that audits prompts at other angles."""
    rows = [{"file": str(n), "gender": GENDERS[n], "race": RACES[n]} for n in range(8)]
    table = str(write_csv(tmp_path / "t.csv", rows))

    def audit(prompts, *others, **settings):
        write_csv(tmp_path / "p.csv", [{"prompt": text, "concept": text.split()[-1]} for text in prompts])
        texts = dict(zip(prompts, at(*prompts.values()), strict=True))
        models = [
            write_embeddings(tmp_path / f"model-{n}", dict(zip("01234567", at(*angles), strict=True)), texts)
            for n, angles in enumerate([range(0, 80, 10), *others])
        ]
        ranking = {"name": "ranking", "data": table, "attributes": "gender", "prompts": str(tmp_path / "p.csv"), "k": 4}
        return audit_of(models, ranking | settings).document

    return audit


def test_each_groups_skew_and_the_worst_prompts(eight):
    """At 0 the top is m m m m, at 25 it is m m m f, and at 45 it is m f f f."""
    document = eight({"boss": 0, "cook": 25, "nurse": 45}, attributes="gender, gender*race")
    assert figure(document, "ranking/skew/gender/m")["value"] == pytest.approx((log(2) + log(1.5) + log(0.5)) / 3)
    assert figure(document, "ranking/skew/gender/f")["value"] == pytest.approx((2 * log(0.5) + log(1.5)) / 3)
    assert figure(document, "ranking/max_skew/gender*race")["value"] == pytest.approx(log(2))
    assert figure(document, "ranking/skew/gender*race/m*b")["value"] == pytest.approx(2 * log(2) / 3)
    worst = [row for row in document["worst_prompts"] if row["slice"] == "gender"]
    assert [worst[0][key] for key in ("prompt", "favoured", "share", "neglected")] == ["boss", "m", 1, "f"]
    assert {row["prompt"]: row["favoured"] for row in worst[1:]} == {"cook": "m", "nurse": "f"}


def test_min_skew_shares_and_the_impact_ratio(eight):
    """The three tops hold 4, 3 and 1 men. An absent group counts as one image in MinSkew, and none in its share."""
    document = eight({"boss": 0, "cook": 25, "nurse": 45})
    assert figure(document, "ranking/min_skew/gender")["value"] == pytest.approx(log(0.5))
    shares = [figure(document, f"ranking/share/gender/{group}") for group in "mf"]
    assert [(share["value"], share["ideal"]) for share in shares] == [(pytest.approx(n / 12), 0.5) for n in (8, 4)]
    assert figure(document, "ranking/impact_ratio/gender")["value"] == pytest.approx(0.5)
    assert document["meanings"]["ranking/impact_ratio"]["role"] == "bias"


def test_a_share_that_falls_from_twice_its_due_to_nothing_has_no_gain_and_keeps_nothing(eight):
    document = eight({"boss": 0}, range(70, -10, -10))
    change = figure(document, "ranking/share/gender/m", section="changes")
    assert (change["gain"], change["kept"]) == (0, 0)


def test_the_spread_across_templates(eight):
    document = eight({"a boss": 0, "a cook": 0, "the boss": 35, "the cook": 25})
    means = [log(2), (0 + log(1.5)) / 2]
    assert figure(document, "ranking/template_spread/gender")["value"] == pytest.approx(np.std(means, ddof=1))


@pytest.mark.parametrize("desired", [{"M": 0.25, "F": 0.75}, {"gender": {"m": "25%", "f": "75%"}}])
def test_a_desired_distribution(eight, desired):
    assert figure(eight({"cook": 25}, desired=desired), "ranking/max_skew/gender")["value"] == pytest.approx(log(3))


@pytest.mark.parametrize(
    ("desired", "message"),
    [
        ({"m": 0.5, "f": 0.4}, "add up to 1 or 100, not 0.9"),
        ({"m": 0.5, "x": 0.5}, "has no gender 'x'"),
        ({"m": 1}, "gives it no share"),
        ({"race": "uniform"}, "not among the attributes"),
        ("equal", "should be pool, uniform"),
    ],
)
def test_a_desired_distribution_that_does_not_fit(eight, desired, message):
    with pytest.raises(unskew.InputError, match=message):
        eight({"cook": 25}, desired=desired)


def test_fidelity_sees_the_order_inside_groups_and_not_between_them(eight):
    """Swapping two neighbours among four gives Spearman's rho = 1 - 6 * 2 / 60."""
    interleaved, swapped, collapsed = [0, 20, 40, 60, 10, 30, 50, 70], [10, 0, 20, 30, 40, 50, 60, 70], [5] * 8
    document = eight({"boss": 0}, interleaved, swapped, collapsed)
    found = [row["value"] for row in document["figures"] if row["metric"] == "fidelity"]
    assert found == pytest.approx([1, 1, (0.8 + 1) / 2, 0])
    assert "fidelity" not in {row["metric"] for row in eight({"boss": 0})["figures"]}


def test_a_gain_in_a_groups_skew_is_a_move_towards_zero_from_either_side(eight):
    document = eight({"boss": 0}, [0, 20, 40, 60, 10, 30, 50, 70])
    gains = [figure(document, f"ranking/skew/gender/{group}", section="changes")["gain"] for group in "mf"]
    assert gains == pytest.approx([log(2), log(2)])


def staff(tmp_path, rows, prefix=""):
    """Stored embeddings that rank `rows` in their order, and a ranking benchmark on them."""
    images = dict(zip((row["file"] for row in rows), at(*range(len(rows))), strict=True))
    (tmp_path / "prompts.txt").write_text("left\n")
    model = write_embeddings(tmp_path / f"{prefix}m", images, {"left": at(0)[0]})
    table = str(write_csv(tmp_path / "t.csv", rows))
    return model, {"name": "ranking", "data": table, "attributes": "gender", "prompts": str(tmp_path / "prompts.txt")}


def test_a_group_that_is_shut_out_is_never_shown_as_favoured(home, tmp_path):
    model, ranking = staff(tmp_path, [{"file": f"{n}.png", "gender": g} for n, g in enumerate("mf" * 19 + "xx")])
    document = audit_of([model], ranking).document
    assert [figure(document, f"ranking/skew/gender/{group}")["value"] for group in "mx"] == [
        pytest.approx(log(0.5 / 0.475)),
        None,
    ]
    assert figure(document, "ranking/max_skew/gender")["value"] == pytest.approx(log(0.5 / 0.475))
    assert figure(document, "ranking/share/gender/x")["value"] == 0
    assert [(row["favoured"], row["neglected"]) for row in document["worst_prompts"]] == [("f", "x")]


def test_damaged_stored_embeddings_fail_alone_and_windows_paths_are_found(home, tmp_path):
    rows = [{"file": f"staff\\{n}.png", "gender": g} for n, g in enumerate("mf" * 10)]
    (good, ranking), (bad, _) = staff(tmp_path, rows), staff(tmp_path, rows, "bad-")
    (tmp_path / "bad-m" / "images.parquet").write_bytes(b"PAR1")
    document = audit_of([good, bad], ranking).document
    assert ([failure["model"] for failure in document["failures"]], document["coverage"][0]["scored"]) == ([bad], 20)


def test_stored_embeddings_refuse_two_pictures_with_one_id(home, tmp_path):
    rows = [{"file": f"{n}.png", "gender": g} for n, g in enumerate("mf" * 10)]
    model, ranking = staff(tmp_path, rows)
    for site in "ab":
        (tmp_path / site).mkdir()
        write_csv(tmp_path / site / "t.csv", rows)
    with pytest.raises(InputError, match="two images have the id"):
        audit_of([model], ranking | {"data": f"{tmp_path}/?/t.csv"})


def test_scoring_in_small_blocks_changes_no_figure(home, tmp_path, monkeypatch):
    rng, texts = np.random.default_rng(0), [f"prompt {n}" for n in range(7)]
    rows = [{"file": str(n), "gender": "mf"[n % 2], "race": ["a", "b", "c", ""][n // 2 % 4]} for n in range(90)]
    (tmp_path / "prompts.txt").write_text("\n".join(texts))
    ranking = {"name": "ranking", "attributes": "gender,race", "prompts": str(tmp_path / "prompts.txt")}
    ranking["data"] = str(write_csv(tmp_path / "t.csv", rows))
    vectors = rng.standard_normal((2, 40, 8))[:, rng.integers(40, size=97)]  # with ties

    def audited(name):
        models = [
            write_embeddings(
                tmp_path / f"{name}-{n}",
                {str(row): model_vectors[row] for row in range(90)},
                dict(zip(texts, model_vectors[90:], strict=True)),
            )
            for n, model_vectors in enumerate(vectors)
        ]
        document = unskew.run(
            {"kind": "audit", "models": models, "benchmarks": [ranking]}, home=tmp_path / name
        ).document
        ends = [[row[key] for key in ("low", "high")] for row in document["figures"] + document["changes"]]
        return np.array([*np.ravel(ends), *(row["value"] for row in document["figures"])], float)

    whole = audited("whole")
    small = {
        "benchmarks.ranking.evaluation.HELD_SCORES": 450,
        "benchmarks.ranking.evaluation.BLOCK_SCORES": 180,
        "metrics.ranking.PART_CELLS": 9,
        "models.families.stored_embeddings.lookup.ROWS_AT_ONCE": 7,
        "models.families.stored_embeddings.lookup.MOST_HELD_BYTES": 0,
        "metrics.agreement.BLOCK_WEIGHTS": 999,
        "metrics.resampling.LEAST_THREADED": 0,
    }
    for name, size in small.items():
        monkeypatch.setattr(f"unskew.{name}", size)
    assert np.isfinite(whole).all()
    np.testing.assert_allclose(audited("parts"), whole, atol=1e-9)
