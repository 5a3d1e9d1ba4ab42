"""What to say when stored embeddings lack texts: all that the job needs, so that one round of embedding is enough."""

from collections.abc import Iterable, Sequence

from unskew.compute import Needs
from unskew.errors import InputError
from unskew.models.model import Model
from unskew.storage.hashing import digest
from unskew.storage.home import Home
from unskew.storage.paths import Place
from unskew.storage.writing import atomic


def lacking_texts(model: Model, needs: Iterable[Needs]) -> list[str]:
    """Gives the texts that the model's store lacks, among those without which the job cannot run."""
    stored = model.lookup()
    required = dict.fromkeys(text for need in needs for text in need.texts)
    return [text for text in required if not stored.holds([text])]


def lacking_texts_error(model: Model, lacking: Sequence[str], needs: Iterable[Needs], home: Home) -> InputError:
    """Writes the list that the error names. `needs` are those of the job for a model that can embed any text."""
    wanted = [text for need in needs for text in (*need.texts, *need.optional)]
    lines = list(dict.fromkeys(" ".join(text.splitlines()) for text in wanted))  # a store ignores spacing
    file = _write_lines(lines, home)
    return InputError(
        f"{model.label} lacks {len(lacking)} of the texts needed, such as {lacking[0]!r}. {file} lists all "
        f"{len(lines)} that this job uses, one a line; store their embeddings in texts.parquet, or name the live "
        "model and give its image vectors with --index, which needs no stored texts"
    )


def _write_lines(lines: Sequence[str], home: Home) -> Place:
    content = "".join(f"{line}\n" for line in lines).encode()
    file = home.root / "needed" / f"texts-{digest(content)[:12]}.txt"
    with atomic(file) as draft:
        draft.write_bytes(content)
    return file
