"""What the fake knows: repositories, their issues and pull requests, and their git."""

import os
import re
import subprocess
from dataclasses import dataclass, field
from datetime import timedelta

from miyabi_contract import iso
from support.fake_github.messages import invalid, not_found

ACTIONS = "github-actions[bot]"
_CLOSES = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?) #(\d+)", re.IGNORECASE)
GIT_ENV = {
    "PATH": os.environ["PATH"],
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    **{f"GIT_{who}_NAME": "GitHub" for who in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{who}_EMAIL": "noreply@example.invalid" for who in ("AUTHOR", "COMMITTER")},
}


@dataclass
class Item:
    """An issue or, with a `branch`, a pull request. `fork` is the owner of the fork that the branch is in."""

    id: int
    number: int
    title: str
    body: str
    author: str
    created_at: str
    updated_at: str
    closed_at: str | None = None
    parent: int | None = None
    branch: str | None = None
    base: str = ""
    head: str = ""
    fork: str | None = None
    draft: bool = False
    queued: bool = False
    queue_commits: tuple = (None, None)
    merge_commit: str | None = None
    labels: list = field(default_factory=list)
    events: list = field(default_factory=list)
    edits: list = field(default_factory=list)
    blockers: list = field(default_factory=list)
    reviews: list = field(default_factory=list)

    @property
    def state(self):
        return "closed" if self.closed_at else "open"


class Repository:
    """`drafts` and `relations` switch off what some plans and older servers lack.

    `protection` and `rules` are by branch: the arguments of `Hub.protect`, and the rules of its rulesets as the
    API lists them. An admin bypasses both, and is told that nothing is in the way.
    """

    def __init__(self, fake, owner, name, private):
        self.fake, self.owner, self.name, self.private = fake, owner, name, private
        self.id = next(fake.ids)
        self.folder = fake.folder / f"{self.id}.git"
        self.default_branch = "main"
        self.permissions = {owner: "admin", ACTIONS: "write"}
        self.merge_methods = ["merge", "squash", "rebase"]
        self.drafts = self.relations = self.actions_open_pulls = self.actions_switch_drafts = True
        self.protection, self.rules, self.workflow_runs, self.reactions = {}, {}, {}, {}
        self.items, self.labels, self.comments, self.statuses, self.check_runs = {}, {}, {}, {}, {}
        self.secrets, self.workflow_states = [], {}
        self.tips, self._trials, self._last_number = {}, {}, 0
        self.folder.mkdir(parents=True)
        self.git("init", "--quiet", "--bare", "--template=", "--initial-branch=main")
        with (self.folder / "config").open("a") as config:
            config.write("[receive]\nhideRefs = refs/pull\nautogc = false\n")

    @property
    def now(self):
        return iso(self.fake.clock.now())

    def git(self, *args, check=True):
        done = subprocess.run(["git", *args], cwd=self.folder, env=GIT_ENV, capture_output=True, text=True)
        assert done.returncode == 0 or not check, done.stderr
        return done.stdout.strip() if done.returncode == 0 else None

    def permission(self, login):
        return self.permissions.get(login, "none" if self.private else "read")

    def writable_by(self, login):
        return self.permission(login) in ("admin", "write")

    def item(self, number, pull=False):
        item = self.items.get(int(number))
        if item is None or (pull and not item.branch):
            raise not_found()
        return item

    def listed(self, created_at):
        """Whether something is old enough to show in lists."""
        return not self.fake.lag or created_at <= iso(
            self.fake.clock.now() - timedelta(seconds=self.fake.lag)
        )

    def add(self, author, title, body="", labels=(), **pull):
        """File an issue, or with `branch`, `base` and `head` a pull request. Also the quick way to seed many."""
        now = self.now
        self._last_number += 1
        item = Item(next(self.fake.ids), self._last_number, title, body, author, now, now, **pull)
        self.items[item.number] = item
        for name in labels:
            self.add_label(item, name, author)
        return item

    def label(self, name, color="ededed", description=None):
        if name.casefold() not in self.labels:
            made = {"id": next(self.fake.ids), "name": name, "color": color, "description": description}
            self.labels[name.casefold()] = made
        return self.labels[name.casefold()]

    def add_label(self, item, name, actor):
        if (label := self.label(name)) not in item.labels:
            item.labels.append(label)
            self.note(item, actor, "labeled", label={"name": label["name"], "color": label["color"]})

    def note(self, item, actor, event, **details):
        item.updated_at = now = self.now
        item.events.append(
            {"id": next(self.fake.ids), "event": event, "actor": actor, "created_at": now, **details}
        )

    def set_state(self, item, state):
        if state != item.state:
            item.updated_at = self.now
            item.closed_at = self.now if state == "closed" else None

    def open_pull(self, author, branch, base, title, body, draft):
        if branch not in self.tips or base not in self.tips:
            raise invalid("head or base is not a branch", "invalid")
        if any(item.branch == branch and not item.fork for item in self.open_pulls()):
            raise invalid(f"A pull request already exists for {self.owner}:{branch}.")
        if draft and not self.drafts:
            raise invalid("Draft pull requests are not supported in this repository.")
        if self.contains(self.tips[base], self.tips[branch]):
            raise invalid(f"No commits between {base} and {branch}")
        item = self.add(author, title, body, branch=branch, base=base, draft=draft)
        self.move_head(item, self.tips[branch])
        return item

    def open_pulls(self):
        return [item for item in self.items.values() if item.branch and not item.closed_at]

    def move_head(self, item, commit):
        item.head, item.updated_at = commit, self.now
        self.git("update-ref", f"refs/pull/{item.number}/head", commit)

    def contains(self, base, head):
        return self.git("merge-base", "--is-ancestor", head, base, check=False) is not None

    def diff_lines(self, item, commit, path):
        """The lines of `path` at `commit` that the pull request's diff shows."""
        patch = self.git("diff", f"{self.tips[item.base]}...{commit}", "--", path)
        hunks = re.findall(r"^@@ \S+ \+(\d+)(?:,(\d+))? @@", patch, re.MULTILINE)
        return {int(start) + offset for start, size in hunks for offset in range(int(size or 1))}

    def merged_tree(self, item):
        """None for a conflict."""
        pair = (self.tips[item.base], item.head)
        if pair not in self._trials:
            self._trials[pair] = self.git("merge-tree", "--write-tree", *pair, check=False)
        return self._trials[pair]

    def merge(self, item, method):
        parents = ["-p", self.tips[item.base], *(["-p", item.head] if method == "merge" else [])]
        commit = self.git(
            "commit-tree", self.merged_tree(item), *parents, "-m", f"Merge pull request #{item.number}"
        )
        self.git("update-ref", f"refs/heads/{item.base}", commit, self.tips[item.base])
        self.tips[item.base] = commit
        self._merged(item, commit)

    def build_queue_commit(self, item):
        """As a merge queue does some time after a pull request has joined it."""
        base = self.tips[item.base]
        commit = self.git("commit-tree", self.merged_tree(item), "-p", base, "-p", item.head, "-m", "Queue")
        self.git("update-ref", f"refs/heads/gh-readonly-queue/{item.base}/pr-{item.number}-{base}", commit)
        item.queue_commits = (base, commit)
        return commit

    def workflows(self):
        """The state of each workflow file of the default branch."""
        listed = self.git("ls-tree", "--name-only", self.default_branch, ".github/workflows/", check=False)
        return {path: self.workflow_states.get(path, "active") for path in (listed or "").split()}

    def after_push(self):
        before = self.tips
        listed = self.git("for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", "refs/heads")
        self.tips = dict(line.split() for line in listed.splitlines())
        if self.tips and self.default_branch not in self.tips:
            self.default_branch = next(iter(self.tips))
            self.git("symbolic-ref", "HEAD", f"refs/heads/{self.default_branch}")
        for item in self.open_pulls():
            tip = item.head if item.fork else self.tips.get(item.branch)
            if tip and tip != item.head:
                self.move_head(item, tip)
            if self.tips[item.base] != before.get(item.base) and self.contains(
                self.tips[item.base], item.head
            ):
                self._merged(item, self.tips[item.base])
            elif tip is None:
                self.set_state(item, "closed")

    def _merged(self, item, commit):
        item.merge_commit = commit
        self.set_state(item, "closed")
        for number in _CLOSES.findall(item.body) if item.base == self.default_branch else ():
            if int(number) in self.items:
                self.set_state(self.items[int(number)], "closed")

    def add_workflow_run(self, commit, conclusion, *, workflow="CI", event="pull_request"):
        """Its id is also its check suite's."""
        run = {"id": next(self.fake.ids), "name": workflow, "event": event, "conclusion": conclusion}
        self.workflow_runs.setdefault(commit, []).append(run | {"head_sha": commit, "created_at": self.now})
        return run["id"]

    def add_check_run(self, commit, name, conclusion, log="", title=None, suite=None):
        """A job of GitHub Actions; with `conclusion` None, one that is still running. It replaces its namesake
        in the same `suite`, by default that of the commit's first workflow run, which then ends with it."""
        if suite is None:
            if not self.workflow_runs.get(commit):
                self.add_workflow_run(commit, conclusion)
            first = self.workflow_runs[commit][0]
            suite, first["conclusion"] = first["id"], conclusion
        run = {"id": next(self.fake.ids), "name": name, "conclusion": conclusion, "log": log, "title": title}
        run |= {"head_sha": commit, "started_at": self.now, "suite": suite}
        self.check_runs.setdefault(commit, {})[suite, name] = run

    def approvals(self, item):
        """The latest opinion of each writer."""
        opinions = [found for found in item.reviews if found["state"] != "COMMENTED"]
        return list(
            {
                found["author"]: found["state"] for found in opinions if self.writable_by(found["author"])
            }.values()
        )

    def rules_of(self, item):
        return {rule["type"]: rule.get("parameters", {}) for rule in self.rules.get(item.base, ())}

    def refusal(self, item, login):
        """Why the base's protection or a ruleset's approvals bar this user's merge."""
        protection = self.protection.get(item.base, {})
        needed = max(
            protection.get("approvals", 0),
            self.rules_of(item).get("pull_request", {}).get("required_approving_review_count", 0),
        )
        passed = {
            run["name"]
            for run in self.check_runs.get(item.head, {}).values()
            if run["conclusion"] == "success"
        }
        passed |= {
            name for name, found in self.statuses.get(item.head, {}).items() if found["state"] == "success"
        }
        if self.permission(login) == "admin":
            return None
        if self.approvals(item).count("APPROVED") < needed:
            return f"At least {needed} approving review is required by reviewers with write access."
        if missing := set(protection.get("checks", ())) - passed:
            return f'Required status check "{min(missing)}" is expected.'
        return "Head branch is out of date." if self.is_outdated(item) else None

    def is_outdated(self, item):
        strict = self.protection.get(item.base, {}).get("up_to_date")
        return strict and not self.contains(item.head, self.tips[item.base])
