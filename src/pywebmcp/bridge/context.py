"""What the pages of one `Browser` share: its settings, secrets, log, approvals and notices."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

from pywebmcp.bridge.approval import Approvals, Confirm
from pywebmcp.bridge.call_log import CallLog
from pywebmcp.bridge.condition import Condition
from pywebmcp.bridge.settings import Settings
from pywebmcp.core.errors import PageError
from pywebmcp.core.origins import BLANK, origin_of, web_url
from pywebmcp.core.policy import Policy
from pywebmcp.core.reasons import Reason
from pywebmcp.core.secrets import MASK, Secrets, is_masked_url

_MAX_LOAD_TIMEOUT = 30.0


@dataclass(frozen=True, slots=True)
class Advice:
    """What an agent is told when the person's settings stop it. `{config}` stands for their file."""

    how_to_allow: str = (
        "Only the person can allow it: with --yes on the command line, confirm= in Python, or a [[rule]] "
        'with action = "allow" for this origin and tool in {config}.'
    )
    how_to_add_origin: str = "Only the person can add it, to `origins` in {config}."


class BrowserContext:
    def __init__(self, settings: Settings, confirm: Confirm | None, advice: Advice, secrets: Secrets) -> None:
        self.settings = settings
        self.confirm = confirm
        self.advice = advice
        self.secrets = secrets
        self.log = CallLog(settings.log, secrets) if settings.log else None
        self.condition = Condition()
        self.clipboard = ""
        """What an action last copied. Actions never use the person's clipboard."""
        self.load_timeout = min(settings.timeout, _MAX_LOAD_TIMEOUT)
        self.tool_listeners: list[Callable[[], None]] = []
        """Each is called whenever the tools of some tab may have changed."""
        self._notices: dict[str, None] = {}
        self.use_policy(settings.policy)

    def use_policy(self, policy: Policy) -> None:
        self.settings = replace(self.settings, policy=policy)
        how_to_allow = self.advice.how_to_allow.replace("{config}", str(self.settings.config))
        self.approvals = Approvals(policy, self.confirm, self.log, how_to_allow)

    def tools_changed(self) -> None:
        for listener in self.tool_listeners:
            listener()
        self.condition.notify()

    def add_notice(self, notice: str) -> None:
        self._notices[notice] = None

    def take_notices(self) -> tuple[str, ...]:
        notices, self._notices = tuple(self._notices), {}
        return notices

    def permitted(self, url: str) -> str:
        """The URL in full, if it may be opened."""
        url = web_url(url)
        if is_masked_url(url):
            advice = "Click the link that leads there, or leave that parameter out."
            raise PageError(f"The URL holds {MASK} in place of a secret. {advice}", Reason.INVALID_INPUT)
        if url != BLANK and not self.settings.policy.may_open(origin_of(url)):
            raise self.forbidden(origin_of(url))
        return url

    def forbidden(self, origin: str) -> PageError:
        advice = self.advice.how_to_add_origin.replace("{config}", str(self.settings.config))
        cause = f"{origin} is not among the origins that may be opened."
        return PageError(f"{cause} {advice}", Reason.ORIGIN_NOT_ALLOWED)
