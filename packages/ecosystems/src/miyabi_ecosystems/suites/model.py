"""What a repository says about how it is built and checked."""

from collections.abc import Iterable

from miyabi_contract import Model


class Found(Model):
    """A shell command, and the file that it was inferred from."""

    command: str
    source: str


def joined(steps: Iterable[Found | None]) -> Found | None:
    """One after the other, for as long as they succeed."""
    if not (found := [step for step in steps if step]):
        return None
    sources = dict.fromkeys(step.source for step in found)
    return Found(command=" && ".join(step.command for step in found), source=", ".join(sources))


class Version(Model):
    """The version of a tool that the file `source` asks for."""

    tool: str
    wanted: str
    source: str


class Suite(Model):
    """One project's commands, which run with `sh -c` from `dir`. Every path is relative to the repository's root.

    `lockfiles` decide what `setup` installs. The folders in `bin` go at the front of PATH, for `setup` too.
    A folder's second suite has the name of the `script` that runs it.
    """

    dir: str = "."
    ecosystem: str
    reason: str
    setup: Found | None = None
    test: Found | None = None
    lint: Found | None = None
    types: Found | None = None
    lockfiles: tuple[str, ...] = ()
    versions: tuple[Version, ...] = ()
    bin: tuple[str, ...] = ()
    script: str | None = None


class Project(Model):
    """A folder with a manifest. Others know it by its `names`, and it `uses` those in these folders.

    `left_out` says why no suite tests it, if none does. `scripts_left_out` run tests that no suite runs.
    """

    dir: str
    ecosystem: str
    names: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()
    left_out: str | None = None
    scripts_left_out: tuple[str, ...] = ()


class Toolchain(Model):
    """The `suites`, in the order of their set-ups. The other fields are commands that run from the root.

    `lockfiles` are the manifests and lock files whose content decides what `setup` installs.
    """

    ecosystems: tuple[str, ...] = ()
    setup: Found | None = None
    test: Found | None = None
    lint: Found | None = None
    types: Found | None = None
    lockfiles: tuple[str, ...] = ()
    suites: tuple[Suite, ...] = ()
    projects: tuple[Project, ...] = ()

    def used_by(self, folder: str) -> list[str]:
        """The folders of the projects that the one in `folder` depends on, directly or not."""
        found = [folder]
        for user in found:
            uses = (name for one in self.projects if one.dir == user for name in one.uses)
            found += [name for name in dict.fromkeys(uses) if name not in found]
        return found[1:]
