"""The role words that an adapter may use: ARIA's, and those that the outline prints.

A misspelt role matches nothing, which `absent` and `optional` would take for an answer.
"""

from __future__ import annotations

from difflib import get_close_matches

_ARIA = """alert alertdialog application article banner blockquote button caption cell checkbox code
    columnheader combobox comment complementary contentinfo definition deletion dialog directory document
    emphasis feed figure form generic grid gridcell group heading image img insertion link list listbox
    listitem log main mark marquee math menu menubar menuitem menuitemcheckbox menuitemradio meter navigation
    none note option paragraph presentation progressbar radio radiogroup region row rowgroup rowheader
    scrollbar search searchbox separator slider spinbutton status strong subscript suggestion superscript
    switch tab table tablist tabpanel term textbox time timer toolbar tooltip tree treegrid treeitem"""
# `js/dom/roles.js` gives these.
_OUTLINE = """audio canvas clickable color date datetime-local embed file frame h1 h2 h3 h4 h5 h6 item month
    number object scrollable select struck video week"""


def known_role(role: str) -> str:
    name, roles = role.strip().lower(), [*_ARIA.split(), *_OUTLINE.split()]
    if name in roles or "$" in name or name.startswith(("doc-", "graphics-")):
        return role
    near = next(iter(get_close_matches(name, roles, 1)), None)
    raise ValueError(
        f"{role!r} is not an ARIA role or a role of the outline. "
        + (f"Did you mean {near}?" if near else "Use css")
    )
