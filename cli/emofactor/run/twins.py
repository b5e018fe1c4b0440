"""Jobs with equal fingerprints are computed once. Their outputs are hard links to one file."""

import os
import shutil

from emofactor.run.freshness import Archives
from emofactor.run.runnable import Runnable
from emofactor.store.atomic import partial_name


def link_twins(keys: dict[Runnable, str], archives: Archives) -> list[Runnable]:
    """Link the outputs that exist under another name. Returns the other jobs."""
    holders = archives.holders(set(keys.values()))
    checksums = {key: archives.look(path).content for key, path in holders.items()}
    links = {job: partial_name(job.output) for job, key in keys.items() if key in holders}
    for job, link in links.items():
        link.parent.mkdir(parents=True, exist_ok=True)
        try:
            os.link(holders[keys[job]], link)
        except OSError:
            shutil.copyfile(holders[keys[job]], link)
    for job, link in links.items():  # only now, because one job's output may be another's holder
        link.replace(job.output)
    for key, holder in holders.items():  # a new link changes the state of its holder too
        archives.written(holder, key, checksums[key])
    for job in links:  # last, because a holder may have been replaced by a link
        archives.written(job.output, keys[job], checksums[keys[job]])
    return [job for job in keys if job not in links]
