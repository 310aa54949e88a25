"""A page's live tools for a Pydantic AI agent of the user's own."""

from __future__ import annotations

import asyncio
from collections.abc import Coroutine
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic_ai import RunContext
from pydantic_ai.toolsets import AbstractToolset, ToolsetTool
from pydantic_core import SchemaValidator, core_schema

from pywebmcp import aio, sync
from pywebmcp.agent.messages import for_model
from pywebmcp.agent.offering import offer
from pywebmcp.agent.step import GROUND_RULES
from pywebmcp.agent.tools import ToolRunner
from pywebmcp.core.model_schema import with_page_names
from pywebmcp.core.tools import Json, Tool

R = TypeVar("R")

_ANY_OBJECT = SchemaValidator(core_schema.dict_schema())  # the bridge applies the page's schema


@dataclass(kw_only=True)
class _Offered(ToolsetTool[Any]):
    page_tool: Tool


class PageToolset(AbstractToolset[Any]):
    """`Agent(model, toolsets=[PageToolset(page)])`. The tools are read again before each step.

    With `fallback`, the model may also read the page and act on it.
    """

    def __init__(self, page: sync.Page | aio.Page, *, fallback: bool = False) -> None:
        self._blocking = isinstance(page, sync.Page)
        self._runner = ToolRunner(
            sync.unwrap(page) if isinstance(page, sync.Page) else page, fallback=fallback
        )

    @property
    def id(self) -> str | None:
        return None

    async def _on_pages_loop(self, work: Coroutine[Any, Any, R]) -> R:
        return await (asyncio.to_thread(sync.run, work) if self._blocking else work)

    async def get_instructions(self, ctx: RunContext[Any]) -> str:
        return GROUND_RULES

    async def get_tools(self, ctx: RunContext[Any]) -> dict[str, ToolsetTool[Any]]:
        tools = await self._on_pages_loop(self._runner.tools())
        return {
            name: _Offered(
                toolset=self, tool_def=definition, max_retries=2, args_validator=_ANY_OBJECT, page_tool=tool
            )
            for name, (tool, definition) in offer(tools).items()
        }

    async def call_tool(
        self, name: str, tool_args: Json, ctx: RunContext[Any], tool: ToolsetTool[Any]
    ) -> str:
        assert isinstance(tool, _Offered)
        input = with_page_names(tool_args, tool.page_tool)
        return for_model(await self._on_pages_loop(self._runner.run(tool.page_tool, input)))
