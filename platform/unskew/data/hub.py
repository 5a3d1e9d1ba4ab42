"""Downloading a data set's files from the Hugging Face hub."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from unskew.data.http_download import DownloadError
from unskew.errors import first_line


def download_files(repo: str, commit: str, names: Sequence[str], folder: Path) -> None:
    from huggingface_hub import hf_hub_download

    with _download_errors():
        for name in names:
            hf_hub_download(repo, name, repo_type="dataset", revision=commit, local_dir=folder)


def download_configuration(repo: str, configuration: str, folder: Path) -> None:
    """Downloads a configuration's training and validation Parquet files. They come from the main branch, unpinned."""
    from huggingface_hub import snapshot_download

    patterns = [f"{configuration}/train-*.parquet", f"{configuration}/validation*.parquet"]
    with _download_errors():
        snapshot = Path(snapshot_download(repo, repo_type="dataset", allow_patterns=patterns))
        files = list((snapshot / configuration).glob("*.parquet"))
    if not files:
        raise DownloadError(f"{repo} has no files for {configuration}")
    for file in files:
        shutil.copyfile(file, folder / file.name)


@contextmanager
def _download_errors() -> Iterator[None]:
    from huggingface_hub import errors

    try:
        yield
    except (OSError, errors.HfHubHTTPError, errors.EntryNotFoundError) as error:
        raise DownloadError(first_line(error)) from None
