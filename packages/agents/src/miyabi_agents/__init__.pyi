from .config import Config as Config, load_config as load_config
from .engines import Engine as Engine
from .gate import Verdict as Verdict
from .lifecycle import next_step as next_step
from .project import Project as Project
from .runner import RunResult as RunResult, work as work
from .sandbox import Sandbox as Sandbox
from .unattended.auto import (
    AutoOptions as AutoOptions,
    AutoSummary as AutoSummary,
    work_backlog as work_backlog,
)
