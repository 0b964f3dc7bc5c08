from itertools import combinations

QUERY = """SELECT n.name, sum(o.totalprice)
FROM orders o JOIN customer c USING (custkey) JOIN nation n USING (nationkey)
GROUP BY 1"""
TPCH = ["--catalog", "tpch", "--schema", "sf1"]


def frames(page, selector):
    return page.eval_on_selector_all(selector, "all => all.map(it => it.getBoundingClientRect().toJSON())")


def overlap(a, b):
    return a["left"] < b["right"] and b["left"] < a["right"] and a["top"] < b["bottom"] and b["top"] < a["bottom"]


def test_each_operator_stands_apart_and_in_one_fragment(show):
    page = show("explain", "--stage", "distributed", *TPCH, "-e", QUERY)
    groups, boxes = frames(page, ".group"), frames(page, ".operator")
    assert page.text_content("#sql") == QUERY and len(groups) > 3
    assert not any(overlap(a, b) for a, b in [*combinations(groups, 2), *combinations(boxes, 2)])
    assert all(sum(overlap(box, group) for group in groups) == 1 for box in boxes)
    assert page.locator("path").count() == len(boxes) - 1


def test_rows_and_costs_are_marked(show):
    page = show("explain", *TPCH, "-e", QUERY)
    widths = page.eval_on_selector_all("path", "all => all.map(it => +it.getAttribute('stroke-width'))")
    assert max(widths) > 2 * min(widths)
    costly = " ".join(page.locator(".costly").all_inner_texts())
    assert "% of the cost" in costly and "sf1.nation" not in costly


def test_the_keyboard_reaches_stages_and_details(show):
    page = show("explain", *TPCH, "-e", QUERY)
    assert page.locator("#stages button").all_inner_texts() == ["Syntax tree", "Logical", "Optimized", "Fragments"]
    for key in ["Tab"] * 4 + ["Enter"]:
        page.keyboard.press(key)
    assert page.locator(".group").count() > 0
    page.focus("main")
    for key in ["Tab", "Enter"]:
        page.keyboard.press(key)
    assert page.inner_text("#details h2") == "Output" and "name varchar(25)" in page.inner_text("#details")
    page.check("#as-text")
    assert page.inner_text("main").startswith("Fragment 0")


def test_dark_has_its_own_colours(show):
    page = show("explain", "-e", "SELECT 1")
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light


def test_sql_stays_text(show):
    sql = "SELECT '</script><script>console.log(1)</script><!--' AS \"<img src=x>\""
    page = show("explain", "-e", sql)
    page.click(".operator")
    assert page.text_content("#sql") == sql and "<img src=x>" in page.inner_text("#details")
    assert page.locator("img").count() == 0


def test_an_invalid_statement_shows_its_error_beside_the_others(show):
    page = show("explain", *TPCH, "-e", "SELECT nme FROM nation; SELECT name FROM nation", status=1)
    assert page.locator(".operator").count() > 1
    page.select_option("#statement", index=0)
    assert "COLUMN_NOT_FOUND" in page.inner_text("#notes") and page.locator(".operator").count() == 0


def test_a_flink_job_has_chains(show):
    flink = ["--dialect", "flink", "--metadata", "examples/streams.sql"]
    page = show("explain", "--stage", "job", *flink, "-e", "SELECT DISTINCT url FROM clicks")
    assert page.locator(".group").all_inner_texts() == ["Chain 1", "Chain 2"]
    assert "HASH" in page.locator("svg text").all_text_contents() and "UNBOUNDED_STATE" in page.inner_text("#notes")


def test_a_huge_stage_is_text(show):
    arms = [f"(SELECT name FROM nation LIMIT {n})" for n in range(600)]
    page = show("explain", *TPCH, "-e", " UNION ALL ".join(arms))
    assert page.locator(".operator").count() == 0 and "tpch.sf1.nation" in page.inner_text("main")


def test_no_statement_is_a_page_too(show):
    assert show("explain", "-e", "/* nothing */").inner_text("main") == "There is no statement."


def test_a_denied_statement_is_shown_at_no_stage(show):
    policy = ["--config", "examples/company/plansight.toml", "--metadata", "examples/company/schema.sql"]
    sql = "SELECT tax_id FROM lake.sales.customers"
    page = show("explain", *policy, "--user", "north_analyst", "-e", sql, status=1)
    assert "PERMISSION_DENIED" in page.inner_text("#notes") and page.locator("#stages button").count() == 0


def test_an_explain_statement_has_one_result(show):
    page = show("explain", *TPCH, "-e", f"EXPLAIN {QUERY}")
    assert page.locator("#stages button").all_inner_texts() == ["Syntax tree", "Result"]
    assert page.locator(".group").count() > 3
