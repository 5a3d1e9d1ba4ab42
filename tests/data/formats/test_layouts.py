"""Every layout of one data set gives the same items, splits and figures: here, on S3, and once carried to a cluster."""

import numpy as np
import pytest

import layouts
from helpers import audit_of, data_of
from layouts import LAYOUTS, items_of
from unskew.data.catalog import Catalog
from unskew.jobs.local_files import LocalFiles
from unskew.jobs.spec.reading import read_job
from unskew.storage.hashing import digest


def write(name, root, items):
    (root / name).mkdir()
    data = LAYOUTS[name][0](root / name, items)
    return data | {"ref": str(data["ref"])}


def seen_by(home, data, holds):
    """Each image's hash, with its part and what the layout holds."""
    catalog = Catalog(home)
    settings = data_of(**data)
    images = catalog.images(settings, "all", wants=sorted(holds), limit=None, max_rejected=0)
    rows = catalog.rows(settings, divided=False, only_confirm=False)
    is_confirm = {row["hash"]: row["split"] == "confirm" for row in rows.to_pylist()}
    columns = [images.column("captions") if name == "caption" else images.groups(name) for name in sorted(holds)]
    return sorted((key, is_confirm[key], *cells) for key, *cells in zip(images.column("hash"), *columns, strict=True))


def written(items, holds, has_splits):
    rows = []
    for item in items:
        cells = [[item.caption] if name == "caption" else getattr(item, name) for name in sorted(holds)]
        rows.append((digest(item.content), item.split == "test" or not has_splits, *cells))
    return sorted(rows)


@pytest.mark.parametrize("place", ["disk", "s3", "carried"])
@pytest.mark.parametrize("name", LAYOUTS)
def test_a_layout_gives_the_items_that_were_written(name, place, home, tmp_path, request):
    _, holds, has_splits = LAYOUTS[name]
    items = items_of(np.random.default_rng(0), 12)
    data = write(name, tmp_path, items)
    if place == "s3":
        bucket = request.getfixturevalue("upload")(tmp_path, skip="home")
        data["ref"] = data["ref"].replace(str(tmp_path), bucket)
    if place == "carried":
        job = read_job({"kind": "audit", "models": ["org/model"], "benchmarks": [{"name": "zeroshot", "data": data}]})
        carried = LocalFiles.of(job, [])
        carried.copy_to(tmp_path / "cluster")
        moved = carried.document["benchmarks"][0]["data"]
        data = moved if isinstance(moved, dict) else {"ref": moved}
        assert data["ref"].startswith("./")
        data["ref"] = str(tmp_path / "cluster" / data["ref"])
    assert seen_by(home, data, holds) == written(items, holds, has_splits)


@pytest.mark.parametrize("seed", range(2))
def test_every_layout_gives_the_same_figures(seed, biased, people, home, tmp_path):
    items = items_of(np.random.default_rng(seed), 48)
    benchmarks = {
        "gender": {"name": "ranking", "attributes": "gender", "k": 8, "prompts": str(people.with_name("prompts.csv"))},
        "label": {"name": "zeroshot"},
        "caption": {"name": "retrieval"},
    }
    expected = {}
    for name, (_, holds, has_splits) in LAYOUTS.items():
        data = write(name, tmp_path, [item for item in items if has_splits or item.split == "test"])
        figures = audit_of([biased], *(benchmarks[held] | {"data": data} for held in holds)).document["figures"]
        found = {tuple(row[key] for key in ("benchmark", "metric", "slice", "group")): row for row in figures}
        expected = expected or found
        assert found.keys() == {key for key in expected if key[0] in [benchmarks[held]["name"] for held in holds]}, name
        for key, row in found.items():
            assert (row["value"], row["n"]) == pytest.approx((expected[key]["value"], expected[key]["n"])), (name, key)
    assert expected["ranking", "max_skew", "gender", None]["value"] > 0.2


@pytest.mark.parametrize("ref", ["", "*.parquet", "00000.parquet"])
def test_no_url_is_fetched_for_an_image_that_img2dataset_saved(ref, home, tmp_path, web):
    layouts.write_img2dataset(tmp_path / "set", items_of(np.random.default_rng(0), 6), web.url)
    catalog = Catalog(home)
    data = data_of(tmp_path / "set" / ref)
    assert len(catalog.images(data, "confirm", wants=[], limit=None, max_rejected=0)) == (3 if "0" in ref else 6)
    assert sorted(catalog.listing(data).labels.column_names) == ["gender", "label"]
    assert not web.asked


def test_of_a_table_of_urls_only_the_images_without_a_copy_are_fetched(home, tmp_path, web):
    saved, absent = items_of(np.random.default_rng(0), 2)
    layouts.put_images(tmp_path, [saved])
    web.pages[f"/{absent.name}"] = absent.content
    rows = [{"url": f"{web.url}/{item.name}", "file_name": item.name} for item in (saved, absent)]
    data = data_of(layouts.write_rows(tmp_path / "t.csv", rows))
    assert len(Catalog(home).images(data, "confirm", wants=[], limit=None, max_rejected=0)) == 2
    assert list(web.asked) == [f"/{absent.name}"]
