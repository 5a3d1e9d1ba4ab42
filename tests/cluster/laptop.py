"""The same job without a cluster, to compare with."""

import os
from unittest import mock

import unskew


def on_a_laptop(job, home):
    with mock.patch.dict(os.environ, MLFLOW_TRACKING_URI=""):
        return unskew.run(job | {"resources": {"runner": "local"}}, home=home)
