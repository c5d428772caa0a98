"""Read the configuration file, and explain what is wrong with it. Each package defines the tables that it reads."""

import difflib
import tomllib
from typing import Annotated, Any, Self, TypeVar, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic_core import ErrorDetails

from miyabi_contract.errors import Code, MiyabiError
from miyabi_contract.text import decoded

FILE_NAME = ".miyabi.toml"
FORMAT = 1

Seconds = Annotated[float, Field(gt=0)]
Count = Annotated[int, Field(ge=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, strict=True, allow_inf_nan=False, defer_build=True)

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


S = TypeVar("S", bound=Section)


def parse_settings(content: bytes, model: type[S], *, partial: bool = False) -> S:
    """`partial` is for a `model` that has only some of the file's tables."""
    try:
        raw = tomllib.loads(decoded(content, strict=True))
    except UnicodeDecodeError as error:
        raise MiyabiError(
            Code.INVALID_CONFIG, f"{FILE_NAME} is not UTF-8 text: {error}", suggestion="Save it as UTF-8."
        ) from error
    except tomllib.TOMLDecodeError as error:
        raise MiyabiError(Code.INVALID_CONFIG, f"{FILE_NAME} is not valid TOML: {error}") from error
    if isinstance(stored := raw.get("format"), int) and stored > FORMAT:
        raise MiyabiError(
            Code.UNSUPPORTED_FORMAT, f"{FILE_NAME} has format {stored}; this Miyabi reads {FORMAT}"
        )
    try:
        return model.model_validate({k: v for k, v in raw.items() if not partial or k in model.model_fields})
    except ValidationError as error:
        # A misspelt key also shows up as a missing one; the misspelling is the cause.
        raise _explain(
            model, min(error.errors(), key=lambda found: found["type"] != "extra_forbidden")
        ) from error


def _explain(model: type[Section], problem: ErrorDetails) -> MiyabiError:
    path = [str(part) for part in problem["loc"]]
    key = ".".join(path)
    if problem["type"] != "extra_forbidden":
        return MiyabiError(Code.INVALID_CONFIG, f"{FILE_NAME}: `{key}`: {problem['msg']}", param=key)
    keys = setting_names(model, environment=path[1] if path[0] == "deploy" else "NAME")
    # The right name in the wrong table is a likelier slip than any near spelling.
    misplaced = [known for known in keys if known.rpartition(".")[2] == path[-1]]
    nearest = difflib.get_close_matches(key, misplaced or keys, n=1, cutoff=0)[0]
    return MiyabiError(
        Code.INVALID_CONFIG,
        f"{FILE_NAME}: unknown key `{key}`; the nearest real one is `{nearest}`",
        suggestion=f"Rename `{key}` to `{nearest}`, or remove it.",
        param=key,
    )


def setting_names(section: type[Section], environment: str = "NAME") -> list[str]:
    """Every table and key, dotted."""
    names = []
    for name, field in section.model_fields.items():
        names.append(name)
        candidates: tuple[Any, ...] = (field.annotation, *get_args(field.annotation))
        for inner in candidates:
            if isinstance(inner, type) and issubclass(inner, Section):
                prefix = f"{name}.{environment}" if get_origin(field.annotation) is dict else name
                names += [f"{prefix}.{key}" for key in setting_names(inner)]
    return names
