"""The base of every value that leaves the program as JSON."""

from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer, WithJsonSchema
from pydantic.alias_generators import to_camel


class Model(BaseModel):
    """Immutable, snake_case in Python and camelCase on the wire."""

    model_config = ConfigDict(
        alias_generator=to_camel,
        validate_by_name=True,
        serialize_by_alias=True,
        frozen=True,
        # Most runs use few models; building the rest at import would double the start-up time.
        defer_build=True,
        json_schema_serialization_defaults_required=True,
    )

    def but(self, **changes: Any) -> Self:
        return self.model_copy(update=changes)


def omitted() -> Any:
    """The default of an optional field that is left out of the JSON while it is None."""
    return Field(default=None, exclude_if=lambda value: value is None)


def iso(moment: datetime) -> str:
    return moment.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


Timestamp = Annotated[
    datetime,
    PlainSerializer(iso, when_used="json"),
    WithJsonSchema({"type": "string", "format": "date-time"}),
]
