"""Cron expressions of five fields, for schedules and for an alarm's time constraints."""

from datetime import UTC, datetime, tzinfo

_FIELDS = 5


def check_cron(text: str) -> None:
    """Raises ValueError."""
    fires(text, 0, 0, UTC)


def fires(text: str, after: float, until: float, zone: tzinfo) -> bool:
    """Whether it names a minute that begins after `after`, and no later than `until`."""
    from croniter import CroniterBadDateError, croniter

    if (count := len(text.split())) != _FIELDS and not text.strip().startswith("@"):
        raise ValueError(f"a cron expression has five fields, and {text!r} has {count}")
    times = croniter(text.strip(), datetime.fromtimestamp(after, zone), implement_cron_bug=True)
    try:
        return bool(times.get_next(float) <= until)
    except CroniterBadDateError:  # Such as the 30th of February.
        return False
