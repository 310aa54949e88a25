"""Random documents and tools against the registry, checked against a plain model."""

from itertools import count

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

from pywebmcp.core.outcome import Refusal
from pywebmcp.core.registry import Registry
from pywebmcp.core.tools import Registration, Tool

ORIGINS = st.sampled_from(["https://a.example", "https://b.example"])
NAMES = st.sets(st.sampled_from(["x", "y", "z"]))


class Tab(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.registry = Registry()
        self.ids = count()
        self.origins, self.offered, self.top = {}, {}, None
        self.agent_knows, self.agent_saw, self.frame_names = {}, {}, {}

    def remove(self, document):
        self.registry.remove(document)
        del self.origins[document], self.offered[document]

    @rule(origin=ORIGINS, top=st.booleans())
    def load(self, origin, top):
        document = next(self.ids)
        if top:
            for old in list(self.origins):
                self.remove(old)
            self.top = document
        self.origins[document], self.offered[document] = origin, set()
        self.registry.add(document, origin, top=top)

    @precondition(lambda self: self.origins)
    @rule(data=st.data())
    def unload(self, data):
        self.remove(data.draw(st.sampled_from(sorted(self.origins))))

    @rule(document=st.integers(0, 8), names=NAMES, description=st.sampled_from("12"))
    def list_arrives_perhaps_too_late(self, document, names, description):
        origin = self.origins.get(document, "https://gone.example")
        self.registry.update(document, [Registration(Tool(name, description, origin)) for name in names])
        if document in self.origins:
            self.offered[document] = names

    @rule()
    def report(self):
        if changes := self.registry.report():
            for name in changes.removed:
                del self.agent_knows[name]
            self.agent_knows |= {tool.name: tool for tool in changes.added + changes.changed}
        self.agent_saw |= self.agent_knows
        assert self.agent_knows == {name: entry.tool for name, entry in self.registry.entries.items()}

    @invariant()
    def every_tool_is_listed_once_and_the_top_page_has_its_names(self):
        entries = self.registry.entries
        listed = sorted((entry.document, entry.registration.tool.name) for entry in entries.values())
        assert listed == sorted(
            (document, name) for document, names in self.offered.items() for name in names
        )
        assert all(entries[name].document == self.top for name in self.offered.get(self.top, ()))

    @invariant()
    def a_frames_tool_is_renamed_only_for_the_top_page(self):
        now = {(e.document, e.registration.tool.name): name for name, e in self.registry.entries.items()}
        for key, name in self.frame_names.items():
            assert now.get(key, name) == name or name in self.offered.get(self.top, ())
        self.frame_names = now

    @invariant()
    def a_name_never_reaches_another_origin(self):
        for name, tool in self.agent_saw.items():
            try:
                assert self.registry.resolve(name).tool.origin == tool.origin
            except Refusal as refusal:
                assert refusal.outcome.reason in ("tool_removed", "origin_changed")


TestRegistry = Tab.TestCase
TestRegistry.settings = settings(max_examples=150, stateful_step_count=25)
