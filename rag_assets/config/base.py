"""What all settings share: the base class and the kinds of value."""

import re
from datetime import timedelta
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    PlainSerializer,
    model_validator,
)

NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,62}")
SECONDS = {"s": 1, "m": 60, "h": 3600, "d": 86400}


def check_name(name: str) -> str:
    """Names become partition keys and parts of URIs, so the alphabet is narrow."""
    if not NAME.fullmatch(name):
        raise ValueError(f"{name!r} is not a valid name: use up to 63 letters, digits, '_' and '-'")
    return name


def _duration(value: object) -> object:
    if not isinstance(value, str):
        return value
    if not (match := re.fullmatch(r"(\d+(?:\.\d+)?) ?([smhd]?)", value.strip().lower())):
        raise ValueError(f"{value!r} is not a duration: write it like 30s, 15m, 2h or 1d")
    return float(match[1]) * SECONDS[match[2] or "s"]


def listed(value: object) -> object:
    return value if isinstance(value, list | tuple) else [value]


Name = Annotated[str, AfterValidator(check_name)]
Duration = Annotated[timedelta, BeforeValidator(_duration), PlainSerializer(timedelta.total_seconds, float)]
Strings = Annotated[list[str], BeforeValidator(listed)]


class Settings(BaseModel):
    # Validators are built on first use, which keeps a sync with nothing to do quick.
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, defer_build=True, hide_input_in_errors=True
    )

    @model_validator(mode="before")
    @classmethod
    def _drop_blank_keys(cls, given: Any) -> Any:
        return (
            {key: value for key, value in given.items() if value is not None}
            if isinstance(given, dict)
            else given
        )
