"""What a run will need, and who will see it, found out before anything is spent."""

import shlex
from collections.abc import Collection, Mapping

from windag_desktop.errors import Refusal
from windag_desktop.models import urls
from windag_desktop.models.calls import Model
from windag_desktop.models.client import Models
from windag_desktop.models.embedded import is_embedded
from windag_desktop.models.providers import PROVIDERS
from windag_desktop.plan.inputs import PLACEHOLDER, fill, wanted
from windag_desktop.plan.model import Plan, Source, Task, walk
from windag_desktop.runtime.options import Options, own_workspace
from windag_desktop.runtime.preparation import grants_needed
from windag_desktop.tools import grants
from windag_desktop.tools.grants import Grant
from windag_desktop.workspace.workspace import Workspace


class Inputs:
    """The values that a person has given for a plan's inputs, kept from one run to the next."""

    def __init__(self) -> None:
        self._answered: dict[str, tuple[str | None, str]] = {}
        """By input: its default at the time, and the value that the person gave."""

    def known(self, plan: Plan, given: Mapping[str, str]) -> dict[str, str]:
        """The values so far. A default that was edited since counts for more."""
        defaults = wanted(plan)
        prompts = "\n".join(agent.system_prompt for agent in plan.agents)
        names = {*defaults, *PLACEHOLDER.findall(prompts)}
        known = dict(given)
        for name, (default, value) in self._answered.items():
            if defaults.get(name) == default:
                known[name] = value
            else:
                known.pop(name, None)
        return {name: value for name, value in known.items() if name in names}

    def keep(self, plan: Plan, values: Mapping[str, str]) -> None:
        defaults = wanted(plan)
        self._answered |= {
            name: (defaults[name], values[name]) for name in defaults.keys() & values
        }


def has_inputs_to_ask(plan: Plan) -> bool:
    """An input that stands for its own braces is a model's text, and nothing to ask about."""
    return any(value != "{{" + name + "}}" for name, value in wanted(plan).items())


def needs_the_users_model(plan: Plan) -> bool:
    """Whether some task names no model, by itself or through its team."""
    if plan.agents and all(agent.model or agent.backend for agent in plan.agents):
        return False
    return any(t.needs_agent and not t.model and t.frozen is None for t in walk(plan.tasks))


async def idle_maps(
    plan: Plan, values: Mapping[str, str], workspace: Workspace
) -> list[tuple[Task, str]]:
    """The maps that nothing comes before and that no file matches, each with its pattern."""
    firsts = (task for task in plan.tasks if not task.depends_on and task.frozen is None)
    patterns = [
        (task, fill(task.over.files, values))
        for task in firsts
        if isinstance(task.over, Source) and task.over.files
    ]
    return [(task, pattern) for task, pattern in patterns if not await workspace.glob(pattern)]


def granted(options: Options) -> set[Grant]:
    """The options' grants, and those that are remembered for their workspace. It reads the disk."""
    workspace = options.folder()
    own = {Grant.WRITE} if workspace == own_workspace() else set()
    return {*options.allow, *grants.remembered(workspace), *own}


def missing_grants(
    plan: Plan, values: Mapping[str, str], given: Collection[Grant]
) -> dict[Grant, list[str]]:
    """The grants that a plan is known to lack, each with its reasons."""
    quoted = {name: shlex.quote(value) for name, value in values.items()}
    needs = grants_needed(plan).items()
    return {
        grant: [fill(r, quoted) for r in reasons] for grant, reasons in needs if grant not in given
    }


def chosen_model(models: Models, options: Options) -> Model | None:
    try:
        return models.choose(options.model, options.base_url)
    except Refusal:
        return None


def readers(models: Models, options: Options) -> list[str]:
    """Who is sent what agents read, apart from this machine."""
    settings = models.settings
    others = () if options.model else (*settings.tiers.values(), settings.fallback)
    names = filter(None, (*others, options.planner_model))
    used = [*filter(None, [chosen_model(models, options)]), *map(Model, names)]
    return list(dict.fromkeys(place for model in used for place in _places(models, model)))


def _places(models: Models, model: Model) -> list[str]:
    if is_embedded(model.name):
        return []
    provider = PROVIDERS.get(model.name.partition("/")[0])
    own = [each.url for each in models.settings.endpoints.get(model.name, ())]
    addresses = [model.base_url] if model.base_url else own
    if provider and not addresses:
        usual = provider.url if provider.self_hosted else None
        addresses = list(filter(None, [provider.url_from_environment() or usual]))
    if not addresses:
        return [provider.label if provider else f"the provider of {model.name}"]
    if provider and provider.self_hosted and not model.name.endswith("cloud"):
        addresses = [url for url in addresses if not urls.is_loopback(url)]
    return [urls.identity(url) for url in addresses]
