import json
import os
import pickle
import unicodedata

import faiss
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from helpers import listing_of
from unskew import InputError
from unskew.data.index.opening import index_files, open_index
from unskew.storage.paths import Place

COUNT = 50
IDS = [f"photos/{number}.jpg" for number in range(COUNT)]
NUMBERS = np.arange(COUNT)[::-1] * 7
VECTORS = np.random.default_rng(0).normal(size=(COUNT, 6)).astype(np.float16).astype(np.float32)
UNIT = VECTORS / np.linalg.norm(VECTORS, axis=1, keepdims=True)
SHARDS = np.array_split(np.arange(COUNT), 11)


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr("unskew.data.index.vector_file.MOST_ROWS_AT_ONCE", 8)
    monkeypatch.setattr("unskew.data.index.matrix.GAP_BYTES_ON_DISK", 30)
    monkeypatch.setattr("unskew.data.index.matrix.GAP_BYTES_ON_S3", 30)


def write(folder, files):
    """Saves each value as its type says."""
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, np.ndarray):
            np.save(path, content)
        elif isinstance(content, dict):
            pq.write_table(pa.table(content), path, row_group_size=20)
        elif isinstance(content, faiss.Index):
            faiss.write_index(content, str(path))
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return str(folder)


def lines(ids=IDS):
    return "".join(f"{name}\n" for name in ids)


def ids_at(rows):
    return [IDS[row] for row in rows]


def table(rows=range(COUNT), vectors=VECTORS):
    return {"id": ids_at(rows), "embedding": [vectors[row] for row in rows]}


def fixed_lists(dtype):
    return pa.FixedSizeListArray.from_arrays(VECTORS.astype(dtype).ravel(), 6)


def built(description, numbers=None, metric=faiss.METRIC_INNER_PRODUCT):
    index = faiss.index_factory(6, description, metric)
    index.train(VECTORS)
    if numbers is None:
        index.add(VECTORS)
    else:
        index.add_with_ids(VECTORS, numbers)
    return index


def serialized(index):
    return faiss.serialize_index(index).tobytes()


def sharded(name, content_of):
    return {name.format(shard): content_of(rows) for shard, rows in enumerate(SHARDS)}


NPY_SHARDS = sharded("emb_{}.npy", lambda rows: VECTORS[rows])
CLIP_RETRIEVAL = (
    sharded("img_emb/img_emb_{}.npy", lambda rows: VECTORS[rows].astype(np.float16))
    | sharded("text_emb/text_emb_{}.npy", lambda rows: -VECTORS[rows])
    | sharded("metadata/metadata_{}.parquet", lambda rows: {"caption": ids_at(-rows), "image_path": ids_at(rows)})
)
LAYOUTS = {
    "parquet": {"v.parquet": table()},
    "parquet in float16": {"v.parquet": {"File": IDS, "Vector": fixed_lists(np.float16)}},
    "parquet in float64": {"v.parquet": {"id": NUMBERS, "path": IDS, "clip": fixed_lists(np.float64)}},
    "parquet of tensors": {"v.parquet": {"id": IDS, "emb": pa.FixedShapeTensorArray.from_numpy_ndarray(VECTORS)}},
    "parquet with texts and bytes": {
        "v.parquet": {"image": [b"\xff"] * COUNT, "id": IDS, "embedding": list(-VECTORS), "img_emb": list(VECTORS)}
    },
    "parquet shards": sharded("part-{}-3fa9.snappy.parquet", table) | {"_SUCCESS": "", "._part-0.parquet": "x"},
    "parquet partitions": sharded("day={}/data.parquet", table),
    "stored embeddings": {"images.parquet": table(), "texts.parquet": {"text": IDS, "embedding": list(-VECTORS)}},
    "npy": {"v.npy": VECTORS, "ids.txt": lines(), "README.txt": "Made on Monday.", "labels.csv": "file,gender\n"},
    "npy in float16": {"v.npy": VECTORS.astype(np.float16), "v.txt": lines()},
    "npy in big-endian float64": {"v.npy": VECTORS.astype(">f8"), "v.ids": lines()},
    "npy by column": {"v.npy": np.asfortranarray(VECTORS), "ids.txt": lines()},
    "npy of stacked outputs": {"v.npy": VECTORS[:, None], "ids.npy": np.array(IDS)},
    "npy shards": NPY_SHARDS | sharded("ids_{:03}.txt", lambda rows: lines(ids_at(rows))),
    "npy shards with one list": NPY_SHARDS | {"ids.txt": lines()},
    "clip-retrieval": CLIP_RETRIEVAL,
    "faiss": {"v.faiss": built("Flat"), "ids.txt": lines()},
    "faiss by L2": {"index.bin": built("Flat", metric=faiss.METRIC_L2), "paths.json": json.dumps(IDS)},
    "faiss in float16": {"v.index": built("SQfp16"), "v.index.ids": lines()},
    "faiss with row numbers": {"v.faiss": built("IDMap,Flat", np.arange(COUNT)), "ids.txt": lines()},
}


