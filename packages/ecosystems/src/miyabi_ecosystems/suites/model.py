"""What a repository says about how it is built and checked."""

from miyabi_contract import Model


class Found(Model):
    """A shell command, and the file that it was inferred from."""

    command: str
    source: str


class Version(Model):
    """The version of a tool that the file `source` asks for."""

    tool: str
    wanted: str
    source: str


class Suite(Model):
    """One project's commands, which run with `sh -c` from `dir`. Every path is relative to the repository's root.

    `lockfiles` decide what `setup` installs. The folders in `bin` go at the front of PATH, for `setup` too.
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
