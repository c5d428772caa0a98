"""Read what already exists, offline: a repository's toolchain, its TODO comments and Node-RED exports.

Nothing here opens a socket or writes to what it reads. Bad input is a `MiyabiError`.
"""

import lazy_loader

# `__init__.pyi` lists the public names. Each is imported when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
