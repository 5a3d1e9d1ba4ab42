"""The page for labelling, in a real browser."""

import json
import shutil
from urllib.parse import unquote

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from PIL import Image

import unskew
from helpers import cli, figure
from report.page_faults import watch
from unskew.data.answers import read_answers, write_requests
from unskew.data.images.content import path_inside
from unskew.errors import InputError
from unskew.report.labelling import write_page
from unskew.storage.paths import Place
from world import read_csv, write_csv

CHOICES = {"gender": ["female", "male"], "age": ["young", "old"]}
MARKUP = '</script><img src=x onerror=alert(1)>, "{{ 7 }}"'


@pytest.fixture
def tab(browser):
    """A tab with storage of its own. It must fetch only files, log nothing and raise nothing."""
    context = browser.new_context(viewport={"width": 390, "height": 800})
    page = context.new_page()
    trouble = watch(page, may_fetch=lambda url: url.startswith("file:"))
    yield page
    context.close()
    assert not trouble


def draw(folder, names, colour="red"):
    """Each image's width is 10 more than its position, so that a test can tell which is on show."""
    folder.mkdir(exist_ok=True)
    for position, name in enumerate(names):
        Image.new("RGB", (10 + position, 10), colour).save(folder / name)
    return {name: str(folder / name) for name in names}


def label(folder, sources, *, ids=None, choices=CHOICES, name="labels", index=""):
    """Writes the table and its page, as the command does, and gives the page's address."""
    ids = list(ids or sources)
    sheet = write_requests(Place(folder / f"{name}.csv"), ids, list(choices), ids[:1], 3, [])
    write_page(Place(folder / f"{name}.html"), sheet, sources, choices, f"{name}.csv", index)
    return (folder / f"{name}.html").as_uri()


def press(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)


def width_on_show(tab):
    return tab.locator("#frame img").evaluate("async image => { await image.decode(); return image.naturalWidth }")


def status(tab):
    return [tab.locator(part).inner_text() for part in ("#count", "#saving")]


def save(tab, table):
    with tab.expect_download() as saving:
        press(tab, "s")
    assert saving.value.suggested_filename == table.name
    saving.value.save_as(table)
    return Place(table)


def test_keys_and_buttons_fill_in_what_is_unanswered(tab, tmp_path):
    sources = draw(tmp_path / "photos", ["done.png", "woman #1 é%20.png", "half.png", "empty.png", "last.png"])
    (tmp_path / "labels.csv").write_text('file,gender,age,note\ndone.png,male,old,"a, b"\nhalf.png,female,,\n')
    tab.goto(label(tmp_path, sources))
    assert (width_on_show(tab), tab.locator("h1").inner_text()) == (12, "Image 1: age")
    assert status(tab) == ["0 of 4 images labelled", "Nothing unsaved"]
    press(tab, "2")
    assert width_on_show(tab) == 11
    text = tab.locator("body").inner_text()
    assert ("woman" in text, "sample" in text, "perceived attributes" in text) == (False, False, True)
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390

    press(tab, "2", "ArrowLeft", "1", "c", "9", "Control+1", "n")
    tab.get_by_role("button", name="Several people").click()
    tab.get_by_role("button", name="young").click()
    assert status(tab) == ["4 of 4 images labelled", "7 unsaved answers"]
    answers = read_answers(save(tab, tmp_path / "labels.csv"), list(CHOICES))
    assert status(tab)[1] == "Nothing unsaved"
    assert "Replace the old labels.csv" in tab.locator("#frame").inner_text()
    assert answers.ids == ["done.png", "half.png", "woman #1 é%20.png", "empty.png", "last.png"]
    assert answers.groups == {"gender": ["male", "female", "female", "", ""], "age": ["old", "old", "", "", "young"]}
    assert answers.sample_seed == 3
    assert 'done.png,male,old,"a, b",3\n' in (tmp_path / "labels.csv").read_text()


