"""The files that make a model, in a local folder or at one commit on the Hugging Face hub."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from http import HTTPStatus
from itertools import compress
from pathlib import Path

from unskew.errors import InputError, StorageError, first_line
from unskew.storage.files import copied_down
from unskew.storage.home import node_cache
from unskew.storage.paths import Entry

VOCABULARY_FILES = (
    "tokenizer.json",
    "vocab.json",
    "vocab.txt",
    "spiece.model",
    "tokenizer.model",
    "sentencepiece.bpe.model",
)
TOKENIZER_FILES = (
    "tokenizer_config.json",
    *VOCABULARY_FILES,
    "merges.txt",
    "special_tokens_map.json",
    "added_tokens.json",
)


_COMMITS: ContextVar[dict[str, str]] = ContextVar("commits")


@contextmanager
def one_commit_each() -> Iterator[None]:
    """Within it, a hub name keeps the commit that it first led to, however many models name it."""
    token = _COMMITS.set({})
    try:
        yield
    finally:
        _COMMITS.reset(token)


@dataclass(frozen=True)
class Files:
    root: Path
    names: tuple[str, ...] = ()
    repo: str | None = None
    commit: str | None = None
    origins: tuple[Entry, ...] = ()
    """If these are copies of files on S3, those files."""

    def here(self) -> "Files":
        """The same files on this machine, which need not be the one that found them."""
        if all(path.is_file() for path in self.paths) or not (self.commit or self.origins):
            return self
        if self.repo and self.commit:
            try:
                return self.pinned(self.repo, self.commit, self.names)
            except (InputError, OSError) as error:  # the driver got them, so the model is not at fault
                raise StorageError(f"a worker has no copy of {self.repo}: {first_line(error)}") from None
        return replace(
            self, root=copied_down(dict(zip(self.names, self.origins, strict=True)), node_cache() / "mirrors")
        )

    @classmethod
    def open(cls, source: str, markers: Sequence[str]) -> "Files":
        """An absolute folder or a hub name, with the first of `markers` that it holds. That fixes the commit."""
        if Path(source).is_absolute():
            if (found := cls(Path(source)).first(markers)).names:
                return found
        else:
            commits = _COMMITS.get({})
            for name in markers:
                if path := _download(source, name, commits.get(source)):
                    commits[source] = path.parent.name
                    return cls(path.parent, (name,), source, path.parent.name)
        raise InputError(f"found no {markers[0]} in {source}; check the model's name")

    @classmethod
    def pinned(cls, repo: str, commit: str, names: Sequence[str]) -> "Files":
        paths = [_download(repo, name, commit) for name in names]
        if None in paths or paths[0] is None:
            raise InputError(f"{repo} at commit {commit} no longer holds all of {', '.join(names)}")
        return cls(paths[0].parent, tuple(names), repo, commit)

    def having(self, names: Sequence[str]) -> "Files":
        """The same place, with those of `names` that it holds."""
        with ThreadPoolExecutor(8) as pool:
            return Files(self.root, tuple(compress(names, pool.map(self._holds, names))), self.repo, self.commit)

    def first(self, names: Iterable[str]) -> "Files":
        """The same place, with only the first of `names` that it holds. The rest are not downloaded."""
        return self.having(next(([name] for name in names if self._holds(name)), []))

    def code(self) -> list[str]:
        """The names of its Python files."""
        if self.repo:
            from huggingface_hub import snapshot_download

            snapshot_download(self.repo, revision=self.commit, allow_patterns="*.py")
        return sorted(path.name for path in self.root.glob("*.py"))

    def _holds(self, name: str) -> bool:
        return (self.root / name).is_file() or (self.repo is not None and bool(_download(self.repo, name, self.commit)))

    @property
    def paths(self) -> list[Path]:
        return [self.root / name for name in self.names]

    def __str__(self) -> str:
        return self.repo or str(self.root)


def _download(repo: str, name: str, commit: str | None) -> Path | None:
    """None where the repository lacks that file. In offline mode, the local copy is all that there is."""
    from huggingface_hub import errors, hf_hub_download, is_offline_mode, try_to_load_from_cache

    try:
        cached = try_to_load_from_cache(repo, name, revision=commit)
        if is_offline_mode() or (commit and cached is not None):
            return Path(cached) if isinstance(cached, str) else None
        return Path(hf_hub_download(repo, name, revision=commit))
    except errors.GatedRepoError:
        raise InputError(f"model {repo} is gated; accept its terms on huggingface.co, then set HF_TOKEN") from None
    except (errors.RepositoryNotFoundError, errors.HFValidationError):
        raise InputError(
            f"model {repo} is neither a folder nor on the hub; check its name, or set HF_TOKEN if it is private"
        ) from None
    except (errors.HfHubHTTPError, errors.LocalEntryNotFoundError) as error:
        cause = error.__cause__ if isinstance(error, errors.LocalEntryNotFoundError) else error
        status = getattr(getattr(cause, "response", None), "status_code", None)
        if status == HTTPStatus.NOT_FOUND:  # a mirror gives the status alone, without the hub's error code
            return None
        advice = "check its name and your access" if status else "set HF_HUB_OFFLINE=1 to use a local copy"
        raise InputError(f"cannot get model {repo} from the hub ({first_line(cause or error)}); {advice}") from None
