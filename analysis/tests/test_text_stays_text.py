import re
from html.parser import HTMLParser

from hypothesis import given
from hypothesis import strategies as st
from quiclab_analysis.cli import main
from quiclab_analysis.evidence.text import as_text, for_csv
from quiclab_analysis.report import latex
from quiclab_analysis.report.document import Table
from quiclab_analysis.report.markup import for_markdown
from synthetic import Synthetic, fail, read_csv

MARKUP = '=1+1 <script>x</script> [a](b) | $\\frac$ \\input{f} {{ 7*7 }} \x1b[2J\n"'
texts = st.text(st.sampled_from(list("\\{}$&#^_%~<>|*[]`!=+-@;\"' \t\r\nab")) | st.characters())


@given(texts)
def test_no_csv_field_starts_a_formula(text):
    for field in for_csv(text).split(";"):
        assert not field.lstrip(' "').startswith(("=", "+", "-", "@", "\t", "\r"))


def test_a_negative_number_stays_a_number():
    assert [for_csv(value) for value in (-0.25, -3, 100.0)] == ["-0.25", "-3", "100"]


@given(texts)
def test_latex_gets_no_command_but_the_escapes(text):
    plain = r"\\text(backslash|asciitilde|asciicircum|less|greater|bar)\{}|\\[&%$#_{}]|\{[\[*]}|(?<=-)\{}"
    drawn = r"\\[`'^~\"]\{[a-zA-Z]}|\$\\(pm|mu)\$|\\texttt\{\\char34}"
    rest = re.sub(f"{plain}|{drawn}", "", latex.escaped(text))
    assert not set(rest) & set("\\{}$&#^_%~\n")


@given(texts)
def test_markdown_shows_the_text_and_has_no_markup(text):
    escaped = for_markdown(text)
    assert re.sub(r"\\(.)", r"\1", escaped) == as_text(text)
    assert not set(re.sub(r"\\.", "", escaped)) & set("<>|[]*_`$\n")


def test_a_terminal_table_does_not_reformat_what_looks_like_a_number():
    table = Table("", ["Cell", "Ratio"], [["1e3", "1.50"], ["007", ""], ["a\nb", "10.00"]])
    assert table.text() == "Cell  Ratio\n1e3    1.50\n007\na b   10.00"


class ParsedHtml(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.text, self.links = set(), "", []
        self.feed(path.read_text())

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_text_from_users_and_endpoints_reaches_every_file_as_text(tmp_path, capsys):
    run = Synthetic(tmp_path, title=MARKUP, description=MARKUP)
    run.manifest["stacks"]["quiche"]["label"] = MARKUP
    fail(run.records[0]["client"], MARKUP)
    assert main(["report", str(run.write())]) == 1
    assert "\x1b" not in capsys.readouterr().out

    page = ParsedHtml(tmp_path / "report.html")
    assert "script" not in page.tags
    assert page.text.count(as_text(MARKUP)) >= 4
    assert all(link.startswith(("#", "data:image/png")) for link in page.links)
    assert read_csv(tmp_path / "trials.csv")[0]["client_error"] == "'" + as_text(MARKUP)
    assert for_markdown(MARKUP) in (tmp_path / "tables/failures.md").read_text()
    table = (tmp_path / "tables/failures.tex").read_text()
    assert [word for word in MARKUP.split() if latex.escaped(word) not in table] == []
    assert r"\input" not in table
