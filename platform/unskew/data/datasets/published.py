"""Public data sets, read from a local copy in their publishers' own layout."""

from dataclasses import replace

from unskew.data.formats.detect import read_files, shards_among
from unskew.data.formats.folders import AGES, pictures_among, read_folders, visible_files
from unskew.data.formats.tables import Table, read_table
from unskew.data.listing import Listing, make_listing
from unskew.data.spelling import fold
from unskew.data.splits import TRAIN
from unskew.errors import InputError
from unskew.storage.files import read_json, read_text
from unskew.storage.paths import Place

FAIRFACE_GROUPS = {
    "gender": ("Female", "Male"),
    "race": ("Black", "East Asian", "Indian", "Latino_Hispanic", "Middle Eastern", "Southeast Asian", "White"),
    "age": AGES,
}
CELEBA_DEGREES = ["bangs", "eyeglasses", "no_beard", "smiling", "young"]


def read_fairface(root: Place, cache: Place) -> Listing:
    """The publisher's label files and folders, or the Parquet files of the Hugging Face hub."""
    ids: list[str] = []
    parts: list[str] = []
    labels: dict[str, list[str]] = {attribute: [] for attribute in FAIRFACE_GROUPS}
    for name, part in (("fairface_label_train.csv", TRAIN), ("fairface_label_val.csv", "confirm")):
        if (root / name).exists():
            table = read_table(root / name, ["file"])
            ids += [cell.replace("\\", "/") for cell in table.column("file")]
            parts += [part] * len(table.lines)
            for attribute, groups in labels.items():
                groups += _fairface_groups(table, attribute)
    if ids:
        return make_listing(ids, [f"{root}/{name}" for name in ids], parts=parts, labels=labels)
    if not (files := shards_among(visible_files(str(root), skip=("1.25",)))):
        raise InputError(f"{root} holds neither fairface_label_val.csv nor fairface_label_train.csv")
    listing = read_files(files, cache)
    return replace(listing, labels=listing.labels.select([n for n in labels if n in listing.labels.column_names]))


def _fairface_groups(table: Table, attribute: str) -> list[str]:
    known = {fold(group): group for group in ("", *FAIRFACE_GROUPS[attribute])}
    cells = table.column(attribute)
    for cell in dict.fromkeys(cells):
        if fold(cell) not in known:
            cause = "a spreadsheet probably turned it into a date" if attribute == "age" else "the file was edited"
            raise InputError(
                f"{table.where(cells.index(cell))}: {cell!r} is no FairFace {attribute}; {cause}, so get a fresh copy"
            )
    return [known[fold(cell)] for cell in cells]


def read_flickr8k(root: Place) -> Listing:
    lists = {"Flickr_8k.trainImages.txt": TRAIN, "Flickr_8k.testImages.txt": "confirm"}
    return _read_flickr(root, "Flickr8k.token.txt", lists, ("images", "Flicker8k_Dataset"))


def read_flickr30k(root: Place) -> Listing:
    """The split lists come with Flickr30k Entities. Without them the set is unsplit."""
    lists = {"train.txt": TRAIN, "test.txt": "confirm"}
    return _read_flickr(root, "results_20130124.token", lists, ("images", "flickr30k-images"))


def _read_flickr(root: Place, token_file: str, lists: dict[str, str], folders: tuple[str, ...]) -> Listing:
    """Confirm is the test list alone, without the validation list, since published recall is measured on that pool."""
    captions: dict[str, list[str]] = {}
    for number, line in enumerate(read_text(root / token_file).split("\n"), 1):
        key, tab, caption = line.partition("\t")
        if line.strip() and not (tab and "#" in key):
            raise InputError(f"{root / token_file}, line {number}: expected FILE#NUMBER, a tab, and a caption")
        if caption.strip():
            captions.setdefault(key.partition("#")[0].strip(), []).append(caption.strip())
    parts = {
        name.removesuffix(".jpg") + ".jpg": part
        for file, part in lists.items()
        if (root / file).exists()
        for name in read_text(root / file).split()
    }
    ids = list(parts or captions)
    folder = next((root / name for name in folders if (root / name).is_dir()), root / folders[0])
    return make_listing(
        ids,
        [str(folder / name) for name in ids],
        parts=list(parts.values()),
        captions=[captions.get(name, []) for name in ids],
    )


def read_celeba_dialog(root: Place) -> Listing:
    """CelebA's own partition file, if it is there, gives the splits."""
    captions, rows = read_json(root / "captions.json"), _spaced(table := root / "combined_annotation.txt")
    header, wanted = [fold(name) for name in rows[0]] if rows else [], ["img_name", *CELEBA_DEGREES]
    if not set(wanted) <= set(header) or any(len(row) != len(header) for row in rows):
        raise InputError(f"{table} should have the columns {', '.join(wanted)} on every line, separated by spaces")
    columns = {name: [row[header.index(name)] for row in rows[1:]] for name in wanted}
    ids, partition = columns.pop("img_name"), root / "list_eval_partition.txt"
    parts = {
        row[0]: TRAIN if row[-1] == "0" else "confirm" for row in (_spaced(partition) if partition.exists() else [])
    }
    folder = next((root / name for name in ("img_align_celeba", "image") if (root / name).is_dir()), root / "images")
    texts = [own.get("overall_caption") if isinstance(own := captions.get(name), dict) else None for name in ids]
    return make_listing(
        ids,
        [str(folder / name) for name in ids],
        parts=[parts.get(name) for name in ids],
        captions=[[text.strip()] if isinstance(text, str) and text.strip() else [] for text in texts],
        labels=columns,
    )


def _spaced(path: Place) -> list[list[str]]:
    return [line.split() for line in read_text(path).split("\n") if line.strip()]


def read_caltech101(root: Place) -> Listing:
    unpacked = root / "101_ObjectCategories"
    return read_pictures(unpacked if unpacked.is_dir() else root, skip=("BACKGROUND_Google",))


def read_pictures(root: Place, skip: tuple[str, ...] = ()) -> Listing:
    return read_folders(str(root), pictures_among(visible_files(str(root), skip)))
