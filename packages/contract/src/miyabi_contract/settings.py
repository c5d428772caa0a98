"""What every table of the configuration file shares. Each package defines the tables that it reads."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field

FILE_NAME = ".miyabi.toml"

Seconds = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True)
