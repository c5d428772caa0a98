"""Set Miyabi up in a checkout: configuration, labels, workflow and agent pack. Nothing is committed.

Every step looks at what is there first, so running it again finishes a run that was cut off.
"""

from collections.abc import Collection, Mapping
from pathlib import Path

from miyabi_agents.config import FORMAT, Config, load_config
from miyabi_cli.forges import Location
from miyabi_cli.pack import files, keys
from miyabi_cli.pack.files import Change
from miyabi_cli.pack.origin import installed_from
from miyabi_cli.pack.writing import FileReport, approve, listing, prepare_pack, reports
from miyabi_cli.session import Session
from miyabi_cli.setup import workflow
from miyabi_contract import Event, Model, Plannable, decoded
from miyabi_contract.settings import FILE_NAME
from miyabi_gate import resolve_checks
from miyabi_github import Forge, ForgeKind, Repository
from miyabi_github.addresses import GITHUB_API
from miyabi_github.labels import LABELS

_CHECKS = ("setup", "test", "lint", "types")
_HEADING = "# Miyabi's settings. Every key is optional; `miyabi doctor` checks them.\n"


class Labels(Model):
    """`reused` counts those that the repository already had, in any spelling."""

    created: tuple[str, ...]
    reused: int


class Installation(Plannable):
    """`checks` are the commands that the gate will run. `next` is what is left for a person to do."""

    root: str
    forge: ForgeKind
    repository: Repository
    labels: Labels
    checks: dict[str, str]
    files: tuple[FileReport, ...]
    next: tuple[str, ...]


def install(session: Session, location: Location, forge: Forge, clients: Collection[str]) -> Installation:
    root = session.checkout.root
    changes = plan_files(session, root, location, clients)
    approve(session, root, changes)
    repository = forge.repository()
    session.emit(Event(event="step", message="Creating the labels that are missing"))
    created = forge.ensure_labels(LABELS)
    files.apply(changes, session.writes)
    return describe(root, location, repository, created, changes)


def plan_files(session: Session, root: Path, location: Location, clients: Collection[str]) -> list[Change]:
    checks = resolve_checks(load_config(root).checks, root).commands if root.is_dir() else ()
    # Several suites and pinned tools are left to be found anew, since a copy of them would go stale.
    single = not any(check.suite or check.bin for check in checks)
    discovered = {check.name: check.command for check in checks if single and check.source != FILE_NAME}
    found = {name: discovered[name] for name in _CHECKS if name in discovered}
    changes = files.plan(root, [(FILE_NAME, lambda text: _configure(text, location, found))])
    config = _config_of(changes)

    def rewrite(text: str | None) -> str:
        if text and not workflow.is_ours(text):
            message = f"{workflow.PATH} is not Miyabi's, so it was left as it is"
            session.emit(Event(event="workflow", level="warning", message=message))
            return text
        source = config.workflow.source or installed_from(session.git) or workflow.source_in(text)
        return workflow.render(config, source, root)

    # Gitea's runner cannot build a matrix from another job's output; `auto` does that work there.
    if location.kind == "github":
        changes += files.plan(root, [(workflow.PATH, rewrite)])
        if workflow.is_ours(_text(changes[-1])):
            changes += files.plan(root, [(workflow.TIMER_PATH, workflow.timer)])
    return [*changes, *prepare_pack(session, root, clients)]


def describe(
    root: Path, location: Location, repository: Repository, labels: list[str], changes: list[Change]
) -> Installation:
    config = _config_of(changes)
    steps = []
    checks = resolve_checks(config.checks, root).commands if root.is_dir() else ()
    if not (config.checks.test or any(check.name == "test" for check in checks)):
        steps.append(f"Set `test` under [checks] in {FILE_NAME}: without tests no change can be proven.")
    for change in changes:
        if change.path == workflow.PATH and workflow.is_ours(text := _text(change)):
            steps += _workflow_steps(config, text) if change.action != "unchanged" else []
    if any(change.action != "unchanged" for change in changes):
        steps.append("Review the files that changed, and commit them.")
    return Installation(
        root=str(root),
        forge=location.kind,
        repository=repository,
        labels=Labels(created=tuple(labels), reused=len(LABELS) - len(labels)),
        checks={name: command for name in _CHECKS if (command := getattr(config.checks, name))}
        | {
            check.name + f" ({check.suite})" * bool(check.suite): check.command
            for check in checks
            if check.suite or check.bin
        },
        files=reports(changes),
        next=(*steps, "Run `miyabi doctor`."),
    )


def pretty(done: Installation) -> str:
    where = "the local forge" if done.forge == "local" else done.repository.url
    facts = [f"labels: {len(done.labels.created)} created, {done.labels.reused} reused"]
    facts += [f"{name}: {command}" for name, command in done.checks.items()]
    steps = "\n".join(f"  {number}. {step}" for number, step in enumerate(done.next, 1))
    heading = f"Miyabi is set up in {done.root}, on {where}."
    return "\n\n".join([heading, listing(done.files), "\n".join(facts), f"Next:\n{steps}"])


def _workflow_steps(config: Config, text: str) -> list[str]:
    steps = []
    if not workflow.source_in(text):
        steps.append(
            f"Say where the workflow gets Miyabi: set `source` under [workflow] in {FILE_NAME} to a git+https "
            "URL and run `miyabi install` again, or set the repository variable MIYABI_SOURCE."
        )
    if not (config.engine.name or config.engine.command or config.engine.ask):
        steps.append(
            f"The workflow codes with Claude Code. For another agent, set `name` under [engine] in {FILE_NAME} "
            "and run `miyabi install` again."
        )
    if secrets := workflow.engine_secrets(config):
        steps.append(
            f"Give the workflow the engine's key as a repository secret; it reads {', '.join(secrets)}."
        )
    steps.append(
        "Add the secret MIYABI_TOKEN, so that Miyabi's pull requests get CI runs. Without it, allow Actions to "
        "create pull requests in the repository's settings."
    )
    return steps


def _configure(text: str | None, location: Location, checks: Mapping[str, str]) -> str:
    """Add the keys that are missing. A value that is there changes only to follow --forge or --repo."""
    text = text or f"{_HEADING}format = {FORMAT}\n"
    present = keys.parse_toml(text)
    top: dict[str, str] = {"forge": location.kind}
    if location.kind != "local":
        if location.api_url != GITHUB_API and "api_url" not in present:
            top["api_url"] = location.api_url
        if location.source in ("flag", "environment"):
            top["repo"] = f"{location.owner}/{location.name}"
    text = keys.set_toml(text, [], {key: value for key, value in top.items() if present.get(key) != value})
    return keys.set_toml(text, ["checks"], checks)


def _config_of(changes: list[Change]) -> Config:
    return Config.model_validate(keys.parse_toml(_text(changes[0])))


def _text(change: Change) -> str:
    return decoded(change.after, strict=True).replace("\r\n", "\n")
