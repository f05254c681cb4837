import json
import re
from pathlib import Path

import pytest

from tests.plan.random_plans import PIECES
from tests.seeds import generators, mangle
from windag_desktop.errors import Refusal
from windag_desktop.skills.library import (
    STARTER_SET,
    Library,
    Skill,
    add_folder,
    chosen_folders,
    default_folders,
    keep,
    own_folder,
    remove_folder,
)


def skill_text(name, description="Does things."):
    return f"---\nname: {name}\ndescription: {description}\n---\nSteps.\n"


def write(folder, text, file="SKILL.md", encoding="utf-8"):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / file).write_bytes(text.encode(encoding))
    return folder


@pytest.mark.parametrize(
    ("text", "name", "description"),
    [
        (skill_text("tidy"), "tidy", "Does things."),
        ("---\n" + skill_text("tidy"), "tidy", "Does things."),
        ("\n---\n\n" + skill_text("tidy").replace("\n", "\r\n"), "tidy", "Does things."),
        ("\ufeff" + skill_text("PDF&URL Tool"), "PDF&URL Tool", "Does things."),
        (skill_text("tidy").replace("\n", "\r"), "tidy", "Does things."),
        (skill_text("1.10", "No"), "1.10", "No"),
        (skill_text("@home", "Use on: 'a', b"), "@home", "Use on: 'a', b"),
        (skill_text("tidy", "[TODO] fill in"), "tidy", "[TODO] fill in"),
        (skill_text("tidy", ">-\n  Two\n  lines: here"), "tidy", "Two lines: here"),
        ("---\ndescription: Nameless.\n---\nSteps.", "folder", "Nameless."),
        ("---\nname: tidy\n---\nSteps.", "tidy", "Steps."),
        ("Steps.", "folder", "Steps."),
    ],
)
def test_odd_skill_files_load(tmp_path, text, name, description):
    folder = write(tmp_path / "folder", text, "skill.md")
    assert Library([tmp_path]).all == (Skill(name, description, "Steps.", folder),)


def test_a_skill_with_a_fuzzed_header_loads_with_a_name_and_its_body(tmp_path):
    header = (
        "name: tidy\ndescription: >-\n  Does things.\nmetadata:\n  tags: &t [a, {b: c}]\n  more: *t"
    )
    odd = [
        *PIECES,
        *"{}]:,?%@`",
        "\n---\n",
        "\n...\n",
        "\nname: ",
        '"\\ud800"',
        "!!binary ",
        "\n- ",
    ]
    for rng in generators(1_000):
        write(tmp_path, f"---\n{mangle(rng, header, odd)}\n---\nSteps.")
        (skill,) = Library([tmp_path]).all
        assert skill.name and skill.body.endswith("Steps.")
        assert "\n" not in skill.name + skill.description
        assert skill.purpose.encode()


def test_real_skills_load(outside_data):
    library = Library([outside_data / "imports" / "skills"])
    assert (len(library.all), library.warnings) == (6, [])
    assert library.get("postgresql").name == "postgresql-table-design"
    assert len(library.get("Claude-API").body) > 70_000
    assert library.rank("Write a company newsletter")[0][0].name == "internal-comms"


def test_what_cannot_be_read_is_named_and_the_rest_loads(tmp_path):
    write(tmp_path / "a", skill_text("café"), encoding="latin-1")
    write(tmp_path / "b", "")
    write(tmp_path / "c" / "deeper", skill_text("good"))
    write(tmp_path / "d", skill_text("good"))
    (tmp_path / "c" / "loop").symlink_to(tmp_path)
    library = Library([tmp_path, tmp_path / "gone"])
    assert [skill.folder.name for skill in library.all] == ["deeper"]
    causes = ["not UTF-8", "is empty", 'also called "good"', "gone"]
    assert all(c in warning for c, warning in zip(causes, library.warnings, strict=True))


def test_an_earlier_folder_overrides_a_later_one(tmp_path):
    library = Library([write(tmp_path, skill_text("writer", "Mine.")), STARTER_SET])
    assert (library.get("writer").description, library.warnings) == ("Mine.", [])
    assert library.get("nobody") is None


