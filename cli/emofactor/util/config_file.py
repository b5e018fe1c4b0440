"""Reading YAML: the toolkit's own files in conf/, and users' files as people type them."""

from pathlib import Path
from typing import Any

import yaml

from emofactor.util.errors import UserError
from emofactor.util.resources import CONF
from emofactor.util.text import label, read_text


def conf(name: str) -> Any:
    return yaml.load((CONF / f"{name}.yaml").read_bytes(), getattr(yaml, "CSafeLoader", yaml.SafeLoader))


def read_yaml(path: Path) -> dict[str, Any]:
    """A user's file, with every value as text: YAML's own guesses turn 03 into 3 and 'no' into false."""

    def plain(node: yaml.Node, depth: int = 0) -> Any:
        if depth > 6 or not next(budget, 0):
            raise UserError(f"{path} is nested too deeply, or is too large")
        if isinstance(node, yaml.SequenceNode):
            return [plain(item, depth + 1) for item in node.value]
        if not isinstance(node, yaml.MappingNode):
            return node.value
        entries = {}
        for key, value in node.value:
            if (name := label(str(key.value))) in entries:
                raise UserError(f"{path}, line {key.start_mark.line + 1}: '{name}' is set twice")
            entries[name] = plain(value, depth + 1)
        return entries

    budget = iter(range(1, 100_000))  # aliases can make a small file stand for a huge one
    try:
        root = yaml.compose(read_text(path).expandtabs(4).replace("\xa0", " "), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise UserError(
            f"{path} is not valid YAML: {' '.join(str(error).replace('<unicode string>', path.name).split())}"
        ) from error
    if not isinstance(content := (root and plain(root)) or {}, dict):
        raise UserError(f"{path} must hold lines of the form 'name: value'")
    return content
