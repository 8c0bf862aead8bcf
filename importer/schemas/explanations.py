"""A schema's errors in plain words, each pointing at the value at fault."""

from collections.abc import Iterable, Iterator
from typing import Any

from jsonschema import ValidationError

from importer.report.problem import Fault, pointer
from importer.report.wording import did_you_mean, listing, quote

_TYPE_WORDS = {
    "string": "text",
    "integer": "a whole number",
    "number": "a number",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
}


def explain(errors: Iterable[ValidationError]) -> list[Fault]:
    faults: dict[tuple[str, str], Fault] = {}
    misspelt: set[str] = set()
    # An unknown field comes first: when it is a misspelling, that the right one is missing is no news.
    for error in sorted(errors, key=lambda error: error.validator != "additionalProperties"):
        here = pointer(*error.absolute_path)
        if error.validator in ("required", "anyOf", "dependentRequired") and here in misspelt:
            continue
        for fault in _faults(error, here):
            faults.setdefault((fault.path, fault.message), fault)
            if error.validator == "additionalProperties" and "did you mean" in fault.message:
                misspelt.add(here)
    return list(faults.values())


def _faults(error: ValidationError, here: str) -> Iterator[Fault]:
    schema: Any = error.schema
    rule: Any = error.validator_value
    value: Any = error.instance
    subject = schema.get("title", "this")
    if error.validator == "additionalProperties":
        known = [name for name in schema.get("properties", ()) if name not in value]
        for name in value:
            if name not in schema.get("properties", ()):
                hint = schema.get("x-hints", {}).get(name)
                advice = f"; {hint}" if hint else did_you_mean(name, known)
                yield Fault("schema", f"unknown field {quote(name)} in {subject}{advice}", here + pointer(name))
    elif "x-needs" in schema and error.validator in ("anyOf", "required"):
        yield Fault("schema", f"{subject} needs {schema['x-needs']}", here)
    elif "x-expects" in schema:
        yield Fault("schema", f"expected {schema['x-expects']}, not {_shown(value)}", here)
    elif error.validator == "maxLength":
        yield Fault("limit", f"this text has {len(value):,} characters, and the limit is {rule:,}", here)
    else:
        yield Fault("schema", _message(error, subject, rule, value), here)


def _message(error: ValidationError, subject: str, rule: Any, value: Any) -> str:
    match error.validator:
        case "required":
            missing = [name for name in rule if name not in value]
            strays = "".join(f"; is {quote(key)} meant to be it?" for key in value if did_you_mean(key, missing))
            return f"{subject} needs {listing(map(quote, missing))}{strays}"
        case "dependentRequired":
            name = next(name for name in rule if name in value and not set(rule[name]) <= value.keys())
            return f"{quote(name)} needs {listing(map(quote, rule[name]))} beside it"
        case "type":
            words = [_TYPE_WORDS[name] for name in ([rule] if isinstance(rule, str) else rule) if name != "null"]
            wants_name = isinstance(value, str) and "name" in error.schema.get("properties", ())  # type: ignore[union-attr]
            advice = f'; write {{"name": {quote(value)}}}' if wants_name else ""
            return f"expected {listing(words, 'or')}, not {_shown(value)}{advice}"
        case "enum":
            choices = [choice for choice in rule if isinstance(choice, str)]
            advice = did_you_mean(value, choices) if isinstance(value, str) else ""
            return f"expected {listing(map(quote, choices), 'or')}, not {_shown(value)}{advice}"
        case "minLength" | "minItems" | "minProperties" if not value:
            return "this must not be empty"
        case "maxProperties" if not rule:
            return "expected text, not an object"
        case "minimum" | "maximum":
            return f"{_shown(value)} is out of range: the {error.validator} is {rule:g}"
        case "not" if value is None:
            return "this must not be null"
    return error.message[:300]


def _shown(value: Any) -> str:
    if isinstance(value, str):
        return f"the text {quote(value)}"
    if isinstance(value, list | dict):
        return _TYPE_WORDS["array" if isinstance(value, list) else "object"]
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    return f"the number {str(value)[:40]}"
