"""What the pages for listening share: their frame and style, the player, and marks that outlive a reload."""

from pathlib import Path

import jinja2

SHARED = Path(__file__).parent


def render(template: Path, **values: object) -> str:
    """One file that opens from disk. The template includes files of its own folder, and of this one."""
    templates = jinja2.Environment(loader=jinja2.FileSystemLoader([template.parent, SHARED]), autoescape=True)
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    return templates.get_template(template.name).render(values)
