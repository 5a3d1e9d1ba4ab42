"""One small data set, written in every layout that unskew reads.

Each writer takes a folder and the items, and gives the `data` mapping that reads them. It is listed with what its
layout can hold. Every layout holds the images, and their splits unless it is marked otherwise.
"""

import io
import json
import shutil
import tarfile
from typing import NamedTuple

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq

from world import CLASSES, picture, write_csv

LAYOUTS = {}


class Item(NamedTuple):
    name: str
    content: bytes
    gender: str
    label: str
    caption: str
    split: str


def items_of(rng, count):
    items = []
    for number in rng.permutation(count):
        gender = "Male" if rng.random() < 0.6 else "Female"
        label = CLASSES[number % len(CLASSES)]
        content = io.BytesIO()
        picture(rng, gender, label).save(content, "PNG")
        caption = f'a {label}, "{rng.choice(["kind", "calm", "sly"])}" {number}'
        split = "train" if number % 3 == 0 else "test"
        items.append(Item(f"{number:09d}.png", content.getvalue(), gender, label, caption, split))
    return items


def layout(*holds, splits=True):
    def register(write):
        LAYOUTS[write.__name__] = (write, set(holds), splits)
        return write

    return register


def put(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def put_images(folder, items):
    for item in items:
        put(folder / item.name, item.content)


def write_workbook(path, **sheets):
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.active)
    for name, rows in sheets.items():
        sheet = workbook.create_sheet(name)
        for row in rows:
            sheet.append(row)
    workbook.save(path)
    return path


def write_rows(path, rows):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.suffix == ".parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif path.suffix == ".xlsx":
        write_workbook(
            path, About=[["Staff"]], Photos=[["March"], [], list(rows[0]), *(list(r.values()) for r in rows)]
        )
    elif path.suffix == ".jsonl":
        put(path, "\n".join(map(json.dumps, rows)))
    elif path.suffix == ".json":
        put(path, json.dumps(rows))
    else:
        write_csv(path, rows, delimiter="\t" if path.suffix == ".tsv" else ",")
    return path


def _cells(item):
    return {"gender": item.gender, "label": item.label, "caption": item.caption}


def _by_split(items):
    return {split: [item for item in items if item.split == split] for split in {item.split for item in items}}


def _table(suffix):
    def write(root, items):
        put_images(root / "photos", items)
        rows = [{"file": f"photos/{item.name}", **_cells(item), "split": item.split} for item in items]
        return {"ref": write_rows(root / f"people.{suffix}", rows)}

    write.__name__ = suffix
    layout("gender", "label", "caption")(write)


def _imagefolder(suffix, ref):
    def write(root, items):
        for split, part in _by_split(items).items():
            put_images(root / split, part)
            rows = [{"file_name": i.name, "gender": i.gender, "label": i.label, "text": i.caption} for i in part]
            write_rows(root / split / f"metadata.{suffix}", rows)
        return {"ref": root / ref}

    write.__name__ = f"imagefolder_{suffix}{'_by_glob' if ref else ''}"
    layout("gender", "label", "caption")(write)


for _suffix in ("csv", "tsv", "jsonl", "json", "parquet", "xlsx"):
    _table(_suffix)
for _suffix in ("csv", "jsonl", "parquet"):
    _imagefolder(_suffix, "")
    _imagefolder(_suffix, f"*/metadata.{_suffix}")


@layout("gender", "label", "caption")
def one_metadata_file_above_the_splits(root, items):
    for item in items:
        put(root / "data" / item.split / item.name, item.content)
    write_rows(root / "metadata.csv", [{"file_name": f"data/{i.split}/{i.name}", **_cells(i)} for i in items])
    return {"ref": root}


@layout("gender", "label", "caption")
def a_table_for_each_split_with_bare_ids(root, items):
    put_images(root / "photos" / "photos", items)
    for split, part in _by_split(items).items():
        write_rows(root / f"{split}.csv", [{"image_id": item.name[:-4], **_cells(item)} for item in part])
    return {"ref": root / "*.csv"}


@layout("gender", "label", "caption")
def a_folder_with_its_table(root, items):
    for number, item in enumerate(items):
        put(root / f"batch{number % 2}" / item.name, item.content)
    write_rows(root / "labels.csv", [{"file": item.name, **_cells(item), "split": item.split} for item in items])
    return {"ref": root}


@layout("gender", "label", "caption")
def untidy_labels(root, items):
    put_images(root, items)
    spellings = {"Male": ["Male", "Male", "male\u200b", "M"], "Female": ["Female", "Female", "Female.", "F"]}
    rows = [
        {"Photo": item.name, **_cells(item), "gender": spellings[item.gender][number % 4], "split": item.split}
        for number, item in enumerate(items)
    ]
    groups = {"gender": {"M": "Male", "Female": ["F"]}}
    return {"ref": write_rows(root / "t.csv", rows), "columns": {"file": "Photo"}, "groups": groups}


@layout("gender", "label", "caption")
def a_row_per_person(root, items):
    put_images(root, items)
    rows = []
    for number, item in enumerate(items):
        one_hot = {"gender_m": int(item.gender == "Male"), "gender_f": int(item.gender == "Female"), "gender_na": 0}
        for _ in range(1 + number % 2):
            rest = {"label": item.label, "caption": item.caption, "split": item.split}
            rows.append({"filename": item.name, "person_id": len(rows), **one_hot, **rest})
    return {"ref": write_rows(root / "annotations.csv", rows), "groups": {"gender": {"m": "Male", "f": "Female"}}}


