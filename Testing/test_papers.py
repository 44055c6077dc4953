"""The page that leads from the papers to the tests stays true when tests are renamed."""

import re

from support.outside import CHECKOUT


def test_each_linked_test_is_defined_in_the_file_that_it_links_to():
    docs = CHECKOUT / "docs"
    links = re.findall(r"\[(test_\w+)\]\(([^)]+)\)", (docs / "papers.md").read_text("utf-8"))
    assert links
    assert [
        name for name, path in links if f"\ndef {name}(" not in (docs / path).read_text("utf-8")
    ] == []
