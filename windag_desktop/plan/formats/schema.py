"""The JSON Schema of plan files. Run this module to write resources/plan.schema.json."""

import json
from typing import Any

from pydantic.json_schema import GenerateJsonSchema

from windag_desktop.plan.model import Plan
from windag_desktop.storage import RESOURCES, write_whole

PUBLISHED = RESOURCES / "plan.schema.json"


class _Generator(GenerateJsonSchema):
    def field_title_should_be_set(self, schema: Any) -> bool:
        return False


def plan_schema() -> dict[str, Any]:
    """Plans with their keys spelled as WinDAG writes them. It reads other spellings too."""
    schema = Plan.model_json_schema(schema_generator=_Generator)
    schema["properties"]["$schema"] = {"type": "string"}
    task = schema["$defs"]["Task"]["properties"]
    for key in "dependsOn", "runWith", "writes", "produces":
        task[key]["type"] = ["array", "string"]
    for owner, key in (task, "when"), (schema["$defs"]["Repeat"]["properties"], "until"):
        owner[key] = {"anyOf": [owner[key]["items"], owner[key]]}
    definitions = schema.pop("$defs")
    return {
        "$schema": _Generator.schema_dialect,
        "title": "WinDAG plan",
        "anyOf": [{"$ref": "#/$defs/Plan"}, {"type": "array", "items": {"$ref": "#/$defs/Task"}}],
        "$defs": {"Plan": schema, **definitions},
    }


if __name__ == "__main__":
    write_whole(PUBLISHED, json.dumps(plan_schema(), indent=2) + "\n")
