"""A script that cleans up after a job's own Ray, even if the job is killed: janitor.py FOLDER [LINK].

It waits for a line or for the end of its input, which comes when the job's process dies.
"""

import os
import shutil
import sys
from contextlib import suppress
from pathlib import Path

import psutil

EXIT_SECONDS = 5


def clean_up(folder: Path, links: list[Path]) -> None:
    """Ray's own processes name its folder in their arguments. Its workers are their children."""
    inside = [f"{path}/" for path in (folder, *links)]
    left: list[psutil.Process] = []
    for process in psutil.process_iter(["cmdline"]):
        arguments = " ".join(process.info["cmdline"] or ())
        if any(f"={path}" in arguments for path in inside):
            with suppress(psutil.Error):
                left += [process, *process.children(recursive=True)]
    for process in left:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(left, EXIT_SECONDS)
    shutil.rmtree(folder, ignore_errors=True)
    for link in links:
        link.unlink(missing_ok=True)


if __name__ == "__main__":
    os.read(sys.stdin.fileno(), 1)
    clean_up(Path(sys.argv[1]), [Path(link) for link in sys.argv[2:]])
