"""The one patch that no call's result would show. The others are tested through calls."""

import subprocess
import sys

SCRIPT = """
import asyncio, sys
from windag_desktop.models.relay import patches

patches.load_litellm()
import litellm

async def main():
    hello = [{"role": "user", "content": "Hi"}]
    stream = await litellm.acompletion(
        "openai/scripted", hello, stream=True, api_base=sys.argv[1], api_key="none"
    )
    async for _ in stream:
        patches.join_kept_chunks(stream)
    kept = [chunk.choices[0].delta.content or "" for chunk in stream.chunks if chunk.choices]
    print(len(kept) < 10, len("".join(kept).split()), patches.content_type(stream))

asyncio.run(main())
"""


def test_litellm_keeps_a_long_answer_in_a_few_chunks(server):
    server.script = lambda call: " ".join(map(str, range(500)))
    said = subprocess.check_output([sys.executable, "-c", SCRIPT, server.url], text=True)
    assert said.startswith("True 500 text/event-stream")
