import random

import pytest

from windag_desktop.models.answer import Answer


@pytest.mark.parametrize(
    ("raw", "wanted"),
    [
        ("Plain < text <thin", None),
        ("<think>Draft\n```\n</think>\n\nReal", "Real"),
        ("Draft `x`</think>Real", "Real"),
        ("It opens with <think> and closes with </think>. Strip both.", None),
        ("Stop at the first </think> tag.", None),
        ("<think>It never ends", ""),
        ("Models write `<think>` and `</think>`.", None),
        ("```\n</think>\n```\nis the tag", None),
        ("Start with a <think> tag.", None),
        ("<think>a</think>End with </think>.", "End with </think>."),
        ("  indented\n", None),
    ],
)
def test_the_answer_is_the_same_however_the_stream_is_cut(raw, wanted):
    wanted = raw if wanted is None else wanted
    generator = random.Random(raw)
    for _ in range(50):
        cuts = sorted(generator.sample(range(len(raw)), generator.randrange(len(raw))))
        answer, shown = Answer(), ""
        for start, end in zip([0, *cuts], [*cuts, None], strict=True):
            answer.add(raw[start:end])
            if end is None:
                answer.finish()
            withdrawn, text = answer.take()
            shown = text if withdrawn else shown + text
        assert answer.text == shown == wanted
