import json

import pytest

from tests.tools.boxes import Box, Person
from windag_desktop.errors import WindagError
from windag_desktop.tools.builtin.table_query import query

TOTAL = "SELECT SUM(net_amount) AS total FROM data WHERE shop = 'west' AND day LIKE '2026-03%'"
ROWS = [("2026-03-14", "West", 1200.5), ("2026-03-02", "West", 0.1), ("2026-04-01", "East", 7)]
RECORDS = [{"day": day, "shop": shop, "net": {"amount": amount}} for day, shop, amount in ROWS]


def lines(form, header="Day,Shop,Net amount"):
    return "\n".join([header, *(form.format(*row) for row in ROWS)]) + "\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.csv", lines("{},{},{}")),
        ("a.csv", "Sales report\n\n" + lines("{}, {} ,{}\n,,")),
        ("a.csv", lines('{},{},"${:,.2f}"')),
        ("a.csv", lines("{},{},{}") + "Total,,1207.6\n"),
        ("a.csv", "sep=;\n" + lines("{};{};{}", "Day;Shop;Net amount").replace(".", ",")),
        ("a.csv", "Day;Shop;Net amount\n14.03.2026;West;1.200,50 €\n02.03.2026;West;0,10 €\n"),
        ("a.csv", "Day,Shop,Net amount\n3/14/2026,West,1200.5\n3/2/2026,West,0.1\n"),
        ("a.tsv", lines("{}\t{}\t{}", "Day\tShop\tNet amount")),
        ("a.json", json.dumps({"sales": RECORDS})),
        ("a.jsonl", "\n".join(map(json.dumps, RECORDS))),
        ("a.log", lines("10:00:00 INFO sold day={} shop={} net_amount={}", "")),
    ],
)
def test_a_table_gives_the_same_total_however_it_is_saved(name, text):
    assert query(name, text, TOTAL).partition("\n\n")[0] == "| total |\n| --- |\n| 1200.6 |"


def test_a_row_that_totals_the_others_is_not_counted():
    text = lines("{},{},{}") + "Total,,1207.6\n"
    assert "| 1207.6 |" in query("a.csv", text, "SELECT SUM(net_amount) FROM data")


@pytest.mark.parametrize("negative", ["-2.5", "−2.5", "(2.5)", "2.5-", "-２.５", "($2.50)"])
def test_a_negative_amount_is_read_however_it_is_written(negative):
    assert query("a.csv", f"n\n10\n{negative}\n", "SELECT SUM(n) FROM data").endswith("| 7.5 |")


def test_codes_and_unclear_dates_stay_text():
    shape = query("a.csv", "zip,card,day\n007,4000123412341234567,01/02/2026\n", "")
    assert all(f"'{value}'" in shape for value in ("007", "4000123412341234567", "01/02/2026"))


def test_a_web_servers_log_has_its_usual_columns():
    line = '10.0.0.1 - - [02/Mar/2026:10:00:00 +0000] "GET /a HTTP/1.1" 500 12\n'
    assert query("a.log", line, "SELECT path FROM data WHERE status = 500").endswith("| /a |")


@pytest.mark.parametrize(
    ("text", "sql", "cause"),
    [
        ("a,b\n1,2\n1,2\n1,2,3\n", "", "line 4 has 3 cells"),
        ("a\n1\n", "DELETE FROM data", "not authorized"),
        ("a\n1\n", "ATTACH 'x.db' AS x", "not authorized"),
        ("a\n1\n", "SELECT b FROM data", "no such column"),
        ("a\n1\n#REF!\n", "SELECT SUM(2 * a) FROM data", "It has '#REF!'"),
        ("a\n", "", "no rows"),
    ],
)
async def test_a_query_only_reads_and_names_what_is_wrong(workspace, text, sql, cause):
    (workspace.root / "a.csv").write_text(text)
    box = Box(workspace, allow=Person(), offered=())
    assert cause in await box("table_query", path="a.csv", sql=sql)
    assert [path.name for path in workspace.root.iterdir()] == ["a.csv"]


@pytest.mark.parametrize(
    ("text", "sql", "wanted"),
    [
        ("a,n\nx,10\ny,20\nTotal,30\nSource: ledger,", "SUM(n), COUNT(*)", "30 | 2"),
        ("a,n\nx,10\ny,20\nSubtotal,30\nz,5\nw,7\nZwischensumme,12\n,42", "SUM(n)", "42"),
        ("a,n,b\nx,1,p\ny,1,q\nz,1,r\nw,3,", "COUNT(*)", "4"),
        ("a,n\nShell,4\nBP,5\nTotal,7", "SUM(n)", "16"),
        ("n\nCHF 900\nCHF 1000", "MAX(n)", "1000"),
        ("n\n₹900\n₹1000", "MAX(n)", "1000"),
        ("n\n0.000333333333333333\n1.5E+01\n9", "MAX(n)", "15"),
        ("d\n12/31/25\n1/5/26", "MAX(d)", "2026-01-05"),
        ("d\n31 Jan 2024\n5 Feb 2024", "MAX(d)", "2024-02-05"),
        ("n\nTBD\n20\n1000", "MAX(CAST(n AS REAL))", "1000"),
        ("k,n\nx,1\ny,2", "SUM(k = 'x'), SUM(CASE WHEN k = 'y' THEN n END)", "1 | 2"),
        ("Customer:,ACME\n\nItem,Qty,Sum\nx,1,2\ny,3,4", "SUM(qty)", "4"),
        ("2026-01-02,Rent,-900.00\n2026-01-03,Wage,2000.00", "SUM(column_3)", "1100"),
        ("Shop,2024,,2025,\n,Q1,Q2,Q1,Q2\nx,1,2,3,4\ny,5,6,7,8", "SUM(c5_2025_q2)", "12"),
        ("Shop,Sum\n,$\nx,1\ny,2", "SUM(sum), COUNT(*)", "3 | 2"),
        ("```csv\nOrder,n\n7,1\n```\n", "order_, COUNT(*)", "7 | 1"),
    ],
)
def test_tables_as_people_lay_them_out_give_the_right_figure(text, sql, wanted):
    assert query("a.csv", text, f"SELECT {sql} FROM data").split("\n")[2] == f"| {wanted} |"


@pytest.mark.parametrize("cells", ["TBD\n20\n1000", "$10\n€10"])
@pytest.mark.parametrize(
    "sql", ["MAX(n) FROM data", "* FROM data WHERE n > 9", "SUM(ROUND(n)) FROM data"]
)
def test_a_column_that_is_not_all_one_kind_of_number_is_neither_compared_nor_added(cells, sql):
    with pytest.raises(WindagError, match="cannot be added up or compared"):
        query("a.csv", f"n\n{cells}", f"SELECT {sql}")


def test_a_result_says_what_could_make_it_misleading():
    text = "p,d,n\n10%,1/2/2026,1\n25%,3/4/2026,2\n,,3"
    notes = query("a.csv", text, "SELECT p, d FROM data").partition("\n\n")[2]
    assert "in percent" in notes and "which part is the day" in notes and "left out" in notes
