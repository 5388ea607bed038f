"""Pieces of work. Each checks its answer, and only then gives the time that it took."""

import random
import re
import statistics
import time
from collections.abc import Callable
from typing import TypeVar

from .client import check
from .contenders import Contender, Ran, Server, Timed
from .world import Pane, log_line

Trial = Callable[[], float]
Key = TypeVar("Key")

WARM_UPS = 3
# What one server does after its reply must not fall into the next one's time.
REST_SECONDS = 0.02


def medians(trials: dict[Key, Trial], rounds: int) -> dict[Key, float]:
    """Runs each trial once a round, in a new order each time."""
    order, times = list(trials), {key: list[float]() for key in trials}
    for _ in range(WARM_UPS + rounds):
        random.shuffle(order)
        for key in order:
            time.sleep(REST_SECONDS)
            times[key].append(trials[key]())
    return {key: statistics.median(each[WARM_UPS:]) for key, each in times.items()}


def start(server: Server) -> float:
    client = server.spawn()
    client.close()
    return client.seconds_to_start


def read(who: Contender, pane: Pane, lines: int, scrollback: int) -> float:
    answer = who.read(pane, lines)
    # The last line is the prompt.
    wanted = "\n".join(log_line(number) for number in range(scrollback - lines + 1, scrollback))
    check(wanted in answer.value, answer.value)
    return answer.heard - answer.sent


def list_panes(who: Contender) -> float:
    answer, panes = who.list_panes(), who.world.panes
    check(set(answer.value) in ({it.tty for it in panes}, {it.id for it in panes}), answer.value)
    return answer.heard - answer.sent


def printed(answer: Timed[Ran], pattern: str) -> str:
    lines = [line for line in answer.value.output.splitlines() if re.fullmatch(pattern, line)]
    check(answer.value.exit_code == 0 and bool(lines), answer.value)
    return lines[-1]


def echo(run: Callable[[str], Timed[Ran]]) -> float:
    # The number tells this answer from the last one, which is still on the screen.
    words = f"hi {random.randrange(10**6)}"
    answer = run(f"echo {words}")
    printed(answer, words)
    return answer.heard - answer.sent


def lag(run: Callable[[str], Timed[Ran]]) -> float:
    # The length varies, so that no server's polling is in step with it.
    answer = run(f"sleep {random.uniform(0.05, 0.1):.3f}; date +%s.%N")
    ended = float(printed(answer, r"\d+\.\d{9}"))
    check(ended > answer.sent, answer.value)
    return answer.heard - ended
