"""When a workflow's file says that it runs."""

import pytest

from miyabi_github.workflows import read_workflows
from miyabi_process import Git

JOBS = "jobs: {test: {steps: [{uses: actions/checkout@v5}]}}"


def read(make_repo, *texts):
    repo = make_repo({f".github/workflows/{index}.yml": text for index, text in enumerate(texts)})
    return list(read_workflows(Git(repo.path, repo.env), "HEAD"))


@pytest.mark.parametrize(
    ("on", "pull_request", "push"),
    [
        ("push", False, True),
        ("[push, pull_request]", True, True),
        ("{pull_request: , schedule: [{cron: '0 0 * * *'}]}", True, False),
        ("{pull_request: {types: [closed]}, push: {tags: ['v*']}}", False, False),
        ("{pull_request: {branches: 'release/**'}, push: {branches: ['*'], tags: ['v*']}}", True, False),
        ("{pull_request: {branches: ['release/v[0-9]+.x?']}, push: {branches-ignore: [main]}}", True, True),
        ("{pull_request: {branches: ['**', '!release/**']}, push: {branches: ['+']}}", False, False),
        ("{pull_request: {paths: ['**/*.py', '!src/**']}, push: {paths: ['**/README.md']}}", False, True),
        ("{pull_request: {paths-ignore: ['**.md']}, push: {paths-ignore: ['*.md', 'src/*']}}", True, False),
    ],
)
def test_filters(make_repo, on, pull_request, push):
    [workflow], changed = read(make_repo, f"on: {on}\n{JOBS}"), ["src/app.py", "README.md"]
    assert workflow.runs_on_pull_request("release/v10.x", changed) is pull_request
    assert workflow.runs_on_push("release/v10.x", changed) is push


def test_only_a_valid_workflow_that_gets_the_change_s_code_is_ci(make_repo):
    found = read(
        make_repo,
        f"on: push\n{JOBS}",
        "on: push\njobs: {call: {uses: org/shared/.github/workflows/test.yml@v1}}",
        "on: pull_request\njobs: {label: {steps: [{uses: actions/labeler@v5}]}}",
        f"on: pull_request_target\n{JOBS}",
        *("on: [", "- a list", "on: push", "on: push\njobs: {a: b}"),
    )
    assert [workflow.is_ci for workflow in found] == [True, True, False, False]
