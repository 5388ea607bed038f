"""Drives termgate-mcp with the official MCP SDK. e2e/mcp.rs runs it, and plays the person."""

import asyncio
import os
import sys

from mcp import Client, StdioServerParameters
from mcp.types import Implementation


async def main(mode, revision, tty):
    shim = StdioServerParameters(command="termgate-mcp", args=["--allow", "interact"], env=dict(os.environ))
    info = Implementation(name="sdk-test", version="1")
    progress = []

    async def on_progress(_done, _total, message):
        progress.append(message)

    async with Client(shim, mode=mode, client_info=info) as client:
        assert client.protocol_version == revision, client.protocol_version
        assert "pending_wait" in client.instructions
        assert len((await client.list_tools()).tools) == 23

        listed = await client.call_tool("terminal_list")
        assert [row["tty"] for row in listed.structured_content["terminals"]] == [tty]

        command = {"tty": tty, "command": "echo $((6 * 7)) | tee answer; false"}
        ran = await client.call_tool("terminal_execute", command, progress_callback=on_progress)
        assert not ran.is_error, ran
        assert (ran.structured_content["output"], ran.structured_content["exit_code"]) == ("42", 1)
        assert any("Waiting for the person" in message for message in progress), progress

        refused = await client.call_tool("terminal_execute", {"tty": tty, "command": "rm -rf ~/scratch"})
        assert refused.is_error and refused.content[0].text.startswith("Refused:")


asyncio.run(main(*sys.argv[1:]))
