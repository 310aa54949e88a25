from playwright.sync_api import sync_playwright

from benchmarks.drivers import assignment

with assignment() as (path, workload), sync_playwright() as playwright:
    browser = playwright.chromium.launch(executable_path=path, args=["--enable-features=WebMCP"])
    page = browser.new_page()
    for call in workload:
        if call.url:
            page.goto(call.url)
        workload.finish(call, page.webmcp.call_tool(call.tool, call.input))
    browser.close()
