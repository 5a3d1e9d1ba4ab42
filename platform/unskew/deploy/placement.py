"""Where and how a job runs on Kubernetes, as the flags of `unskew k8s render` give it."""

import re
from typing import Annotated, NamedTuple

from pydantic import AfterValidator, Field

from unskew.settings import Count, Number, Settings

_LABEL = r"[a-z0-9]([a-z0-9-]*[a-z0-9])?"
_KEY = r"(?P<key>([a-z0-9.-]+/)?[A-Za-z0-9]([A-Za-z0-9_.-]*[A-Za-z0-9])?)"
_VALUE = r"(?P<value>[A-Za-z0-9_.-]*)"
_NODE_LABEL = re.compile(rf"{_KEY}={_VALUE}")
_TAINT = re.compile(rf"{_KEY}(={_VALUE})?(:(?P<effect>NoSchedule|PreferNoSchedule|NoExecute))?")


def _matching(pattern: str | re.Pattern[str], form: str) -> AfterValidator:
    def check(text: str) -> str:
        if not re.fullmatch(pattern, text.strip()):
            raise ValueError(f"should be {form}")
        return text.strip()

    return AfterValidator(check)


_Cron = Annotated[
    str,
    _matching(
        r"([\w*/,?-]+ +){4}[\w*/,?-]+|@(hourly|daily|weekly|monthly|yearly)", 'five cron fields, such as "0 2 * * *"'
    ),
]
_Mount = Annotated[str, _matching(r"[a-z0-9][a-z0-9.-]*:/[^:]+", "CLAIM:/PATH, such as data:/mnt/data")]
_Memory = Annotated[str, _matching(r"[1-9][0-9]*(\.[0-9]+)?[MGT]i?", "a size with its unit, such as 32Gi")]
_NodeLabel = Annotated[str, _matching(_NODE_LABEL, "KEY=VALUE, such as pool=gpu")]
_Taint = Annotated[str, _matching(_TAINT, "KEY[=VALUE][:EFFECT], such as dedicated=ml:NoSchedule")]


class Volume(NamedTuple):
    claim: str
    path: str


class Placement(Settings):
    """Each field is a flag."""

    name: str = Field(pattern=r"^[a-z]([a-z0-9-]*[a-z0-9])?$", max_length=36)
    """It is short enough for what KubeRay adds to it."""
    namespace: str = Field("unskew", pattern=f"^{_LABEL}$", max_length=63)
    service_account: str = Field("unskew", pattern=rf"^{_LABEL}(\.{_LABEL})*$", max_length=253)
    image: str | None = Field(None, pattern=r"^\S+$")
    schedule: _Cron | None = None
    gpu: bool = False
    workers: Count | None = None
    memory: _Memory | None = None
    head_memory: _Memory | None = None
    node_selector: tuple[_NodeLabel, ...] = ()
    toleration: tuple[_Taint, ...] = ()
    hours: Number = Field(12, gt=0, le=24 * 365)
    volume: tuple[_Mount, ...] = ()
    home: str | None = None
    data_dir: str | None = None

    @property
    def volumes(self) -> list[Volume]:
        return [Volume(*text.split(":")) for text in self.volume]

    @property
    def node_labels(self) -> dict[str, str]:
        return dict(text.split("=") for text in self.node_selector)

    @property
    def tolerations(self) -> list[dict[str, str]]:
        """A taint that is given without a value or an effect is tolerated with any."""
        tolerations = []
        for taint in filter(None, map(_TAINT.fullmatch, self.toleration)):
            parts = {name: part for name, part in taint.groupdict().items() if part is not None}
            tolerations.append(parts | {"operator": "Equal" if "value" in parts else "Exists"})
        return tolerations
