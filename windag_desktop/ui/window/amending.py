"""Changes that the planner proposes, shown as a difference to accept or discard."""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from windag_desktop.app import wording
from windag_desktop.plan.editing import edits
from windag_desktop.plan.model import Plan, Task
from windag_desktop.runtime import proposals
from windag_desktop.runtime.host import Host
from windag_desktop.runtime.proposals import Proposal
from windag_desktop.ui.canvas.view import Canvas
from windag_desktop.ui.control.controller import Controller
from windag_desktop.ui.control.setup import Setup
from windag_desktop.ui.dialogs.wording import ask_sentence
from windag_desktop.ui.window.launching import Launcher
from windag_desktop.ui.window.notices import Notices, Offers, Topic
from windag_desktop.ui.window.preflight import Preflight


class Amender:
    """Has the planner change the plan, and shows the difference to accept or discard."""

    def __init__(
        self,
        canvas: Canvas,
        controller: Controller,
        setup: Setup,
        preflight: Preflight,
        launcher: Launcher,
        notices: Notices,
    ) -> None:
        self._canvas, self._controller, self._setup = canvas, controller, setup
        self._launcher, self._notices, self._document = launcher, notices, controller.document
        self._preflight = preflight
        self._sentence = ""
        """Kept until it has had its effect, so that a failure does not lose it."""
        self._document.changed.connect(lambda: notices.clear(Topic.PROPOSAL))

    async def amend(self) -> None:
        if not await self._launcher.edit_plan():
            return
        lead = "Say what should be different. You see the change before it is made."
        example = "Add a security review before deploy"
        sentence = await ask_sentence(
            self._canvas, "Change the plan", lead, "Propose", example, self._sentence
        )
        if sentence:
            self._sentence, plan = sentence, self._document.draft
            ask = partial(proposals.amend, plan, sentence, self._setup.options)
            await self._propose("Change the plan", plan, ask)

    async def split(self, task: Task) -> None:
        plan = self._document.draft
        await self._propose(
            "Split", plan, partial(proposals.split, plan, task, self._setup.options)
        )

    async def _propose(
        self, label: str, before: Plan, ask: Callable[[Host], Coroutine[Any, Any, Proposal]]
    ) -> None:
        if not await self._preflight.has_model():
            return
        if not (proposal := await self._launcher.attempt(partial(self._controller.consult, ask))):
            return
        if self._document.plan.tasks != before.tasks:
            self._notices.error("The plan was edited while the planner worked on it. Ask again.")
        elif not (difference := edits.difference(before, proposal.plan)):
            self._notices.remark(wording.NO_CHANGE)
        else:
            offers: Offers = {
                "Discard": lambda: None,
                "Accept": partial(self._accept, label, proposal.plan),
            }
            notice = self._notices.show(
                Topic.PROPOSAL,
                wording.proposed(difference),
                offers=offers,
                on_close=partial(self._canvas.preview, None),
            )
            self._canvas.preview(difference)
            notice.buttons[-1].setFocus()

    def _accept(self, label: str, proposed: Plan) -> None:
        self._sentence = ""
        self._document.edit(label, lambda plan: plan.replace(tasks=proposed.tasks))
