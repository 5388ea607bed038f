"""The stand-in's sessions: real shells under a process named `login`, on PTYs of a private tmux."""

import asyncio
import base64
import os
import re
import subprocess
import uuid
from collections.abc import Callable
from pathlib import Path

COLUMNS, ROWS = 80, 24
SET_VARIABLE = re.compile(rb"\x1b\]1337;SetUserVar=(\w+)=([\w+/=]*)\x07")


class Session:
    def __init__(self, folder: Path, cwd: str, on_output: Callable[["Session"], None]) -> None:
        self.folder, self.on_output = folder, on_output
        self.id = str(uuid.uuid4()).upper()
        self.variables: dict[str, object] = {"name": "Default", "hostname": "mac.example"}
        pipe = folder / self.id
        os.mkfifo(pipe)
        self.output = os.open(pipe, os.O_RDWR | os.O_NONBLOCK)
        asyncio.get_running_loop().add_reader(self.output, self.hear)
        size = [f"-x{COLUMNS}", f"-y{ROWS}", "-c", cwd.replace("#", "##")]
        login = [str(folder / "login"), "-c", '"$SHELL" -l; exit']
        self.tmux("new-session", "-d", "-s", self.id, *size, *login, ";", "pipe-pane", f"cat >{pipe}")
        self.note_process()

    def tmux(self, *arguments: str, stdin: bytes | None = None) -> str:
        command = ["tmux", "-u", "-S", str(self.folder / "tmux"), "-f", "/dev/null", *arguments]
        return subprocess.run(command, input=stdin, capture_output=True, check=False).stdout.decode()

    def ask(self, formats: str) -> list[str]:
        return self.tmux("list-panes", "-t", self.id, "-F", formats).split()

    def note_process(self) -> None:
        tty, pid = self.ask("#{pane_tty} #{pane_pid}")
        self.variables.update(tty=tty, pid=int(pid))

    def hear(self) -> None:
        printed = os.read(self.output, 1 << 20)
        for name, value in SET_VARIABLE.findall(printed):
            self.variables[f"user.{name.decode()}"] = base64.b64decode(value).decode()
        if (switch := printed.rfind(b"\x1b[?1049")) >= 0:
            self.variables["showingAlternateScreen"] = int(printed[switch + 7 : switch + 8] == b"h")
        self.on_output(self)

    def is_alive(self) -> bool:
        return Path(f"/proc/{self.variables['pid']}/cwd").exists()

    def history(self) -> int:
        return int(next(iter(self.ask("#{history_size}")), 0))

    def rows(self, count: int) -> list[tuple[str, bool]]:
        """The last `count` rows, each with whether it goes on in the next."""
        start = f"-S-{max(count - ROWS, 0)}" if count < 1_000_000 else "-S-"
        rows = []
        for line in self.tmux("capture-pane", "-pJ", start, "-t", self.id).split("\n")[:-1]:
            starts = range(0, len(line) or 1, COLUMNS)
            rows += [(line[at : at + COLUMNS], at + COLUMNS < len(line)) for at in starts]
        return rows

    def type(self, text: str) -> None:
        # From 3.7, tmux spells out control characters in a paste.
        self.tmux("send-keys", "-t", self.id, "-H", *(f"{byte:02x}" for byte in text.encode()))

    def restart(self) -> None:
        self.tmux("respawn-pane", "-k", "-t", self.id)
        self.note_process()

    def close(self) -> None:
        self.tmux("kill-session", "-t", self.id)
        self.variables["pid"] = 0
