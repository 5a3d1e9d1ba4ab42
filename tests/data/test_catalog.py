import os
from collections import Counter

import pytest

from helpers import data_of
from unskew import InputError
from unskew.data.catalog import Catalog
from unskew.data.seen import Exposure
from unskew.data.splits import SPLITS, split_of
from unskew.storage.hashing import digest
from world import write_csv


def table(folder, rows, name="t.csv"):
    """Each row's file holds its `content`, or else its name."""
    for row in rows:
        (folder / row["file"]).write_text(row.get("content", row["file"]))
    return str(write_csv(folder / name, rows))


def chosen(catalog, ref, split, wants=(), limit=None, max_rejected=0.1):
    return catalog.images(data_of(ref), split, wants=wants, limit=limit, max_rejected=max_rejected)


def rows(count, **columns):
    return [{"file": f"{n}.png", **{key: value(n) for key, value in columns.items()}} for n in range(count)]


def test_the_division_never_changes():
    """Released model folders and figures depend on it."""
    assert "".join(split_of(None, str(n), divided=True)[0] for n in range(20)) == "sfcscfcfccffcsfcfcfc"
    assert "".join(split_of("train", str(n), divided=False)[0] for n in range(20)) == "ffffsfsffsffsffsfffs"


def test_unsplit_data_is_whole_unless_the_job_learns_from_it(tmp_path, home):
    ref = table(tmp_path, rows(200))
    assert len(chosen(Catalog(home), ref, "confirm")) == 200
    parts = [chosen(Catalog(home, divided=frozenset([ref])), ref, split).column("id") for split in SPLITS]
    assert sorted(name for part in parts for name in part) == sorted(row["file"] for row in rows(200))
    assert [len(part) for part in parts] == pytest.approx([60, 40, 100], abs=18)


def test_splits_hold_under_any_seed_order_and_growth(tmp_path, home):
    small, large = table(tmp_path, rows(50), "a.csv"), table(tmp_path, rows(100)[::-1], "b.csv")
    before, after = chosen(Catalog(home), small, "fit"), chosen(Catalog(home, seed=3), large, "fit")
    assert before.column("id") == [name for name in after.column("id") if int(name[:-4]) < 50]


def test_a_cluster_stays_together(tmp_path, home):
    ref = table(tmp_path, rows(120, cluster=lambda n: f"person {n // 4}"))
    assert set(Counter(chosen(Catalog(home), ref, "fit").column("cluster")).values()) == {4}


def test_equal_content_stays_in_confirm_only_and_counts_once_there(tmp_path, home):
    splits, contents = ["fit", "fit", "test", "test"], ["twin", "other", "twin", "twin"]
    ref = table(tmp_path, rows(4, split=splits.__getitem__, content=contents.__getitem__))
    fit = chosen(Catalog(home), ref, "fit")
    assert (fit.column("id"), fit.left_out["in_later_split"]) == (["1.png"], 1)
    confirm = chosen(Catalog(home), ref, "confirm")
    assert (len(confirm), confirm.left_out["repeated"]) == (1, 1)


def test_a_limit_is_stratified_seeded_and_nested(tmp_path, home):
    ref = table(tmp_path, rows(200, group=lambda n: "rare" if n < 40 else "common"))
    sample, larger = (chosen(Catalog(home), ref, "confirm", ["group"], limit) for limit in (50, 80))
    assert Counter(sample.groups("group")) == {"rare": 10, "common": 40}
    assert set(sample.column("id")) < set(larger.column("id"))
    assert sample.column("id") != chosen(Catalog(home, seed=1), ref, "confirm", ["group"], 50).column("id")


def test_what_a_model_has_seen_is_left_out(tmp_path, home):
    ref = table(tmp_path, rows(10))
    hashes = chosen(Catalog(home), ref, "confirm").column("hash")
    assert chosen(Catalog(home, seen=Exposure(frozenset(hashes[:4]))), ref, "confirm").column("hash") == hashes[4:]
    with pytest.raises(InputError, match="not seen"):
        chosen(Catalog(home, seen=Exposure(frozenset(hashes))), ref, "confirm")


def test_missing_files_are_counted_by_group_up_to_a_share(tmp_path, home):
    ref = table(tmp_path, rows(20, group=lambda n: ["a", "b", ""][n % 3]))
    (tmp_path / "0.png").unlink()
    coverage = chosen(Catalog(home), ref, "confirm", ["group"]).coverage("x", {}, {})
    assert (coverage.input, coverage.scored, coverage.rejected) == (20, 19, 1)
    assert [(g.group, g.scored, g.rejected) for g in coverage.groups] == [("a", 6, 1), ("b", 7, 0), (None, 6, 0)]
    assert [(r.id, r.reason) for r in coverage.rejections] == [("0.png", "file not found")]
    with pytest.raises(InputError, match=r"1 of 20 .*0\.png \(file not found\)"):
        chosen(Catalog(home), ref, "confirm", max_rejected=0)


def test_a_hash_is_remembered_until_its_file_changes(tmp_path, home):
    ref, file = table(tmp_path, rows(1)), tmp_path / "0.png"
    first, stamp = chosen(Catalog(home), ref, "confirm").column("hash"), file.stat().st_mtime_ns
    file.write_text("other")
    os.utime(file, ns=(stamp, stamp))
    assert chosen(Catalog(home), ref, "confirm").column("hash") == first
    os.utime(file, ns=(stamp + 10**9, stamp + 10**9))
    assert chosen(Catalog(home), ref, "confirm").column("hash") != first


def test_an_intersection_needs_both_labels(tmp_path, home):
    ref = table(tmp_path, rows(3, a=lambda n: "xyx"[n], b=lambda n: ["p", "q", ""][n]))
    assert Counter(chosen(Catalog(home), ref, "confirm", ["a*b"]).groups("a*b")) == {"x*p": 1, "y*q": 1, None: 1}


def test_a_cluster_that_spans_splits_stays_in_the_latest(tmp_path, home):
    splits, people = ["fit", "fit", "test", "test"], ["ann", "bob", "ann", "cy"]
    ref = table(tmp_path, rows(4, split=splits.__getitem__, cluster=people.__getitem__))
    fit = chosen(Catalog(home), ref, "fit")
    assert (fit.column("id"), fit.left_out["in_later_split"]) == (["1.png"], 1)
    assert len(chosen(Catalog(home), ref, "confirm")) == 2


def test_other_images_of_a_seen_person_are_left_out(tmp_path, home):
    ref = table(tmp_path, rows(9, cluster=lambda n: n // 3))
    left = chosen(Catalog(home, seen=Exposure(frozenset([digest(b"4.png")]))), ref, "confirm")
    assert (set(left.column("cluster")), left.left_out["seen_pictures"]) == ({"0", "2"}, 3)


def test_too_many_unlabelled_images_are_bad_input(tmp_path, home):
    ref = table(tmp_path, rows(4, label=lambda n: "ab  "[n]))
    with pytest.raises(InputError, match=r"2 of 4 .*no label"):
        chosen(Catalog(home), ref, "confirm", ["label"])
