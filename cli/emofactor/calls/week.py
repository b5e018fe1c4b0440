"""Which week is the latest, when some dates are mistyped."""

import datetime
import math
from bisect import bisect_right

WEEK_DAYS = 7
RECENT_CALLS = 20  # they show how often the service calls
MISSED_CALLS = 5  # a silence is long if, after a week of it, this many more calls were due
FEW = 0.25  # of a usual week's calls


def latest_end(dates: list[datetime.date], today: datetime.date) -> datetime.date:
    """The last date that is not in the future, and not that of a few calls after a long silence."""
    past = [date for date in dates if date <= today]
    days = sorted(date.toordinal() for date in past or dates or [today])
    while not 0 <= today.toordinal() - days[-1] < WEEK_DAYS:  # a call of the last few days is new, however lone
        first_of_week = bisect_right(days, days[-1] - WEEK_DAYS)
        earlier = days[:first_of_week]
        if not _is_stray(days[first_of_week:], earlier):
            break
        days = earlier
    return datetime.date.fromordinal(days[-1])


def _is_stray(week: list[int], earlier: list[int]) -> bool:
    if len(earlier) <= len(week):
        return False
    recent = earlier[-RECENT_CALLS:]
    recent_weeks = math.ceil((recent[-1] - recent[0] + 1) / WEEK_DAYS)
    calls_a_week = len(recent) / recent_weeks
    silent_weeks = (week[0] - earlier[-1]) / WEEK_DAYS
    is_few = len(week) <= max(1, FEW * calls_a_week)
    return is_few and (silent_weeks - 1) * calls_a_week > MISSED_CALLS
