from .suites.model import Found as Found, Suite as Suite, Toolchain as Toolchain, Version as Version
from .suites.toolchain import find_toolchain as find_toolchain
