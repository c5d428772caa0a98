"""A real repository before the gate."""

from miyabi_contract import Writes
from miyabi_gate import Change, Gate, GateConfig, judge
from miyabi_process import Cancel, Git, GitRemote
from miyabi_workspace import SandboxConfig, open_mirror, open_runner


class Court:
    """`repo`'s first commit is the base. `steps` collects what the gate reports of its progress."""

    def __init__(self, repo, sandbox=None, **settings):
        self.repo, self.steps = repo, []
        self.base = repo.git("rev-parse", "HEAD")
        cache, config = repo.path.with_name(repo.path.name + " cache"), GateConfig.model_validate(settings)
        remote = GitRemote(str(repo.path))
        mirror = open_mirror(cache / "mirror.git", Git(repo.path, repo.env), remote, Writes())
        confinement = SandboxConfig(**sandbox or {})
        runner = open_runner(confinement, repo.env, Cancel(), checkout=repo.path, readable=[mirror.path])
        self.gate = Gate(mirror, runner, config, cache, self.steps.append)

    def propose(self, *commits, claim=None):
        """Each commit is a dictionary of files, or a function that edits the repository."""
        self.repo.git("checkout", "--quiet", "--detach", self.base)
        for files in commits:
            if callable(files):
                files(self.repo)
            else:
                self.repo.commit(files)
        head = self.repo.git("rev-parse", "HEAD")
        self.repo.git(
            "push", "--quiet", "--no-verify", str(self.gate.mirror.path), f"HEAD:refs/changes/{head}"
        )
        self.repo.git("checkout", "--quiet", "--detach", self.base)
        return Change(self.base, head, claim, vouched=True)

    def judge(self, *commits, claim=None, read=None):
        self.steps.clear()
        return judge(self.gate, self.propose(*commits, claim=claim), read)


def kinds(findings):
    return {finding.kind for finding in findings if finding.severity != "note"}
