"""Written against release 0.1, and never changed: `program.py CHECKOUT CACHE` takes a new issue to its merge."""

import os
import sys
from pathlib import Path

from miyabi_agents import AutoOptions, Project, RunResult, load_config, work, work_backlog
from miyabi_agents.gate import Bench, Change, evidence, judge, summary
from miyabi_contract import Writes, ignore
from miyabi_github import Forge, LocalForge
from miyabi_process import Cancel, Clock, Git


class OwnForge:
    """It has the methods of `Forge`, and no others."""

    def __init__(self, inner):
        self._inner = inner

    def __getattr__(self, name):
        if name not in vars(Forge):
            raise AttributeError(name)
        return getattr(self._inner, name)


root, cache, env = Path(sys.argv[1]), Path(sys.argv[2]), dict(os.environ)
forge = OwnForge(LocalForge.open(Git(root, env), Clock()))
config = load_config(root)
project = Project(root, root / ".git/miyabi", cache, config, forge, env, Clock(), Cancel(), ignore, Writes())
number = forge.create_issue("Add one more value", "", ["type:feature"]).number
result = work(project, number, approve=True).result
assert isinstance(result, RunResult)
bench = Bench(project.mirror, project.runner, config, cache, lambda message: None)
verdict = judge(bench, Change(result.review.base, result.review.commit), None)
assert "Proven" in evidence(verdict)
forge.merge(result.pull_request.number, verdict.commit)
[outcome] = work_backlog(project, AutoOptions(once=True, family=number)).issues
print(summary(verdict).partition(",")[0], outcome.state)
