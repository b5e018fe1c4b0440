"""The YAML file that describes a cluster."""

from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BeforeValidator, Field

from emofactor.util.component import Count, Section, validated
from emofactor.util.config_file import read_yaml
from emofactor.util.errors import UserError, unknown

Type = Literal["slurm", "sge", "pbs", "local"]
LEAST_MEMORY = 100e6  # an idle worker takes about this much


def _memory(text: str) -> str:
    from dask.utils import parse_bytes

    if parse_bytes(text) < LEAST_MEMORY:
        raise ValueError("it should be at least 100MB, with its unit, such as 4GB")
    return text


Positive = Annotated[Count, Field(gt=0)]
Lines = Annotated[
    tuple[str, ...], BeforeValidator(lambda value: value.splitlines() if isinstance(value, str) else value)
]


class ClusterSettings(Section):
    type: Type
    jobs: Annotated[Positive, Field(le=10_000)] = 2
    cores: Positive = 1
    memory: Annotated[str, AfterValidator(_memory)] = "4GB"
    walltime: str = "01:00:00"
    queue: str = ""
    account: str = ""
    parallel_environment: str = "smp"
    memory_resource: str = "mem_free"
    interface: str = ""
    host: str = ""
    directives: Lines = ()
    prologue: Lines = ()
    wait_seconds: Positive = 3600


def check(target: str) -> ClusterSettings | None:
    """The description of a cluster to start; None for an address."""
    if not find_spec("distributed") or not find_spec("dask_jobqueue"):
        raise UserError("--cluster needs the cluster extra: pip install '.[cluster]' in the checkout")
    if not Path(target).is_file():
        if not target.rpartition(":")[2].isdigit():
            raise UserError(f"--cluster {target}: neither a file nor an address such as tls://host:8786")
        return None
    values = read_yaml(Path(target))
    for name in values:
        if name not in ClusterSettings.model_fields:
            raise unknown(f"setting in {target}:", name, ClusterSettings.model_fields)
    if (kind := str(values.get("type", "")).lower()) and kind not in get_args(Type):
        raise unknown(f"type of cluster in {target}:", kind, get_args(Type))
    try:
        return validated(ClusterSettings, values | {"type": kind})
    except UserError as error:
        raise UserError(f"{target}: {error}") from error
