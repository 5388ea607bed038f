"""How each server is asked for each piece of work, in the quickest way that it has."""

import json
import subprocess
import time
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from .client import Client, Json, check
from .world import Pane, World

T = TypeVar("T")


@dataclass
class Timed(Generic[T]):
    value: T
    sent: float
    heard: float


@dataclass
class Ran:
    output: str
    exit_code: int


class Contender:
    name: str

    def __init__(self, cleanup: ExitStack) -> None:
        self.world = World(cleanup)

    def read(self, pane: Pane, lines: int) -> Timed[str]:
        raise NotImplementedError

    def list_panes(self) -> Timed[list[str]]:
        """Their ttys or their ids."""
        raise NotImplementedError

    def execute(self, pane: Pane, command: str) -> Timed[Ran]:
        raise NotImplementedError

    def run(self, command: str) -> Timed[Ran]:
        raise NotImplementedError


class Server(Contender):
    def __init__(self, cleanup: ExitStack, *command: str | Path) -> None:
        super().__init__(cleanup)
        self.command = [str(word) for word in command]
        self.prepare()
        self.client = self.connect()

    def prepare(self) -> None:
        pass

    def spawn(self) -> Client:
        return Client(self.command, self.world.environment)

    def connect(self) -> Client:
        client = self.spawn()
        self.world.cleanup.callback(client.close)
        return client


class Termgate(Server):
    name = "termgate"

    def __init__(self, cleanup: ExitStack, programs: Path) -> None:
        self.daemon = programs / "termgate"
        super().__init__(cleanup, programs / "termgate-mcp", "--allow", "interact")

    def prepare(self) -> None:
        self.settings = Path(self.world.environment["TERMGATE_HOME"])
        self.settings.mkdir(0o700)
        # The only setting that is changed, since nobody is there to share a pane.
        (self.settings / "config.toml").write_text('sharing = "all"\n')
        # So that the daemon keeps up its menu, as on a desktop.
        self.world.start_session_bus()
        self.world.cleanup.callback(self.cli, "stop")

    def cli(self, *arguments: str) -> str:
        command = [str(self.daemon), *arguments]
        return subprocess.check_output(command, env=self.world.environment, text=True)

    def daemon_pid(self) -> int:
        self.client.call("pending_list")
        return int(json.loads(self.cli("status", "--json"))["pid"])

    def read(self, pane: Pane, lines: int) -> Timed[str]:
        answer = self.client.call("terminal_read", tty=pane.tty, lines=lines, max_bytes=4_000_000)
        return Timed(answer.fields["text"], answer.sent, answer.heard)

    def list_panes(self) -> Timed[list[str]]:
        answer = self.client.call("terminal_list")
        return Timed([it["tty"] for it in answer.fields["terminals"]], answer.sent, answer.heard)

    def execute(self, pane: Pane, command: str) -> Timed[Ran]:
        answer = self.client.call("terminal_execute", tty=pane.tty, command=command)
        check(Path(answer.fields["evidence"]).is_file(), answer)
        ran = Ran(answer.fields["output"], answer.fields["exit_code"])
        return Timed(ran, answer.sent, answer.heard)

    def run(self, command: str) -> Timed[Ran]:
        answer = self.client.call("run_command", command=command)
        check(Path(answer.fields["evidence"]).is_file(), answer)
        ran = Ran(answer.fields["stdout"], answer.fields["exit_code"])
        return Timed(ran, answer.sent, answer.heard)


class TmuxMcpRs(Server):
    name = "tmux-mcp-rs"

    def prepare(self) -> None:
        self.command += ["--socket", self.world.socket]

    def read(self, pane: Pane, lines: int) -> Timed[str]:
        answer = self.client.call("capture-pane", paneId=pane.id, lines=lines)
        return Timed(answer.text, answer.sent, answer.heard)

    def list_panes(self) -> Timed[list[str]]:
        sessions = self.client.call("list-sessions")
        answer, panes = sessions, []
        for session in sessions.fields["sessions"]:
            for window in self.client.call("list-windows", sessionId=session["id"]).fields[
                "windows"
            ]:
                answer = self.client.call("list-panes", windowId=window["id"])
                panes += [pane["id"] for pane in answer.fields["panes"]]
        return Timed(panes, sessions.sent, answer.heard)

    def execute(self, pane: Pane, command: str) -> Timed[Ran]:
        started = self.client.call("execute-command", paneId=pane.id, command=command)
        which: Json = {"commandId": started.fields["commandId"], "waitMs": 5000}
        while time.time() < started.sent + 10:
            answer = self.client.call("get-command-result", **which)
            if answer.fields.get("output"):
                ran = Ran(answer.fields["output"], answer.fields["exitCode"])
                return Timed(ran, started.sent, answer.heard)
        raise RuntimeError(f"tmux-mcp-rs has no output for {command}")


class LibtmuxMcp(Server):
    name = "libtmux-mcp"

    def read(self, pane: Pane, lines: int) -> Timed[str]:
        answer = self.client.call("capture_pane", pane_id=pane.id, start=-lines, max_lines=lines)
        return Timed(answer.text, answer.sent, answer.heard)

    def list_panes(self) -> Timed[list[str]]:
        answer = self.client.call("list_panes")
        return Timed([it["pane_id"] for it in answer.fields["result"]], answer.sent, answer.heard)

    def execute(self, pane: Pane, command: str) -> Timed[Ran]:
        answer = self.client.call("run_command", pane_id=pane.id, command=command)
        ran = Ran("\n".join(answer.fields["output"]), answer.fields["exit_status"])
        return Timed(ran, answer.sent, answer.heard)


class Lmstudio(Server):
    name = "lmstudio-terminal-mcp"

    def prepare(self) -> None:
        self.world.environment["TERMINAL_MCP_DEFAULT_CWD"] = str(self.world.home)

    def run(self, command: str) -> Timed[Ran]:
        answer = self.client.call("run_command", input={"command": command})
        ran = Ran(answer.fields["stdout"], answer.fields["exit_code"])
        return Timed(ran, answer.sent, answer.heard)
