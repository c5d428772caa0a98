"""The one way to run a subprocess or git: explicit environment, time limit, cancellation.

Errors::

    CancelledError (a BaseException, like KeyboardInterrupt)
    ProgramNotFoundError
    GitError
"""

import lazy_loader

# `__init__.pyi` lists the public names. Each is imported when it is first used.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
