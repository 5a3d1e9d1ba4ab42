"""A finished run, as Python users get it."""

from typing import TYPE_CHECKING, Any

from unskew.errors import InputError
from unskew.result import RESULT_FORMAT, Change, Document, Figure, Record
from unskew.result_file import RESULT_FILE, parse_document
from unskew.storage.paths import Address, place_of
from unskew.storage.reading import read_json, require_format

if TYPE_CHECKING:
    import pyarrow as pa


class Result:
    """A finished run: `Result(folder)` opens one."""

    def __init__(self, folder: Address) -> None:
        self.place = place_of(folder, "a run")
        self.folder: Any = self.place if self.place.is_remote else self.place.local
        """The run's folder: a `pathlib.Path`, or for a run on S3 an object whose `str` is the URI."""
        self.document = read_json(self.place / RESULT_FILE)
        """The content of `result.json`."""
        require_format(self.document.get("format"), RESULT_FORMAT, self.place / RESULT_FILE)

    @property
    def refused(self) -> bool:
        """Whether the gate turned it down, as exit status 3 says."""
        if promotion := self.document.get("promotion"):
            return bool(promotion["refused"])
        decision = self.document.get("decision")
        return decision is not None and decision["verdict"] != "pass"

    @property
    def parsed(self) -> Document:
        """The document, validated. It is for unskew's reports, and is not part of the public API."""
        file = self.place / RESULT_FILE
        document = parse_document(self.document, file)
        measured = {figure.model for figure in document.figures}
        if unmatched := measured ^ document.models.keys():
            raise InputError(f"{file} is damaged at figures: they and its models disagree on {min(unmatched)!r}")
        return document

    @property
    def figures(self) -> "pa.Table":
        """A row for each figure of each model."""
        return self._table("figures", Figure)

    @property
    def changes(self) -> "pa.Table":
        """A row for each figure of each model that was compared with the baseline."""
        return self._table("changes", Change)

    def _table(self, section: str, row: type[Record]) -> "pa.Table":
        import pyarrow as pa

        types: dict[Any, Any] = {bool: pa.bool_(), int: pa.int64(), float: pa.float64(), float | None: pa.float64()}
        schema = pa.schema({name: types.get(field.annotation, pa.string()) for name, field in row.model_fields.items()})
        rows = [{"estimated": False} | stored for stored in self.document[section]]
        return pa.Table.from_pylist(rows, schema)

    def _repr_html_(self) -> str:
        """A notebook shows the verdict and its charts."""
        from unskew.report.meanings import with_meanings
        from unskew.report.page import notebook_view

        return notebook_view(with_meanings(self.parsed))

    def __repr__(self) -> str:
        return f"Result({str(self.folder)!r})"
