"""The agent pack: Miyabi's guide and MCP server, put where coding agents look.

`_notice` inspects the pack after every command, so these modules import little.
"""
