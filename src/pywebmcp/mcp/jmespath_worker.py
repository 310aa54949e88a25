"""JMESPath in a process of its own: a short filter can take any amount of time and memory."""

from __future__ import annotations

import asyncio
import json
import sys
from contextlib import suppress

from pywebmcp.core.text import shorten, to_json

_FILTER_TIMEOUT = 3
_CHARS_PER_EXTRA_SECOND = 2_000_000
_MAX_MEMORY = 2**31
_MAX_OUTPUT = 20_000_000
_TEXT, _JSON, _ERROR = "t", "j", "e"


async def run_filter(filter: str, text: str) -> tuple[str, bool]:
    """What the filter picks from the JSON text, and whether that is JSON too. Raises `ValueError`."""
    seconds = _FILTER_TIMEOUT + len(text) // _CHARS_PER_EXTRA_SECOND
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-P", "-m", __name__, str(seconds), stdin=pipe, stdout=pipe, stderr=pipe
    )
    try:
        request = f"{json.dumps(filter)}\n{text}".encode(errors="surrogatepass")
        # The extra time is for Python to start on a busy machine.
        output, _ = await asyncio.wait_for(process.communicate(request), seconds + 5)
    except TimeoutError:
        output = b""
    finally:
        with suppress(ProcessLookupError):
            if process.returncode is None:
                process.kill()
        await process.wait()
    if process.returncode or not output:
        raise ValueError(f"it needs more than {seconds} seconds or too much memory")
    answer = output.decode(errors="surrogatepass")
    if answer[0] == _ERROR:
        raise ValueError(answer[1:])
    return answer[1:], answer[0] == _JSON


def _answer(request: str) -> str:
    import jmespath

    filter, _, text = request.partition("\n")
    try:
        value = jmespath.search(json.loads(filter), json.loads(text))
        answer = _TEXT + value if isinstance(value, str) else _JSON + to_json(value)
    except (ValueError, TypeError, ArithmeticError, RecursionError) as error:
        return _ERROR + shorten(str(error), 300)
    if len(answer) - len(_TEXT) > _MAX_OUTPUT:
        return f"{_ERROR}it gives more than {_MAX_OUTPUT:,} characters"
    return answer


if __name__ == "__main__":
    if sys.platform == "linux":
        import resource

        # The kernel holds these limits even if the server has gone.
        resource.setrlimit(resource.RLIMIT_AS, (_MAX_MEMORY, _MAX_MEMORY))
        resource.setrlimit(resource.RLIMIT_CPU, (int(sys.argv[1]), int(sys.argv[1])))
    asked = sys.stdin.buffer.read().decode(errors="surrogatepass")
    sys.stdout.buffer.write(_answer(asked).encode(errors="surrogatepass"))
