"""A scripted team that builds a landing page, with a failure, a phase and a doubt."""

import json
from dataclasses import replace

from tests.scripted import Say

GOAL = "Build me a landing page for my SaaS product"
STUDY, BRAND, LAYOUT = "Study competitors", "Create brand identity", "Design page structure"
NAVIGATION, COPY, BUILD = "Add navigation", "Write copy", "Build the site"


def _task(title, assignee, *needs, **fields):
    return {
        "title": title,
        "description": f"{title}.",
        "assignee": assignee,
        "dependsOn": needs,
    } | fields


PLANS = {
    None: [
        _task(STUDY, "researcher"),
        _task(BRAND, "writer", STUDY),
        _task(LAYOUT, "coder", STUDY, writes=["src/Layout.tsx"]),
        _task(NAVIGATION, "coder", STUDY, writes=["src/Layout.tsx"]),
        _task(COPY, "writer", STUDY, writes=["content/home.md"]),
        _task(BUILD, "coder", BRAND, LAYOUT, NAVIGATION, COPY, type="phase"),
    ],
    BRAND: [
        _task("Choose colours", "writer", writes=["src/colors.css"], produces=["src/colors.css"]),
        _task("Define typography", "writer", "Choose colours", writes=["src/type.css"]),
    ],
    BUILD: [
        _task("Assemble the page", "coder"),
        _task("Proofread", "reviewer", "Assemble the page"),
    ],
}
FILES = {
    "Choose colours": {"src/colors.css": ":root {\n  --accent: #5865e8;\n}\n"},
    "Define typography": {"src/type.css": "h1 { font-family: serif; }\n"},
    LAYOUT: {"src/Layout.tsx": "export const Layout = () => <main />;\n"},
    NAVIGATION: {"src/Layout.tsx": "export const Layout = () => <><nav /><main /></>;\n"},
    COPY: {"content/home.md": "# Ship sooner\n", "content/faq.md": "# Questions\n"},
}
WORDS = {
    STUDY: "Three rivals lead with price, and none shows the product above the fold.",
    "Define typography": "Pairing a serif for headings with a quiet sans for text",
    LAYOUT: "Hero, proof, pricing and questions, in that order",
    COPY: "## Ship sooner\n\nOne place to **plan, build and release**.\n\n"
    "- No set-up\n- Cancel at any time",
}
ANSWER = "## The landing page is ready\n\nStart at `src/Layout.tsx`."


def script(holds=None, chunk_delay=0):
    """`holds` has an event for each task whose answer should wait, by title."""

    def answer(call):
        say = _answer(call)
        held = None if say.tools or call.role != "work" else (holds or {}).get(call.task)
        if held:
            say = replace(say, text=say.text.rpartition("\n")[0])
        return replace(
            say, hold=held, chunk_delay=chunk_delay, input_tokens=1900, output_tokens=310
        )

    return answer


def _answer(call):
    if call.role in ("plan", "expand"):
        return Say(json.dumps(PLANS[call.task]))
    if call.role == "synthesize":
        return Say(ANSWER)
    if call.task == BRAND:
        return Say("TASK_FAILED: Colours and type are too much for one pass.")
    if call.task in FILES and call.messages[-1]["role"] != "tool":
        files = FILES[call.task].items()
        return Say(tools=[("file_write", {"path": path, "content": text}) for path, text in files])
    rating = "LOW" if call.task == COPY else "HIGH"
    return Say(f"{WORDS.get(call.task, 'That is done.')}\nCONFIDENCE: {rating}")
