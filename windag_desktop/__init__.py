"""WinDAG turns a goal, or a drawn graph, into tasks for LLM agents and runs them."""
