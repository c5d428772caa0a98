"""Every project of a repository, and for each that no suite tests, why."""

from miyabi_ecosystems.suites.folder import TABLES, Folder
from miyabi_ecosystems.suites.model import Project, Suite
from miyabi_ecosystems.table import WITH_SUITES


def find_projects(root: Folder, below: list[Folder], suites: list[Suite]) -> list[Project]:
    """`below` are the folders with a manifest that were searched for suites."""
    aside = [folder for folder in root.downwards(aside=True) if folder.is_aside]
    found = [one for ecosystem in WITH_SUITES for one in ecosystem.finder.projects([root, *below, *aside])]
    for folder in (root, *below):
        found += (
            Project(dir=folder.dir, ecosystem=ecosystem.name)
            for ecosystem in WITH_SUITES
            if folder.existing(*ecosystem.finder.manifests)
        )
    found += (Project(dir=one.dir, ecosystem=one.ecosystem) for one in suites)
    first = {(one.dir, one.ecosystem): one for one in reversed(found)}
    run = {(one.dir, one.script) for one in suites}
    return [
        one.but(
            left_out=_why_left_out(root, one, suites),
            scripts_left_out=tuple(name for name in one.scripts_left_out if (one.dir, name) not in run),
        )
        for _, one in sorted(first.items())
    ]


def _why_left_out(root: Folder, project: Project, suites: list[Suite]) -> str | None:
    folder = root.child(project.dir)
    tested = [one for one in suites if one.test and one.ecosystem in (project.ecosystem, "make", "ci")]
    # A workspace's root is tested through its members.
    if any(one.dir == folder.dir or folder.holds(one.dir) for one in tested):
        return None
    if folder.glob("playwright.config.*", "cypress.config.*") and not _is_covered(root, folder, tested):
        return "Its tests need a browser."
    # A folder of tests may list their dependencies.
    if folder.root.name in ("test", "tests") and _is_covered(root, folder, tested):
        return None
    if folder.is_aside:
        return "Its folder is named for docs, examples, fixtures or the like."
    if _is_covered(root, folder, tested):
        return None
    return " ".join(folder.unparsed(*TABLES)) or "No tests were found in it."


def _is_covered(root: Folder, folder: Folder, tested: list[Suite]) -> bool:
    return any(root.child(one.dir).holds(folder.dir) for one in tested)
