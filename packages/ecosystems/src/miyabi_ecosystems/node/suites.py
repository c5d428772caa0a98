"""The suites of npm, pnpm, yarn and bun projects."""

import json
import re
import shlex
from collections.abc import Iterator

from miyabi_ecosystems.node.application import APPLICATION
from miyabi_ecosystems.node.scripts import BROWSER, CALLS_MEMBERS, TYPE_SCRIPTS, Scripts, Step
from miyabi_ecosystems.node.second_scripts import can_run, second_scripts
from miyabi_ecosystems.node.tools import LOCKS, MANIFEST, Manager, node_tools, read_manager
from miyabi_ecosystems.node.workspaces import (
    DEPENDENCIES,
    Call,
    member_folders,
    node_members,
    node_projects,
    only_member,
    read_call,
)
from miyabi_ecosystems.suites.folder import Folder, at
from miyabi_ecosystems.suites.model import Found, Suite, Toolchain
from miyabi_ecosystems.suites.suite import Finder, member_suite, suite

_SETTINGS = ("pnpm-workspace.yaml", ".pnpmfile.cjs", ".npmrc", ".yarnrc", ".yarnrc.yml", "bunfig.toml")
_EXEC = {"npm": "npx --no-install", "pnpm": "pnpm exec", "yarn": "yarn run", "bun": "bun run"}
_TEST_FILES = [
    *(
        f"{folder}*{name}"
        for folder in ("", "src/**/", "lib/**/", "app/**/")
        for name in (".test.*", ".spec.*")
    ),
    *(f"{folder}/**/*" for folder in ("test", "tests", "spec", "__tests__", "src/**/__tests__")),
    "test.*",
]
_SAMPLE = 50
_PICKS_MEMBERS = re.compile(r"(?:--filter|-F|-w|\bworkspace)[ =]+[\w@./-]+(?: |$)")
# Yarn 1 cannot skip a member without the script, so such members print that they have no tests.
_PLACEHOLDER = re.compile(r"""echo (?:"[^"]*"|'[^']*'|[\w .]+)(?: && exit 0)?""")
_SEARCHES = re.compile(r"\b(?:vitest|jest|bun test)\b|node --test$")
# A task runner would replay an old result, and hide the gate's variables from the tests.
_UNCACHED = {
    "turbo": "TURBO_FORCE=true TURBO_ENV_MODE=loose",
    "nx|lerna": "NX_SKIP_NX_CACHE=true NX_DAEMON=false",
}


def node(folder: Folder) -> Toolchain | None:
    """The scripts as they are written, run by the package manager on PATH."""
    if not folder.existing(MANIFEST):
        return None
    manifest, manager, members = folder.table(MANIFEST), read_manager(folder), node_members(folder)
    scripts = Scripts(folder, manager)

    def script(*names: str) -> Found | None:
        name = scripts.first(*names)
        return Found(command=scripts.call(name), source=MANIFEST) if name else None

    install = _without_cypress(scripts, members) + _install(manager)
    has_needs = members or any(manifest.get(key) for key in (*DEPENDENCIES, "workspaces"))
    return Toolchain(
        ecosystems=("node",),
        setup=Found(command=install, source=manager.lock or MANIFEST) if has_needs else None,
        test=script("test") or _bun_test(scripts),
        lint=script("lint"),
        types=script(*TYPE_SCRIPTS) or _tsc(scripts),
        lockfiles=(*folder.existing(MANIFEST, *LOCKS, *_SETTINGS), *folder.glob("patches/*.patch"), *members),
    )


def node_suites(folder: Folder) -> list[Suite]:
    plain = node(folder)
    if plain is None:
        return []
    manager, members = read_manager(folder), member_folders(folder)
    scripts, inner = Scripts(folder, manager), [Scripts(one, manager) for one in members if not one.is_aside]
    tested = [one.folder for one in inner if _has_tests(one)]
    if folder.dir != "." and not (tested or _has_tests(scripts)):
        return []
    written = {kind: _written(steps) for kind, steps in scripts.checks().items()}
    # Where the root only calls its members, we call them ourselves, and can leave out those that a change spares.
    calls = _calls(scripts, members)
    # A member's script can be made harmless only where we call it ourselves.
    unfit = [
        kind
        for kind in ("test", "lint")
        if CALLS_MEMBERS.search(written[kind]) and any(one.is_unfit(kind) for one in inner)
    ]
    runs_none = "test" in (*unfit, *calls)
    apart = [one for one in tested if runs_none or not _covers(written["test"], folder, one)]
    builds_itself = re.search(r"\b(?:turbo|nx|build|tsc)\b", written["test"])
    covered = [one for one in tested if one not in apart and not builds_itself]
    builds = _builds(folder, [folder, *covered], members, manager)
    builds += [f"{manager.name} run build"] if not builds_itself and _tests_its_build(folder) else []
    chain, bare = _checks(scripts, builds)
    chain = chain.but(setup=plain.setup, lockfiles=plain.lockfiles, **dict.fromkeys([*unfit, *calls]))
    what = "a Node workspace" if members else "a Node project"
    root = suite(folder, chain, what, node_tools(folder, manager))
    if folder.existing("nx.json") and not (root.test or apart or "test" in calls):
        every = Found(
            command=f"export {_UNCACHED['nx|lerna']} && nx run-many -t test", source=folder.path("nx.json")
        )
        root, bare = root.but(test=every), True
    suites = [_with_programs(root, [folder]) if bare else root]
    for member in members:
        reaching = {kind: call for kind, call in calls.items() if call.reaches(folder, member)}
        own = [kind for kind in ("test", "lint", "types") if member in apart and not getattr(root, kind)]
        own = [kind for kind in own if kind not in calls] + ["test"] * (member in apart)
        if reaching or own:
            chain, bare = _member_checks(
                member, manager, members, reaching, own, builds_all=bool(builds_itself)
            )
            one = member_suite(member, chain, root)
            suites.append(_with_programs(one, [member, folder]) if bare else one)
    return suites + [second for one in (scripts, *inner) for second in _second_suites(one, members, root)]


