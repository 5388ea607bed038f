"""record.py BINARIES FOLDER [SCRATCH]: records what the release in BINARIES offers and stores.

SCRATCH is a path that is free, and shows in what is recorded.
"""

import json
import sys
from pathlib import Path

import interface
import story
from world import World


def write(file: Path, sections: dict[str, object]) -> None:
    """One item a line, so that the file stays short and can be compared."""

    def lines(value: object) -> str:
        if isinstance(value, list):
            return "[\n" + ",\n".join(json.dumps(it, ensure_ascii=False) for it in value) + "\n]"
        return json.dumps(value, ensure_ascii=False)

    body = ",\n".join(f"{json.dumps(name)}: {lines(value)}" for name, value in sections.items())
    file.write_text(f"{{\n{body}\n}}\n", encoding="utf-8")


def record(binaries: Path, folder: Path, scratch: Path = Path("/tmp/fixture")) -> None:
    folder.mkdir()
    with World(scratch.resolve(), binaries) as world:
        write(folder / "tools.json", {**interface.tools(world)})
        pages = [interface.help_text(world, program) for program in ["termgate", "termgate-mcp"]]
        (folder / "help.txt").write_text("".join(pages), encoding="utf-8")
        write(folder / "results.json", {**interface.results(world)})
    with World(scratch.resolve(), binaries) as world:
        write(folder / "meaning.json", story.tell(world, folder / "state"))


if __name__ == "__main__":
    if len(sys.argv) not in [3, 4]:
        sys.exit(__doc__)
    record(*map(Path, sys.argv[1:]))
