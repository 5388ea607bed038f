"""A stand-in for osascript, for tests: runs a script unchanged under JavaScriptCore.

    osascript.py DIR -l JavaScript -e SCRIPT   runs SCRIPT against the Mac kept in DIR
    osascript.py DIR --person VERB             does what a person would: tab, window or hidden
"""

import json
import os
import subprocess
import sys
from pathlib import Path

from mac import AppleEventError, Mac


def run(folder, script):
    jsc = subprocess.Popen(
        ["jsc", str(Path(__file__).with_name("jxa.js")), "-e", script],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )
    # What `running()` says is refreshed only by a turn of the run loop.
    running = None
    for line in jsc.stdout:
        message = json.loads(line)
        reply = {}
        if message["verb"] == "stdin":
            # Small reads, so that requests arrive in pieces.
            reply["value"] = os.read(0, 61).decode("utf-8", "replace")
        elif message["verb"] == "stdout":
            os.write(1, b"a stray line\n")
            sys.stdout.buffer.write(message["text"].encode())
            sys.stdout.flush()
        else:
            with Mac(folder) as mac:
                if message["verb"] == "turn" or running is None:
                    running = mac.state["running"]
                try:
                    reply["value"] = running if message["verb"] == "running" else mac.handle(message)
                except AppleEventError as error:
                    reply["error"] = error.args[0]
        print(json.dumps(reply), file=jsc.stdin, flush=True)


match sys.argv[1:]:
    case [folder, "-l", "JavaScript", "-e", script]:
        run(Path(folder), script)
    case [folder, "--person", verb]:
        with Mac(Path(folder)) as mac:
            print(mac.person_opens(verb))
    case _:
        sys.exit(__doc__)
