"""The `skills` command."""

from argparse import Namespace
from pathlib import Path

from windag_desktop.cli import printing
from windag_desktop.errors import WindagError
from windag_desktop.skills import embedding
from windag_desktop.skills.library import Library, library_of

_DESCRIPTION_SHOWN = 90


def skills(arguments: Namespace) -> None:
    library = library_of(arguments.skills, arguments.workspace or Path.cwd())
    printing.warn(library.warnings)
    if arguments.queries:
        _rank(library, arguments.queries, as_json=arguments.json)
    elif arguments.json:
        printing.show_json(
            [
                {"name": s.name, "description": s.description, "folder": str(s.folder)}
                for s in library.all
            ]
        )
    else:
        width = max((len(skill.name) for skill in library.all), default=0)
        for skill in library.all:
            printing.show(f"{skill.name:{width}}  {skill.description[:_DESCRIPTION_SHOWN]}")


def _rank(library: Library, queries: list[str], *, as_json: bool) -> None:
    if not embedding.is_downloaded():
        printing.note("Downloading the embedding model…")
        try:
            embedding.download()
        except WindagError as error:
            printing.warn([f"{error} Skills are ranked by their words alone."])
    ranked = [
        (query, [(s.name, round(score, 4)) for s, score in library.rank(query)])
        for query in queries
    ]
    if as_json:
        printing.show_json(
            [
                {
                    "query": query,
                    "matches": [{"name": name, "score": score} for name, score in matches],
                }
                for query, matches in ranked
            ]
        )
        return
    for query, matches in ranked:
        printing.show("\n".join([query, *(f"  {score:.2f}  {name}" for name, score in matches)]))
