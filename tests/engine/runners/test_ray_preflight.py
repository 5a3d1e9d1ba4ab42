"""The check that a node has what the driver has. tests/cluster runs it on real nodes."""

import pytest

from unskew.data.text.built_in import word_lists_hash
from unskew.engine.runners.ray import preflight
from unskew.engine.runners.ray.preflight import Installation, mismatch
from unskew.version import VERSION

DRIVER = Installation({"unskew": "1.0", "my-plugins": "2.1"}, "a" * 32)


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"packages": {"unskew": "0.9", "my-plugins": "2.1"}}, "has unskew 0.9, and the driver has 1.0"),
        ({"packages": {"unskew": "1.0", "my-plugins": "2.0"}}, "has my-plugins 2.0, and the driver has 2.1"),
        ({"packages": {"unskew": "1.0"}}, "is missing my-plugins, and the driver has 2.1"),
        ({"word_lists": "b" * 32}, "has the built-in word lists bbbbbbbb, and the driver has aaaaaaaa"),
    ],
)
def test_what_a_node_lacks_is_named(changes, problem):
    assert mismatch(DRIVER._replace(**changes), DRIVER).startswith(problem)


def test_a_node_may_have_more_plug_ins_than_the_driver():
    node = DRIVER._replace(packages={**DRIVER.packages, "other-plugins": "1"})
    assert mismatch(node, DRIVER) is None


def test_an_installation_has_unskew_its_plug_ins_and_its_word_lists(monkeypatch):
    monkeypatch.setattr(preflight, "plugin_versions", lambda: {"my-plugins": "2.1"})
    assert Installation.here() == ({"unskew": VERSION, "my-plugins": "2.1"}, word_lists_hash())
