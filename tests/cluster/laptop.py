"""The same job without a cluster, to compare with."""

import os
from unittest import mock

import pytest

import unskew
from helpers import warm
from unskew.home import Home


def local_figures(job, folder):
    with mock.patch.dict(os.environ, MLFLOW_TRACKING_URI=""):
        warm(job, home := Home.find(folder))
        return unskew.run(job, home=home.root).document["figures"]


def assert_same_figures(document, expected):
    assert len(document["figures"]) == len(expected) > 0
    for own, other in zip(document["figures"], expected, strict=True):
        assert own == pytest.approx(other, abs=1e-3)


def nodes_of(document):
    return {name.partition("/")[0] for name in document["provenance"]["encoders"]}
