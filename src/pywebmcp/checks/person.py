"""The person at the browser, played by a test."""

from __future__ import annotations

from pywebmcp.core.outcome import Outcome
from pywebmcp.core.policy import ApprovalRequest
from pywebmcp.sync import Page


class Person:
    """Answers no request for approval until told to `approve` or `decline`."""

    def __init__(self) -> None:
        self.asked: list[ApprovalRequest] = []
        """Every request for approval so far, oldest first."""
        self._answers: dict[str | None, bool] = {}

    def __call__(self, request: ApprovalRequest) -> bool | None:
        self.asked.append(request)
        return self._answers.get(request.tool, self._answers.get(None))

    def approve(self, *tools: str) -> None:
        """From now on say yes about these tools, or with no names about all."""
        self._decide(tools, True)

    def decline(self, *tools: str) -> None:
        """From now on say no about these tools, or with no names about all."""
        self._decide(tools, False)

    def submit(self, page: Page, waiting: Outcome) -> Outcome:
        """Submit the form that a call has filled in, and return how the call goes on."""
        __tracebackhide__ = True
        if waiting.status != "waiting" or waiting.dialog or not waiting.call_id:
            raise AssertionError(f"No form is waiting: the call is {waiting.status} ({waiting.reason}).")
        return page.resume(waiting.call_id, "accept", confirm=self._agree)

    def accept(self, page: Page, waiting: Outcome | None = None, *, text: str | None = None) -> Outcome:
        """Press OK in the dialog of a call, or else of the page. `text` answers a prompt."""
        return page.resume(_dialog_of(page, waiting), "accept", text=text, confirm=self._agree)

    def dismiss(self, page: Page, waiting: Outcome | None = None) -> Outcome:
        """Press Cancel in the dialog of a call, or else of the page."""
        return page.resume(_dialog_of(page, waiting), "dismiss")

    def _decide(self, tools: tuple[str, ...], answer: bool) -> None:
        if tools:
            self._answers |= dict.fromkeys(tools, answer)
        else:
            self._answers = {None: answer}

    def _agree(self, request: ApprovalRequest) -> bool:
        self.asked.append(request)
        return True


def _dialog_of(page: Page, waiting: Outcome | None) -> str:
    __tracebackhide__ = True
    id = (waiting.dialog and waiting.call_id) if waiting else page.dialog_id
    if not id:
        raise AssertionError(f"No dialog is open in {page}.")
    return id