def _second_suites(scripts: Scripts, members: list[Folder], root: Suite) -> Iterator[Suite]:
    """Each is a suite of its own, since it has its own services and variables."""
    folder = scripts.folder
    for name in (name for name in second_scripts(scripts) if can_run(scripts, name)):
        command = " && ".join([*_builds(folder, [folder], members, scripts.manager), scripts.call(name)])
        one = member_suite(folder, Toolchain(test=Found(command=command, source=MANIFEST)), root)
        yield one.but(script=name, reason=f"A CI workflow runs `{name}` here, with services.")


def _calls(scripts: Scripts, members: list[Folder]) -> dict[str, Call]:
    """The root's checks that do nothing but call the members' scripts, after a build at most."""
    calls = {}
    for kind, steps in scripts.checks().items():
        *earlier, last = [leaf for step in steps for leaf in step.leaves] or [""]
        call = read_call(last, scripts.folder)
        builds = (
            one and one.script == "build" for one in (read_call(leaf, scripts.folder) for leaf in earlier)
        )
        if call and all(builds) and any(call.reaches(scripts.folder, member) for member in members):
            calls[kind] = call
    return calls


def _member_checks(
    member: Folder,
    manager: Manager,
    members: list[Folder],
    calls: dict[str, Call],
    own: list[str],
    *,
    builds_all: bool,
) -> tuple[Toolchain, bool]:
    """Those that the root `calls`, and its `own` kinds. With `builds_all`, the root builds before it tests."""
    scripts = Scripts(member, manager, {kind: call.script for kind, call in calls.items()})
    builds = _builds(member, [member], members, manager)
    if "test" in calls and _is_built(member) and (builds_all or _tests_its_build(member)):
        builds.append(f"{manager.name} run build")
    chain, bare = _checks(scripts, builds)
    checks = {kind: getattr(chain, kind) for kind in (*own, *calls)}
    for kind, call in calls.items():
        if call.runner and not scripts.is_unfit(call.script):
            uncached = next(text for name, text in _UNCACHED.items() if call.runner in name)
            source = member.first(MANIFEST, "project.json") or MANIFEST
            checks[kind], bare = (
                Found(command=f"export {uncached} && {call.through_runner(member)}", source=source),
                True,
            )
    test = _written(scripts.checks()["test"])
    if BROWSER.search(test) or _PLACEHOLDER.fullmatch(test):
        checks["test"] = None
    return Toolchain(**checks), bare


def _written(steps: list[Step]) -> str:
    return " && ".join(leaf for step in steps for leaf in step.leaves)


def _install(manager: Manager) -> str:
    if manager.name == "npm":
        return f"npm {'ci' if manager.lock else 'install --no-package-lock'} --no-audit --no-fund"
    if manager.is_modern_yarn:
        return f"yarn install {'--immutable' if manager.lock else '--no-immutable'}"
    return f"{manager.name} install" + (" --frozen-lockfile" if manager.lock else "")


def _without_cypress(scripts: Scripts, members: list[str]) -> str:
    """Installing Cypress downloads a browser from a host that the sandbox refuses, so skip it unless tests use it."""
    manifests = map(scripts.folder.table, (MANIFEST, *members))
    is_listed = any("cypress" in at(manifest, key) for manifest in manifests for key in DEPENDENCIES)
    is_used = "cypress" in _written(scripts.checks()["test"])
    return "CYPRESS_INSTALL_BINARY=0 " if is_listed and not is_used else ""


def _bun_test(scripts: Scripts) -> Found | None:
    if scripts.manager.name == "bun" and scripts.folder.glob(
        "*.test.[jt]s", "src/**/*.test.*", "test*/**/*.test.*"
    ):
        return Found(command="bun test", source=scripts.folder.first("bun.lock", "bun.lockb") or MANIFEST)
    return None


def _tsc(scripts: Scripts) -> Found | None:
    folder = scripts.folder
    if folder.existing("tsconfig.json") and "typescript" in at(folder.table(MANIFEST), "devDependencies"):
        return Found(command=f"{_EXEC[scripts.manager.name]} tsc --noEmit", source="tsconfig.json")
    return None


