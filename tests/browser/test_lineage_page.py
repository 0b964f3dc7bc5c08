import html
import re

import pytest
from playwright.sync_api import expect

CHAIN = """
CREATE TABLE c.s.a (x int, y int);
CREATE TABLE c.s.other (z int);
CREATE TABLE c.s.b AS SELECT x + 1 AS x1, y FROM c.s.a;
CREATE TABLE c.s."<img src=x></script>" AS SELECT x1 AS x2 FROM c.s.b WHERE y > 0;
CREATE TABLE c.s.apart AS SELECT z FROM c.s.other;
"""


@pytest.fixture
def lineage(show, tmp_path):
    def lineage(script):
        (tmp_path / "job.sql").write_text(script)
        return show("lineage", tmp_path / "job.sql")

    return lineage


def find(page, name):
    page.fill("#search", name)
    page.keyboard.press("Enter")


def test_a_table_marks_both_ways(lineage):
    page = lineage(CHAIN)
    find(page, "C.S.B")
    assert page.locator(".name.upstream").all_inner_texts() == ["c.s.a"]
    assert page.locator(".name.downstream").all_inner_texts() == ['c.s."<img src=x></script>"']
    assert page.locator(".name.unrelated").count() == 2 and page.locator("img").count() == 0


def test_a_column_is_followed_by_its_values(lineage):
    page = lineage(CHAIN)
    find(page, "x2")
    assert page.locator(".column.upstream").all_inner_texts() == ["x", "x1"]
    assert page.locator("path.upstream").count() == 2
    assert "c.s.b.x1: copied" in page.inner_text("#details") and "job.sql:5" in page.inner_text("#details")


def test_the_keyboard_opens_and_closes_a_table(lineage):
    page = lineage(CHAIN)
    page.get_by_label("Columns of c.s.b").focus()
    for columns in (["x1", "y"], []):
        page.keyboard.press("Enter")
        assert page.locator(".column").all_inner_texts() == columns


def test_a_cycle_ends(lineage):
    page = lineage(CHAIN + "INSERT INTO c.s.a SELECT * FROM c.s.b; INSERT INTO c.s.a SELECT * FROM c.s.a")
    find(page, "c.s.a.x")
    assert "1 upstream · 2 downstream" in page.inner_text("#status")


def test_two_thousand_tables_show_the_nearest(lineage):
    def create(n):
        return f"CREATE TABLE c.s.t{n} AS SELECT a.k, b.v FROM c.s.t{n // 2} a JOIN c.s.t{n // 3} b ON a.k = b.k;\n"

    page = lineage("CREATE TABLE c.s.t0 (k int, v int);\n" + "".join(map(create, range(1, 2000))))
    assert page.inner_text("#status") == "0 of 2000 tables shown"
    find(page, "c.s.t1")
    assert page.inner_text("#status") == "61 of 2000 tables shown · 1 upstream · 1998 downstream"


def test_what_is_unresolved_or_exposed_is_listed(show, tmp_path):
    (tmp_path / "broken.sql").write_text("\nSELEC 1")
    policy = ["--rules", "examples/warehouse/rules.json", "--groups", "examples/warehouse/groups.txt"]
    page = show("lineage", "examples/warehouse", tmp_path / "broken.sql", *policy, status=1)
    page.click("#findings")
    assert "broken.sql:2: SYNTAX_ERROR" in page.inner_text("#details")
    assert "mailing.address shows" in page.inner_text("#details")


def test_an_edge_goes_around_the_tables_between_its_ends(lineage):
    page = lineage("CREATE TABLE b AS SELECT x FROM a; CREATE TABLE c AS SELECT x FROM a UNION SELECT x FROM b")
    middles = page.eval_on_selector_all("path", "all => all.map(it => it.getPointAtLength(it.getTotalLength() / 2).y)")
    top = page.eval_on_selector(".table", "it => it.offsetTop")
    assert sorted(top < y < top + 30 for y in middles) == [False, True, True]


def test_a_guess_is_shown_as_one(lineage):
    page = lineage("CREATE TABLE c.s.made AS SELECT x FROM c.s.a, c.s.b")
    find(page, "made.x")
    assert "c.s.a.x: perhaps copied" in page.inner_text("#details") and page.locator("path.guess").count() == 2
    page.keyboard.press("Escape")
    assert page.locator("path.upstream").count() == 0


def test_edges_are_drawn_once_a_hidden_frame_is_shown(lineage, tmp_path):
    page = lineage(CHAIN)
    source = html.escape((tmp_path / "page.html").read_text())
    page.goto("about:blank")
    page.set_content(f'<iframe hidden sandbox="allow-scripts" width="1200" srcdoc="{source}"></iframe>')
    edge = page.frame_locator("iframe").locator("path").first
    expect(edge).to_be_attached()
    page.evaluate("document.querySelector('iframe').hidden = false")
    expect(edge).to_have_attribute("d", re.compile(r"^M[1-9]"))
