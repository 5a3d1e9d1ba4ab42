"""A script that cleans up after a job's temporary Ray, even if the job is killed: janitor.py FOLDER [LINK].

It waits for a line or for the end of its input, which comes when the job's process dies.
"""

import os
import shutil
import signal
import sys
from contextlib import suppress
from pathlib import Path

import psutil

EXIT_SECONDS = 5


def clean_up(folder: Path, links: list[Path]) -> None:
    """Kills the processes of the Ray that uses this folder, and then removes the folder and the links to it."""
    survivors: list[psutil.Process] = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if _is_of_this_ray(process, folder, links):
                survivors += [process, *process.children(recursive=True)]
    for process in survivors:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(survivors, EXIT_SECONDS)
    shutil.rmtree(folder, ignore_errors=True)
    for link in links:
        link.unlink(missing_ok=True)


def _is_of_this_ray(process: psutil.Process, folder: Path, links: list[Path]) -> bool:
    """Ray's servers name its folder in their arguments. A worker rewrites its arguments, but keeps its log there."""
    arguments = " ".join(process.cmdline())
    if arguments.startswith("ray::"):
        return any(Path(file.path).is_relative_to(folder.resolve()) for file in process.open_files())
    return any(f"={path}/" in arguments for path in (folder, *links))


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # a scheduler sends it to all of a job's processes
    os.read(sys.stdin.fileno(), 1)
    clean_up(Path(sys.argv[1]), [Path(link) for link in sys.argv[2:]])
