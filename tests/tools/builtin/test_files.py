import codecs
import re

import pytest

from tests.tools.boxes import Box
from tests.workspace.folders import make, state
from windag_desktop.workspace import disk, view


@pytest.fixture
def box(workspace):
    return Box(workspace)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    "mark,codec",
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (b"", "cp1252"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
async def test_edits_and_rewrites_keep_encoding_and_line_endings(box, root, mark, codec, ending):
    def saved(text):
        return mark + text.replace("\n", ending).encode(codec)

    start = "Le déjeuner à l’hôtel près de la forêt coûte déjà très cher, même sans café €"
    make(root, {"a": saved(f"{start}\nold\nend")})
    text, _, note = (await box("file_read", path="a")).partition("\n[The file is not UTF-8")
    assert text == f"{start}\nold\nend" and bool(note) == (codec == "cp1252")
    assert await box("grep", pattern="é €$") == f"a:1: {start}"
    await box("file_edit", path="a", old_string="€\nold", new_string="€\nnaïve\n\\1")
    assert await box.tx.read("a") == saved(f"{start}\nnaïve\n\\1\nend")
    await box("file_write", path="a", content="é\nall new\n")
    assert await box.tx.read("a") == saved("é\nall new\n")


async def test_an_edit_leaves_odd_bytes_and_mixed_endings_elsewhere(box, root):
    make(root, {"a": "é\r\n".encode() + b"\xff\x81\nold\n"})
    await box("file_edit", path="a", old_string="old", new_string="new")
    assert await box.tx.read("a") == "é\r\n".encode() + b"\xff\x81\nnew\n"


async def test_an_edit_that_is_ambiguous_or_impossible_changes_nothing(box, root):
    make(root, {"a": b"x x caf\xe9", "bin": b"x\0"})
    assert "2 times" in await box("file_edit", path="a", old_string="x", new_string="y")
    assert "not in" in await box("file_edit", path="a", old_string="z", new_string="y")
    assert "has no" in await box("file_edit", path="a", old_string="caf", new_string="中")
    assert "no file" in await box("file_edit", path="b", old_string="x", new_string="y")
    assert "not a text" in await box("file_edit", path="bin", old_string="x", new_string="y")
    assert "binary" in await box("file_read", path="bin")
    assert box.tx.changed == ()
    await box("file_edit", path="a", old_string="x", new_string="y", replace_all=True)
    assert await box.tx.read("a") == b"y y caf\xe9"


async def test_a_long_file_is_read_whole_by_following_the_notes(workspace, root):
    make(root, {"a": (text := "short\n" * 500 + "long" * 1000)})
    box, pages, offset = Box(workspace, limit=700), [], "0"
    while offset:
        result = await box("file_read", path="a", offset=int(offset))
        page, offset = re.fullmatch(r"(.*?)(?:\n\[Char.*offset=(\d+)\.\])?", result, re.S).groups()
        pages.append(page)
    assert "".join(pages) == text and max(map(len, pages)) <= 700


@pytest.mark.parametrize("path", ["../out/secret", "{out}/secret", "file", "folder/secret", "hop"])
async def test_no_path_or_link_leads_out_of_the_workspace(box, workspace, root, path):
    make(out := root.parent / "out", {"secret": "hidden"})
    (root / "file").symlink_to(out / "secret")
    (root / "folder").symlink_to("../out")
    (root / "hop").symlink_to("file")
    path, before = path.format(out=out), state(out)

    assert "outside" in await box("file_read", path=path)
    assert "outside" in await box("file_write", path=path, content="x")
    assert "outside" in await box("grep", pattern="hidden", path=path)
    assert "outside" in await box("glob", pattern="folder/*")
    assert await box("grep", pattern="hidden") == "No matches."
    assert await workspace.land(box.tx, "k") is None and state(out) == before


async def test_a_link_that_the_attempt_made_is_guarded_too(box, root):
    make(root.parent, {"secret": "hidden"})
    await box("shell", command="ln -s ../secret out; ln -s loop loop")
    assert "outside" in await box("file_read", path="out")
    assert "loop of links" in await box("file_read", path="loop")


async def test_links_and_absolute_paths_inside_the_workspace_work(box, root):
    make(root, {"real/a": "text"})
    (root / "link").symlink_to("real")
    await box("file_write", path=str(root / "link" / "a"), content="new")
    assert (
        box.tx.changed == ("real/a",) and await box("file_read", path="./link/../link/a") == "new"
    )


@pytest.mark.parametrize("path", [".git/hooks/x", "sub/.GIT/config", "alias/hooks/x", "sub/.git"])
async def test_nothing_is_written_under_git(box, root, path):
    make(root, {".git/HEAD": ""})
    (root / "alias").symlink_to(".git")
    assert "under .git" in await box("file_write", path=path, content="x")


@pytest.mark.parametrize(
    "path",
    [".env", "app/.env.local", ".ENV", "id_ed25519", "tls/a.pem", ".aws/config", ".git/config"],
)
async def test_key_files_are_not_read_by_any_tool(box, root, path):
    make(root, {path: "hunter2", ".env.example": "KEY="})
    (root / "alias").symlink_to(path)
    for name in (path, "alias"):
        assert "keys" in await box("file_read", path=name)
        assert "Error" in await box("file_edit", path=name, old_string="hunter", new_string="")
        assert await box("grep", pattern="hunter", path=name) == "No matches."
    assert await box("grep", pattern="hunter|KEY") == ".env.example:1: KEY="


async def test_grep_numbers_lines_and_shortens_long_ones(box, root):
    make(root, {"a.py": "x\n\nhit hit\nhit", "b.js": "." * 9000 + "hit" + "." * 9000, "c": "\0hit"})
    lines = (await box("grep", pattern="hit")).splitlines()
    assert lines[:2] == ["a.py:3: hit hit", "a.py:4: hit"] and len(lines) == 3
    assert "hit" in lines[2] and len(lines[2]) < 400
    assert await box("grep", pattern="^$", path="*.py") == "a.py:2: "
    assert await box("grep", pattern=r"^\s*hit ") == "a.py:3: hit hit"


async def test_grep_names_a_text_file_that_is_too_large_to_search(box, root, monkeypatch):
    monkeypatch.setattr(disk, "MAX_TRACKED_BYTES", 1000)
    make(root, {"log": "x" * 100_000, "video": "\0" * 100_000})
    assert (await box("grep", pattern="y")).startswith("log:0: [Not searched")
    assert "over the limit" in await box("file_read", path="log")


async def test_a_catastrophic_pattern_is_stopped(box, root, monkeypatch):
    monkeypatch.setattr(view, "SEARCH_SECONDS", 0.2)
    make(root, {"a": "a" * 100 + "!"})
    assert "simpler pattern" in await box("grep", pattern="^(a|aa)+$")


async def test_lines_are_read_by_number_and_matches_come_with_context(workspace):
    (workspace.root / "a.txt").write_text("".join(f"row {n}\n" for n in range(1, 10)))
    box = Box(workspace)
    assert await box("file_read", path="a.txt", start_line=4, end_line=5) == "4\trow 4\n5\trow 5"
    assert await box("file_read", path="a.txt", start_line=9) == "9\trow 9"
    assert "there are 9 lines" in await box("file_read", path="a.txt", start_line=10)
    assert (await box("grep", pattern="[19]", context=1)).split("\n") == [
        *("a.txt:1: row 1", "a.txt:2- row 2", "--", "a.txt:8- row 8", "a.txt:9: row 9")
    ]


async def test_a_move_keeps_the_mode_and_replaces_nothing(workspace):
    for name in ("a.sh", "b", ".env"):
        (workspace.root / name).write_text(name)
    (workspace.root / "a.sh").chmod(0o755)
    (workspace.root / "link").symlink_to("b")
    box = Box(workspace)
    assert "already" in await box("file_move", path="a.sh", new_path="b")
    assert "keys" in await box("file_move", path=".env", new_path="open.txt")
    assert "outside" in await box("file_move", path="b", new_path="../b")
    assert "is a link" in await box("file_delete", path="link")
    assert "no file" in await box("file_delete", path="c")
    await box("file_move", path="a.sh", new_path="bin/a.sh")
    await box("file_delete", path="b")
    change = await workspace.land(box.tx, "run/1")
    assert (change.added, change.deleted) == (("bin/a.sh",), ("a.sh", "b"))
    assert (workspace.root / "bin/a.sh").stat().st_mode & 0o777 == 0o755
