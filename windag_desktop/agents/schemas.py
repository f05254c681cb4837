"""Holds a value to a task's `outputSchema`."""

import asyncio
import json
import re
from typing import Any

from windag_desktop.errors import WindagError
from windag_desktop.processes.confinement import Failure, confined

MAX_SECONDS = 10.0
# With these, a few lines of schema can take for ever to check.
_UNBOUNDED = re.compile(r'"(\$ref|\$\w+Ref|pattern|patternProperties|unevaluated\w+)":')


def record(**properties: object) -> dict[str, Any]:
    """The schema of an object that has exactly these properties, in this order."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


async def misfit(value: Any, schema: dict[str, Any]) -> str:
    """Where and how the value does not fit, if it does not."""
    if _UNBOUNDED.search(json.dumps(schema)):
        return await asyncio.to_thread(misfit_now, value, schema)
    return _misfit(value, schema)


def misfit_now(value: Any, schema: dict[str, Any]) -> str:
    """As `misfit`, but it may wait for another process."""
    if not _UNBOUNDED.search(json.dumps(schema)):
        return _misfit(value, schema)
    try:
        return confined(MAX_SECONDS, _misfit, value, schema)
    except Failure as reason:
        raise WindagError(f'"outputSchema" cannot be checked: {reason}') from None


def _misfit(value: Any, schema: dict[str, Any]) -> str:
    import jsonschema
    import referencing

    # An empty registry keeps a "$ref" in somebody's plan from fetching a URL.
    checker = jsonschema.validators.validator_for(schema)(schema, registry=referencing.Registry())
    try:
        error = jsonschema.exceptions.best_match(checker.iter_errors(value))
    except referencing.exceptions.Unresolvable as lost:
        raise WindagError(f"it refers to {lost.ref}, which is not in it.") from None
    return f"At {error.json_path}: {error.message}." if error else ""