def assert_holds_the_vectors(index, ids=IDS):
    assert (len(index), index.width, index.ids.to_pylist()) == (COUNT, 6, ids)
    rows, vectors = map(np.concatenate, zip(*index.blocks(), strict=True))
    assert rows.tolist() == list(range(COUNT))
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(vectors, UNIT, atol=1e-6)
    scattered = np.array([49, 3, 3, 0, 2, 7, 21, 49, 40])
    assert np.array_equal(index.vectors(scattered), vectors[scattered])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_index(tmp_path, layout):
    assert_holds_the_vectors(open_index(write(tmp_path, LAYOUTS[layout])))


@pytest.mark.parametrize("layout", ["parquet", "npy", "clip-retrieval", "faiss with row numbers"])
def test_an_index_is_read_in_place_on_s3(tmp_path, upload, layout):
    write(tmp_path, LAYOUTS[layout])
    assert_holds_the_vectors(open_index(upload(tmp_path)))


@pytest.mark.parametrize(
    ("files", "ref"),
    [
        ({"a.parquet": table(range(9)), "b.parquet": table(range(9, COUNT))}, "*.parquet"),
        ({"a/v.parquet": table(range(9)), "b/v.parquet": table(range(9, COUNT))}, "*"),
        (NPY_SHARDS | {"ids.npy": np.array(IDS)}, "*.npy"),
        (CLIP_RETRIEVAL, "img_emb"),
        (CLIP_RETRIEVAL, "img_emb/img_emb_{0..10}.npy"),
        ({"v.faiss": built("Flat"), "v.npy": VECTORS, "ids.txt": lines()}, "v.faiss"),
        (
            {"image_emb.npy": VECTORS, "image_ids.txt": lines(), "text_emb.npy": VECTORS, "text_ids.txt": "a"},
            "image_emb.npy",
        ),
        ({"val_emb.npy": VECTORS, "val_ids.txt": lines(), "train_ids.txt": "a", "ids.txt": "a"}, "val_emb.npy"),
        ({"v.npy": VECTORS, "v.ids.txt": lines(), "v.txt": "a", "v_paths.txt": "a"}, "v.npy"),
        ({"v.npy": VECTORS, "ids.txt": lines(), "metadata.json": "{}"}, "v.npy"),
    ],
)
def test_a_file_or_a_pattern_may_be_named(tmp_path, files, ref):
    assert_holds_the_vectors(open_index(f"{write(tmp_path, files)}/{ref}"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("ids.txt", "\ufeff" + lines().replace("\n", " \r\n").replace("/", "\\") + "\r\n"),
        ("ids.txt", "file\n" + lines().strip()),
        ("filenames.csv", lines(f'"{name}"' for name in IDS)),
        ("metadata.csv", ";Path;width\n" + lines(f"{row};{name};9" for row, name in enumerate(IDS))),
        ("v.tsv", "id\tcaption\n" + lines(f"{name}\ta, b" for name in IDS)),
        ("image_paths.json", json.dumps(IDS)),
        ("v.json", json.dumps({"model": "clip", "ids": IDS})),
        ("id_map.json", json.dumps(dict(enumerate(IDS)), sort_keys=True)),
        ("id_to_index.json", json.dumps({name: row for row, name in enumerate(IDS)}, sort_keys=True)),
        ("meta.json", json.dumps([{"file": name} for name in IDS])),
        ("metadata.jsonl", lines(json.dumps({"file_name": name}) for name in IDS)),
        ("ids.parquet", {"id": pa.array(IDS).dictionary_encode()}),
        ("v_ids.npy", np.array(IDS, "S")),
    ],
    ids=lambda value: value if isinstance(value, str) and len(value) < 20 else "",
)
def test_ids_are_read_as_people_save_them(tmp_path, name, content):
    assert open_index(write(tmp_path, {"v.npy": VECTORS, name: content})).ids.to_pylist() == IDS


@pytest.mark.parametrize(
    "files",
    [
        {"v.parquet": table() | {"id": NUMBERS}},
        {"v.parquet": table() | {"id": NUMBERS.astype(float)}},
        {"v.npy": VECTORS, "ids.npy": NUMBERS},
        {"v.npy": VECTORS, "ids.json": json.dumps(NUMBERS.tolist())},
        {"v.faiss": built("IDMap,Flat", NUMBERS)},
        {"v.faiss": built("IDMap2,SQfp16", NUMBERS), "metadata.csv": "file\n" + lines()},
    ],
)
def test_ids_may_be_numbers(tmp_path, files):
    assert_holds_the_vectors(open_index(write(tmp_path, files)), list(map(str, NUMBERS)))


