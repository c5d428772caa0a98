from .config import Config as Config, load_config as load_config
from .lifecycle import next_step as next_step
from .project import Project as Project
from .runner import RunResult as RunResult, work as work
from .unattended.auto import (
    AutoOptions as AutoOptions,
    AutoSummary as AutoSummary,
    work_backlog as work_backlog,
)
