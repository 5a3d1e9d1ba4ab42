"""Each process that a test starts runs this. Imports make no garbage, and a fifth of their time is spent looking."""

import gc
import os
import sys

gc.set_threshold(200_000)

if (switch := os.environ.get("PRETENDED_GPUS")) and "default_worker" in " ".join(sys.orig_argv):
    from unskew.engine import devices

    really_working = devices.working_gpus

    def pretended(count):
        """While that file exists, Ray's workers take the GPUs that it gives them on trust, and work on the CPU."""
        if not os.path.exists(switch):  # noqa: PTH110
            return really_working(count)
        return ",".join(f"gpu:{number}" for number in os.environ[devices.VISIBLE_GPUS].split(","))

    devices.working_gpus = pretended
