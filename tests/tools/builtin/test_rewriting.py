"""A file tool never destroys what it cannot represent or has not seen."""

import time

import pytest

from tests.tools.boxes import Box
from tests.workspace.folders import LINES, land, make
from windag_desktop.tools.context import Seen

ROWS = "".join(f"row {n:05} of the ledger\n" for n in range(3_000))


@pytest.mark.parametrize("path", ["scan", "new.pptx", "photo.dat"])
async def test_text_is_not_written_as_a_document_or_over_one(workspace, root, path):
    make(root, {"scan": b"%PDF-1.4 plain", "photo.dat": b"\xff\0"})
    box = Box(workspace)
    assert "not a text file" in await box("file_write", path=path, content="Text")
    assert box.tx.changed == ()


async def test_a_page_written_back_does_not_take_the_place_of_the_file(workspace, root):
    make(root, {"a": ROWS})
    box = Box(workspace)
    page = await box("file_read", path="a")
    assert "only a page" in await box("file_write", path="a", content=page)
    assert "not seen" in await box("file_write", path="a", content=page.rpartition("\n[")[0])
    await box("file_read", path="a", offset=20_000)
    await box("file_read", path="a", offset=43_000)
    await box("file_read", path="a", offset=60_000)
    assert await box("file_write", path="a", content="None left.") == "Wrote a."


async def test_lines_that_a_search_did_not_show_are_not_dropped(workspace, root):
    make(root, {"a": LINES})
    box = Box(workspace)
    await box("grep", pattern="line 7")
    assert "line 1 of a" in await box("file_write", path="a", content="line seven\n")


async def test_a_short_file_that_is_replaced_unread_is_shown(workspace, root):
    make(root, {"a": "Buy milk.\n", "b": ROWS})
    box = Box(workspace)
    assert (await box("file_write", path="a", content="x")).endswith("held:\nBuy milk.\n")
    assert "not seen" in await box("file_write", path="b", content="x")
    producing = Box(workspace, seen=Seen(outputs=["b"]))
    assert await producing("file_write", path="b", content="x") == "Wrote b."


async def test_a_file_that_another_task_has_just_made_is_not_replaced_unread(workspace):
    box = Box(workspace, seen=Seen(since=time.time() - 1))
    await land(workspace, "other", {"notes.md": "Theirs.\n"})
    assert "not seen" in await box("file_write", path="notes.md", content="Ours.\n")


@pytest.mark.parametrize("look", [("shell", {"command": "cat a"}), ("grep", {"pattern": "."})])
async def test_a_rewrite_merges_with_what_was_done_since_the_file_was_seen(workspace, root, look):
    make(root, {"a": LINES})
    box = Box(workspace)
    await box(look[0], **look[1])
    make(root, {"a": (theirs := LINES.replace("line 2\n", "").replace("line 4", "user"))})
    await box("file_write", path="a", content=LINES.replace("line 15", "agent"))
    await workspace.land(box.tx, "k")
    assert (root / "a").read_text() == theirs.replace("line 15", "agent")


@pytest.mark.parametrize(
    "text,codec",
    [
        ("Größe 1: Der Bär ist „groß“, die Tür ist grün.\n", "cp1252"),
        ("; 接続の設定ファイルです。番号を変えてください。\nport=1\n", "cp932"),
        ("Имя и город каждого покупателя: Иван, Москва, 1\n", "cp1251"),
    ],
)
async def test_a_legacy_file_written_back_as_it_was_shown_keeps_its_bytes(
    workspace, root, text, codec
):
    make(root, {"a": text.encode(codec)})
    box = Box(workspace)
    shown = await box("file_read", path="a")
    assert shown.startswith(text) and "encoding is taken to be" in shown
    await box("file_write", path="a", content=shown.replace("1", "2", 1))
    assert await box.tx.read("a") == text.replace("1", "2").encode(codec)


async def test_a_file_that_would_not_come_back_the_same_is_not_edited(workspace, root):
    make(root, {"a": "; 接続の設定ファイルです。\nport=1\n".encode("cp932") + b"\x87\x90"})
    box = Box(workspace)
    result = await box("file_edit", path="a", old_string="1", new_string="2")
    assert "Convert it" in result and box.tx.changed == ()
