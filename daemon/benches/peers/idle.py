"""What termgate costs while nothing happens."""

import time
from contextlib import ExitStack
from functools import partial
from pathlib import Path

from . import work
from .client import cpu_seconds, resident_mb
from .contenders import Termgate

# Long enough to take in the daemon's tidying, which it does once a minute.
IDLE_SECONDS = 65


def report(cleanup: ExitStack, programs: Path) -> None:
    termgate = Termgate(cleanup, programs)
    pane = termgate.world.pane(100)
    for _ in range(20):
        work.list_panes(termgate)
        termgate.read(pane, 50)
        work.echo(partial(termgate.execute, pane))
        work.echo(termgate.run)
    pids = {"shim": termgate.client.process.pid, "daemon": termgate.daemon_pid()}
    # The pictures of those commands are still being drawn.
    time.sleep(3)
    before = {name: cpu_seconds(pid) for name, pid in pids.items()}
    time.sleep(IDLE_SECONDS)
    print("| Idle, after 80 calls | Resident MB | CPU |\n|---|---|---|")
    for name, pid in pids.items():
        share = (cpu_seconds(pid) - before[name]) / IDLE_SECONDS
        print(f"| {name} | {resident_mb(pid):.1f} | {share:.3%} |")
