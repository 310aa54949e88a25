import pywebmcp
from benchmarks.drivers import assignment

with assignment() as (path, workload), pywebmcp.launch(browser=path) as browser:
    for call in workload:
        if call.url:
            page = browser.open(call.url)
        workload.finish(call, page.call(call.tool, call.input).output)
