from .flows.diagram import mermaid as mermaid
from .flows.inventory import read_flows as read_flows
from .flows.model import Finding as Finding, Inventory as Inventory
from .secrets import redact as redact
from .todos.files import is_versioned as is_versioned
from .todos.model import Skipped as Skipped, Todo as Todo, TodoScan as TodoScan
from .todos.scan import find_todos as find_todos
from .toolchain import (
    Found as Found,
    Suite as Suite,
    Toolchain as Toolchain,
    Version as Version,
    find_toolchain as find_toolchain,
)
