import random
import shutil
import subprocess

import pytest

from windag_desktop.errors import WindagError
from windag_desktop.tools.builtin.quoting import bind

AWKWARD = "two  words; echo $(echo run) `echo run` \"q\" 'q' * $HOME \\ {{other}} é\nEOF\nend"
SHELLS = [shell for shell in ("sh", "bash") if shutil.which(shell)]


def output(shell, command, **values):
    line, variables = bind(command, values)
    return subprocess.run(
        [shutil.which(shell), "-c", line], env=variables, capture_output=True, text=True
    ).stdout


@pytest.mark.parametrize(
    "command,expected",
    [
        ("printf '<%s>' {{x}}", "<@>"),
        ("printf '<%s>' a{{ x }}b {{x}}", "<a@b><@>"),
        ('printf "<%s>" "a {{x}} b"', "<a @ b>"),
        ("printf '<%s>' 'a {{x}} b'", "<a @ b>"),
        ("""printf '<%s>' "it's {{x}}" '"{{x}}"' """, '<it\'s @><"@">'),
        (r"printf '<%s>' \' {{x}} \" {{x}}", "<'><@><\"><@>"),
        (r"printf '<%s>' ${{x}} 'a\{{x}}' " + r'"a\{{x}}"', r"<$@><a\@><a\@>"),
        ("""printf %s "$(printf '<%s>' {{x}} "{{x}}") {{x}}" """, "<@><@> @"),
        ("""printf %s "`printf '<%s>' {{x}}`" """, "<@>"),
        ("# it's a comment {{x}}\n(printf '<%s>' {{x}} a#{{x}})", "<@><a#@>"),
        ("/bin/cat <<EOF # note\nit's \"{{x}}\"\nEOF\nprintf '<%s>' {{x}}", 'it\'s "@"\n<@>'),
        ("/bin/cat <<'EOF'\nit's $a\nEOF\nprintf '<%s>' {{x}}", "it's $a\n<@>"),
        ("printf '<%s>' $(( (1 << 2) + {{n}})) {{x}}", "<7><@>"),
        ("printf '<%s>' {{unknown}} '{a}' {{empty}}", "<{{unknown}}><{a}><>"),
    ],
)
def test_a_value_arrives_as_it_is_wherever_the_author_put_it(command, expected):
    for shell in SHELLS:
        found = output(shell, command, x=AWKWARD, other="no", n="3", empty="")
        assert found == expected.replace("@", AWKWARD)


def test_random_quoting_never_splits_or_runs_a_value():
    dice = random.Random(5)
    pieces = {"{{x}}": "@", "'{{x}}'": "@", '"{{x}}"': "@", "'\"'": '"', '"\'"': "'", "\\'": "'"}
    pieces |= {"'('": "(", '"#)"': "#)", "'\\'": "\\", '"$(printf %s {{x}})"': "@"}
    for _ in range(100):
        word = dice.choices(list(pieces), k=5)
        expected = "".join(pieces[piece] for piece in word).replace("@", AWKWARD)
        assert output("sh", "printf '<%s>' " + "".join(word), x=AWKWARD) == f"<{expected}>"


@pytest.mark.parametrize("command", ["echo $(({{x}}))", "cat <<'EOF'\n{{x}}\nEOF"])
def test_a_place_where_a_value_cannot_stay_text_is_refused(command):
    with pytest.raises(WindagError, match=r"\{\{x\}\}"):
        bind(command, {"x": "a[1]"})


async def test_a_command_task_gets_its_values(workspace, way):
    result = await workspace.begin().run(*bind("printf %s {{item}}", {"item": AWKWARD}))
    assert result.stdout == AWKWARD


async def test_a_value_too_long_for_the_system_is_a_clear_error(workspace):
    with pytest.raises(WindagError, match="too long"):
        await workspace.begin().run(*bind("echo {{x}}", {"x": "x" * 3_000_000}))