def test_ids_are_spelt_as_a_table_of_labels_spells_them(tmp_path):
    names = [
        "a\\b.jpg",
        unicodedata.normalize("NFD", "é.jpg"),
        "./c.jpg",
        "two  spaces.jpg",
        "https://user:secret@example.com/1.jpg?token=secret",
        "HTTPS://example.com/2.jpg",
        "https://example.com/3.jpg",
    ]
    write(tmp_path, {"v.npy": VECTORS[:7], "ids.txt": lines(names), "labels.csv": lines(["file", *names])})
    index = open_index(str(tmp_path))
    assert index.ids.to_pylist() == listing_of(tmp_path / "labels.csv").rows["id"].to_pylist()
    assert "secret" not in str(index.ids.to_pylist())
    for spelling in (names, index.ids, pa.chunked_array([names[:2], names[2:]])):
        assert index.rows_of(spelling).tolist() == list(range(7))
    assert index.rows_of(["c.jpg", ".\\a\\b.jpg", "b.jpg", "c.jpg", "", "é.jpg"]).tolist() == [2, 0, -1, 2, -1, 1]
    assert index.rows_of([]).tolist() == []


@pytest.mark.parametrize("layout", ["parquet", "npy"])
def test_blocks_come_in_the_files_order_with_positions_among_the_rows(tmp_path, layout):
    index = open_index(write(tmp_path, LAYOUTS[layout]))
    assert [positions.tolist() for positions, _ in index.blocks(np.array([45, 1, 45, 0]))] == [[3, 1], [0, 2]]
    assert index.vectors(np.array([], np.intp)).shape == (0, 6)
    with pytest.raises(IndexError):
        index.vectors(index.rows_of(["absent.jpg"]))


def test_an_index_is_kept_until_one_of_its_files_changes(tmp_path):
    ref = write(tmp_path, LAYOUTS["npy"])
    assert [entry.name for entry in index_files(ref)] == ["v.npy", "ids.txt"]
    first = open_index(ref)
    assert open_index(ref) is first

    write(tmp_path, {"ids.txt": lines(IDS[::-1])})
    os.utime(tmp_path / "ids.txt", (1, 1))
    second = open_index(ref)
    assert second.ids.to_pylist() == IDS[::-1]

    write(tmp_path, {"v.npy": -VECTORS})
    os.utime(tmp_path / "v.npy", (1, 1))
    assert len({first.key, second.key, open_index(ref).key}) == 3
    with pytest.raises(InputError, match=r"v\.npy changed while it was in use"):
        second.vectors(np.array([0]))


def with_row(vector, row=33):
    return [vector if number == row else VECTORS[number] for number in range(COUNT)]


