"""A recipe.yaml: which corpora a recipe reads, and which tasks and systems it runs."""

from functools import cache
from pathlib import Path

from pydantic import Field

from emofactor.util.arrays import Settings
from emofactor.util.component import Count, Name, Names, Section, validated
from emofactor.util.config_file import conf, read_yaml
from emofactor.util.errors import UserError


class Given(Section):
    name: Name  # of its data directory, unless it is a published corpus
    readers: Names  # the first that finds recordings is used


class Recipe(Section):
    """conf/recipes.yaml describes each field."""

    corpora: Names = ()
    one_of: dict[str, Names] = {}  # noqa: RUF012 (pydantic copies it)
    download: Name = ""
    companion: Name = ""
    least: Count = 1
    given: Given | None = None
    takes_named_corpora: bool = False
    takes_test: bool = False
    background_reader: Name = "background"
    tasks: dict[str, Names] = {}  # noqa: RUF012
    degraded: Name = ""
    models: Names = ()
    joins_languages: bool = False
    rows_like_models: bool = False
    optional_systems: Names = ()
    makes_background: bool = False
    makes_vectors: Name = ""
    general_from: Names = ()
    tables: Names = ()
    settings: Settings = Field(default_factory=lambda: conf("recipes")["small_folds"])


@cache
def groups() -> dict[str, list[str]]:
    return conf("recipes")["groups"]


def read(path: Path) -> Recipe:
    content = read_yaml(path)
    try:
        recipe = validated(Recipe, content)
    except UserError as error:
        raise UserError(f"{path}: {error}") from error
    tasks = {
        task: tuple(system for entry in listed for system in groups().get(entry, [entry]))
        for task, listed in recipe.tasks.items()
    }
    return recipe.model_copy(update={"tasks": tasks})
