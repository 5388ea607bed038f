"""A home, a tmux server and an environment that belong to one contender."""

import os
import subprocess
import tempfile
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

PROMPT = "ready>"


@dataclass
class Pane:
    id: str
    tty: str


def log_line(number: int) -> str:
    return f"{number:06} compiled module {number % 97} in {number % 13} ms"


class World:
    def __init__(self, cleanup: ExitStack) -> None:
        self.cleanup = cleanup
        self.home = Path(cleanup.enter_context(tempfile.TemporaryDirectory(prefix="bench")))
        sockets = self.home / f"tmux-{os.getuid()}"
        sockets.mkdir(0o700)
        self.socket = str(sockets / "default")
        self.environment = {
            "PATH": os.environ["PATH"],
            "HOME": str(self.home),
            "LANG": "C.UTF-8",
            "SHELL": "/bin/bash",
            "TMUX_TMPDIR": str(self.home),
            "TERMGATE_HOME": str(self.home / "termgate"),
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={self.home}/bus",
            "FASTMCP_CHECK_FOR_UPDATES": "off",
        }
        (self.home / "bashrc").write_text(f"PS1='{PROMPT} '; HISTFILE=\n")
        (self.home / "tmux.conf").write_text("set -g history-limit 200000\n")
        self.panes: list[Pane] = []
        cleanup.callback(lambda: self.panes and self.tmux("kill-server"))

    def start_session_bus(self) -> None:
        address = self.environment["DBUS_SESSION_BUS_ADDRESS"]
        command = ["dbus-daemon", "--session", f"--address={address}", "--print-address"]
        bus = subprocess.Popen(
            command, env=self.environment, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )
        self.cleanup.enter_context(bus)
        self.cleanup.callback(bus.terminate)
        assert bus.stdout
        bus.stdout.readline()

    def tmux_command(self) -> list[str]:
        return ["tmux", "-u", "-f", str(self.home / "tmux.conf"), "-S", self.socket]

    def tmux(self, *arguments: str) -> str:
        command = [*self.tmux_command(), *arguments]
        return subprocess.check_output(command, env=self.environment, cwd=self.home, text=True)

    def pane(self, scrollback: int = 0) -> Pane:
        """bash in a new window, at its prompt, below that many lines of a log."""
        log = self.home / "log"
        log.write_text("".join(log_line(number) + "\n" for number in range(scrollback)))
        opening = ["new-window"] if self.panes else ["new-session", "-x120", "-y40"]
        shell = "cat log; exec bash --rcfile bashrc"
        pane = Pane(*self.tmux(*opening, "-dPF", "#{pane_id} #{pane_tty}", shell).split())
        self.panes.append(pane)
        deadline = time.time() + 60
        while PROMPT not in self.tmux("capture-pane", "-pt", pane.id):
            if time.time() > deadline:
                raise RuntimeError("bash shows no prompt")
        return pane

    def fill(self, panes: int) -> None:
        while len(self.panes) < panes:
            self.pane()
