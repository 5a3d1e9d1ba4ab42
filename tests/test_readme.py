"""The README's commands. Its quickstart is in tests/on_ray, and the guides' commands are in test_guides.py."""

import re

from newcomer import GUIDES, MAKE, README, ROOT, commands_of, make, shell_in


def test_the_test_command_finds_each_file_of_tests_once(tmp_path, monkeypatch):
    """Those of the cluster and of real weights have commands of their own."""
    monkeypatch.setenv("PYTEST_ADDOPTS", "--collect-only -qq -p no:cacheprovider")
    printed = shell_in(tmp_path, monkeypatch)(make(MAKE[1]))
    collected = re.findall(r"(?m)^(tests/\S+\.py): \d+$", printed)
    files = [path.relative_to(ROOT) for path in ROOT.glob("tests/**/test_*.py")]
    assert sorted(collected) == sorted(str(file) for file in files if file.parent.name not in ("cluster", "real"))


def test_its_other_commands_are_steps_of_the_first_guide():
    others = set(commands_of(README)) - set(MAKE)
    assert others
    assert others <= set(commands_of(GUIDES / "check-a-search.md"))
