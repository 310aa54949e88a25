"""An existing Django form as a tool."""

from __future__ import annotations

import json
from html import unescape
from typing import Any

from django.core.serializers.json import DjangoJSONEncoder
from django.forms import BaseForm, BoundField
from django.utils.html import strip_tags

from pywebmcp.core.errors import ConfigError
from pywebmcp.core.text import to_json
from pywebmcp.site.forms import tool_attributes
from pywebmcp.site.markup import Html, attributes, linked_data
from pywebmcp.site.tools import NAME


class ToolFormMixin(BaseForm):
    """Put it before `Form` or `ModelForm`, and write `<form method="post" {{ form.tool_attrs }}>`."""

    tool_name = ""
    tool_description = ""
    tool_title: str | None = None
    tool_autosubmit = False
    tool_consequential = False

    @property
    def tool_attrs(self) -> Html:
        if not (NAME.fullmatch(self.tool_name) and self.tool_description):
            raise ConfigError(
                f"{type(self).__name__} needs a tool_description, and a tool_name of letters, digits, "
                "'_', '.' or '-'."
            )
        return attributes(
            tool_attributes(
                self.tool_name,
                self.tool_description,
                self.tool_title,
                autosubmit=self.tool_autosubmit,
                consequential=self.tool_consequential,
            )
        )

    @property
    def tool_errors(self) -> Html:
        """JSON-LD that tells an agent what was wrong. Empty for a form with no errors."""
        errors = {self.add_prefix(name): list(messages) for name, messages in self.errors.items()}
        return linked_data(self.tool_name, "error", to_json(errors)) if errors else Html()

    @classmethod
    def tool_result(cls, result: object) -> Html:
        """JSON-LD that gives an agent this result, for the page that follows a valid submission."""
        return linked_data(cls.tool_name, "result", json.dumps(result, cls=DjangoJSONEncoder))

    def __getitem__(self, name: str) -> BoundField:
        # Here, so that fields which a form adds in its own `__init__` are covered too.
        bound: Any = super().__getitem__(name)
        # A description would make a hidden field the agent's to write.
        if bound.help_text and not bound.is_hidden:
            words = " ".join(unescape(strip_tags(str(bound.help_text))).split())
            bound.field.widget.attrs.setdefault("toolparamdescription", words)
        return bound  # type: ignore[no-any-return]
