"""What the report's tests share: strict parsing, and a check of every estimate."""

import json
from html.parser import HTMLParser


def parse(report):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(report.to_json(), parse_constant=refuse)


def all_estimates(content):
    if isinstance(content, dict):
        if "value" in content:
            yield content
        content = list(content.values())
    if isinstance(content, list):
        for entry in content:
            yield from all_estimates(entry)


def check_estimates(content):
    """Each estimate lies in its interval, or says why something is absent."""
    found = list(all_estimates(content))
    assert found
    for estimate in found:
        value, low, high = (estimate[key] for key in ("value", "low", "high"))
        assert (low is None) == (high is None) == ("reason" in estimate), estimate
        if low is not None:
            assert low <= value <= high, estimate


class Page(HTMLParser):
    """A page's tags with their attributes, and its text."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.texts = [], []
        self.feed(html)

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        if self.lasttag != "style":
            self.texts.append(data)

    @property
    def text(self):
        return " ".join("".join(self.texts).split())

    def count(self, name):
        return sum(tag == name for tag, _ in self.tags)