def _has_tests(scripts: Scripts) -> bool:
    # Project generators write a test script long before anybody writes a test.
    steps = [step for step in scripts.checks()["test"] if step.kind == "test"]
    runs = not BROWSER.search(_written(steps)) if steps else _bun_test(scripts)
    deeper = (f"[!n.]*/**/*{name}" for name in (".test.*", ".spec.*"))
    return bool(runs and (scripts.folder.glob(*_TEST_FILES) or scripts.folder.glob(*deeper)))


def _covers(test: str, folder: Folder, member: Folder) -> bool:
    """Whether the root's test script runs a member's tests."""
    way = folder.way_to(member.dir)
    names = (way, str(member.table(MANIFEST).get("name", way)))
    is_named = any(re.search(rf"(?<![\w-]){re.escape(name)}(?![\w-])", test) for name in names)
    calls_all = CALLS_MEMBERS.search(test) and not _PICKS_MEMBERS.search(test)
    return bool(is_named or calls_all or _SEARCHES.search(test) or f"{way.split('/')[0]}/*" in test)


def _checks(scripts: Scripts, builds: list[str]) -> tuple[Toolchain, bool]:
    """The checks, and whether any of them runs a program from node_modules outside a script."""
    checks = scripts.checks()

    def found(steps: list[Step]) -> Found | None:
        written = _written(steps)
        exports = [
            f"export {text}" for name, text in _UNCACHED.items() if re.search(rf"\b(?:{name})\b", written)
        ]
        command = " && ".join([*exports, *(step.command for step in steps)])
        return Found(command=command, source=MANIFEST) if steps else None

    def after_builds(check: Found | None) -> Found | None:
        return check.but(command=" && ".join([*builds, check.command])) if check else None

    checks_types = any(
        re.search(r"\btsc\b.*--noEmit", leaf) for step in checks["lint"] for leaf in step.leaves
    )
    chain = Toolchain(
        ecosystems=("node",),
        test=after_builds(found(checks["test"]) or _bun_test(scripts)),
        lint=found(checks["lint"]),
        types=after_builds(found(checks["types"]) or (None if checks_types else _tsc(scripts))),
    )
    return chain, any(step.bare for steps in checks.values() for step in steps)


def _with_programs(one: Suite, folders: list[Folder]) -> Suite:
    return one.but(bin=(*one.bin, *(folder.path("node_modules/.bin") for folder in folders)))


def _builds(start: Folder, users: list[Folder], members: list[Folder], manager: Manager) -> list[str]:
    """Commands that build the members which `users` import, dependencies first.

    They belong to the checks, not the set-up, since their result changes with the code.
    """
    by_name = {str(member.table(MANIFEST).get("name")): member for member in members}
    seen: set[str] = set()
    commands = []

    def visit(user: Folder) -> None:
        manifest = user.table(MANIFEST)
        for name in (name for key in DEPENDENCIES for name in at(manifest, key)):
            if name in by_name and name not in seen:
                seen.add(name)
                visit(sibling := by_name[name])
                if _is_built(sibling):
                    commands.append(
                        f"(cd {shlex.quote(start.way_to(sibling.dir))} && {manager.name} run build)"
                    )

    for user in users:
        visit(user)
    return commands


def _is_built(member: Folder) -> bool:
    """Whether a package is imported from what its `build` script writes."""
    manifest = member.table(MANIFEST)
    entries = json.dumps([manifest.get(key) for key in ("main", "module", "exports", "bin")])
    paths = re.findall(r'"(?:\./)?([^"*]+\.[cm]?js)"', entries)
    is_output = re.search(r"\b(?:dist|build|lib|out)/", entries) or member.existing(*paths) != paths
    return "build" in at(manifest, "scripts") and bool(is_output)


def _tests_its_build(folder: Folder) -> bool:
    """Whether the tests import the package by its own name, or from its output, and nothing maps that to the source."""
    name = re.escape(str(folder.table(MANIFEST).get("name")))
    settings = "".join(map(folder.text, folder.glob("vite*.config.*", "jest.config.*", MANIFEST)))
    if not _is_built(folder) or re.search(r"\b(?:alias|moduleNameMapper|tsconfigPaths)\b", settings):
        return False
    imports = re.compile(rf"""(?:from |require\()["'](?:{name}|(?:\.\./)+dist)["'/]""")
    return any(imports.search(folder.text(file)) for file in folder.glob(*_TEST_FILES)[:_SAMPLE])


def _suites(root: Folder, below: list[Folder]) -> list[Suite]:
    suites: list[Suite] = []
    in_workspaces: set[str] = set()
    for folder in (root, *below):
        if folder.path(MANIFEST) in in_workspaces:
            continue
        in_workspaces.update(map(folder.path, node_members(folder)))
        has_tested_parent = any(one.test and root.child(one.dir).holds(folder.dir) for one in suites)
        if not has_tested_parent or folder.existing(*LOCKS):
            suites += node_suites(folder)
    return suites


FINDER = Finder((MANIFEST,), node, _suites, node_projects, APPLICATION, only_member)
