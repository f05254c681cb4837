"""Input far past each limit is refused with its cause. The caps of `capped` hold it to be quick."""

import gzip
import io
import json
import sys
import threading
import zipfile
import zlib
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import openpyxl
import pytest
from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from tests.capped import (
    calling,
    capped,
    connecting,
    diffing,
    discovering,
    loading_skills,
    opening,
    running,
    streaming_a_plan,
    using,
)
from tests.documents import samples
from tests.runtime.words import task
from windag_desktop import storage

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the caps")

MB = 2**20
TOOLS = Path(__file__).parent / "tools"


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cases(names, **by_id):
    return pytest.mark.parametrize(names, by_id.values(), ids=by_id)


def sparse(name, size=2 * 2**30):
    with Path(name).open("wb") as file:
        file.write(b"text " * 20_000)
        file.truncate(size)


def aliases(indent=""):
    lines = (f"{indent}a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
    return f"{indent}a0: &a0 [x]\n{''.join(lines)}"


# Plans, settings and skills.


@cases(
    "name, text, cause",
    aliases=("p.yaml", aliases, "aliases written out"),
    deep_json=("p.json", lambda: "[" * 900_000, "nested too deeply"),
    deep_yaml=("p.yaml", lambda: "- " * 15 * MB, "nested too deeply"),
    deep_groups=("p.json", lambda: '[{"tasks":' * 40 + "[]" + "}]" * 40, "limit of 16 levels"),
    tasks=("p.yaml", lambda: "- title: a\n" * 2 * MB, "limit of 20,000"),
    json_values=("p.json", lambda: f"[{'{},' * 10 * MB}0]", "limit of 1,000,000"),
    yaml_values=("p.yaml", lambda: f"x: [{'a,' * 15 * MB}]", "limit of 1,000,000"),
    faults=("p.json", lambda: f'[{{"title":"a","writes":[{"[]," * 490_000}0]}}]', "must be text"),
    long_key=("p.json", lambda: f'[{{"{"title" * 6 * MB}": 1}}]', "unknown key"),
    inputs=(
        "p.json",
        lambda: json.dumps({"inputs": {"x": "a" * MB}, "goal": "{{x}}" * 100_000}),
        "inputs filled in",
    ),
    agent_header=("a.md", lambda: f"---\n{'a: b ' * 100_000}\n---\n", "limit of 64,000"),
)
def test_a_plan_past_a_limit_is_refused(name, text, cause):
    Path(name).write_text(text())
    told = capped(opening, name)
    assert told.startswith(name) and cause in told


def test_no_file_of_two_gigabytes_is_read(home):
    for name in ("p.json", "a.md", "a.pdf", "SKILL.md"):
        sparse(name)
    told = [capped(opening, "p.json"), capped(opening, "a.md"), capped(loading_skills)]
    for option in ({"attach": "a.md"}, {"attach": "a.pdf"}, {"team": "p.json"}):
        told.append(capped(running, [task("A")], "Done.", **option))
    sparse(storage.folder("config") / "models.json")
    told.append(capped(running, [task("A")], "Done."))
    assert all("over the limit of 32 MB" in each for each in told), told


@cases(
    "text, cause",
    body=(lambda: "\n\n#" * 10 * MB, "limit of 1,000,000 characters"),
    keys=(lambda: "---\n" + "a: b\n" * 190_000 + "---\nx", "limit of 64,000 characters"),
)
def test_a_huge_skill_is_left_out(text, cause):
    Path("SKILL.md").write_text(text())
    told = capped(loading_skills)
    assert "SKILL.md" in told and cause in told


def test_an_alias_bomb_in_a_skills_header_stays_text():
    Path("SKILL.md").write_text(f"---\ndescription:\n{aliases('  ')}---\nSteps.")
    assert capped(loading_skills) == ""


# Runs.

DOUBLING = {f"a{n}": {"allOf": [{"$ref": f"#/$defs/a{n + 1}"}] * 2} for n in range(40)}
EACH = task("Each", over={"task": "List"})


@cases(
    "plan, answer, cause",
    items=([task("List"), EACH], f"[{'0,' * MB}0]", "limit of 100,000 tasks"),
    lines=([task("List", command="seq 1000000"), EACH], None, "limit of 100,000 tasks"),
    item_text=([task("List"), EACH | {"description": "x" * MB}], str([0] * 19_000), "Written out"),
    output=([task("A", command="yes $(seq 999)")], None, "it printed over 1 GB"),
    schema_loop=([task("A", outputSchema={"$ref": "#"})], "{}", "refers to itself"),
)
def test_a_task_past_a_limit_fails(plan, answer, cause):
    assert cause in capped(running, plan, answer or "Done.", allow="shell")


@cases(
    "schema",
    references={"$ref": "#/$defs/a0", "$defs": DOUBLING | {"a40": {}}},
    pattern={"pattern": "^(a+)+$"},
)
def test_a_schema_that_takes_for_ever_is_given_up(schema):
    plan, answer = [task("A", outputSchema=schema)], f'"{"a" * 60}!"'
    told = capped(running, plan, answer, lowered={"agents.schemas:MAX_SECONDS": 0.7})
    assert "cannot be checked: it takes over 0.7 s" in told


@pytest.mark.parametrize("start", ["No list comes. ", '[{"title": "Unending", "tasks": ['])
def test_a_plan_that_streams_for_ever_is_not_read_again_and_again(start):
    assert capped(streaming_a_plan, start, '{"title": "Another of the same"}, ', 200_000) == []


def test_an_external_agent_that_never_stops_talking_is_ended():
    backend = {
        "command": sys.executable,
        "args": [str(TOOLS / "acp_agent.py")],
    }
    plan = {"agents": [{"name": "a", "backend": backend}], "tasks": [task("ramble")]}
    assert "It said over 8,388,608 characters" in capped(running, plan, allow="shell")


# Tools.


def test_file_tools_leave_a_file_of_two_gigabytes_alone():
    sparse("big")
    sparse(".gitignore")
    assert "over the limit of 100 MB" in capped(using, "file_read", path="big")
    assert "over the limit of 100 MB" in capped(using, "file_write", path="big", content="x")
    assert "big:0: [Not searched" in capped(using, "grep", pattern="text")
    assert capped(using, "shell", command="stat -c %s big") == "2147483648\n[Exit code 0]"


def test_a_command_is_refused_in_a_workspace_of_over_eight_gigabytes():
    for number in range(100):
        sparse(str(number), 99 * MB)
    assert "holds over 8 GB" in capped(using, "shell", command="true")


def test_a_listing_stops_at_its_limit():
    for number in range(20):
        Path(str(number)).touch()
    lowered = {"workspace.view:MAX_LISTED": 10}
    assert "over 10 files to list" in capped(using, "glob", lowered=lowered, pattern="**")


def test_a_diff_is_cut_at_its_limits():
    first, *_, last = texts = capped(
        diffing, {f"{n:02}": f"line {n}\n" * 50_000 for n in range(20)}
    )
    assert first.endswith("more bytes are not shown.]\n") and "too long" in last
    assert (len(first) // 1_000, sum(map(len, texts)) // 10_000) == (200, 200)


WIDENING = {"path": "a", "old_string": "a", "new_string": "b" * 10_000, "replace_all": True}


@cases(
    "tool, arguments, cause",
    edit=("file_edit", WIDENING, "would be over 100 MB"),
    path=("file_read", {"path": "a/" * 200_000}, "over 4,096 characters"),
    name=("file_write", {"path": "n" * 256, "content": ""}, "over 255 bytes"),
    links=("file_read", {"path": "loop"}, "loop of links"),
    page=("file_read", {"path": "a"}, "For more, call again with offset=24000"),
    braces=("glob", {"pattern": "{a,b}" * 40}, "limit of 1000"),
    stars=("glob", {"pattern": "*a" * 30 + "b"}, "No files match"),
    backtracking=("grep", {"pattern": "^(a|aa)+$"}, "The search took over 0.3 s"),
    repeats=("grep", {"pattern": "((a{1000}){1000}){1000}"}, "repeats over 100,000 times"),
    matches=("grep", {"pattern": "b", "offset": 15_000}, "Stopped at 2000 matches"),
    time=("shell", {"command": "true", "timeout_seconds": 1e9}, "less than or equal to 3600"),
    output=("shell", {"command": "yes", "timeout_seconds": 0.2}, "characters left out"),
)
def test_a_tool_call_past_a_limit_says_so(tool, arguments, cause):
    Path("a").write_text("a" * MB + "!\n" + "b\n" * MB)
    Path("a" * 200).mkdir()
    Path("loop").symlink_to("loop")
    Path(".gitignore").write_text("*a" * 30 + "b")  # Backtracking would never finish matching it.
    lowered = {"workspace.view:SEARCH_SECONDS": 0.3} if "took" in cause else {}
    assert cause in capped(using, tool, lowered=lowered, **arguments)


def word(xml):
    parts = samples.parts(samples.word("Text")) | {"word/document.xml": xml}
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as made:
        for name, content in parts.items():
            made.writestr(name, content)
    return file.getvalue()


def pdf(content, pages=1):
    """Every page shows the same compressed content."""

    def dictionary(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer, stream = PdfWriter(), StreamObject()
    stream.set_data(zlib.compress(content, 1))
    stream[NameObject("/Filter")] = NameObject("/FlateDecode")
    font = dictionary(Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    resources, shared = dictionary(Font=dictionary(F1=font)), writer._add_object(stream)
    for _ in range(pages):
        writer.add_blank_page(9, 9).update(dictionary(Resources=resources, Contents=shared))
    writer.write(file := io.BytesIO())
    return file.getvalue()


ENTITIES = "".join(f'<!ENTITY a{n + 1} "{f"&a{n};" * 10}">' for n in range(12))


@cases(
    "name, content, cause",
    zip=("a.docx", lambda: word(b" " * 70 * MB), "over the limit of 64 MB"),
    entities=("a.docx", lambda: word(f"<!DOCTYPE t [{ENTITIES}]><t>&a12;</t>"), "damaged"),
    elements=("a.docx", lambda: word(b"<t>%b</t>" % (b"<a b=''/>" * 6 * MB)), "damaged"),
    nesting=("a.docx", lambda: word("<a>" * 9_000 + "</a>" * 9_000), "damaged"),
    pages=("a.pdf", lambda: pdf(b"", pages=5_001), "the limit is 5,000"),
    cells=("a.xlsx", lambda: far_apart(), "over the limit of 5,000,000 cells"),
    pixels=("a.png", lambda: samples.saved(Image.new("1", (20_000, 20_000)), "PNG"), "pixels"),
)
def test_a_document_bomb_is_refused(name, content, cause):
    Path(name).write_bytes(content())
    told = capped(using, "file_read", path=name)
    assert told.startswith(f"Error: Cannot read {name}") and cause in told


def far_apart():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["Z210000"] = 1
    return samples.saved(book)


def test_a_pdf_of_gigabytes_of_text_is_given_up():
    line = b"BT /F1 9 Tf (%b) Tj ET " % (b"a" * 10_000)
    Path("a.pdf").write_bytes(pdf(line * 100, pages=3_000))
    told = capped(using, "file_read", path="a.pdf", lowered={"documents.cache:MAX_SECONDS": 2})
    assert told.startswith("Error: Cannot read a.pdf")


# Servers.


def event(**delta):
    return b"data: %b\n\n" % json.dumps({"choices": [{"index": 0, "delta": delta}]}).encode()


class Endless(BaseHTTPRequestHandler):
    """The first step of the path says what to send for ever."""

    def do_GET(self):
        self.server.asked.append(kind := self.path.split("/")[1])
        self.rfile.read(int(self.headers["Content-Length"] or 0))
        piece, media = {
            "line": (b"a" * MB, "text/event-stream"),
            "json": (b" \n" * MB, "application/json"),
            "error": (b"a\n" * MB, "text/plain"),
            "packed": (b"\0" * 64 * MB, "text/event-stream"),
            "words": (event(content="word " * 10_000), "text/event-stream"),
            "links": (b"<p><a href=x>a</a></p>" * 450_000, "text/html"),
        }[kind]
        self.send_response(500 if kind == "error" else 200)
        self.send_header("Content-Type", media)
        if kind == "packed":
            self.send_header("Content-Encoding", "gzip")
            piece = gzip.compress(piece, 1)
        self.end_headers()
        with suppress(ConnectionError):
            while self.wfile.write(piece) and kind != "links":
                pass

    do_POST = do_GET

    def log_message(self, *_):
        pass


@pytest.fixture
def endless():
    with ThreadingHTTPServer(("127.0.0.1", 0), Endless) as server:
        server.url, server.asked = f"http://127.0.0.1:{server.server_port}", []
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


@pytest.mark.parametrize("kind", ["line", "packed"])
def test_an_endless_page_is_refused(endless, kind):
    assert "over the limit of 10 MB" in capped(using, "web_fetch", url=f"{endless.url}/{kind}")


def test_a_page_that_takes_for_ever_to_read_is_given_up(endless):
    lowered = {"tools.builtin.web:MAX_SECONDS": 1}
    told = capped(using, "web_fetch", url=f"{endless.url}/links", lowered=lowered)
    assert told.endswith(("it takes over 1 s.", "did not finish answering in 1 s."))


def test_a_program_that_streams_for_ever_is_not_taken_for_a_model_server(endless):
    assert capped(discovering, f"{endless.url}/json") == []


def test_an_mcp_server_past_a_limit_is_left_out(endless):
    crowded = {"args": [str(TOOLS / "mcp_server.py")], "env": {"MORE_TOOLS": "500"}}
    assert "over 500 tools" in capped(connecting, command=sys.executable, **crowded)
    assert "message of over 32 MB" in capped(connecting, command="cat", args=["/dev/zero"])
    assert "message of over 32 MB" in capped(connecting, url=f"{endless.url}/json")


def test_a_models_endless_answer_is_an_error_and_is_not_asked_for_again(endless):
    line, whole = "8 MB in a line", "128 MB"
    calls = [
        ("openai/x", "words", "longer than any model's limit"),
        ("openai/x", "line", line),
        ("openai/x", "packed", line),
        ("openai/x", "error", whole),
        ("anthropic/x", "line", line),
        ("gemini/x", "error", whole),
    ]
    told = capped(calling, *((name, f"{endless.url}/{k}") for name, k, _ in calls), seconds=30)
    for (name, _, cause), each in zip(calls, told, strict=True):
        assert each.startswith(f"The answer of {name}") and cause in each
    assert endless.asked == [kind for _, kind, _ in calls]
