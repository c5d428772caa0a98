"""What is said of a change: the engine's own account of one commit, and the description of the whole."""

from typing import Self

from miyabi_contract import Model


class FileStat(Model):
    path: str
    added: int
    removed: int


class Account(Model):
    """Any part may be empty. `title` is the commit's, `replies` are by request, and `said` is all the rest.

    `left_out` are the files that the engine wrote and git ignores.
    """

    title: str = ""
    pull_title: str = ""
    description: str = ""
    template: str = ""
    replies: dict[str, str] = {}  # noqa: RUF012 - pydantic copies defaults
    said: str = ""
    left_out: tuple[str, ...] = ()

    def over(self, earlier: "Account") -> "Account":
        """A later attempt that carries on from an earlier one need not repeat itself."""
        given = {name: value for name, value in self if value}
        return earlier.but(**given | {"replies": earlier.replies | self.replies})


class Description(Model):
    """Of a whole pull request. `later` are the titles of commits that `text` does not cover."""

    title: str = ""
    text: str = ""
    template: str = ""
    later: tuple[str, ...] = ()

    def after(self, account: Account, commits: tuple[str, ...], *, first: bool) -> Self:
        return self.but(
            title=account.pull_title or (account.title if first else self.title),
            text=account.description or self.text,
            template=account.template or self.template,
            later=() if account.description else tuple(dict.fromkeys((*self.later, *commits)))[-30:],
        )