@pytest.mark.parametrize(
    "description",
    [
        "Edits photos. NOT for video, e.g. Video montage.",
        "Edits photos, not for video montage",
        "Do not use for video montage. Edits photos.",
        "Edits photos. **Not for** montage. Use video-editor instead.",
    ],
)
def test_what_a_skill_is_not_for_is_no_match(tmp_path, description):
    library = Library([write(tmp_path, skill_text("retouch", description))])
    assert library.rank("video montage")[0][1] == 0
    assert library.rank("photo")[0][1] > 0


def test_a_skills_files_are_read_on_demand_and_only_inside_it(tmp_path):
    secret = write(tmp_path, "secret", "private") / "private"
    folder = write(tmp_path / "skill", skill_text("s"))
    write(folder / "references", "Details.", "more.md")
    write(folder, "KEY=1", ".env")
    (folder / "link.md").symlink_to(secret)
    skill = Library([folder]).get("s")
    assert skill.files() == ["references/more.md"]
    assert skill.read("references/more.md") == "Details."
    for name in "../private", str(secret), "link.md", ".env", "references", "a\0b", "x" * 999:
        with pytest.raises(Refusal, match="has no file"):
            skill.read(name)


def test_a_skill_file_that_links_to_another_kind_of_file_is_left_out(tmp_path):
    (tmp_path / "SKILL.md").symlink_to(write(tmp_path, "secret", "private") / "private")
    library = Library([tmp_path])
    assert library.all == ()
    assert "not Markdown" in library.warnings[0]


def test_default_folders_run_from_the_workspace_to_the_starter_set(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "me")
    usual = [tmp_path / "work/.agents/skills", tmp_path / "me/.claude/skills"]
    for folder in usual:
        folder.mkdir(parents=True)
    add_folder(tmp_path)
    add_folder(tmp_path)
    assert default_folders(tmp_path / "work") == [*usual, own_folder(), tmp_path, STARTER_SET]
    remove_folder(tmp_path)
    assert chosen_folders() == []
    with pytest.raises(Refusal, match="not a folder"):
        add_folder(tmp_path / "gone")


def test_a_kept_skill_is_found_again_and_replaces_nothing():
    skill = keep(f"```markdown\n{skill_text('../Up')}```")
    assert skill.folder == own_folder() / "up"
    assert Library([own_folder()]).get("../Up") == skill == keep(skill_text("../Up"))
    assert keep(skill_text("up!")).folder == own_folder() / "up-2"
    with pytest.raises(Refusal, match="already have"):
        keep(skill_text("../Up", "Something else."))
    with pytest.raises(Refusal, match="needs a"):
        keep("Just prose.")


@pytest.mark.parametrize(
    ("query", "name"),
    [
        ("Build me a landing page", "web-designer"),
        ("Fix the crash on start", "debugger"),
        ("Research heat pumps", "researcher"),
        ("Translate the memo into French", "translator"),
    ],
)
def test_the_starter_set_answers_common_tasks(query, name):
    assert Library([STARTER_SET]).rank(query, 1)[0][0].name == name


def test_the_starter_set_has_the_skills_that_runs_rely_on():
    library = Library([STARTER_SET])
    assert {"general-purpose", "skill-architect"} <= {skill.name for skill in library.all}


def test_the_starter_set_keeps_to_the_agent_skills_specification():
    for skill in Library([STARTER_SET]).all:
        assert skill.name == skill.folder.name and len(skill.name) <= 64
        assert re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", skill.name)
        assert 0 < len(skill.description) <= 1024


@pytest.mark.hub
def test_most_real_queries_find_their_skill_first(outside_data, downloaded, tmp_path):
    tools = json.loads((outside_data / "routing/tools.json").read_bytes())
    for number, (name, description) in enumerate(tools.items()):
        write(tmp_path / str(number), skill_text(name, " ".join(description.split())))
    library = Library([tmp_path])
    cases = list(map(json.loads, (outside_data / "routing/dev.jsonl").read_bytes().splitlines()))
    hits = sum(library.rank(case["query"], 1)[0][0].name == case["tool"] for case in cases)
    assert hits / len(cases) >= 0.57
