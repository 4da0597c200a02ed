"""The page shows a label in place of each API key that a finding names."""

import ast
import json
import re
from importlib.resources import files
from pathlib import Path

PACKAGE = Path(files("goldless"))


def iterate_message_strings(path):
    nodes = list(ast.walk(ast.parse(path.read_text())))
    docstrings = {node.value for node in nodes if isinstance(node, ast.Expr)}
    constants = (node.value for node in nodes if isinstance(node, ast.Constant) and node not in docstrings)
    return (value for value in constants if isinstance(value, str))


def test_every_key_in_a_finding_has_a_label():
    labels = json.loads((PACKAGE / "web/static/lib/terms.js").read_text().partition("export default")[2])["keys"]
    paths = [path for path in PACKAGE.rglob("*.py") if "make_finding(" in path.read_text()]
    strings = (string for path in paths for string in iterate_message_strings(path))
    keys = {key for string in strings for key in re.findall(r"`([a-z_.]+)`", string)}
    assert "sampler.draws" in keys
    # The page replaces the sentences about `acknowledge` with a checkbox or a button.
    assert keys - labels.keys() <= {"acknowledge"}, "add a label to web/static/lib/terms.js"
