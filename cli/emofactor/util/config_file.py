"""Reading YAML: the toolkit's own files in conf/, and users' files as people type them."""

from itertools import count
from pathlib import Path
from typing import Any

import yaml

from emofactor.util.errors import UserError
from emofactor.util.resources import CONF
from emofactor.util.text import label, read_text

MAX_DEPTH = 6
MAX_NODES = 100_000  # aliases can make a small file stand for a huge one


def conf(name: str) -> Any:
    loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)  # the fast one, where it is installed
    return yaml.load((CONF / f"{name}.yaml").read_bytes(), loader)


def read_yaml(path: Path) -> dict[str, Any]:
    content = parse_yaml(read_text(path), str(path))
    if not content:
        return {}
    if not isinstance(content, dict):
        raise UserError(f"{path} must hold lines of the form 'name: value'")
    return content


def parse_yaml(text: str, source: str) -> Any:
    """A user's YAML, with every value as text: YAML's own guesses turn 03 into 3 and 'no' into false."""
    nodes = count(1)

    def plain(node: yaml.Node, depth: int = 0) -> Any:
        if depth > MAX_DEPTH or next(nodes) >= MAX_NODES:
            raise UserError(f"{source} is nested too deeply, or is too large")
        if isinstance(node, yaml.SequenceNode):
            return [plain(item, depth + 1) for item in node.value]
        if not isinstance(node, yaml.MappingNode):
            return node.value
        entries = {}
        for key, value in node.value:
            name = label(str(key.value))
            if name in entries:
                raise UserError(f"{source}, line {key.start_mark.line + 1}: '{name}' is set twice")
            entries[name] = plain(value, depth + 1)
        return entries

    try:
        root = yaml.compose(text.expandtabs(4).replace("\xa0", " "), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        reason = " ".join(str(error).replace("<unicode string>", Path(source).name).split())
        raise UserError(f"{source} is not valid YAML: {reason}") from error
    return plain(root) if root else None
