import json

from helpers import invoke
from unskew.models.families import FAMILIES


def test_the_list_has_the_model_families():
    families = json.loads(invoke("list", "--json").stdout)["families"]
    assert set(families) == set(FAMILIES)
    assert "starts with `chat:`" in families["chat"]
