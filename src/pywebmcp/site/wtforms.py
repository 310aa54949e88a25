"""Existing WTForms forms as tools."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from markupsafe import Markup
from wtforms import TextAreaField

from pywebmcp.core.errors import ConfigError
from pywebmcp.core.text import to_json
from pywebmcp.site._forms import ToolForm, as_typed, tool_attributes
from pywebmcp.site._results import ResultType
from pywebmcp.site._tool import NAME
from pywebmcp.site.markup import Html, linked_data

__all__ = ["ToolFormMixin", "tool_form"]

C = TypeVar("C", bound=type)

_ANY_RESULT = ResultType(Any)


class _ToolMeta:
    def bind_field(self, form: Any, unbound_field: Any, options: dict[str, Any]) -> Any:
        field = super().bind_field(form, unbound_field, options)  # type: ignore[misc]
        if isinstance(field, TextAreaField):
            field.filters = [lambda text: as_typed(text) if isinstance(text, str) else text, *field.filters]
        return field

    def render_field(self, field: Any, render_kw: dict[str, Any]) -> Any:
        # A description would make a hidden field the agent's to write.
        hidden = getattr(field.widget, "input_type", "") == "hidden"
        if field.description and not hidden and "toolparamdescription" not in (field.render_kw or ()):
            render_kw = {"toolparamdescription": Markup(str(field.description)).striptags()} | render_kw
        return super().render_field(field, render_kw)  # type: ignore[misc]


def _errors(fields: Iterable[Any], own: Iterable[Any], name: str) -> Iterator[tuple[str, list[str]]]:
    """By the name of each control, also inside a `FormField` or a `FieldList`."""
    if messages := [str(each) for each in own if not isinstance(each, (list, tuple, dict))]:
        yield name, messages
    for field in fields:
        if (form := vars(field).get("form")) is not None:
            yield from _errors(form, form.form_errors, field.name)
        else:
            yield from _errors(getattr(field, "entries", ()), field.errors, field.name)


class ToolFormMixin(ToolForm):
    """Makes an existing WTForms form a tool.

    Put it before `Form` or `FlaskForm`, and write `<form method="post" {{ form.tool_attrs }}>`.
    """

    Meta = _ToolMeta

    @property
    def tool_errors(self: Any) -> Html:
        """JSON-LD that tells an agent what was wrong. Empty for a form with no errors."""
        errors = dict(_errors(self, self.form_errors, "__all__"))
        return linked_data(self.tool_name, "error", to_json(errors)) if errors else Html()

    @classmethod
    def tool_result(cls, result: object) -> Html:
        """JSON-LD that gives an agent this result, for the page that follows a valid submission."""
        return linked_data(cls.tool_name, "result", _ANY_RESULT.write(result))


def tool_form(
    name: str,
    description: str,
    *,
    title: str | None = None,
    autosubmit: bool = False,
    consequential: bool = False,
) -> Callable[[C], C]:
    """A class decorator that gives a form what `ToolFormMixin` gives, in one line."""
    if not NAME.fullmatch(name):
        raise ConfigError(f"The tool {name!r} needs a name of letters, digits, '_', '.' or '-'.")
    tool_attributes(name, description, title, autosubmit=autosubmit, consequential=consequential)

    def decorate(form: C) -> C:
        # The class is changed in place. A subclass under its name would break `super(TheForm, self)`.
        own = [vars(form)["Meta"]] if "Meta" in vars(form) else []
        mixin = vars(ToolForm) | vars(ToolFormMixin)
        members = {key: value for key, value in mixin.items() if key.startswith("tool_")} | {
            "tool_name": name,
            "tool_description": description,
            "tool_title": title,
            "tool_autosubmit": autosubmit,
            "tool_consequential": consequential,
            "Meta": type("Meta", (*own, _ToolMeta), {}),
        }
        for key, value in members.items():
            setattr(form, key, value)
        return form

    return decorate
