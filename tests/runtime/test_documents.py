"""Documents in runs: maps, attachments, pictures for models that see, and texts of any size."""

import base64
import io
import json
import re
import sys
from pathlib import Path

import pytest
from PIL import Image

from tests.documents.samples import pdf, picture, word, workbook
from tests.runtime.words import in_one_loop, statuses, task, turns, use
from tests.scripted import Say
from tests.workspace.folders import make
from windag_desktop import storage
from windag_desktop.documents import reading, seeing
from windag_desktop.models.settings import Endpoint
from windag_desktop.runtime import history

pytestmark = in_one_loop

SCAN = pdf("Cover", picture("Total 12"))


@pytest.fixture(autouse=True)
def without_ocr(monkeypatch):
    monkeypatch.setattr(seeing, "has_ocr", lambda: False)


def pictures_in(call):
    """The size of each picture in a request, in any provider's format."""
    found = re.findall(r'(?:base64,|"data": "|"images": \[")(iVBOR[^"]+)', json.dumps(call.body))
    return [Image.open(io.BytesIO(base64.b64decode(each))).size for each in found]


def stored_pictures():
    return [file for file in storage.folder("data", "pictures").iterdir() if file.is_file()]


@pytest.mark.parametrize("name", ["openai/gpt-4o", "anthropic/claude-sonnet-4-5", "ollama_chat/x"])
async def test_a_picture_goes_to_a_model_that_sees_in_its_providers_format(stage, name):
    make(stage.folder, {"a.bmp": picture(size=(3136, 400), kind="BMP")})
    stage.script(work=turns(use("file_read", path="a.bmp"), "Seen."))
    stage.models.settings.seeing_models = {"ollama_chat/x": True}
    url = stage.server.url if name.startswith("openai") else stage.server.url.removesuffix("/v1")
    result = await stage.run([task("A")], model=name, base_url=url)
    assert result.success and list(map(pictures_in, stage.calls())) == [[], [(1568, 200)]]


async def test_a_picture_is_stored_once_and_goes_with_its_last_run(stage, tmp_path):
    (scan := tmp_path / "scan.pdf").write_bytes(SCAN)
    options = {"attach": [scan], "model": "openai/gpt-4o"}
    runs = [await stage.run([task("A"), task("B")], **options) for _ in range(2)]
    assert [len(pictures_in(call)) for call in stage.calls()] == [1] * 4
    assert b"iVBOR" not in (storage.folder("data") / "journal.sqlite3").read_bytes()
    for run in runs:
        assert len(stored_pictures()) == 1
        await history.delete(run.run_id)
    assert not stored_pictures()


async def test_a_model_that_cannot_see_gets_no_picture_and_the_person_is_told(stage, tmp_path):
    (scan := tmp_path / "scan.pdf").write_bytes(SCAN)
    result = await stage.run([task("A")], attach=[scan])
    assert "Cover" in stage.calls()[0].prompt and not pictures_in(stage.calls()[0])
    assert "scan.pdf were not read" in result.warnings[0] and "[ocr]" in result.warnings[0]


@pytest.mark.parametrize(("model", "shown"), [("openai/gpt-4o", 1), ("openai/scripted", 0)])
async def test_a_picture_from_an_mcp_tool_is_passed_on(stage, tmp_path, model, shown):
    (file := tmp_path / "a.png").write_bytes(picture())
    program = str(Path(__file__).parents[1] / "tools/mcp_server.py")
    server = {"command": sys.executable, "args": [program], "env": {"PICTURE": str(file)}}
    stage.script(work=turns(use("camera__photo"), "Seen."))
    plan = {"mcpServers": {"camera": server}, "tasks": [task("A")]}
    await stage.run(plan, model=model, allow="shell")
    last = stage.calls()[-1]
    assert len(pictures_in(last)) == shown and ("cannot see" in last.prompt) == (not shown)