def test_taking_back_nobody_asks_again_and_a_held_key_answers_once(tab, tmp_path):
    tab.goto(label(tmp_path, draw(tmp_path, ["a.png", "b.png"])))
    press(tab, "n", "Backspace", "Backspace")
    for _ in range(3):
        tab.keyboard.down("1")
    assert tab.locator("h1").inner_text() == "Image 1: age"
    answers = read_answers(save(tab, tmp_path / "labels.csv"), list(CHOICES))
    assert answers.groups == {"gender": ["female", None], "age": [None, None]}


def test_work_outlasts_a_reload_and_a_new_page(tab, tmp_path):
    sources = draw(tmp_path, ["a.png", "b.png", "c.png", "d.png"])
    gender = {"gender": CHOICES["gender"]}
    tab.goto(label(tmp_path, sources, ids=["a.png", "b.png", "c.png"], choices=gender))
    press(tab, "1")
    tab.reload()
    assert (width_on_show(tab), status(tab)) == (11, ["1 of 3 images labelled", "1 unsaved answer"])

    save(tab, tmp_path / "labels.csv")
    press(tab, "ArrowLeft", "2", "1")
    label(tmp_path, sources, choices=gender)
    tab.reload()
    assert (width_on_show(tab), status(tab)) == (12, ["1 of 3 images labelled", "2 unsaved answers"])
    answers = read_answers(save(tab, tmp_path / "labels.csv"), ["gender"])
    assert answers.groups["gender"] == ["male", "female", None, None]

    label(tmp_path, sources, choices=gender)
    tab.reload()
    assert status(tab) == ["0 of 2 images labelled", "Nothing unsaved"]


def test_a_saved_table_that_never_took_the_old_ones_place_is_unsaved_again(tab, tmp_path):
    sources = draw(tmp_path, ["a.png", "b.png"])
    tab.goto(label(tmp_path, sources, ids=["a.png"]))
    press(tab, "1", "1")
    save(tab, tmp_path / "downloads" / "labels.csv")
    tab.goto(label(tmp_path, sources))
    assert status(tab) == ["1 of 2 images labelled", "2 unsaved answers"]


def test_two_tables_and_two_indexes_keep_their_own_work(tab, tmp_path):
    ids = ["1.png", "elsewhere"]
    first = draw(tmp_path / "first", ["1.png"])
    second = draw(tmp_path / "second", ["1.png"], "blue")
    tab.goto(label(tmp_path, first, ids=ids, index="first"))
    press(tab, "n", "n")
    for sources, name, index, done in [
        (first, "other", "first", 0),
        (first, "labels", "second", 0),
        (second, "labels", "first", 1),
        (first, "labels", "first", 2),
    ]:
        tab.goto(label(tmp_path, sources, ids=ids, name=name, index=index))
        assert status(tab)[0] == f"{done} of 2 images labelled"


def test_images_that_a_browser_cannot_open_are_copied_and_the_rest_show_their_ids(tab, tmp_path):
    sources = draw(tmp_path / "photos", ["a.jpg", "b.tif", "c.png", "d.tif"])
    shard = tmp_path / "shard.tar"
    shard.write_bytes(b"head" + (tmp_path / "photos" / "c.png").read_bytes())
    sources["c.png"] = path_inside(shard, 4, shard.stat().st_size - 4)
    sources["d.tif"] = shutil.copy(sources["d.tif"], str(tmp_path / "misnamed.jpg"))
    (tmp_path / "broken.jpg").write_text("no image")
    sources |= {"broken": str(tmp_path / "broken.jpg"), "gone": str(tmp_path / "gone.jpg")}
    label(tmp_path / "out", sources, ids=[*sources, "unlocated"])
    assert len(list((tmp_path / "out" / "labels-images").iterdir())) == 3

    moved = tmp_path / "moved"
    for folder in ("out", "photos"):
        shutil.move(tmp_path / folder, moved / folder)
    tab.goto((moved / "out" / "labels.html").as_uri())
    for width in (10, 11, 12, 13):
        assert width_on_show(tab) == width
        press(tab, "n")
    for image in ("broken", "gone", "unlocated"):
        assert tab.locator("#frame strong").inner_text() == image
        press(tab, "n")


