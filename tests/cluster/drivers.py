"""Jobs on the cluster, each driven by `unskew run` in a process of its own."""

import json
import os
import uuid

import psutil
import yaml

from cluster.stack import GCS, SECRETS, kill
from disturbed import disturbed
from helpers import HANG_SECONDS, wait_for
from unskew.storage.paths import Place

HASTY = {
    "unskew.engine.cache.embeddings.FLUSH_SECONDS": 0.5,
    "unskew.engine.meter.PUBLISH_SECONDS": 1,
    "unskew.storage.lease.LEASE_SECONDS": 5,
    "unskew.storage.lease.RENEW_SECONDS": 1,
    "unskew.storage.s3.READ_ATTEMPTS": 5,
    "unskew.storage.s3.WRITE_ATTEMPTS": 4,
    "unskew.storage.s3.REQUEST_SECONDS": 3,
}
"""A driver's waits, shortened. Its workers keep the usual ones."""


class Driver:
    def __init__(self, command, file, env):
        self._out, self._log = file.with_suffix(".out"), file.with_suffix(".log")
        with self._out.open("w") as out, self._log.open("w") as log:
            self.process = psutil.Popen(list(map(str, command)), stdout=out, stderr=log, env=os.environ | env)

    @property
    def log(self):
        return self._log.read_text()

    def wait_for(self, condition):
        """The job must still be running by then."""

        def met():
            assert self.process.poll() is None, self.log
            return condition()

        return wait_for(met, pause=0.2)

    def status(self):
        """Nothing may hang."""
        status = self.process.wait(HANG_SECONDS)
        assert not any(secret in self.log + self._out.read_text() for secret in SECRETS.values())
        assert "Traceback" not in self.log
        return status

    def document(self, status=0):
        assert self.status() == status, self.log
        return json.loads(self._out.read_text())


class Jobs:
    """Those of one new home on S3. Leaving it kills any that still run."""

    def __init__(self, stack, folder):
        stack.mend()
        self.home = Place(f"s3://unskew/homes/{uuid.uuid4().hex}")
        self._stack, self._folder, self._started = stack, folder, []
        # It knows the models that earlier homes have identified, which saves each driver the import of torch.
        for earlier in self.home.parent.glob("*"):
            for note in (earlier / "cache/v1/models").glob("*.json"):
                Place(note).copy_to(self.home / "cache/v1/models" / note.name)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for driver in self._started:
            kill(driver.process)

    def start(self, job, *flags, address=GCS, **env):
        (file := self._folder / f"job-{len(self._started)}.yaml").write_text(yaml.safe_dump(job))
        command = [*disturbed(HASTY), "run", file, "--home", self.home, "--json", "--address", address, *flags]
        self._started.append(Driver(command, file, {"XDG_CACHE_HOME": str(self._stack.root / "disk")} | env))
        return self._started[-1]
