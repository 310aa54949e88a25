import asyncio

import pywebmcp.aio
from benchmarks.drivers import assignment


async def main() -> None:
    with assignment() as (path, workload):
        async with pywebmcp.aio.launch(browser=path) as browser:
            for call in workload:
                if call.url:
                    page = await browser.open(call.url)
                workload.finish(call, (await page.call(call.tool, call.input)).output)


asyncio.run(main())
