"""A page on loopback that shows a project, and acts on it by running the program's own commands."""

from miyabi_web.jobs import Dispatch
from miyabi_web.server import Page, serving

__all__ = ["Dispatch", "Page", "serving"]
