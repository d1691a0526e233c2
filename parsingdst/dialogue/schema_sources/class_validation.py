"""Run a class's pydantic constraints and validators on incomplete arguments.

Pydantic skips model validators while a required field is absent, so an invalid pair of values would be reported only
with the last field. The class's core schema is therefore rewritten: an absent required field gets the value `UNKNOWN`,
and a validator that uses that value is skipped.
"""

from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass, fields, is_dataclass
from datetime import date, datetime, tzinfo
from functools import lru_cache, partial
from typing import Any, NoReturn

from pydantic import BaseModel, TypeAdapter, ValidationError
from pydantic_core import PydanticCustomError, PydanticKnownError, PydanticOmit, PydanticUseDefault, SchemaValidator
from pydantic_core import core_schema as core

from parsingdst.dialogue.schema_sources.bindings import ArgumentError
from parsingdst.dialogue.schema_sources.completion import Placeholder
from parsingdst.dialogue.value_types import Scalar

_CHILD_KEYS = (
    *("schema", "items_schema", "keys_schema", "values_schema", "lax_schema", "strict_schema", "json_schema"),
    *("python_schema", "arguments_schema", "steps", "choices", "fields", "definitions"),
)
_FIELD_TYPES = ("model-field", "typed-dict-field", "dataclass-field")
_MISSING_ERROR_TYPES = ("missing", "too_short", "union_tag_not_found")
_EXCEPTION_ERROR_TYPE = "validator_exception"


class _UnknownValueError(Exception):
    """A validator used a field that has no value yet."""


class _Unknown:
    """The value of an absent required field. Every operation raises `_UnknownValueError` or `TypeError`."""

    __slots__ = ()

    def _raise_error(self, *arguments: object) -> NoReturn:
        raise _UnknownValueError

    __getattr__ = __bool__ = __eq__ = __ne__ = __hash__ = __str__ = __format__ = _raise_error


UNKNOWN = _Unknown()


@dataclass
class _Run:
    """The settings of one validation. Pydantic's `context` is not used, because the class's validators would see it."""

    now: datetime | None = None
    timezone: tzinfo | None = None
    is_incomplete: bool = False
    ignores_errors: bool = False


_current_run: ContextVar[_Run] = ContextVar("current_run")


@dataclass(frozen=True)
class ClassValidator:
    """Validates arguments with a pydantic model, dataclass or `TypedDict`."""

    model_class: Any

    def find_errors(self, arguments: Any, now: datetime | None, is_incomplete: bool) -> list[ArgumentError]:
        """Return the failures that do not depend on an absent field. Without `now`, past and future are not checked."""
        try:
            self._validate_arguments(arguments, _Run(now, now.tzinfo if now else None, is_incomplete), is_relaxed=True)
        except ValidationError as error:
            errors = convert_validation_error(error)
            # A validator that reads an invalid sibling from `info.data` fails too, but is not the cause.
            is_exception = [detail["type"] == _EXCEPTION_ERROR_TYPE for detail in error.errors()]
            return [item for item, skip in zip(errors, is_exception, strict=True) if not skip] or errors
        return []

    def create_instance(self, arguments: Any, timezone: tzinfo | None) -> Any:
        """Return an instance of the class, or raise `ValidationError`."""
        return self._validate_arguments(arguments, _Run(timezone=timezone), is_relaxed=False)

    def create_partial_instance(self, arguments: Any, timezone: tzinfo | None, *, ignores_errors: bool) -> Any:
        """Return an instance whose absent required fields are None. `ignores_errors` skips failing validators."""
        run = _Run(timezone=timezone, is_incomplete=ignores_errors, ignores_errors=ignores_errors)
        return _remove_unknown_values(self._validate_arguments(arguments, run, is_relaxed=True))

    def _validate_arguments(self, arguments: Any, run: _Run, *, is_relaxed: bool) -> Any:
        validator = _build_validator(self.model_class, is_relaxed)
        with _current_run.set(run):
            return validator.validate_python(arguments, strict=False, by_alias=True, by_name=True)


def convert_validation_error(error: ValidationError) -> list[ArgumentError]:
    """Return the failures in `error`, without their inputs. A failure without a `url` is a validator's own type."""
    return [
        ArgumentError(
            detail["loc"],
            detail["msg"].removeprefix("Value error, ").removeprefix("Assertion failed, "),
            is_missing=detail["type"] in _MISSING_ERROR_TYPES,
            reads_siblings=detail["type"] in ("value_error", "assertion_error") or "url" not in detail,
        )
        for detail in error.errors()
    ]


@lru_cache(maxsize=1024)
def _build_validator(model_class: Any, is_relaxed: bool) -> SchemaValidator:
    schema = _rewrite_schema(TypeAdapter(model_class).core_schema, is_relaxed)
    return SchemaValidator(schema, _use_prebuilt=False)  # a prebuilt validator would ignore the rewritten fields


def _rewrite_schema(schema: Any, is_relaxed: bool) -> Any:
    if isinstance(schema, list | tuple):
        return type(schema)(_rewrite_schema(item, is_relaxed) for item in schema)
    if not isinstance(schema, dict):
        return schema
    schema = dict(schema)
    for key in schema.keys() & _CHILD_KEYS:
        if key in ("fields", "choices") and isinstance(schema[key], dict):
            schema[key] = {name: _rewrite_schema(child, is_relaxed) for name, child in schema[key].items()}
        else:
            schema[key] = _rewrite_schema(schema[key], is_relaxed)
    reference = schema.pop("ref", None)
    if schema.get("type") in ("date", "datetime"):
        schema = _bind_clock(schema)
    elif is_relaxed:
        schema = _relax_schema(schema)
    return schema | {"ref": reference} if reference else schema


