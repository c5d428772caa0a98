"""Scripts such as `test:integration`, which run tests that the `test` script does not."""

import re

from miyabi_ecosystems.node.scripts import CALLS_MEMBERS, Scripts
from miyabi_ecosystems.surroundings.jobs import find_job

# Other names, such as `test:ci` and `test:watch`, are mostly the same tests run in another way.
_KINDS = "integrations?|int|e2e|end-to-end|functional|acceptance|system|smoke|api|db|database|browser"
_NAME = re.compile(rf"tests?[:_-](?:{_KINDS})|(?:{_KINDS})[:_-]tests?|e2e")
_RUNS_EVERY_FILE = re.compile(r"\b(jest|vitest)(?: run)?(?: --(?!config|project)[\w=-]+)*$")
_OWN_SETTINGS = re.compile(r" (?:-c|--config|--project)\b")


def second_scripts(scripts: Scripts) -> list[str]:
    """A script that only calls those of a workspace's members is not one itself."""
    usual = [leaf for step in scripts.checks()["test"] for leaf in step.leaves]
    searching = [found[1] for leaf in usual if (found := _RUNS_EVERY_FILE.search(leaf))]

    def is_new(leaf: str) -> bool:
        is_part = any(runner in leaf for runner in searching) and not _OWN_SETTINGS.search(leaf)
        return not (leaf in usual or is_part or CALLS_MEMBERS.search(leaf))

    return [
        name
        for name in filter(_NAME.fullmatch, scripts.texts)
        if any(is_new(leaf) for step in scripts.steps(name) if step.kind == "test" for leaf in step.leaves)
    ]


def can_run(scripts: Scripts, name: str) -> bool:
    """Whether a workflow shows that it needs only servers that we can start. Others may need a real account."""
    job = find_job(scripts.folder, "node", {}, script=name)
    is_served = job is not None and bool(job.services) and all(one.kind for one in job.services)
    return is_served and not scripts.is_unfit(name)
