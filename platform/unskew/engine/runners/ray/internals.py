"""Every use of a private name of Ray, each with the reason that nothing public serves.

Ray may change these names in any release, so look here first when raising its version.
"""

import sys
from functools import partial
from typing import Any


def reread_environment() -> None:
    """Makes Ray read its settings for loopback and for its token from the environment again.

    Ray reads them once in each process, and keeps them. `ray.init` has no argument for them, and `ray.shutdown` does
    not forget them. A job's temporary Ray would otherwise use the settings of an earlier Ray in the same process, or
    leave its token behind for a later one.
    """
    ray = sys.modules.get("ray")
    if ray is None:
        return
    constants = ray._private.ray_constants
    is_linux = sys.platform.startswith("linux")
    constants.ENABLE_RAY_CLUSTER = constants.env_bool(constants.ENABLE_RAY_CLUSTERS_ENV_VAR, is_linux)
    ray._raylet.Config.initialize("")
    ray._raylet.AuthenticationTokenLoader.instance().reset_cache()


def set_request_timeout(client: Any, seconds: float) -> None:
    """Makes every later request of a `JobSubmissionClient` give up after this many seconds of silence.

    Neither the client nor any of its methods takes a timeout, so a cluster that stops answering would block for ever.
    """
    client._do_request = partial(client._do_request, timeout=seconds)
