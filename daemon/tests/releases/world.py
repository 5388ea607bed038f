"""A home, a daemon and a tmux server of their own, and an agent and a person to use them."""

import json
import os
import shutil
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, Self

Json = dict[str, Any]
TOOLSETS = ["terminal", "process", "layout", "tmux"]


def until(what: str, is_so: Callable[[], object]) -> None:
    deadline = time.monotonic() + 40
    while not is_so():
        if time.monotonic() > deadline:
            raise TimeoutError(f"gave up waiting until {what}")
        time.sleep(0.02)


class Agent:
    def __init__(self, world: "World", options: list[str], settings: dict[str, str]) -> None:
        self.shim = subprocess.Popen(
            ["termgate-mcp", *options],
            env=world.environment | settings,
            cwd=world.home,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        client = {"name": "example", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        self.request("initialize", hello)
        self.send({"method": "notifications/initialized"})

    def send(self, message: Json) -> None:
        print(json.dumps({"jsonrpc": "2.0", **message}), file=self.shim.stdin, flush=True)

    def request(self, method: str, params: Json) -> Json:
        self.send({"id": 1, "method": method, "params": params})
        return next(it for it in map(json.loads, self.shim.stdout or []) if "id" in it)["result"]

    def call(self, tool: str, **arguments: object) -> Json:
        params = {"name": tool, "arguments": arguments}
        return self.request("tools/call", params)["structuredContent"]

    def wait(self, request: str) -> Json:
        return self.call("pending_wait", id=request, timeout_seconds=30)

    def leave(self) -> None:
        self.shim.kill()
        self.shim.wait()


class World:
    def __init__(self, root: Path, binaries: Path) -> None:
        self.root, self.home, self.state = root, root / "home", root / "termgate"
        self.socket = root / "work"
        self.agents: list[Agent] = []
        self.panes: dict[str, str] = {}
        tmux = shutil.which("tmux")
        assert tmux, "tmux is missing; scripts/test installs it"
        for folder in [root, self.home, self.state, root / "bin"]:
            folder.mkdir(mode=0o700)
        for program in [binaries / "termgate", binaries / "termgate-mcp", Path(tmux)]:
            (root / "bin" / program.name).symlink_to(program.resolve())
        self.environment = {
            "HOME": str(self.home),
            "TERMGATE_HOME": str(self.state),
            "TMUX_TMPDIR": str(root),
            "DBUS_SESSION_BUS_ADDRESS": f"unix:path={root}/bus",
            "PATH": f"{root}/bin:/usr/bin:/bin",
            "SHELL": "/bin/bash",
        }
        (self.home / ".bash_profile").write_text("PS1='ready> '\n")
        # A pane's title starts as the machine's name.
        (self.home / ".tmux.conf").write_text(
            "set-hook -g after-new-session 'select-pane -T title'\nset -g automatic-rename off\n"
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for agent in self.agents:
            agent.leave()
        self.run("termgate", "stop", check=False)
        for socket in [self.socket, self.root / "person"]:
            self.run("tmux", "-S", str(socket), "kill-server", check=False)
        shutil.rmtree(self.root, ignore_errors=True)

    def run(self, *command: str, check: bool = True) -> str:
        done = subprocess.run(
            command,
            env=self.environment,
            cwd=self.home,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        assert done.returncode == 0 or not check, done
        return done.stdout

    def json(self, *arguments: str) -> Any:
        return json.loads(self.run("termgate", *arguments, "--json", check=False))

    def log(self) -> list[Json]:
        return [json.loads(line) for line in self.run("termgate", "log", "--json").splitlines()]

    def save(self, name: str, text: str) -> None:
        (self.root / "draft").write_text(text)
        os.replace(self.root / "draft", self.state / name)

    def agent(self, tier: str, settings: dict[str, str] | None = None) -> Agent:
        options = ["--allow", tier, "--toolsets", ",".join(TOOLSETS)]
        self.agents.append(Agent(self, options, settings or {}))
        return self.agents[-1]

    def tmux(self, *arguments: str) -> str:
        return self.run("tmux", "-S", str(self.socket), *arguments)

    def pane(self, folder: Path) -> str:
        """Returns its tty once its shell is at the prompt."""
        opened = self.tmux("new-session", "-dP", "-c", str(folder), "-F#{pane_tty} #{pane_id}")
        tty, pane = opened.split()
        self.panes[tty] = pane
        until("there is a prompt", lambda: "ready>" in self.tmux("capture-pane", "-p", "-t", pane))
        return tty

    def start_in(self, tty: str, command: str) -> None:
        self.tmux("send-keys", "-t", self.panes[tty], command, "Enter")
        program = ["display-message", "-p", "-t", self.panes[tty], "#{pane_current_command}"]
        until(command, lambda: self.tmux(*program).strip() == command.split()[0])

    def person(self, arguments: str) -> None:
        """Runs termgate in a terminal that agents cannot see, and answers yes if it asks."""
        tmux = ["tmux", "-S", str(self.root / "person")]
        line = f"{self.root}/bin/termgate {arguments}; echo exit=$?; read line"
        pane = self.run(*tmux, "new-session", "-dP", "-x120", "-y200", line).strip()

        def screen() -> str:
            return self.run(*tmux, "capture-pane", "-p", "-t", pane)

        until("it asks or ends", lambda: "[y/N]" in screen() or "exit=" in screen())
        if "exit=" not in screen():
            self.run(*tmux, "send-keys", "-t", pane, "y", "Enter")
        until("it ends", lambda: "exit=" in screen())
        assert "exit=0" in screen(), screen().strip()

    def allow(self, agent: Agent, reply: Json, options: str = "") -> Json:
        """What comes of a call once the person has allowed it, if it asked."""
        if reply.get("status") == "pending":
            self.person(f"approve {reply['id']} {options}")
        return agent.wait(reply["id"]) if reply.get("status") in ["pending", "running"] else reply
