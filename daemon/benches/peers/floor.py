"""The same work with no server: one open `tmux -C` connection, or a bare `bash -c`."""

import re
import subprocess
import time
from functools import cached_property
from typing import IO

from .contenders import Contender, Ran, Timed
from .world import Pane

ENDED = re.compile(r"ended with (\d+)\r\n")


class Floor(Contender):
    name = "floor"

    @cached_property
    def pipes(self) -> tuple[IO[bytes], IO[bytes]]:
        client = subprocess.Popen(
            [*self.world.tmux_command(), "-C", "attach-session", "-f", "ignore-size"],
            env=self.world.environment,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        self.world.cleanup.enter_context(client)
        assert client.stdin and client.stdout
        while not client.stdout.readline().startswith(b"%session-changed"):
            pass
        return client.stdin, client.stdout

    def send(self, command: str) -> float:
        commands, sent = self.pipes[0], time.time()
        commands.write(command.encode() + b"\n")
        commands.flush()
        return sent

    def ask(self, command: str) -> Timed[list[str]]:
        sent, answers = self.send(command), self.pipes[1]
        while not answers.readline().startswith(b"%begin"):
            pass
        lines = []
        while not (line := answers.readline()).startswith(b"%end"):
            lines.append(line)
        heard = time.time()
        return Timed([line.decode().rstrip() for line in lines], sent, heard)

    def read(self, pane: Pane, lines: int) -> Timed[str]:
        answer = self.ask(f"capture-pane -p -S -{lines} -t {pane.id}")
        return Timed("\n".join(answer.value), answer.sent, answer.heard)

    def list_panes(self) -> Timed[list[str]]:
        return self.ask("list-panes -a -F '#{pane_tty}'")

    def execute(self, pane: Pane, command: str) -> Timed[Ran]:
        sent = self.send(f"send-keys -t {pane.id} '{command}; echo ended with $?' Enter")
        start, text = f"%output {pane.id} ", ""
        while not (end := ENDED.search(text)):
            line = self.pipes[1].readline().decode()
            if line.startswith(start):
                text += re.sub(
                    r"\\(\d{3})", lambda code: chr(int(code[1], 8)), line[len(start) : -1]
                )
        return Timed(Ran(text, int(end[1])), sent, time.time())

    def run(self, command: str) -> Timed[Ran]:
        sent, environment = time.time(), self.world.environment
        ran = subprocess.run(
            ["bash", "-c", command], env=environment, capture_output=True, check=False
        )
        return Timed(Ran(ran.stdout.decode(), ran.returncode), sent, time.time())