def _bind_clock(schema: dict[str, Any]) -> Any:
    """Compare with the time of the turn instead of the system clock, and give an aware timestamp its time zone."""
    rewritten: Any = schema
    direction = schema.pop("now_op", None)
    if schema.get("tz_constraint") == "aware":
        rewritten = core.no_info_before_validator_function(_attach_timezone, rewritten)
    return (
        core.no_info_after_validator_function(partial(_check_tense, direction), rewritten) if direction else rewritten
    )


def _attach_timezone(argument: Any) -> Any:
    timestamp = datetime.fromisoformat(argument) if isinstance(argument, str) else argument
    if not isinstance(timestamp, datetime) or timestamp.tzinfo:
        return timestamp
    timezone = _current_run.get().timezone
    return timestamp.replace(tzinfo=timezone) if timezone else timestamp.astimezone()


def _check_tense(direction: str, value: date) -> date:
    if now := _current_run.get().now:
        is_timestamp = isinstance(value, datetime)
        local_value = value.replace(tzinfo=None) if isinstance(value, datetime) else value
        limit = now.replace(tzinfo=None) if is_timestamp else now.date()
        if not (local_value < limit if direction == "past" else local_value > limit):
            raise PydanticKnownError(f"{'datetime' if is_timestamp else 'date'}_{direction}")  # type: ignore[arg-type]
    return value


def _relax_schema(schema: dict[str, Any]) -> Any:
    kind = schema.get("type", "")
    if kind in _FIELD_TYPES:
        inner = schema["schema"]
        if inner["type"] == "default":
            inner = inner | {"schema": core.no_info_wrap_validator_function(_skip_placeholder, inner["schema"])}
            if inner.get("default_factory_takes_data"):
                factory = partial(_call_default_factory, inner["default_factory"])
                inner |= {"default_factory": factory, "validate_default": False}
            return schema | {"schema": inner}
        inner = core.no_info_wrap_validator_function(_skip_placeholder, inner)
        if not schema.get("required", True):
            return schema | {"schema": inner}
        inner = core.with_default_schema(inner, default_factory=_create_unknown_value, validate_default=False)
        return schema | {"schema": inner} | ({"required": False} if "required" in schema else {})
    if kind.startswith("function-"):
        function = schema["function"]
        return schema | {"function": function | {"function": partial(_call_validator, kind, function["function"])}}
    if kind in ("list", "set", "frozenset", "tuple"):
        schema.pop("min_length", None)  # a short list is incomplete, not invalid
    if kind in ("model", "dataclass"):
        schema.pop("custom_init", None)  # it would call the class's own validator
        if schema.pop("post_init", None):
            return core.no_info_after_validator_function(
                partial(_call_validator, "function-after", _run_post_init), schema
            )
    return schema


def _create_unknown_value() -> _Unknown:
    _current_run.get().is_incomplete = True
    return UNKNOWN


def _call_default_factory(factory: Callable[[Any], Any], other_fields: Any) -> Any:
    try:
        return factory(other_fields)
    except Exception:  # it needs a field that is absent; if not, `create_instance` raises the error
        return UNKNOWN


def _skip_placeholder(value: Any, handler: Callable[[Any], Any]) -> Any:
    return value if isinstance(value, Placeholder) else handler(value)


def _run_post_init(instance: Any) -> Any:
    if isinstance(instance, BaseModel):
        instance.model_post_init(None)
    else:
        instance.__post_init__()
    return instance


def _call_validator(kind: str, function: Callable[..., Any], value: Any, *arguments: Any) -> Any:
    """Call a validator `function`, and skip it if it fails for lack of another field."""
    run = _current_run.get()
    try:
        return function(value, *arguments)
    except PydanticOmit, PydanticUseDefault:
        raise
    except ValueError, AssertionError:
        if not run.ignores_errors:
            raise
    except _UnknownValueError:
        pass
    except Exception as error:
        reads_other_fields = bool(arguments) or not isinstance(value, Scalar)
        if not run.ignores_errors and not (run.is_incomplete and reads_other_fields):
            context = {"exception": f"{type(error).__name__}: {error}"}
            raise PydanticCustomError(_EXCEPTION_ERROR_TYPE, "a validator raised {exception}", context) from error
    return arguments[0](value) if kind == "function-wrap" else value


def _remove_unknown_values(value: Any) -> Any:
    """Replace `UNKNOWN` by None in the attributes of `value`, and delete it from dictionaries."""
    if value is UNKNOWN:
        return value
    if isinstance(value, BaseModel) or (is_dataclass(value) and not isinstance(value, type)):
        names = list(vars(value)) if isinstance(value, BaseModel) else [field.name for field in fields(value)]
        for name in names:
            if _remove_unknown_values(getattr(value, name, None)) is UNKNOWN:
                object.__setattr__(value, name, None)
    elif isinstance(value, dict):
        for key in [key for key, item in value.items() if _remove_unknown_values(item) is UNKNOWN]:
            del value[key]
    elif isinstance(value, list | tuple):
        for item in value:
            _remove_unknown_values(item)
    return value
