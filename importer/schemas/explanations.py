"""A schema's errors in plain words, each pointing at the value at fault."""

from collections.abc import Iterable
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
    faults: list[Fault] = []
    misspelt: set[str] = set()
    # An unknown field comes first: when it is a misspelling, that the right one is missing is no news.
    for error in sorted(errors, key=lambda error: error.validator != "additionalProperties"):
        here = pointer(*error.absolute_path)
        schema: Any = error.schema
        value: Any = error.instance
        subject, fields = schema.get("title", "this"), schema.get("properties", {})
        if error.validator == "additionalProperties":
            for name in (name for name in value if name not in fields):
                if hint := schema.get("x-hints", {}).get(name):
                    advice = f"; {hint}"
                elif advice := did_you_mean(name, [field for field in fields if field not in value]):
                    misspelt.add(here)
                faults.append(
                    Fault("schema", f"unknown field {quote(name)} in {subject}{advice}", here + pointer(name))
                )
        elif here not in misspelt or error.validator not in ("required", "anyOf", "dependentRequired"):
            faults.append(Fault(*_code_and_message(error, schema, value), here))
    return list({(fault.path, fault.message): fault for fault in faults}.values())


def _code_and_message(error: ValidationError, schema: Any, value: Any) -> tuple[str, str]:
    subject = schema.get("title", "this")
    if "x-needs" in schema and error.validator in ("anyOf", "required"):
        return "schema", f"{subject} needs {schema['x-needs']}"
    if "x-expects" in schema:
        return "schema", f"expected {schema['x-expects']}, not {_shown(value)}"
    if error.validator == "maxLength":
        return "limit", f"this text has {len(value):,} characters, and the limit is {error.validator_value:,}"
    return "schema", _message(error, subject, error.validator_value, value)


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
