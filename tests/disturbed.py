"""The command line with shorter waits, or with a signal at a set moment: disturbed.py PLAN_AS_JSON ARGUMENTS..."""

import json
import os
import pkgutil
import sys
from itertools import count


def disturbed(constants=None, signal=None, at=None, call=1):
    """The start of such a command. It sends itself `signal` as the function named `at` is called for that time."""
    plan = {"constants": constants or {}, "signal": signal, "at": at, "call": call}
    return [sys.executable, "-P", __file__, json.dumps(plan)]


def _owner(name):
    path, _, attribute = name.rpartition(".")
    return pkgutil.resolve_name(path), attribute


def _signalling(function, signal, call):
    calls = count(1)

    def wrapped(*arguments, **options):
        if next(calls) == call:
            os.kill(os.getpid(), signal)
        return function(*arguments, **options)

    return wrapped


if __name__ == "__main__":
    from unskew.cli import main

    plan = json.loads(sys.argv.pop(1))
    for name, value in plan["constants"].items():
        assert hasattr(*_owner(name)), name
        setattr(*_owner(name), value)
    if plan["at"]:
        setattr(*_owner(plan["at"]), _signalling(getattr(*_owner(plan["at"])), plan["signal"], plan["call"]))
    main()
