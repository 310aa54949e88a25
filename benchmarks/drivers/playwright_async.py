import asyncio

from playwright.async_api import async_playwright

from benchmarks.drivers import assignment


async def main() -> None:
    with assignment() as (path, workload):
        async with async_playwright() as playwright:
            browser = await playwright.chromium.launch(
                executable_path=path, args=["--enable-features=WebMCP"]
            )
            page = await browser.new_page()
            for call in workload:
                if call.url:
                    await page.goto(call.url)
                workload.finish(call, await page.webmcp.call_tool(call.tool, call.input))
            await browser.close()


asyncio.run(main())
