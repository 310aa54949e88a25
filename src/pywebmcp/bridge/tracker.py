"""The live state of one tab, kept from its events."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from pywebmcp.bridge.calls.router import Flights, new_call_id
from pywebmcp.bridge.discovery import Discovery
from pywebmcp.browser.messages import SecretsSent
from pywebmcp.core.events import DialogClosed, TabLost
from pywebmcp.core.origins import origin_of

if TYPE_CHECKING:
    from pywebmcp.bridge.condition import Condition
    from pywebmcp.bridge.settings import Settings
    from pywebmcp.browser.document import Document
    from pywebmcp.browser.messages import Message
    from pywebmcp.browser.tab import Tab
    from pywebmcp.core.attribution import Cause
    from pywebmcp.core.events import Navigation
    from pywebmcp.core.secrets import Secrets

_TO_ARRIVE = 30.0


class Tracker:
    """A `TabListener`. `on_change` hears of anything that may have changed the tab's tools."""

    def __init__(
        self,
        tab: Tab,
        condition: Condition,
        settings: Settings,
        secrets: Secrets,
        on_change: Callable[[], None],
        notify: Callable[[str], None],
    ) -> None:
        self.tab = tab
        self.condition = condition
        self.discovery = Discovery(tab, condition, settings, notify)
        self.registry = self.discovery.registry
        self.flights = Flights(tab, condition, notify)
        self.opener: Tracker | None = None
        self.dialog_id: str | None = None
        """Answers the open dialog, whether or not a call is behind it."""
        self.load_timeout = min(settings.timeout, _TO_ARRIVE)
        self._secrets = secrets
        self._on_change = on_change

    @property
    def loading(self) -> bool:
        return self.tab.navigations.of(self.tab.id) is not None

    async def catch_up(self) -> None:
        """Let a navigation arrive, then bring the tool list up to date."""
        if self.loading:
            await self.condition.until(lambda: not self.loading or self.tab.dialog, self.load_timeout)
        if not self.discovery.is_current:
            await self.discovery.settle()

    async def await_name(self, name: str) -> None:
        await self.catch_up()
        if name not in self.registry.entries:
            await self.discovery.await_name(name)
            await self.catch_up()

    def adopt_popup(self, popup: Tracker) -> None:
        popup.opener = self
        for document in self.tab.documents.values():
            document.gesture_spent()
        self.flights.on_navigation(
            popup.tab.navigations.expect(popup.tab.id, popup.tab.url), "script", popup=True
        )

    def _changed(self) -> None:
        self._on_change()
        self.condition.notify()

    def on_document(self, document: Document) -> None:
        self.discovery.add(document)
        self._changed()

    def on_document_gone(self, document: Document) -> None:
        self.discovery.remove(document)
        self.flights.on_document_gone(document)
        self._changed()

    def on_tools_changed(self, document: Document) -> None:
        self.discovery.invalidate(document)
        self._changed()

    def on_message(self, document: Document, call_id: str, message: Message) -> None:
        if isinstance(message, SecretsSent):
            for name, value in message.fields:
                self._secrets.learn(value, origin_of(message.url), name)
        else:
            self.flights.on_message(document, call_id, message)

    def on_navigation(self, navigation: Navigation, cause: Cause) -> None:
        self.flights.on_navigation(navigation, cause)
        if self.opener:
            self.opener.flights.on_popup_navigation(navigation)

    def on_landed(self, navigation: Navigation) -> None:
        if navigation.frame == self.tab.id:
            self.discovery.on_loaded()
        for tracker in filter(None, (self, self.opener)):
            tracker.flights.on_landed(navigation)
        self._changed()

    def on_tool_failure(self, message: str) -> None:
        for flight in self.flights.active.values():
            flight.logged_failures.append(message)

    def on_dialog(self) -> None:
        self.dialog_id = new_call_id() if self.tab.dialog else None
        self.flights.on_dialog()
        self.condition.notify()

    def on_dialog_closed(self, *, dismissed: bool) -> None:
        self.flights.tell_all(DialogClosed(dismissed))

    def on_gone(self, why: str) -> None:
        self.dialog_id = None
        self.flights.tell_all(TabLost(why))
        self._changed()