async def test_a_map_reads_every_kind_and_fails_only_what_cannot_be_read(stage):
    files = {"a.docx": word("In Word"), "b.xlsx": workbook(S=[["In Excel"]]), "c.PDF": SCAN}
    files |= {"d.html": "<p>In HTML</p>", "e.png": picture(), "~$a.docx": b"\0"}
    make(stage.folder, files)
    result = await stage.run([task("Each", over={"files": "*.{docx,xlsx,pdf,html,png}"})])
    assert [s for t, s in statuses(result).items() if ":" in t] == [*["completed"] * 4, "failed"]
    prompts = "".join(call.prompt for call in stage.calls())
    assert all(part in prompts for part in ("In Word", "In Excel", "Cover", "\nIn HTML"))
    assert "page 2 of c.PDF" in result.warnings[0] and "e.png is a scan" in result.error


async def test_a_workbooks_rows_are_mapped_and_saved_as_a_workbook(stage):
    make(stage.folder, {"in.xlsx": workbook(Old=[["x"]], New=[["zip", "n"], [(420, "00000"), 2]])})
    stage.script(work="=SUM(1)")
    plan = [task("Say", over={"rows": "in.xlsx", "sheet": "New"}, saveAs="out.xlsx")]
    for _ in range(2):  # What we wrote can be written again.
        assert (await stage.run(plan, allow="write")).success
    saved = reading.sheets_of("out.xlsx", (stage.folder / "out.xlsx").read_bytes())
    assert saved[0].rows == [(1, ["zip", "n", "Say"]), (2, ["00420", "2", "=SUM(1)"])]
    refused = await stage.run([task("Say", saveAs="in.xlsx")], allow="write")
    assert "another program" in refused.error


async def test_text_that_a_command_names_docx_is_not_what_was_to_be_produced(stage):
    plan = [task("A", command="echo Text > a.docx", produces="a.docx")]
    assert "did not produce a.docx" in (await stage.run(plan, allow="shell")).error


def noting(call):
    """Quotes the one fact, after first making up a quote; and has nothing on the other parts."""
    if "the vault code is 7741" not in call.prompt:
        return "Nothing here."
    false = "" if "does not say" in call.prompt else '\n"the gate is open on every Sunday"'
    return f'It says "Note that the vault code is 7741".{false}'


@pytest.fixture
def long_report(stage):
    pages = [f"Routine words for page {number}, to fill it." * 2 for number in range(1, 401)]
    pages[298] = "Note that the vault code is 7741."
    make(stage.folder, {"long.pdf": pdf(*pages)})
    endpoint = Endpoint(url=stage.server.url, context_tokens=4_000)
    stage.models.settings.endpoints = {"openai/scripted": [endpoint]}


async def test_all_of_a_long_item_is_read_in_parts_and_its_quotes_are_checked(stage, long_report):
    stage.script(summarize=noting)
    assert (await stage.run([task("Find the code", over={"files": "*.pdf"})])).success
    read = "".join(call.prompt for call in stage.calls(role="summarize"))
    assert all(f"[Page {number}]" in read for number in range(1, 401))
    told = stage.calls()[0].prompt
    first, last = map(int, re.search(r"\[From page (\d+) to page (\d+)\] It says", told).groups())
    assert first <= 299 <= last and "Sunday" not in told and "Nothing here" not in told


async def test_an_agent_has_a_long_file_read_in_parts_and_a_pause_repeats_none(stage, long_report):
    scans = [("file_scan", {"path": "long.pdf", "question": each}) for each in ("Code?", "Key?")]
    stage.script(work=turns(Say(tools=scans), "7741"), scan=noting)
    assert (await stage.run([task("A")], token_budget=150)).status == "paused"
    assert (await stage.resume(token_budget=10_000)).success
    asked = [call.prompt for call in stage.calls(role="scan")]
    assert len(asked) == len(set(asked)) and stage.calls()[-1].prompt.count("code is 7741") == 2
