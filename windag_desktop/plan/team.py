"""Who does the work: the team that the user brings, or ours."""

from pathlib import Path

from windag_desktop.plan.formats.files import read_one_plan, read_team_file
from windag_desktop.plan.formats.subplans import Subplans
from windag_desktop.plan.model import Agent, Plan

GENERAL_PURPOSE = Agent(
    name="general-purpose",
    description="Does any task.",
    system_prompt="You are a careful, capable assistant.",
)

BUILT_IN_TEAM = (
    Agent(
        name="researcher",
        description="Researches, finds, gathers, compares and analyses facts, data and sources.",
        system_prompt="You are a researcher. Give concrete facts, figures and examples. "
        "Say where a fact comes from when you know, and never invent a source.",
    ),
    Agent(
        name="writer",
        description="Writes, drafts, explains, summarises, translates and edits text.",
        system_prompt="You are a writer. Write clearly and briefly for the intended reader, "
        "and keep to the facts that you were given.",
    ),
    Agent(
        name="coder",
        description="Builds, implements, fixes, debugs and tests code, scripts and web pages.",
        system_prompt="You are a software engineer. Write complete, working code "
        "that follows the conventions of the code around it.",
    ),
    Agent(
        name="reviewer",
        description="Reviews, checks, verifies and critiques work for errors, gaps and risks.",
        system_prompt="You are a reviewer. Look for errors, gaps and unsupported claims, "
        "and say exactly what to change.",
    ),
    GENERAL_PURPOSE,
)


def with_team(plan: Plan, path: Path | None) -> tuple[Plan, list[str]]:
    """The plan with a team file's agents, which replace their namesakes, and any warnings.

    The file's settings and MCP servers count where the plan has none of its own.
    """
    if path is None:
        return plan, []
    team, warnings = read_team_file(path)
    agents = {agent.name.casefold(): agent for agent in (*plan.agents, *team.agents)}
    own = {name: getattr(plan.settings, name) for name in plan.settings.model_fields_set}
    return plan.replace(
        agents=tuple(agents.values()),
        inputs=team.inputs | plan.inputs,
        mcp_servers=team.mcp_servers | plan.mcp_servers,
        settings=team.settings.replace(**own),
    ), warnings


def with_subplans(plan: Plan) -> Plan:
    """The plan with the tasks, agents and servers of those that it uses, as their files are now."""
    subplans = Subplans(lambda path: read_one_plan(path)[0], whole=True)
    return subplans.with_their_teams(subplans.include(plan), GENERAL_PURPOSE)