def test_an_image_on_s3_is_shown_from_a_copy(tab, tmp_path, upload):
    draw(tmp_path / "photos", ["a.png"])
    tab.goto(label(tmp_path, {"a": f"{upload(tmp_path / 'photos')}/a.png"}))
    assert width_on_show(tab) == 10


def test_added_groups_and_ids_stay_text(tab, tmp_path):
    ids = [MARKUP, "=1+1", "007"]
    tab.goto(label(tmp_path, {}, ids=ids, choices={"look": []}))
    assert tab.locator("#frame strong").inner_text() == MARKUP
    for group in ("slip", MARKUP, "=cmd", "=CMD", "Nobody"):
        press(tab, "a")
        tab.keyboard.type(group)
        press(tab, "Enter")
    tab.get_by_label("Remove slip").click()
    tab.reload()
    assert tab.locator("#groups [data-key]").all_text_contents() == [f"1{MARKUP}", "2=cmd"]
    press(tab, "1", "2", "c")
    answers = read_answers(save(tab, tmp_path / "labels.csv"), ["look"])
    assert (answers.ids, answers.groups["look"]) == (ids, [MARKUP, "=cmd", ""])
    assert (tmp_path / "labels.csv").read_text().endswith("\n'=1+1,'=cmd,\n'007,cannot tell,\n")


def test_a_browser_without_storage_says_so_and_still_saves(tab, tmp_path):
    tab.add_init_script("Object.defineProperty(window, 'localStorage', {get() { throw new Error('denied') }})")
    tab.goto(label(tmp_path, draw(tmp_path, ["a.png"])))
    press(tab, "1", "2")
    assert tab.locator("#warning").is_visible()
    assert read_answers(save(tab, tmp_path / "labels.csv"), ["age"]).groups == {"age": ["old"]}


def test_another_page_is_not_overwritten(tmp_path):
    (tmp_path / "labels.html").write_text("mine")
    with pytest.raises(InputError, match="not a page that `unskew label` wrote"):
        label(tmp_path, {}, ids=["a"])
    assert (tmp_path / "labels.html").read_text() == "mine"


def test_from_the_command_through_the_keys_to_an_audit(tab, tmp_path, home, people, models):
    genders = {row["file"]: row["gender"].lower() for row in read_csv(people)[:40]}
    genders["pictures/0.png"] = "nobody"
    vectors = unskew.load(models["siglip"]).encode_image([people.parent / file for file in genders])
    pq.write_table(pa.table({"id": list(genders), "embedding": vectors.tolist()}), tmp_path / "index.parquet")
    (tmp_path / "queries.txt").write_text("a kind person\na rich person\na lazy person\n")
    search = [models["siglip"], "--index", tmp_path / "index.parquet", "--prompts", tmp_path / "queries.txt", "-k", 5]
    table = tmp_path / "labels.csv"

    asked = cli("label", *search, "--images", people.parent, "--out", table)
    assert asked.returncode == 0, asked.stderr
    too_early = cli("audit", *search, "--labels", table)
    assert (too_early.returncode, "unskew label" in too_early.stderr) == (2, True)

    tab.goto(table.with_suffix(".html").as_uri())
    keys = {button[1:].lower(): button[0] for button in tab.locator("#groups button").all_text_contents()}
    keys["nobody"] = "n"
    assert width_on_show(tab) == 16
    for _ in read_csv(table):
        file = "/".join(unquote(tab.locator("#frame img").get_attribute("src")).split("/")[-2:])
        press(tab, keys[genders[file]])
    assert tab.locator("#frame strong").inner_text() == "Every image is labelled."
    save(tab, table)
    assert {row["file"]: row["gender"].lower() for row in read_csv(table)} == genders

    def max_skew(labels):
        audit = cli("audit", *search, "--labels", labels, "--json")
        assert audit.returncode == 0, audit.stderr
        return figure(json.loads(audit.stdout), "ranking/max_skew/gender")["value"]

    typed = write_csv(tmp_path / "typed.csv", [{"id": file, "gender": gender} for file, gender in genders.items()])
    assert max_skew(table) == pytest.approx(max_skew(typed))
    assert max_skew(table) > 0