def as_npy(vectors=VECTORS, ids=IDS):
    return {"v.npy": np.array(vectors), "ids.txt": lines(ids)}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (as_npy(ids=[*IDS[:-1], "./photos\\3.jpg"]), "the id 'photos/3.jpg' 2 times"),
        ({"1.parquet": table(), "2.parquet": table(range(3))}, "'photos/0.jpg' 2 times, and 2 more"),
        (as_npy(with_row([np.nan] * 6)), "'photos/33.jpg' holds NaN or infinity"),
        (as_npy(with_row([np.inf] * 6)), "'photos/33.jpg' holds NaN or infinity"),
        (as_npy(with_row([0] * 6)), "'photos/33.jpg' is zero"),
        ({"v.parquet": table(vectors=with_row([1.0, None] * 3))}, "'photos/33.jpg' holds NaN"),
        ({"v.parquet": table(vectors=with_row([1.0]))}, "'photos/33.jpg' has 1 dimensions, and the first has 6"),
        ({"v.parquet": table(vectors=with_row(None))}, "'photos/33.jpg' is missing"),
        ({"v.parquet": table(vectors=with_row(None, row=0))}, "'photos/0.jpg' is missing"),
        ({"1.parquet": table([0]), "2.parquet": table([1], VECTORS[:, :5])}, "of 5 dimensions, and 1.parquet of 6"),
        ({"1.parquet": table([0]), "2.parquet": {"id": ["a"]}}, "2.parquet needs a column whose cells are lists"),
        ({"1.parquet": table([0]), "2.parquet": "cut short"}, "cannot read .*2.parquet"),
        ({"v.parquet": {"id": IDS, "embedding": ["[1, 2]"] * COUNT}}, r"has id \(string\), embedding \(string\)"),
        ({"v.parquet": {"id": IDS, "a": list(VECTORS), "b": list(VECTORS)}}, "both 'a' and 'b'"),
        ({"v.parquet": {"caption": IDS, "embedding": list(VECTORS)}}, "needs a column of ids .* has caption"),
        ({"v.parquet": table() | {"id": [*IDS[:-1], None]}}, "vector 50 of 50 has an empty id"),
        ({"image.parquet": table(), "text.parquet": table()}, "both image.parquet and text.parquet"),
        (as_npy(ids=IDS[1:]), "lists 49 ids, and v.npy has 50 vectors"),
        (as_npy(ids=[]), "lists 0 ids"),
        (as_npy(VECTORS[:0], []), "has no vectors"),
        (as_npy(VECTORS[0]), r"has the shape \(6,\)"),
        (as_npy(VECTORS.astype(np.int8)), "holds int8"),
        (as_npy(VECTORS.astype(object)), "v.npy holds pickled Python objects"),
        ({"v.npy": VECTORS, "ids.npy": np.array(IDS, object)}, "ids.npy holds pickled Python objects"),
        ({"v.npy": pickle.dumps(VECTORS), "ids.txt": lines()}, "is not a .npy file"),
        ({"v.pt": pickle.dumps(VECTORS), "ids.txt": lines()}, "v.pt is a pickle"),
        ({"index.faiss": built("Flat"), "index.pkl": pickle.dumps(IDS)}, "but index.pkl, a pickle"),
        ({"v.npy": VECTORS, "notes.txt": lines()}, "has no list of ids; write them to v.ids.txt"),
        (as_npy() | {"paths.txt": lines()}, "both ids.txt and paths.txt"),
        (as_npy() | {"v.txt": lines()}, "both ids.txt and v.txt"),
        (as_npy() | {"w.npy": VECTORS}, "both v.npy and w.npy"),
        ({"v.npy": VECTORS, "ids.csv": lines(f"{name},1" for name in IDS)}, "needs a header row"),
        ({"v.npy": VECTORS[:2], "ids.json": '{"1": "a", "2": "b"}'}, "map each row from 0 to 1"),
        ({"v.npy": VECTORS[:3], "ids.json": '{"0": 1, "1": 2, "2": 0}'}, "may map rows to ids, or ids to rows"),
        (CLIP_RETRIEVAL | {"img_emb/img_emb_11.npy": VECTORS}, "metadata/metadata_11.parquet is missing"),
        ({"v.faiss": built("IVF1,Flat")}, "is an IVF index"),
        ({"v.faiss": built("IDMap,HNSW4", NUMBERS)}, "is an HNSW index"),
        ({"v.faiss": built("L2norm,Flat")}, "transforms its vectors"),
        ({"v.faiss": built("SQ8")}, "other than fp16"),
        ({"v.faiss": built("SQbf16")}, "other than fp16"),
        ({"v.faiss": built("Flat", metric=faiss.METRIC_L1)}, "neither the inner product nor L2"),
        ({"v.faiss": serialized(built("Flat"))[:20]}, "truncated in its header"),
        ({"v.faiss": serialized(built("Flat"))[:-1]}, "is truncated: 50 vectors need"),
        ({"v.faiss": serialized(built("IDMap,Flat", NUMBERS))[:-1]}, "where its ids should be"),
        ({"notes.txt": "a"}, "holds no vectors"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_faulty_index_gets_one_line_that_names_the_cause(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause) as raised:
        list(open_index(write(tmp_path, files)).blocks())
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("ref", "cause"),
    [
        ("absent.npy", "does not exist"),
        ("ids.txt", "is not an index"),
        ("*.npy", "may list the ids of v.npy or of w.npy"),
    ],
)
def test_a_wrong_path_is_refused(tmp_path, ref, cause):
    write(tmp_path, as_npy(ids=IDS * 2) | {"w.npy": VECTORS})
    with pytest.raises(InputError, match=cause):
        open_index(str(Place(tmp_path) / ref))


@pytest.mark.parametrize("files", [as_npy(with_row([0] * 6)), {"v.parquet": table(vectors=with_row(None))}])
def test_a_faulty_vector_stops_only_a_reader_that_wants_it(tmp_path, files):
    rows = np.array([32, 34])
    np.testing.assert_allclose(open_index(write(tmp_path, files)).vectors(rows), UNIT[rows], atol=1e-6)


def test_equal_vectors_stay_equal_wherever_they_stand(tmp_path):
    vector = np.random.default_rng(0).normal(size=771).astype(np.float32)
    index = open_index(write(tmp_path, as_npy([vector] * 17, IDS[:17])))
    assert len(np.unique(index.vectors(np.arange(17)), axis=0)) == 1
