"""The base of every program that this package installs."""

from __future__ import annotations

from typing import Any

import click


class Program(click.Command):
    """Takes its arguments as they are.

    On Windows, Click would expand `%NAME%`, `$NAME`, `~` and `*`, also in text that came from a page.
    """

    def main(self, *given: Any, **named: Any) -> Any:
        named["windows_expand_args"] = False
        return super().main(*given, **named)
