def test_thousands_that_want_one_file_are_listed_as_a_chain(windag):
    plan = windag.plan([{"title": f"T{n}", "writes": "a.txt"} for n in range(2000)])
    pairs = [conflict["tasks"] for conflict in windag("check", plan, "--json")["conflicts"]]
    assert pairs == [[f"T{n}", f"T{n + 1}"] for n in range(1999)]
    assert "Over 50,000 pairs conflict" in windag.err
