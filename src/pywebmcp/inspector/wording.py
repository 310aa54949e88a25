"""Next steps for a person at the inspector, where the bridge words them for an agent."""

from __future__ import annotations

from dataclasses import replace

from pywebmcp.bridge.context import Advice
from pywebmcp.core.outcome import Diagnosis, Outcome
from pywebmcp.core.reasons import Reason

ADVICE = Advice(
    how_to_allow='To allow it, add a [[rule]] with action = "allow" to {config}.',
    how_to_add_origin="To open it, add it to `origins` in {config}.",
)

_SIGN_IN = "Choose “Use the page”, and sign in there."
_PICK = "Nothing ran. Pick a tool from the list."
_CAUSES = {
    Reason.DECLINED: "You declined it.",
    Reason.DENIED: "A rule in your configuration file denies it.",
    Reason.APPROVAL_VOID: "The page or the tool changed while you were being asked.",
}
_NEXT_STEPS = {
    Reason.DECLINED: "Nothing was sent.",
    Reason.DENIED: "Nothing was sent.",
    Reason.DIALOG_OPEN: "Nothing ran. Answer the dialog above, then call again.",
    Reason.FORM_BUSY: "Nothing ran. Approve or decline the earlier call first.",
    Reason.SIGN_IN_REQUIRED: f"{_SIGN_IN} Check whether the call took effect before you repeat it.",
    Reason.NO_SUCH_TOOL: _PICK,
    Reason.TOOL_REMOVED: _PICK,
    Reason.NOT_STARTED: "Nothing ran. Call it again.",
    Reason.BROWSER_PROMPT: "To answer the browser's prompt, start the inspector with --headed.",
    Reason.STALE_REF: "Pick the result again.",
    Reason.REPLAY_FAILED: "Your steps are kept. Leave out a wrong one, or record the task again.",
}
_REMEDIES = {
    "sign_in_required": _SIGN_IN,
    "dialog_open": "Answer the dialog.",
    "still_starting": "Its tools will appear here when it registers them.",
    "unresponsive": "Press Go to load it again, or go to another address.",
    "blank": "Type an address, and press Go.",
}


def for_person(outcome: Outcome) -> Outcome:
    if not outcome.is_error:
        return outcome
    cause, advice = _CAUSES.get(outcome.reason), _NEXT_STEPS.get(outcome.reason)
    if outcome.reason == Reason.STALE_REF:
        cause = "The result that you picked is no longer on the page."
    return replace(outcome, cause=cause or outcome.cause, advice=advice or outcome.advice)


def remedy(diagnosis: Diagnosis) -> str:
    return _REMEDIES.get(diagnosis.code, diagnosis.remedy)
