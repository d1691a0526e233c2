import base64
import hashlib
import json
import runpy
from html.parser import HTMLParser
from pathlib import Path

MARKUP = "</script><img src=x onerror=alert(1)>'\"{{ 7 * 7 }}[bold]\x1b[2J"


class ParsedPage(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))

    def handle_data(self, text):
        self.texts += [text] if text.strip() else []

    def find_tags(self, name):
        return [attributes for tag, attributes in self.tags if tag == name]


def test_render_page_shows_errors_of_example(tmp_path, capsys):
    runpy.run_path(str(Path(__file__).parents[3] / "examples/evaluate.py"))["main"](tmp_path)
    assert "default minus paper: +" in capsys.readouterr().out
    page = ParsedPage(tmp_path / "default/report.html")
    turns = page.find_tags("article")
    assert len(turns) == 13
    assert [json.loads(turn["data-causes"]) for turn in turns if "began" in turn["class"]] == [
        [[["cabin", "nights"], "wrong value", "user request"]],
        [[["dinner", "place"], "too early", "accepted offer"]],
    ]
    assert {"Heron Hut is free.", " cabin.name = Heron Hut", "accepted offer"} <= set(page.texts)
    assert not [text for text in page.texts if "Published" in text]  # these are not MultiWOZ's domains


def test_render_page_escapes_text_and_loads_nothing(case, cli):
    schema = {"name": MARKUP, "domains": {MARKUP: {"slots": {MARKUP: {}}}}}
    (case.directory / "camp.yaml").write_text(json.dumps(schema))
    case.write_dialogues(
        [{"id": MARKUP, "messages": [{"role": "user", "content": MARKUP, "state": {MARKUP: {MARKUP: MARKUP}}}]}]
    )
    printed = cli(*case.build_arguments()).out
    assert "[bold]" in printed and "\x1b" not in printed
    page = ParsedPage(case.directory / "run/report.html")
    assert page.texts.count(MARKUP) >= 4 and not page.find_tags("img") and page.find_tags("script") == [{}]
    assert json.loads(page.find_tags("article")[0]["data-causes"])[0][0] == [MARKUP, MARKUP]
    assert {attributes.get("src") or attributes.get("href") for _, attributes in page.tags} == {None, "#dialogues"}
    script_hash = base64.b64encode(hashlib.sha256(page.texts[-1].encode()).digest()).decode()
    assert f"script-src 'sha256-{script_hash}'" in page.find_tags("meta")[-1]["content"]


def test_score_html_uses_given_protocol(case):
    case.evaluate()
    assert (
        case.cli("score", case.directory / "run", "--protocol", "exact", "--html", case.directory / "a.html").status
        == 0
    )
    assert "Protocol: exact" in (case.directory / "a.html").read_text(encoding="utf-8")
