"""The `schedule` setting, as far as it can be checked without loading Dagster."""

import re

DEFAULT_SCHEDULE = "0 3 * * *"
NICKNAMES = ("@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually")
# For each field: its lowest number, its highest, and the words that it allows.
FIELDS = (
    (0, 59, ""),
    (0, 23, ""),
    (1, 31, "l"),
    (1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"),
    (0, 7, "l sun mon tue wed thu fri sat"),
)


def looks_like_cron(schedule: str) -> bool:
    fields = schedule.lower().split()
    if len(fields) != len(FIELDS):
        return schedule.lower() in NICKNAMES
    return all(
        re.fullmatch(r"[\w*?,/#-]+", field, re.ASCII)
        and all(lowest <= int(number) <= highest for number in re.findall(r"(?<![/\d])\d+", field))
        and set(re.findall("[a-z]+", field)) <= set(words.split())
        for field, (lowest, highest, words) in zip(fields, FIELDS, strict=True)
    )


def not_a_schedule(schedule: str) -> str:
    return f"schedule: {schedule!r} is not a cron expression. Write it like '{DEFAULT_SCHEDULE}'."
