import pytest

from windag_desktop.agents.worker.guided.arithmetic import evaluate
from windag_desktop.agents.worker.guided.cells import named_rows
from windag_desktop.errors import Refusal

TABLE = """\
|  | Year ended |  |
|  | 2025 | 2024 |
| Rent | $1,200 | $1,100 |
| Total costs (1) | (9.5) | — |
| Total | 3 | 4 |
| Staff | Spring | Autumn |
| Cooks | 7 | 8 |"""


@pytest.mark.parametrize(
    ("formula", "value"),
    [("85,123 - 62,575", 22_548), ("1,000,000.5 * 2", 2_000_001), ("9,5 + 0,125", 9.625)],
)
def test_a_figure_is_read_as_it_was_copied(formula, value):
    assert evaluate(formula) == value


def test_a_list_is_no_formula():
    with pytest.raises(Refusal):
        evaluate("5, 50 + 1")


def test_the_rows_that_a_task_names_are_spelt_out_under_their_own_heads():
    assert named_rows("How did total costs change?", TABLE).split("\n") == [
        "Total costs (1): 2025 = -9.5; 2024 = 0",
        "Total: 2025 = 3; 2024 = 4",
    ]
    assert named_rows("How many cooks?", TABLE) == "Cooks: Spring = 7; Autumn = 8"
    assert named_rows("Who signed?", TABLE) == ""
