"""`[workflow]`."""

from typing import Annotated

from pydantic import Field

from miyabi_contract.settings import Section


class WorkflowConfig(Section):
    source: str | None = None
    private_source: bool = False
    runs_on: list[Annotated[str, Field(pattern=r"^[\w. -]+$")]] = []
    transcripts: bool = False
