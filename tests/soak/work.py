"""The kinds of call that the soak makes. Each has one effect on the site, which carries the call's token."""

import re
from pathlib import Path

from pywebmcp import aio

ADAPTER = Path(__file__).with_name("till.yaml")

# With their weights. These leave the page as it is, so any number of them can run together.
CALM = {
    "pay": 84,
    "form_answer": 4,
    "pay_late": 2,
    "pay_and_throw": 2,
    "invalid": 2,
    "act_click": 1,
    "act_upload": 1,
    "form_upload": 1,
    "adapter_http": 2,
    "adapter_click": 1,
}
UPSETTING = [
    *("pay_if_sure", "pay_before_alert", "pay_and_go", "go_to_pay", "form_post", "form_silent"),
    *("idle_until_reload", "idle_until_leaving"),
    *("act_post", "act_download", "form_download", "adapter_load", "saved_task"),
]
# The field that each action fills in, and the button that it then clicks.
ACTIONS = {
    "act_click": ("Clicked order", "Pay by click"),
    "act_post": ("Typed order", "Send the order"),
    "act_download": ("Invoice number", "Get the invoice"),
    "act_upload": ("Scan", None),
}
STEPPED = ("adapter_click", "adapter_load", "saved_task")
# The outline masks a field that is named `token`, so these calls give theirs as `order`.
TAKE_ORDER = (*STEPPED, "adapter_http", "form_download")


def _steps(outline, kind, text):
    """The actions for that kind of call, or None if the outline does not show the page."""
    field, button = ACTIONS[kind]
    refs = {name: ref for ref, name in re.findall(r'\[(\w+)\] \w+ "(.*?)"', outline)}
    if not refs.keys() >= {field, button or field}:
        return None
    if button is None:
        return [{"action": "upload", "ref": refs[field], "text": text}]
    return [{"action": "type", "ref": refs[field], "text": text}, {"action": "click", "ref": refs[button]}]


async def begin(client, tab, kind, token, files):
    """Make one call, and give its first outcome. A file to upload is made in the folder `files`."""
    text = token
    if kind.endswith("upload"):
        text = str(files / f"scan-{token.strip('tokx')}.txt")  # only its content has the token
        Path(text).write_text(token)
    if kind in ACTIONS:
        read = await client.read(tab)
        steps = _steps(str(read.get("output")), kind, text)
        return await client.act(tab, steps) if steps else {"status": "refused", "reason": "not_read"}
    if kind == "invalid":
        return await client.call(tab, "pay", {"token": [token]})
    name = "scan" if kind == "form_upload" else "order" if kind in TAKE_ORDER else "token"
    return await client.call(tab, kind, {name: text})


async def save_task(url, token, path):
    """Do a task by actions, and save it as `saved_task`. A caller over HTTP could not do that itself."""
    async with aio.launch(confirm=lambda request: True) as browser:
        page = await browser.open(url)
        for step in _steps((await page.read()).output, "act_post", token):
            outcome = await page.act(**step)
        await page.save_tool("saved_task", "Pay for an order.", {"order": token}, path=path)
    return outcome.as_json()
