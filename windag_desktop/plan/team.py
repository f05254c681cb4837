"""The agents that work when the user brings none."""

from windag_desktop.plan.model import Agent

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
)
