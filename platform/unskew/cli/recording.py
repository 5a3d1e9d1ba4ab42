"""Marks the commands that run a job, which are recorded in MLflow."""

from contextlib import nullcontext
from typing import Any

from typer.core import TyperCommand


class JobCommand(TyperCommand):
    """Starts the recorder before the command's heavy imports, since a cached job waits for nothing else.

    The context's `obj` opens the recorder. Where there is none, MLflow is called in this process.
    """

    def invoke(self, ctx: Any) -> Any:
        recording = ctx.obj or nullcontext
        with recording():
            return super().invoke(ctx)
