"""Many issues whose pull requests wait for a person, copied from one real run since running each would take long."""

import json
import subprocess

from miyabi_agents.records.record import Record
from miyabi_agents.views import status
from miyabi_github.labels import TRIGGER


class Backlog:
    """`pulls` has each issue's pull request, whose commit adds `notes/N.txt`."""

    def __init__(self, shop):
        self._shop, self._git = shop, shop.hub.clone()
        number = shop.issue(approved=True)
        self.pulls = {number: shop.forge.pull_request(shop("run", number).data["pullRequest"]["number"])}
        self._issue = shop.forge.issue(number)
        self._record = shop.hub.show(f"refs/miyabi/issues/{number}", "record.json")

    def grow_to(self, size):
        forge, like, first = self._shop.forge, self._issue, next(iter(self.pulls.values()))
        numbers = [
            forge.create_issue(like.title, like.body, [*like.labels, TRIGGER]).number
            for _ in range(size - len(self.pulls))
        ]
        base = json.loads(self._record)["published"]["base"]
        self._push(
            {f"heads/miyabi/issue-{n}": (f"notes/{n}.txt", "Note\n", f"from {base}\n") for n in numbers}
        )
        records = {}
        for number in numbers:
            body = first.body.replace(f"#{like.number}", f"#{number}")
            pull = self.pulls[number] = forge.create_pull_request(
                branch=f"miyabi/issue-{number}", base=first.base, title=first.title, body=body, draft=False
            )
            record = json.loads(self._record.replace(first.head, pull.head)) | {"issue": number}
            record["pull"] |= {"number": pull.number, "url": pull.url}
            text = status.status_comment(Record.migrated(record))
            record |= {
                "comment": forge.create_comment(number, text).id,
                "commentDigest": status._digest(text),
            }
            records[f"miyabi/issues/{number}"] = (
                "record.json",
                json.dumps(record),
                f"from {pull.head}\ndeleteall\n",
            )
        self._push(records)

    def _push(self, commits):
        stream = "".join(
            f"commit refs/seed/{ref}\ncommitter Seed <seed@example.invalid> 0 +0000\ndata 5\nSeed\n{start}"
            f"M 100644 inline {path}\ndata {len(text.encode())}\n{text}\n"
            for ref, (path, text, start) in commits.items()
        )
        git = self._git
        subprocess.run(
            ["git", "fast-import", "--quiet"], input=stream.encode(), cwd=git.path, env=git.env, check=True
        )
        git.git("push", "--quiet", self._shop.hub.url, *(f"refs/seed/{ref}:refs/{ref}" for ref in commits))
        for ref in commits:
            git.git("update-ref", "-d", f"refs/seed/{ref}")
