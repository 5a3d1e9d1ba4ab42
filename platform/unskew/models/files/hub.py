"""The files that make a model, in a local folder or at one commit on the Hugging Face hub."""

import hashlib
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from http import HTTPStatus
from itertools import compress
from pathlib import Path, PurePosixPath

from unskew.errors import InputError, StorageError, first_line
from unskew.storage.copies import copied_down
from unskew.storage.hashing import signature
from unskew.storage.home import node_cache
from unskew.storage.paths import Entry

DOWNLOADS_AT_ONCE = 8

Commits = dict[tuple[str, str | None], str]
"""By a repository's name and revision, the commit that they led to."""
_COMMITS: ContextVar[Commits] = ContextVar("commits")


class HubOutageError(InputError):
    """The hub did not answer, or is overloaded. That says nothing about a model, so none is set aside."""


@contextmanager
def one_commit_each(known: Commits | None = None) -> Iterator[Commits]:
    """Within it, a hub name keeps the commit that it first led to, however many models name it.

    It starts from a copy of the `known` commits, or else shares those of the block around it.
    """
    commits = _COMMITS.get({}) if known is None else dict(known)
    token = _COMMITS.set(commits)
    try:
        yield commits
    finally:
        _COMMITS.reset(token)


@dataclass(frozen=True)
class Files:
    """Some files of one local folder, with the means to get them again on another machine."""

    root: Path
    names: tuple[str, ...] = ()
    repo: str | None = None
    commit: str | None = None
    origins: tuple[Entry, ...] = ()
    """If these are copies of files on S3, those files."""
    subfolder: str = ""
    """Where `root` lies within `repo`."""

    def __str__(self) -> str:
        if self.origins:
            return self.origins[0].path.removesuffix(f"/{self.names[0]}")
        return self.repo or str(self.root)

    @property
    def paths(self) -> list[Path]:
        return [self.root / name for name in self.names]

    @property
    def shared_path(self) -> str | None:
        """One of its files, as every node must be able to find it. Those on the hub have none."""
        if self.origins:
            return self.origins[0].path
        return str(self.paths[0]) if self.names and not self.commit else None

    @classmethod
    def find(cls, source: str, markers: Sequence[str], revision: str | None = None) -> "Files | None":
        """The first of `markers` that an absolute folder or a hub repository holds. That fixes the commit."""
        if Path(source).is_absolute():
            found = cls(Path(source)).first(markers)
            return found if found.names else None
        commits = _COMMITS.get({})
        for name in markers:
            if path := _download(source, name, commits.get((source, revision), revision)):
                snapshot = _folder_of(path, name)
                commits[source, revision] = snapshot.name
                return cls(snapshot, (name,), source, snapshot.name)
        return None

    @classmethod
    def open(cls, source: str, markers: Sequence[str], revision: str | None = None) -> "Files":
        """As `find`, for a source that must hold one of them."""
        found = cls.find(source, markers, revision)
        if found is None:
            raise InputError(f"found no {markers[0]} in {source}; check the model's name")
        return found

    @classmethod
    def pinned(cls, repo: str, commit: str, names: Sequence[str], subfolder: str = "") -> "Files":
        paths = [_download(repo, str(PurePosixPath(subfolder, name)), commit) for name in names]
        if None in paths or paths[0] is None:
            raise InputError(f"{repo} at commit {commit} no longer holds all of {', '.join(names)}")
        return cls(_folder_of(paths[0], names[0]), tuple(names), repo, commit, subfolder=subfolder)

    def having(self, names: Sequence[str]) -> "Files":
        """The same place, with those of `names` that it holds."""
        with ThreadPoolExecutor(DOWNLOADS_AT_ONCE) as pool:
            held = tuple(compress(names, pool.map(self.holds, names)))
        return replace(self, names=held, origins=())

    def first(self, names: Iterable[str]) -> "Files":
        """The same place, with only the first of `names` that it holds. The rest are not downloaded."""
        for name in names:
            if self.holds(name):
                return self.having([name])
        return self.having([])

    def within(self, subfolder: str) -> "Files":
        """One of its subfolders, with no files chosen yet."""
        inside_repo = str(PurePosixPath(self.subfolder, subfolder)) if self.repo else ""
        return replace(self, root=self.root / subfolder, names=(), origins=(), subfolder=inside_repo)

    def holds(self, name: str) -> bool:
        """Whether the place has that file, which is then on this machine."""
        if (self.root / name).is_file():
            return True
        if self.repo is None:
            return False
        return _download(self.repo, str(PurePosixPath(self.subfolder, name)), self.commit) is not None

    def code(self) -> list[str]:
        """The names of the place's Python files. They are downloaded, and not run."""
        if self.repo:
            from huggingface_hub import snapshot_download

            snapshot_download(self.repo, revision=self.commit, allow_patterns="*.py")
        return sorted(path.name for path in self.root.glob("*.py"))

    def here(self) -> "Files":
        """The same files on this machine, which need not be the one that found them."""
        if all(path.is_file() for path in self.paths) or not (self.commit or self.origins):
            return self
        if self.repo and self.commit:
            try:
                return self.pinned(self.repo, self.commit, self.names, self.subfolder)
            except (InputError, OSError) as error:  # the driver got them, so the model is not at fault
                raise StorageError(f"a worker has no copy of {self.repo}: {first_line(error)}") from None
        by_name = dict(zip(self.names, self.origins, strict=True))
        return replace(self, root=copied_down(by_name, node_cache() / "mirrors"))

    def hashes(self) -> dict[str, str]:
        """The hash of each file's content, by its name."""
        return {name: file_hash(self.root / name) for name in self.names}

    def stamp(self) -> object:
        """As JSON, something cheap that changes whenever one of the files does."""
        if self.repo:
            return self.repo, self.commit, [str(PurePosixPath(self.subfolder, name)) for name in self.names]
        return self.origins or [(str(path), signature(path)) for path in self.paths]

    @contextmanager
    def staged(self, *others: "Files") -> Iterator[Path]:
        """A folder with links to these files alone, and to those of `others`.

        A library that loads a folder also reads what else lies there, such as an adapter. From this one it can read
        nothing that the model's hash leaves out.
        """
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "model")
            for files in (self, *others):
                for name in files.names:
                    (folder / name).parent.mkdir(parents=True, exist_ok=True)
                    (folder / name).symlink_to(files.root / name)
            yield folder


def file_hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:32]


def _folder_of(path: Path, name: str) -> Path:
    """The folder in which `name`, which may hold subfolders, leads to `path`."""
    return path.parents[len(PurePosixPath(name).parts) - 1]


def _download(repo: str, name: str, revision: str | None) -> Path | None:
    """Gives None where the repository lacks that file. In offline mode, the local copy is all that there is."""
    from huggingface_hub import errors, hf_hub_download, is_offline_mode, try_to_load_from_cache

    is_commit = revision is not None and re.fullmatch("[0-9a-f]{40}", revision)
    try:
        cached = try_to_load_from_cache(repo, name, revision=revision)
        if is_offline_mode() or (is_commit and cached is not None):
            return Path(cached) if isinstance(cached, str) else None
        return Path(hf_hub_download(repo, name, revision=revision))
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
        is_outage = not status or status == HTTPStatus.TOO_MANY_REQUESTS or status >= HTTPStatus.INTERNAL_SERVER_ERROR
        kind = HubOutageError if is_outage else InputError
        raise kind(f"cannot get model {repo} from the hub ({first_line(cause or error)}); {advice}") from None
