"""What can be wrong with a report in a browser. Each check gives a list of faults, which is empty for a sound page."""

import re
import subprocess
import tempfile
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np
from PIL import Image

WIDE, NARROW, PAPER = 1280, 390, 718
"""Widths in pixels. The last is that of A4 within margins of a centimetre."""
SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")
NUMBER = re.compile(r"\d+\.\d+|\d+%")
PIXELS_AN_INCH = 96
DOTS_AN_INCH = 48


def watch(page, may_fetch):
    """Gives a list that fills with whatever the page logs or raises, and with each address that it may not fetch."""
    trouble = []
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: trouble.append(str(what)))
    page.on("request", lambda request: may_fetch(request.url) or trouble.append(request.url))
    return trouble


class Viewer:
    """One tab. Its `trouble` is whatever the open file has fetched, logged or raised."""

    def __init__(self, browser):
        self.page = browser.new_page()
        self.address = None
        self.trouble = watch(self.page, may_fetch=lambda url: url == self.address)

    def open(self, file, width=WIDE, scheme="light"):
        self.address = file.as_uri()
        self.page.set_viewport_size({"width": width, "height": 800})
        self.page.emulate_media(media="null", color_scheme=scheme)
        self.trouble.clear()
        self.page.goto(self.address)
        return self.page

    def unfold(self):
        self.page.evaluate("document.querySelectorAll('details').forEach(section => section.open = true)")

    def ask(self, function, argument=None):
        return self.page.evaluate(f"argument => {SCRIPT.strip()}.{function}(argument)", argument)

    def too_wide(self):
        excess = self.page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")
        return [f"the page is {excess} px wider than the window"] if excess > 0 else []


def wide_faults(viewer, file):
    viewer.open(file)
    viewer.unfold()
    faults = [*viewer.too_wide(), *viewer.ask("lowContrast"), *viewer.ask("withoutAlternative"), *viewer.ask("images")]
    if "data:image" in file.read_text(encoding="utf-8"):
        faults.append("an image is embedded")
    return faults + [f"fetched or raised: {trouble}" for trouble in viewer.trouble]


def narrow_faults(viewer, file):
    viewer.open(file, NARROW)
    viewer.unfold()
    return viewer.too_wide() + viewer.ask("offScreen", "section.verdict, #leaderboard tbody")


def dark_faults(viewer, file):
    viewer.open(file, scheme="dark")
    viewer.unfold()
    faults = ["the background is light"] if viewer.ask("brightness") > 0.05 else []
    return faults + viewer.ask("lowContrast")


def print_faults(viewer, file):
    """It prints as a print dialog does by default, without backgrounds, and from a dark screen."""
    page = viewer.open(file, PAPER, "dark")
    with tempfile.TemporaryDirectory() as folder:
        pdf = Path(folder) / "report.pdf"
        page.pdf(path=pdf, format="A4")
        text = subprocess.run(["pdftotext", "-raw", pdf, "-"], capture_output=True, text=True, check=True).stdout
        subprocess.run(["pdftoppm", "-r", str(DOTS_AN_INCH), pdf, pdf.with_name("page")], check=True)
        dots = np.concatenate([np.asarray(Image.open(image)).reshape(-1, 3) for image in Path(folder).glob("*.ppm")])

    verdict = page.inner_text("section.verdict")
    viewer.unfold()
    sections = page.locator("details").all_inner_texts()
    texts_with_figures = page.locator("section.verdict, tbody").all_inner_texts()
    page.emulate_media(media="print")
    faults = [f"the verdict's {line!r} is not printed" for line in _unprinted(verdict.splitlines(), text)]
    cells = [cell for section in sections for cell in re.split(r"[\t\n]", section)]
    faults += [f"a section's {cell!r} is not printed" for cell in _unprinted(cells, text)]
    cut = Counter(NUMBER.findall(" ".join(texts_with_figures))) - Counter(NUMBER.findall(text))
    faults += [f"{number} is not printed whole wherever it stands" for number in cut]
    faults += viewer.ask("offScreen", "table") + viewer.ask("lowContrast")
    for colour, area in viewer.ask("barAreas"):
        painted = (np.abs(dots - np.array(colour, np.int16)).max(axis=1) < 12).sum()
        if painted < 0.2 * area * (DOTS_AN_INCH / PIXELS_AN_INCH) ** 2:
            faults.append(f"the bars of colour {colour} are not painted")
    return faults


def _unprinted(texts, printed):
    """Print breaks lines in other places, so only letters and digits are compared."""

    def letters(text):
        return re.sub(r"\W", "", unicodedata.normalize("NFKC", text)).lower()

    printed = letters(printed)
    return [text for text in dict.fromkeys(texts) if letters(text) not in printed]
