"""The SDK's low-level server, wired to a program's tools and documents."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from typing import Any

from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext

from miyabi_contract import Code, MiyabiError
from miyabi_mcp.calls import Calls, refusal
from miyabi_mcp.pages import KEPT_LISTS, Pages
from miyabi_mcp.program import Program
from miyabi_mcp.tools import tools_of

_Context = ServerRequestContext[Any]
_MAX_CALLS = 64


@contextmanager
def open_server(program: Program, *, read_only: bool = False) -> Iterator[Server[Any]]:
    """A server for any transport. The end of the block stops the calls in flight, and waits for them."""
    with ThreadPoolExecutor(_MAX_CALLS, thread_name_prefix="call") as threads:
        calls = Calls(program.dispatch, threads, Pages(program.name))
        try:
            yield _build(program, calls, read_only)
        finally:
            calls.stop_all("The server is shutting down")


def _build(program: Program, calls: Calls, read_only: bool) -> Server[Any]:
    tools = tools_of(program, read_only=read_only)
    listing = cache(lambda: [tool.listing() for tool in tools.values()])

    async def list_tools(context: _Context, params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=listing())

    async def call_tool(context: _Context, params: types.CallToolRequestParams) -> types.CallToolResult:
        try:
            if params.name not in tools:
                where = "this read-only server" if read_only else "this server"
                hint = "List the tools with tools/list."
                raise MiyabiError(Code.UNKNOWN_COMMAND, f"No tool {params.name} on {where}", suggestion=hint)
            argv = tools[params.name].argv(params.arguments or {})
        except Exception as error:
            return refusal(error)
        return await calls.run(argv, context.session.report_progress)

    async def list_resources(context: _Context, params: object) -> types.ListResourcesResult:
        return types.ListResourcesResult(
            resources=[
                types.Resource(
                    uri=doc.uri, name=doc.name, description=doc.description, mime_type=doc.mime_type
                )
                for doc in program.documents
            ]
        )

    async def list_templates(context: _Context, params: object) -> types.ListResourceTemplatesResult:
        pages = types.ResourceTemplate(
            uri_template=f"{program.name}://results/{{list}}/{{page}}",
            name="results",
            description="The rest of a list that a result cut short; see `_truncated` in the result.",
            mime_type="application/json",
        )
        return types.ListResourceTemplatesResult(resource_templates=[pages])

    async def read_resource(
        context: _Context, params: types.ReadResourceRequestParams
    ) -> types.ReadResourceResult:
        uri = str(params.uri)
        doc = next((doc for doc in program.documents if doc.uri == uri), None)
        text, mime_type = (doc.text, doc.mime_type) if doc else (calls.pages.read(uri), "application/json")
        if text is None:
            raise MCPError(
                types.INVALID_PARAMS, f"No resource {uri}; only the last {KEPT_LISTS} long lists are kept"
            )
        return types.ReadResourceResult(
            contents=[types.TextResourceContents(uri=uri, text=text, mime_type=mime_type)]
        )

    return Server(
        program.name,
        version=program.version,
        instructions=program.instructions,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
        on_list_resources=list_resources,
        on_list_resource_templates=list_templates,
        on_read_resource=read_resource,
    )
