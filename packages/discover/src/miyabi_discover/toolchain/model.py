"""What a repository says about how it is built and checked."""

from miyabi_contract import Model


class Found(Model):
    """A shell command to run from the repository's root, and the file that it was inferred from."""

    command: str
    source: str


class Toolchain(Model):
    """`lockfiles` are the manifests and lock files whose content decides what `setup` installs."""

    ecosystems: tuple[str, ...] = ()
    setup: Found | None = None
    test: Found | None = None
    lint: Found | None = None
    types: Found | None = None
    lockfiles: tuple[str, ...] = ()
