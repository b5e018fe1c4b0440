"""Each sound counts once, under whatever names it was given."""

import logging

from emofactor.data.utterance import Utterance
from emofactor.util.errors import UserError

log = logging.getLogger(__name__)


class Repeats:
    def __init__(self) -> None:
        self._first: dict[str, Utterance] = {}

    def is_repeat(self, utterance: Utterance, digest: str) -> bool:
        """Whether an earlier utterance had this digest. The two must not differ in their labels."""
        first = self._first.get(digest)
        if first is None:
            self._first[digest] = utterance
            return False
        if utterance.emotion != first.emotion:
            raise UserError(f"{utterance.where} is the same audio as {first.where}, with another label")
        log.warning("%s is the same audio as %s, and counts once", utterance.where, first.where)
        return True
