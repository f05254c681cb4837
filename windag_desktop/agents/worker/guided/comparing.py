"""Compares offers: the model costs each by itself, and code does the sums and the ranking."""

import re

from windag_desktop.agents.prompting import paragraphs
from windag_desktop.agents.quotes import is_quoted_from
from windag_desktop.agents.status_lines import WorkerAnswer
from windag_desktop.agents.worker.claims import figures
from windag_desktop.agents.worker.guided import arithmetic
from windag_desktop.agents.worker.guided.asking import list_of, text_of, words
from windag_desktop.agents.worker.guided.guide import Guide, doubted
from windag_desktop.errors import Refusal
from windag_desktop.skills.matching import terms

_MOST_OFFERS = 8
_MOST_NEEDS = 2
_DIVIDED = re.compile(r"/ *(?! |(100|1000|12)\b)")


async def compare(guide: Guide) -> WorkerAnswer | None:
    """None if there are not several offers to be seen."""
    found = guide.found
    if not (found.excerpts or guide.background) or any(e.is_table for e in found.excerpts[:1]):
        return None
    asker = guide.about(found.shown())
    said = await asker.fields(words("offers"), offers=list_of(text_of(60), _MOST_OFFERS))
    names = (name.strip() for name in said["offers"] if any(terms(name)))
    offers = [name for name in dict.fromkeys(names) if is_quoted_from(name, asker.material)]
    if len(offers) < 2:
        return None
    said = await guide.about("").like("needs", needs=list_of(text_of(60), _MOST_NEEDS))
    spoken_of = (need for need in said["needs"] if _starts(need) & _starts(guide.task))
    needs = [need for need in spoken_of if await asker.sort("need", need) == "feature"]
    lacks = {offer: await _unmet(guide, offer, needs) for offer in offers}
    doubts = []
    if all(lacks.values()):
        doubts.append(f"No offer seems to have this: {lacks[offers[0]]}.")
        lacks = dict.fromkeys(offers, "")
    costs: dict[str, tuple[float, str]] = {}
    for offer in (offer for offer in offers if not lacks[offer]):
        formula, left_out = await _formula(guide, offer, offers)
        try:
            costs[offer] = arithmetic.evaluate(formula), formula
        except Refusal as refusal:
            doubts.append(f"{offer} could not be costed: {refusal}")
        if _DIVIDED.search(formula):
            doubts.append(f"The price of {offer} was divided, which few offers allow.")
        if left_out:
            doubts.append(f"The cost of {offer} leaves out one of its charges.")
    if not costs:
        return doubted("No offer could be costed.", " ".join(doubts))
    ranked = sorted(costs.items(), key=lambda pair: pair[1])
    lines = [f"- {name}: {formula} = {arithmetic.spelt(cost)}" for name, (cost, formula) in ranked]
    lines += (f"- {name} is ruled out. It lacks: {need}" for name, need in lacks.items() if need)
    cheapest, (least, _) = ranked[0]
    result = f"The lowest cost is that of {cheapest}: {arithmetic.spelt(least)}."
    lead = await guide.stated(result)
    text = paragraphs(lead if is_quoted_from(cheapest, lead) else result, "\n".join(lines))
    return doubted(text, " ".join(doubts)) if doubts else WorkerAnswer(text)


def _starts(text: str) -> set[str]:
    """The first letters of each word, so that other forms of it match in any language."""
    return {term[:4] for term in terms(text)}


def _files_on(guide: Guide, offer: str) -> list[str]:
    return [e.path for e in guide.found.excerpts if is_quoted_from(offer, f"{e.path} {e.text}")]


async def _unmet(guide: Guide, offer: str, needs: list[str]) -> str:
    shown = guide.found.shown(_files_on(guide, offer)) or guide.background
    for need in needs:
        case = words("meets", shown=shown, offer=offer, need=need)
        if await guide.asker.sort("meets", case) == "no":
            return need
    return ""


async def _formula(guide: Guide, offer: str, offers: list[str]) -> tuple[str, bool]:
    """The sum for its cost, and whether that leaves out a charge that the model itself named."""
    found, own = guide.found, _files_on(guide, offer)
    on_any = {path for each in offers for path in _files_on(guide, each)}
    on_others = {path for each in offers if each != offer for path in _files_on(guide, each)}
    # A file that names no offer may say how much is wanted.
    asker = guide.about(found.shown([*own, *(p for p in found.matched if p not in on_any)]))
    lines = [
        line.strip()
        for excerpt in found.excerpts
        for line in excerpt.text.split("\n")
        if excerpt.path in own and (excerpt.path not in on_others or is_quoted_from(offer, line))
    ]
    question = f"The offer to cost: {offer}"
    for _ in range(2):
        said = await asker.like("cost", question, charges=text_of(300), sum=arithmetic.FORMULA)
        used = figures(f"{said['sum']} {guide.task}")
        if overlooked := [line for line in lines if figures(line) - used]:
            question = words("cost_again", offer=offer, lines="\n".join(overlooked))
        elif _DIVIDED.search(said["sum"]):
            question = words("cost_whole", offer=offer)
        else:
            break
    return said["sum"].strip(), bool(figures(said["charges"]) - used)
