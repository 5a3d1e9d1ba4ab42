"""The charts of bias against utility, and a sweep's choice."""

from unittest import mock
from xml.etree import ElementTree

import unskew
from crowd import benchmarks, write_crowd
from unskew.report import trade_off_charts


def test_a_sweeps_report_and_its_image_share_one_drawing_of_each_panel(tmp_path, home):
    model = write_crowd(tmp_path)
    leace = {"name": "leace", "data": str(tmp_path / "crowd.csv"), "attributes": ["gender"]}
    job = {"kind": "sweep", "model": model, "methods": [leace], "benchmarks": benchmarks(tmp_path)[:2], "trials": 1}
    with mock.patch.object(trade_off_charts, "svg", wraps=trade_off_charts.svg) as drawings:
        folder = unskew.run(job).folder
    assert drawings.call_count == 4, "three charts and the image's key"
    texts = {node.text for node in ElementTree.parse(folder / "front.svg").iter()}
    assert {"Trials on select. Hollow: breaks a rule", "hypervolume", "untouched", "leace"} <= texts
    assert (folder / "report.html").read_text(encoding="utf-8").count("<svg") == 3
