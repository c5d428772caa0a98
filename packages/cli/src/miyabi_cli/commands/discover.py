from pathlib import Path

import click

import miyabi_discover
from miyabi_cli.command import Done, command
from miyabi_cli.intake import Filings, creates_issues, filing_lines, intake_options, reported, require
from miyabi_cli.session import Session
from miyabi_contract import Plannable, omitted, one_line, table
from miyabi_discover import Inventory, Toolchain


class Commands(Plannable, Toolchain):
    pass


class Flows(Filings, Inventory):
    mermaid: str | None = omitted()


def _pretty(result: Commands | Flows) -> str:
    if isinstance(result, Commands):
        return _toolchain(result)
    if result.mermaid:
        return result.mermaid
    lines = [f"{_census(result)}."]
    for title, rows in _sections(result).items():
        lines += ["", title, *(f"  {line}" for line in table(rows).splitlines())] if rows else []
    if result.unmodelled:
        counts = ", ".join(f"{one.type} ({one.count})" for one in result.unmodelled)
        lines += ["", "Not modelled", f"  {one_line(counts)}"]
    lines += ["", "Findings"] if result.findings else []
    for found in result.findings:
        lines.append(f"  {found.severity:<9}  {one_line(f'{found.node_id}: {found.message}')}")
        lines.append(f"  {'':<9}  {found.suggestion}")
    return "\n".join([*lines, *filing_lines(result)])


def _toolchain(chain: Toolchain) -> str:
    lines = [_ecosystems(chain)]
    for suite in chain.suites:
        lines += ["", one_line(f"{suite.dir} ({suite.ecosystem}): {suite.reason}")]
        steps = {"setup": suite.setup, "test": suite.test, "lint": suite.lint, "types": suite.types}
        rows = [("needs", f"{one.tool} {one.wanted}  (from {one.source})") for one in suite.versions]
        rows += [(name, f"{one.command}  (from {one.source})" if one else "-") for name, one in steps.items()]
        rows += [("PATH", ":".join(suite.bin))] if suite.bin else []
        for name, text in rows:
            for number, line in enumerate(text.splitlines()):
                printable = "".join(letter if letter.isprintable() else " " for letter in line)
                lines.append(f"  {'' if number else name:<6} {printable}")
    untested = [one for one in chain.projects if one.left_out and one.dir != "."]
    left_out = [f"{one.dir} ({one.ecosystem}) is left out. {one.left_out}" for one in untested]
    left_out += (
        f"The script `{name}` of {one.dir} is left out."
        for one in chain.projects
        if one not in untested
        for name in one.scripts_left_out
    )
    lines += ["", *map(one_line, left_out)] if left_out else []
    if not any(suite.test for suite in chain.suites):
        lines.append("No test command was found. Name one as `test` under [checks] in .miyabi.toml.")
    return "\n".join(lines)


def _ecosystems(chain: Toolchain) -> str:
    names = dict.fromkeys([*chain.ecosystems, *(suite.ecosystem for suite in chain.suites)])
    return f"Ecosystems: {', '.join(names) or 'none found'}"


def _census(flows: Inventory) -> str:
    critical = sum(found.severity == "critical" for found in flows.findings)
    known = sum(one.count for one in flows.modelled)
    return (
        f"Nodes: {flows.node_count} ({known} modelled). Findings: {len(flows.findings)} ({critical} critical)"
    )


def _sections(flows: Inventory) -> dict[str, list[dict[str, object]]]:
    effects = {effect.node_id: f"{effect.kind} {effect.detail}" for effect in flows.effects}
    brokers = {broker.id: broker.name or broker.host for broker in flows.brokers}

    def row(disabled: bool, **cells: object) -> dict[str, object]:
        return cells | ({"state": "disabled"} if disabled else {})

    def reached(ids: tuple[str, ...]) -> str:
        return "; ".join(dict.fromkeys(effects[one] for one in ids)) or "-"

    return {
        "Flows": [row(one.disabled, label=one.label, nodes=one.node_count) for one in flows.flows],
        "Brokers": [
            row(one.disabled, name=one.name, host=one.host, port=one.port, tls=one.tls)
            for one in flows.brokers
        ],
        "Topics": [
            row(
                one.disabled,
                direction=one.direction if one.use == "node" else one.use,
                topic="(chosen at run time)" if one.topic is None else one.topic,
                broker=brokers.get(one.broker or "", "(missing)"),
            )
            for one in flows.topics
        ],
        "Homes": [row(one.disabled, home=one.home_id, coordinator=one.coordinator_id) for one in flows.homes],
        "Variables": [row(one.disabled, path=one.path, source=one.source) for one in flows.variables],
        "Actions": [
            row(
                one.disabled,
                action=one.input_id,
                who=", ".join(one.allowed_groups) or "everyone",
                reaches=reached(one.reaches),
            )
            for one in flows.actions
        ],
        "Notifications": [
            row(one.disabled, name=one.name, to="admins" if one.admin_only else one.group or "everyone")
            for one in flows.notifications
        ],
        "Entry points": [
            row(
                one.disabled,
                kind=one.kind,
                what=one.detail or one.name or one.type,
                reaches=reached(one.reaches),
            )
            for one in flows.entry_points
        ],
        "Effects": [
            row(one.disabled, kind=one.kind, what=one.detail, name=one.name) for one in flows.effects
        ],
    }


@command("discover", result=Commands | Flows, writes=creates_issues, pretty=_pretty)
@click.option("--flows", type=click.Path(path_type=Path), metavar="FILE", help="A Node-RED export to read.")
@click.option("--mermaid", is_flag=True, help="Draw what reaches which effect, as a Mermaid flowchart.")
@intake_options
def main(session: Session, flows: Path | None, mermaid: bool, create_issues: bool, limit: int | None) -> Done:
    """Without --flows: the set-up, test, lint and type commands, and the file that each came from.

    With it: the export's brokers, topics, actions, entry points, effects and findings. Nothing is contacted
    and no secret is shown. Only --create-issues, which files the findings, needs a repository.
    """
    require("--flows", given=flows is not None, by={"--mermaid": mermaid, "--create-issues": create_issues})
    require("--create-issues", given=create_issues, by={"--limit": limit})
    if flows is None:
        checkout = session.found_checkout
        chain = miyabi_discover.find_toolchain(checkout.root if checkout else session.cwd)
        return Done(Commands(**dict(chain)), _ecosystems(chain))
    inventory = miyabi_discover.read_flows(session.cwd / flows)
    result = Flows(**dict(inventory), mermaid=miyabi_discover.mermaid(inventory) if mermaid else None)
    if create_issues:
        from miyabi_agents.intake.findings import DEFAULT_LIMIT, file_findings

        intake = file_findings(
            session.project, session.cwd / flows, inventory.findings, limit or DEFAULT_LIMIT
        )
        result = result.but(**reported(session, intake))
    return Done(result, _census(inventory))
