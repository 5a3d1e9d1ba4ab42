"""The base of every stored record."""

import operator
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

Estimated = Annotated[bool, Field(exclude_if=operator.not_)]
"""Whether the groups were a model's own estimates, and not labels. It is stored only where it is true."""


class Record(BaseModel):
    """Part of a stored document. Keys that a later release adds are ignored."""

    model_config = ConfigDict(frozen=True, extra="ignore", allow_inf_nan=False, defer_build=True)
