"""Looking at a job's processes."""

import ipaddress
from contextlib import suppress

import psutil


def titled(root, title):
    """Those of a process's descendants whose command line holds `title`."""
    found = []
    for process in root.children(recursive=True):
        with suppress(psutil.Error):
            if title in " ".join(process.cmdline()):
                found.append(process)
    return found


def is_alive(process):
    with suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def addresses_of(processes):
    """Both ends of all their sockets."""
    found = set()
    for process in processes:
        with suppress(psutil.Error):
            found |= {end.ip for link in process.net_connections() for end in (link.laddr, link.raddr) if end}
    return found


def assert_loopback(addresses):
    assert addresses
    assert all(ipaddress.ip_address(address.removeprefix("::ffff:")).is_loopback for address in addresses), addresses
