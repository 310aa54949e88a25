"""Looking at a page: its summary after a call, and the facts for a diagnosis."""

from __future__ import annotations

import asyncio
from contextlib import suppress

from pywebmcp.browser.document import Document, TargetClosed
from pywebmcp.browser.tab import Tab
from pywebmcp.core.diagnosis import CURRENT_API, FALLBACK, REMOVED_APIS, PageFacts
from pywebmcp.core.feedback import Summary
from pywebmcp.core.results import decode

_REPLY_TIMEOUT = 3.0
_ANY_API = "modelContext|tooldescription"


async def summarize(tab: Tab, document: Document | None) -> Summary | None:
    """None if the document cannot be read just now."""
    if document and not tab.dialog:
        with suppress(TargetClosed, TimeoutError, TypeError, KeyError):
            async with asyncio.timeout(_REPLY_TIMEOUT):
                seen = await document.run_script("summary")
            blocks = [block for block in map(decode, seen["linkedData"]) if not isinstance(block, str)]
            status = seen["status"] if isinstance(seen["status"], int) else None
            own_page = not seen["url"].startswith("chrome-error:")
            content = blocks or (own_page and str(seen["text"])) or None
            return Summary(seen["url"], content, str(seen["headings"]), bool(seen["asksPassword"]), status)
    return None


async def is_polyfilled(tab: Tab) -> bool:
    """Whether the top document has WebMCP only through a script, ours or its own."""
    if tab.top and not tab.dialog:
        with suppress(TargetClosed, TimeoutError, TypeError, KeyError):
            return not (await asyncio.wait_for(tab.top.ask("troubles"), _REPLY_TIMEOUT))["native"]
    return False


async def touches(tab: Tab) -> set[tuple[str, int]]:
    """Each document in which a key or a pointer was pressed, with how often."""
    found = set[tuple[str, int]]()
    for document in [] if tab.dialog else list(tab.documents.values()):
        with suppress(TargetClosed, TimeoutError):
            count = await asyncio.wait_for(document.run_script("touches"), _REPLY_TIMEOUT)
            if isinstance(count, int) and count:
                found.add((document.unique_context, count))
    return found


async def falls_back(document: Document) -> bool:
    """Whether a document that used `navigator.modelContext` would have taken the current API without it."""
    with suppress(TypeError, KeyError):
        inline = (await document.run_script("facts", [FALLBACK]))["apiNames"]
        return bool(inline or (document.top and await document.scripts_mention([FALLBACK])))
    return False


async def may_register(tab: Tab) -> bool:
    """False if the page has no frames, awaits no script, and has no script that mentions WebMCP."""
    if (document := tab.top) and len(tab.documents) == 1 and not (tab.dialog or tab.startup.awaits_scripts):
        with suppress(TargetClosed, TimeoutError, TypeError, KeyError):
            async with asyncio.timeout(_REPLY_TIMEOUT):
                inline = (await document.run_script("facts", [_ANY_API]))["apiNames"]
                return bool(inline or await document.scripts_mention([_ANY_API]))
    return True


async def gather_facts(tab: Tab, hidden_tools: int, *, search_files: bool = True) -> PageFacts | None:
    document = tab.top
    if not document or not (summary := await summarize(tab, document)):
        return None
    names = [CURRENT_API, *REMOVED_APIS]
    with suppress(TargetClosed, TimeoutError, TypeError, KeyError):
        async with asyncio.timeout(_REPLY_TIMEOUT):
            markup, troubles = await document.run_script("facts", names), await document.ask("troubles")
            in_files = await document.scripts_mention(names) if search_files else ()
            denial = troubles["denial"] or await tab.embedding.denial(document)
            first_api = [] if not troubles["firstApi"] or await falls_back(document) else troubles["firstApi"]
        header = tab.arrival.headers.get("origin-trial", "")
        return PageFacts(
            summary,
            secure=markup["secure"],
            supported=troubles["supported"],
            denial=denial or "",
            redirected=tab.arrival.redirected,
            failed_registrations=[*map(str, troubles["failures"])],
            script_errors=tab.script_errors,
            failed_requests=tab.failed_requests.latest,
            api_names={*markup["apiNames"], *in_files},
            first_api_tools=[*map(str, first_api)],
            broken_forms=[*map(str, markup["brokenForms"])],
            closed_frames=[*map(str, markup["closedFrames"])],
            trial_tokens=[*map(str, markup["trialTokens"]), *header.replace(",", " ").split()],
            hidden_tools=hidden_tools,
        )
    return None
