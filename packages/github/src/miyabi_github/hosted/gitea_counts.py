"""Exact counts of open issues on Gitea."""

from collections.abc import Iterable

from miyabi_github.hosted.rest import Rest
from miyabi_github.labels import STATES
from miyabi_github.models import Overview, PullRequest, PullSummary


def overview(rest: Rest, pulls: Iterable[PullRequest]) -> Overview:
    """There is no filter for "any of these labels", so all but the commonest state label are listed."""
    repository = rest.repository()
    rest.spellings.refresh()
    spelled = rest.spellings.known(f"state:{state}" for state in STATES)
    sizes = {label["name"]: _count(rest, label["name"]) for labels in spelled.values() for label in labels}
    commonest = max(sizes, key=lambda name: sizes[name], default="")
    others = {
        raw["number"]: {label["name"] for label in raw["labels"]}
        for name, size in sizes.items()
        if size and name != commonest
        for raw in rest.items("/issues", {"state": "open", "type": "issues", "labels": name})
    }

    def having(names: set[str]) -> int:
        counted = {commonest} & names
        listed = sum(1 for labels in others.values() if labels & names and not labels & counted)
        return listed + sum(sizes[name] for name in counted)

    total = _count(rest, None)
    return Overview(
        repository=repository,
        open_issues=total,
        by_state={state: having({label["name"] for label in spelled[f"state:{state}"]}) for state in STATES},
        untracked=total - having(set(sizes)),
        pull_requests=tuple(PullSummary.model_validate(pull, from_attributes=True) for pull in pulls),
    )


def _count(rest: Rest, label: str | None) -> int:
    params = {"state": "open", "type": "issues", "limit": 1} | ({"labels": label} if label else {})
    return int(rest.check(rest.http.get(f"{rest.path}/issues", params)).headers["x-total-count"])
