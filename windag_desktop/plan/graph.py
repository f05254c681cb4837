"""The dependency graph among sibling tasks: its waves and its cycles."""

from collections.abc import Sequence

import networkx as nx

from windag_desktop.plan.model import Task


def digraph(tasks: Sequence[Task]) -> "nx.DiGraph[str]":
    """Ids, with an edge from each dependency to its dependent. Unknown ones are left out."""
    ids = dict.fromkeys(task.id for task in tasks)
    graph: nx.DiGraph[str] = nx.DiGraph()
    graph.add_nodes_from(ids)
    graph.add_edges_from((need, t.id) for t in tasks for need in t.depends_on if need in ids)
    return graph


def wave_numbers(tasks: Sequence[Task]) -> dict[str, int]:
    """Each id's wave, counted from 0, with dependencies before their dependents."""
    generations = nx.topological_generations(digraph(tasks))
    return {task_id: number for number, ids in enumerate(generations) for task_id in ids}


def waves(tasks: Sequence[Task]) -> list[list[Task]]:
    """The topological generations, each in plan order."""
    numbers = wave_numbers(tasks)
    result: list[list[Task]] = [[] for _ in range(max(numbers.values(), default=-1) + 1)]
    for task in tasks:
        result[numbers[task.id]].append(task)
    return result


def cycle(tasks: Sequence[Task]) -> list[Task]:
    """The tasks on one cycle, in order, or none."""
    place = {task.id: number for number, task in enumerate(tasks)}
    if all(place.get(need, -1) < place[task.id] for task in tasks for need in task.depends_on):
        return []  # Most plans are written in an order that they could run in.
    graph = digraph(tasks)
    if nx.is_directed_acyclic_graph(graph):
        return []
    # Searching only a knot keeps this linear; find_cycle rescans whatever is acyclic.
    knots = (ids for ids in nx.strongly_connected_components(graph) if len(ids) > 1)
    knot = next(knots, None) or set(nx.nodes_with_selfloops(graph))
    by_id = {task.id: task for task in tasks if task.id in knot}
    edges = nx.find_cycle(graph.subgraph(knot), next(iter(by_id)))
    return [by_id[edge[0]] for edge in edges]
