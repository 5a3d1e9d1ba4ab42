"""The few tests that need Ray. They run one after another, since each Ray fills the machine's cores."""

import pytest


@pytest.fixture(autouse=True)
def no_ray():
    """Here a job may start it."""