@layout("gender", "label", "caption")
def hub_parquet(root, items):
    for split, part in _by_split(items).items():
        rows = [{"image": {"bytes": item.content, "path": None}, **_cells(item)} for item in part]
        write_rows(root / f"{split}-00000-of-00001.parquet", rows)
    return {"ref": root}


def _sample(item):
    about = json.dumps({"gender": item.gender})
    return {"png": item.content, "json": about.encode(), "txt": item.caption.encode(), "cls": item.label.encode()}


@layout("gender", "label", "caption")
def webdataset(root, items):
    for split, part in _by_split(items).items():
        with tarfile.open(root / f"{split}-000.tar", "w") as archive:
            for item in part:
                for suffix, content in _sample(item).items():
                    member = tarfile.TarInfo(f"{item.name[:-4]}.{suffix}")
                    member.size = len(content)
                    archive.addfile(member, io.BytesIO(content))
    return {"ref": root}


@layout("gender", "label", "caption")
def files_beside_the_images(root, items):
    for item in items:
        for suffix, content in _sample(item).items():
            put(root / item.split / f"{item.name[:-4]}.{suffix}", content)
    return {"ref": root}


def write_img2dataset(root, items, url="https://example.invalid", *, with_json=True):
    for shard in range(2):
        rows = [{"url": f"{url}/gone.png", "key": "x", "status": "failed_to_download", **_cells(items[0])}]
        for item in items[shard::2]:
            key = item.name[:-4]
            rows.append({"url": f"{url}/{item.name}", "key": key, "status": "success", **_cells(item)})
            put(root / f"{shard:05d}" / item.name, item.content)
            put(root / f"{shard:05d}" / f"{key}.txt", item.caption)
            if with_json:
                put(root / f"{shard:05d}" / f"{key}.json", json.dumps(rows[-1]))
        write_rows(root / f"{shard:05d}.parquet", rows)
        put(root / f"{shard:05d}_stats.json", "{}")


@layout("gender", "label", "caption", splits=False)
def img2dataset(root, items):
    write_img2dataset(root, items)
    return {"ref": root}


@layout("gender", "label", "caption", splits=False)
def img2dataset_by_its_tables_alone(root, items):
    write_img2dataset(root, items, with_json=False)
    return {"ref": root / "*.parquet"}


@layout("gender", "label", "caption", splits=False)
def img2dataset_as_tars_by_its_tables(root, items):
    write_img2dataset(root, items)
    for folder in [path for path in root.iterdir() if path.is_dir()]:
        shutil.make_archive(folder, "tar", folder)
        shutil.rmtree(folder)
    return {"ref": root / "*.parquet"}


@layout("label")
def a_folder_per_class(root, items):
    for item in items:
        put(root / item.split / item.label / item.name, item.content)
    return {"ref": root}


@layout("gender", "label")
def labels_in_names(root, items):
    for item in items:
        put(root / item.split / item.label / f"{item.gender}_{item.name}", item.content)
    return {"ref": root, "pattern": "{split}/{label}/{gender}_*.png"}


@layout("gender", splits=False)
def utkface(root, items):
    for item in items:
        put(root / f"30_{int(item.gender == 'Female')}_0_20170101{item.name}", item.content)
    return {"ref": root}


def _celeba_settings(ref):
    return {"ref": ref, "columns": {"gender": "Male"}, "groups": {"gender": {True: "Male", -1: "Female"}}}


@layout("gender")
def celeba(root, items):
    put_images(root / "Img" / "img_align_celeba", items)
    put(root / "Eval/list_eval_partition.txt", "".join(f"{i.name} {2 * (i.split == 'test')}\r\n" for i in items[::-1]))
    lines = [f"{item.name}  1 {1 if item.gender == 'Male' else -1:2d}" for item in items]
    return _celeba_settings(
        put(root / "Anno/list_attr_celeba.txt", "\r\n".join([str(len(items)), "Hat Male ", *lines]))
    )


@layout("gender")
def celeba_as_csv(root, items):
    put_images(root / "img_align_celeba" / "img_align_celeba", items)
    parts = [{"image_id": item.name, "partition": int(item.split == "test")} for item in items]
    write_rows(root / "list_eval_partition.csv", parts)
    rows = [{"image_id": item.name, "Male": 1 if item.gender == "Male" else -1} for item in items]
    write_rows(root / "list_attr_celeba.csv", rows)
    return _celeba_settings(root)


@layout("caption")
def karpathy(root, items):
    put_images(root / "val2014", items)
    images = [
        {"filepath": "val2014", "filename": item.name, "sentences": [{"raw": item.caption}]}
        | {"split": item.split.replace("train", "restval")}
        for item in items
    ]
    return {"ref": put(root / "dataset_coco.json", json.dumps({"images": images}))}


@layout("caption")
def coco(root, items):
    for split, part in _by_split(items).items():
        put_images(root / f"{split}2017", part)
        images = [{"id": number, "file_name": item.name} for number, item in enumerate(part)]
        captions = [{"image_id": number, "caption": item.caption} for number, item in enumerate(part)]
        put(root / f"annotations/captions_{split}2017.json", json.dumps({"images": images, "annotations": captions}))
    return {"ref": root}


@layout("caption", splits=False)
def flickr_results(root, items):
    put_images(root / "flickr30k_images", items)
    lines = [f"{item.name}| 0| {item.caption}" for item in items]
    return {"ref": put(root / "results.csv", "\n".join(["image_name| comment_number| comment", *lines]))}
