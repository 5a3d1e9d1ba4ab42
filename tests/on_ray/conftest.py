"""The few tests that need Ray. They run one after another, since Ray's workers starve beside other work."""

import pytest


@pytest.fixture(autouse=True)
def no_ray():
    """Here a job may start it."""
