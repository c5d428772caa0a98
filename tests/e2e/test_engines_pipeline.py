"""An issue becomes a proven pull request through each real CLI, in the sandbox, against a scripted model."""

import pytest

from support.cli import miyabi
from support.engines import CLIS, answer_step, pointed_at, shell_step
from support.model import scripted_model

pytestmark = pytest.mark.e2e

FILES = {
    "greet.py": 'def greet():\n    return "helo"\n',
    "test_greet.py": "import greet\n\n\ndef test_is_text():\n    assert isinstance(greet.greet(), str)\n",
    ".gitignore": "__pycache__/\n",
}
MEND = r"""sed -i s/helo/hello/ greet.py
printf '\n\ndef test_spelling():\n    assert greet.greet() == "hello"\n' >> test_greet.py"""
TRIAGE = {
    "type": "bug",
    "priority": "P2-Medium",
    "severity": "Sev.3-Medium",
    "complexity": "small",
    "confidence": 0.9,
}
ANSWERS = {
    "Classify issue": TRIAGE,
    "Plan the work": {"tasks": [{"id": "a", "title": "Mend the spelling"}]},
    "Review a change": {"summary": "It mends the spelling.", "remarks": []},
}


@pytest.mark.parametrize("cli", CLIS)
def test_an_issue_becomes_a_proven_pull_request(make_repo, env, cli):
    edits, asked = iter([shell_step(cli, MEND)]), []

    def script(request):
        for opening, answer in ANSWERS.items():
            if opening in request:
                asked.append(opening)
                return answer_step(cli, answer)
        return next(edits, {"text": "Mended the spelling."})

    with scripted_model(script) as model:
        table, added = pointed_at(model, cli, env)
        settings = f'{table}[checks]\ntest = "python -m pytest"\n[sandbox]\nmode = "required"\n'
        repo = make_repo(FILES | {".miyabi.toml": settings})
        body = "`greet()` in greet.py returns `helo`. It should return `hello`."
        number = miyabi(repo, "issue", "create", "--title=The greeting is misspelt", f"--body={body}").data[
            "number"
        ]
        result = miyabi(repo, "run", number, env=added).data
    assert asked == list(ANSWERS)
    assert (result["review"]["proof"], result["review"]["sandboxed"]) == ("proven", True)
    assert (result["state"], result["pullRequest"]["draft"]) == ("reviewing", False)
    assert (result["cost"]["calls"], result["cost"]["outputTokens"]) == (4, 100)
    assert 'return "hello"' in repo.git("show", f"miyabi/issue-{number}:greet.py")
    assert repo.git("status", "--porcelain") == ""
