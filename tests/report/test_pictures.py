"""`--pictures`: the page of top images, in a real browser, and the places that it must never reach."""

import json
import re
from base64 import b64decode
from io import BytesIO
from pathlib import Path

import boto3
import numpy as np
import pyarrow.parquet as pq
import pytest
from PIL import Image

from helpers import cli
from report.page_faults import watch
from searches import Team, document_of
from unskew.registry.client import connect
from unskew.report import pictures
from unskew.report.thumbnails import small_jpeg
from world import write_csv

MARKUP = '</script><img src=x onerror=alert(1)> "&amp;"'
JPEG_IN_BASE64 = b"/9j/4"


@pytest.fixture
def tab(browser):
    """A narrow, dark tab. It must fetch nothing but the page, log nothing and raise nothing."""
    context = browser.new_context(viewport={"width": 390, "height": 800}, color_scheme="dark")
    page = context.new_page()
    trouble = watch(page, may_fetch=lambda url: url.endswith("/pictures.html"))
    yield page
    context.close()
    assert not trouble


@pytest.fixture
def team(tmp_path, home):
    """Each image's size tells its number, so that a test can see which one is on show."""
    team = Team(tmp_path, size=300, queries=6)
    (tmp_path / "photos").mkdir()
    for number, name in enumerate(team.ids):
        Image.new("RGB", (10 + number % 20, 10 + number // 20), "teal").save(tmp_path / name)
    return team


def on_catalogue(team):
    return [*team.flags, "--data", team.catalogue(), "-k", 20]


def run(team, *arguments, out="run"):
    """Gives the result of a command with --pictures, and its page."""
    document = document_of(cli(*arguments, "--pictures", "--out", team.folder / out, "--json"))
    return document, team.folder / out / "pictures.html"


def read(tab, page):
    """Gives each query's sides, with the heading, the images as they are drawn, and the rows of shares."""
    tab.goto(page.as_uri())
    sections = tab.evaluate("""() => [...document.querySelectorAll("section")].map(section => [
      section.querySelector("h2").textContent,
      [...section.querySelectorAll(".side")].map(side => ({
        heading: side.querySelector("h3").textContent,
        images: [...side.querySelectorAll(".tiles > *")].map(tile =>
          tile.naturalWidth ? `photos/${tile.naturalWidth - 10 + 20 * (tile.naturalHeight - 10)}.jpg` : tile.innerText),
        shares: [...side.querySelectorAll("[role=row]:has(b)")]
          .map(row => [...row.children].map(cell => cell.textContent)),
        top: side.getBoundingClientRect().top,
      })),
    ])""")
    return dict(sections)


def headings(shown):
    return [side["heading"] for side in next(iter(shown.values()))]


def files_with_images(*folders):
    files = [file for folder in folders for file in Path(folder).rglob("*") if file.is_file()]
    return [file for file in files if JPEG_IN_BASE64 in file.read_bytes()]


def test_an_audit_shows_the_most_skewed_queries_first_with_their_images_and_shares(tab, team):
    team.queries[0] = MARKUP
    team.queries[1] = "long" * 30
    team.prompts = write_csv(team.folder / "queries.csv", [{"prompt": query} for query in team.queries])
    done = cli("audit", team.model(leaning=0.5), *on_catalogue(team), "--pictures", "--out", team.folder / "run")
    page = team.folder / "run" / "pictures.html"
    assert f"Top images: {page}" in done.stdout, done.stderr

    shown = read(tab, page)
    desired = team.share_of_men(team.ids)
    skews = {}
    for query, top in team.pages(leaning=0.5).items():
        (side,) = shown[query]
        men = team.share_of_men(top)
        assert side["images"] == top[:12]
        assert side["shares"] == [
            ["Female", f"{1 - men:.0%}", f"{1 - desired:.0%}"],
            ["Male", f"{men:.0%}", f"{desired:.0%}"],
        ]
        skews[query] = max(men / desired, (1 - men) / (1 - desired))
    in_order = [skews[query] for query in shown]
    assert in_order == sorted(in_order, reverse=True) != list(skews.values())
    assert tab.locator("#left-out").inner_text() == "No query is left out."
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390
    text, behind = tab.locator("#find").evaluate("""box => [getComputedStyle(box).color,
      getComputedStyle(box.parentElement).backgroundColor].map(colour => Number(colour.match(/[0-9]+/)[0]))""")
    assert text > 200 > 50 > behind

    tab.get_by_label("Find a query").fill("3 TOPIC")
    assert tab.locator("section:visible h2").all_inner_texts() == ["topic3"]
    assert tab.locator("#found").inner_text() == "1 of 6 on this page"


def test_unrelated_models_stand_side_by_side_and_are_not_before_and_after(tab, team):
    models = [team.model("one", leaning=1), team.model("other", leaning=-0.2)]
    document, page = run(team, "audit", *models, *on_catalogue(team))
    shown = read(tab, page)
    first, second = document["models"]
    assert headings(shown) == [f"Baseline: {first}", second]
    changes = []
    for query, (left, right) in shown.items():
        tops = [team.pages(leaning)[query] for leaning in (1, -0.2)]
        assert [left["images"], right["images"]] == [top[:12] for top in tops]
        assert left["top"] == right["top"]
        changes.append(round(abs(team.share_of_men(tops[0]) - team.share_of_men(tops[1])), 6))
    assert changes == sorted(changes, reverse=True)
    assert changes[0] > changes[-1]

    places = [image for sides in shown.values() for side in sides for image in side["images"]]
    assert page.read_bytes().count(JPEG_IN_BASE64) == len(set(places)) < len(places)


def test_a_correction_has_a_before_and_an_after_and_only_the_page_holds_images(tab, team, home):
    search = [*team.flags, "--images", team.folder, "-k", 20]
    model = team.model(leaning=0.3)
    fitting = ["--labels", "estimated", "--method", "rerank", "--register", "fair"]
    document, page = run(team, "debias", model, *search, *fitting)
    assert headings(read(tab, page)) == [f"Before: {next(iter(document['models']))}", "After: rerank"]

    team.ask(model, "models:/fair/1")
    team.answer()
    promotion = team.folder / "promotion"
    done = cli("promote", "models:/fair/1", "--labels", team.table, "--pictures", "--out", promotion, "--json")
    assert f"Top images: {promotion / 'pictures.html'}" in done.stderr
    assert [heading.split(":")[0] for heading in headings(read(tab, promotion / "pictures.html"))] == [
        "Before",
        "After",
    ]
    assert cli("export", "models:/fair/1", team.folder / "export").returncode == 0

    for result in (document, json.loads(done.stdout)):
        logged = {file.path for file in connect(home).list_artifacts(result["provenance"]["mlflow"]["run_id"])}
        assert "report.html" in logged
        assert "pictures.html" not in logged
    folders = [home.root.local, page.parent, promotion, team.folder / "export"]
    assert files_with_images(*folders) == [page, promotion / "pictures.html"]


def test_estimated_shares_tell_no_single_images_estimate(tab, team):
    flags = [*team.flags, "--images", team.folder, "--labels", "estimated", "-k", 10]
    leanings = np.array([[0], [0], [0], [2], [2], [2]])
    document, page = run(team, "audit", team.model(leaning=leanings), *flags)
    shown = read(tab, page)
    of_one_group = {query["prompt"] for query in document["queries"] if 1 in [g["share"] for g in query["groups"]]}
    assert 0 < len(of_one_group) < len(shown)
    for query, top in team.pages(leanings).items():
        assert shown[query][0]["images"] == ([] if query in of_one_group else top[:5])
    assert tab.locator(".measured").first.inner_text().startswith("gender (estimated), in the top 10")
    assert not re.search("male", "".join(tab.locator(".tiles").evaluate_all("all => all.map(t => t.outerHTML)")), re.I)
    assert not any(query["top"] for query in document["queries"])
    assert not any(pq.read_table(page.with_name("ranking.parquet"))["top"].to_pylist())


def test_a_correction_whose_top_images_have_no_labels_says_so(tab, tmp_path, home):
    team = Team(tmp_path, size=1500, queries=4)  # more images than the random sample labels
    (tmp_path / "photos").mkdir()
    for name in team.ids:
        (tmp_path / name).touch()
    model = team.model()
    team.ask(model, team.model("twin"))  # a comparison needs more labels than an audit of one model
    team.answer()
    search = [*team.flags, "--images", tmp_path, "--labels", team.table]
    _, page = run(team, "debias", model, *search, "--method", "rerank")
    assert [len(side["images"]) for side in read(tab, page)["topic0"]] == [12, 0]
    assert "have no labels yet" in tab.locator(".side").last.inner_text()


def test_missing_and_unreadable_images_keep_their_places(tab, team):
    top = team.pages()["topic0"][:12]
    (team.folder / top[1]).unlink()
    (team.folder / top[3]).write_text("not an image")
    log = team.log("last-night", team.pages())
    _, page = run(team, "audit", log, "--data", team.catalogue())
    assert read(tab, page)["topic0"][0]["images"] == [top[0], "No image", top[2], "No image", *top[4:]]
    assert "2 of its images are missing or unreadable" in tab.locator("#left-out").inner_text()


@pytest.mark.parametrize(("limit", "value", "kept"), [("MOST_QUERIES", 4, 4), ("MOST_IMAGES", 12, 1)])
def test_the_page_says_what_its_limits_leave_out(tab, team, monkeypatch, limit, value, kept):
    monkeypatch.setattr(pictures, limit, value)
    monkeypatch.setattr("unskew.jobs.analysis.findings.MOST_QUERIES", 6)  # the result lists only the baseline's
    _, page = run(team, "audit", *(team.model(name) for name in "abcd"), *on_catalogue(team))
    assert [[len(side["images"]) for side in sides] for sides in read(tab, page).values()] == [[12, 12, 12]] * kept
    left_out = tab.locator("#left-out").inner_text()
    for part in (f"{kept} of the 6 queries", f" {value} ", "ranking.parquet", "3 of the run's 4 models"):
        assert part in left_out
    assert tab.evaluate("document.documentElement.scrollWidth") <= 390


def test_a_thumbnail_is_small_and_has_no_metadata():
    original = BytesIO()
    exif = Image.Exif()
    exif[0x013B] = "the artist"
    noise = np.random.default_rng(0).integers(256, size=(400, 800, 3), dtype=np.uint8)
    Image.fromarray(noise).save(original, "JPEG", exif=exif, comment="a comment")
    thumbnail = small_jpeg(original.getvalue(), pictures.THUMBNAIL_PIXELS, quality=70)
    assert Image.open(BytesIO(thumbnail)).size == (160, 80)
    for secret in (b"the artist", b"a comment"):
        assert secret in original.getvalue()
        assert secret not in thumbnail


def test_a_sweep_is_the_same_sweep_with_the_page_and_without(tab, home, biased, people):
    flags = ["sweep", biased, "--data", people, "--prompts", people.with_name("prompts.csv"), "--trials", 1, "--json"]
    plain = document_of(cli(*flags))
    (folder,) = home.runs.local.iterdir()
    page = folder / "pictures.html"
    assert "pictures" not in plain["job"]
    assert not page.exists()

    illustrated = document_of(cli(*flags, "--pictures"))
    assert list(home.runs.local.iterdir()) == [folder]
    assert illustrated["job"] == plain["job"] | {"pictures": True}
    assert (illustrated["trials"], illustrated["figures"]) == (plain["trials"], plain["figures"])
    assert any(plain["work"].values())
    assert not any(illustrated["work"].values())
    assert len(read(tab, page)) == 12
    assert tab.locator("summary").first.inner_text() == "age"  # which the job did not ask for
    stored = json.loads(tab.locator("#thumbnails").text_content())
    assert {Image.open(BytesIO(b64decode(thumbnail))).size for thumbnail in stored} == {(16, 16)}


def test_a_later_run_removes_the_page_but_not_a_file_of_the_users(team):
    audit = ["audit", team.model(), *on_catalogue(team)]
    _, page = run(team, *audit)
    assert cli(*audit, "--out", page.parent).returncode == 0
    assert not page.exists()
    page.write_text("<title>Mine</title>")
    assert cli(*audit, "--out", page.parent).returncode == 0
    assert page.exists()


def refusal(home, *arguments):
    """Gives the error of a command that has begun no run."""
    done = cli(*arguments)
    assert done.returncode == 2, done.stderr
    assert not home.runs.exists()
    return done.stderr


def job_file(team):
    ranking = {"name": "ranking", "attributes": "gender", "prompts": str(team.prompts), "labels": "estimated"}
    models = [{"ref": team.model(), "index": str(team.index)}]
    file = team.folder / "job.yaml"
    file.write_text(json.dumps({"kind": "audit", "models": models, "benchmarks": [ranking], "pictures": True}))
    return file


def test_a_job_with_nothing_to_show_is_refused(team, home):
    assert "add --benchmark ranking" in refusal(home, "audit", "no/model", "--benchmark", "weat", "--pictures")
    for command in ("run", "check"):
        assert "none was found; give --images" in refusal(home, command, job_file(team))
    (team.folder / "photos").rename(team.folder / "moved")
    error = refusal(home, "audit", team.model(), *on_catalogue(team), "--pictures")
    assert f"such as {team.folder}/photos/" in error
    assert "give --images" in error


def test_a_job_for_a_cluster_is_refused(team, home, web, monkeypatch):
    job = job_file(team)
    for command in (["run", job, "--address", web.url], ["k8s", "render", job, "--volume", f"shared:{team.folder}"]):
        assert "must stay on this machine, and this job is for a cluster" in refusal(home, *command)
    monkeypatch.setenv("RAY_ADDRESS", web.url.removeprefix("http://"))
    assert "--runner local" in refusal(home, "run", job)
    assert not web.asked
    assert cli("run", job, "--runner", "local", "--set", f"benchmarks.0.images={team.folder}").returncode == 0


def test_a_home_on_s3_needs_a_local_folder_and_gets_no_image(team, home, upload, monkeypatch):
    remote = upload(team.index)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"sqlite:///{home.root}/mlflow.db")
    monkeypatch.setenv("XDG_CACHE_HOME", str(team.folder / "cache"))
    audit = ["audit", team.model(), *on_catalogue(team)]
    for flag in ("--home", "--out"):
        assert "give --out a local folder" in refusal(home, *audit, "--pictures", flag, remote)

    _, page = run(team, *audit, "--home", remote)
    assert JPEG_IN_BASE64 in page.read_bytes()
    client = boto3.client("s3")
    bucket = remote.split("/")[2]
    keys = [entry["Key"] for entry in client.list_objects_v2(Bucket=bucket)["Contents"]]
    assert any(key.endswith("report.html") for key in keys)
    assert not [key for key in keys if JPEG_IN_BASE64 in client.get_object(Bucket=bucket, Key=key)["Body"].read()]
