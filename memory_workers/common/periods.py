"""Finds the days that a text names: "last weekend", "下周三", "in May 2023"."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache
from typing import NamedTuple

from dateutil.relativedelta import relativedelta

from memory_workers.common.numbers import NUMBER, value_of
from memory_workers.common.terms import words
from memory_workers.common.text import HAN


@dataclass(frozen=True, slots=True)
class Period:
    first: date
    last: date
    any_year: bool = False
    """The text gave no year, so the same days of other years may be meant."""

    def __contains__(self, day: date) -> bool:
        return self.first <= day <= self.last


class NamedTime(NamedTuple):
    span: tuple[int, int]
    readings: list[Period]
    """Oldest first. "On Friday" is the last one or the next, and 3/4 is in March or in April."""

    def behind(self, today: date) -> Period:
        """As someone who looks back would mean it."""
        return next((period for period in reversed(self.readings) if period.first <= today), self.readings[0])

    def ahead(self, today: date) -> Period:
        """As someone who makes a plan would mean it."""
        return next((period for period in self.readings if period.last >= today), self.readings[-1])


_MONTHS = words("january february march april may june july august september october november december")
_WEEKDAYS = words("monday tuesday wednesday thursday friday saturday sunday")
_UNITS = {"天": "day", "周": "week", "星期": "week", "礼拜": "week", "月": "month", "季度": "quarter", "年": "year"}
_STEPS = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "fortnight": relativedelta(weeks=2),
    "month": relativedelta(months=1),
    "quarter": relativedelta(months=3),
    "year": relativedelta(years=1),
}
_SHIFTS = {"last": -1, "previous": -1, "this": 0, "next": 1, "上上": -2, "上": -1, "这": 0, "本": 0, "下": 1, "下下": 2}
_SHIFTS |= {"大前": -3, "前": -2, "昨": -1, "去": -1, "今": 0, "明": 1, "后": 2, "大后": 3}
_DAYS_AWAY = {"day before yesterday": -2, "yesterday": -1, "last night": -1, "day after tomorrow": 2}
_DAYS_AWAY |= dict.fromkeys(words("today tonight this_morning this_afternoon this_evening"), 0)
_DAYS_AWAY |= dict.fromkeys(words("tomorrow tmrw tmr"), 1)
_PARTS_OF_A_YEAR = {"spring": (3, 3), "summer": (6, 3), "autumn": (9, 3), "fall": (9, 3), "winter": (12, 3)}
_PARTS_OF_A_YEAR |= {"春": (3, 3), "夏": (6, 3), "秋": (9, 3), "冬": (12, 3), "年初": (1, 2), "年底": (11, 2)}
_PARTS_OF_A_YEAR |= {"first half": (1, 6), "second half": (7, 6), "上半年": (1, 6), "下半年": (7, 6)}
_PARTS_OF_A_YEAR |= {name: (3 * n + 1, 3) for n in range(4) for name in (f"q{n + 1}", f"{'一二三四'[n]}季度")}
"""The first month, and the number of months."""
_HOLIDAYS = {"christmas": (12, 25), "圣诞": (12, 25), "new year's day": (1, 1), "元旦": (1, 1), "国庆": (10, 1)}

_PARTS = {
    "MONTH": rf"(?<![a-z])(?P<month>{'|'.join(_MONTHS)}|jan|feb|mar|apr|jun|jul|aug|sept?|oct|nov|dec)(?![a-z])\.?",
    "WEEKDAY": rf"(?<![a-z])(?P<weekday>{'|'.join(_WEEKDAYS)}|tues?|thur?s?|fri)(?![a-z])",
    "DAY": r"(?<![\d:.])(?P<day>\d\d?)(?:st|nd|rd|th)?(?![a-z\d]|[:.]\d)",
    "YEAR": r"(?P<year>(?:19|20)\d\d)(?!\d)",
    "NEAR": r"(?P<or_year>last|this|next) year",
    "COUNT": rf"(?P<count>\ban?\b|{NUMBER})",
    "UNIT": rf"个?(?P<unit>{'|'.join([*_STEPS, *_UNITS])})s?(?![a-z])",
    "SHIFT": (
        r"(?:(?<!the )\b(?P<shift>last|previous|this|next) "
        r"|(?<![晚早马以线网])(?P<or_shift>上上|下下|[上这本下])一?个?)"
    ),
    "SEASON": rf"(?<![a-z])(?P<season>{'|'.join(filter(str.isascii, _PARTS_OF_A_YEAR))})\b",
    "季节": r"第?(?P<season>[春夏秋冬](?=[天季])|[上下]半年|年[初底]|[一二三四]季度)",
    "年份": r"(?:(?P<year>(?:19|20)\d\d|[今去前明后]) ?(?:年|(?=年[初底]))的? ?)",
    "月份": r"(?<!\d)(?P<month>\d\d?|十[一二]?|[一二三四五六七八九]) ?月份?",
    "日子": r"(?<!\d)(?P<day>\d\d?|[一二三四五六七八九十]{1,3}) ?[日号](?![线楼码院门店房床位])",
    "周几": r"(?<!每)(?:周|星期|礼拜)(?P<weekday>[一二三四五六日天])(?![共直起些下般次])",
    # 三月 names a month before a verb or a particle, and a shop in 三月花店.
    "DATELIKE": rf"(?:(?<=份)|(?<=\d月)|(?![{HAN}])|(?=[的初中底末上下我你他在去到有要就还都是前之那时开做聊说买]))",
}

_NAMES = [rf"{name[:3]}(?:{name[3:]}|[rst]{{0,2}})(?![a-z])" for name in (*_MONTHS, *_WEEKDAYS)]
_OF_TIME = re.compile(
    "|".join([*"0123456789日号早晚", *_NAMES, *_STEPS, *_UNITS, *_HOLIDAYS, *_PARTS_OF_A_YEAR, *_DAYS_AWAY])
)
"""Every wording holds one of these, and most texts hold none."""

_Fields = dict[str, str]
_Reader = Callable[[_Fields, date], list[Period]]


def mentions(normalised: str, today: date) -> Iterator[NamedTime]:
    """The most exact wordings come first, and no two overlap."""
    for pattern, read in _rules() if _OF_TIME.search(normalised) else ():
        for found in pattern.finditer(normalised):
            fields = {name.removeprefix("or_"): value for name, value in found.groupdict().items() if value}
            with suppress(ValueError, OverflowError):  # 31 February
                if readings := sorted(read(fields, today), key=lambda period: period.first):
                    yield NamedTime(found.span(), readings)
                    normalised = _blanked(normalised, found.span())


def find_period(normalised: str, today: date, looks_back: bool = True) -> tuple[Period | None, str]:
    """The past period that a question names, and the text without those words.

    "On Saturday" is one only if the question `looks_back`.
    """
    past = (each for each in mentions(normalised, today) if each.readings[0].first <= today)
    mention = next((each for each in past if looks_back or each.readings[-1].first <= today or _is_yearly(each)), None)
    return (mention.behind(today), _blanked(normalised, mention.span)) if mention else (None, normalised)


def _is_yearly(mention: NamedTime) -> bool:
    return mention.readings[0].any_year


def without_periods(normalised: str, today: date) -> str:
    for mention in list(mentions(normalised, today)):
        normalised = _blanked(normalised, mention.span)
    return normalised


def due_date(normalised: str, said_on: date) -> date | None:
    """The last day ahead that the text names. A day that has only just passed is not meant as next year's."""
    periods = (mention.ahead(said_on) for mention in mentions(normalised, said_on))
    ahead = [period.last for period in periods if not (period.any_year and (period.first - said_on).days > 300)]
    return max((day for day in ahead if day >= said_on), default=None)


def durations(normalised: str) -> list[relativedelta]:
    """Such as "a week" or 五天."""
    return [
        _step(found.groupdict()) * _count(found["count"]) for found in _compile("COUNT[ -]?UNIT").finditer(normalised)
    ]


def _blanked(text: str, span: tuple[int, int]) -> str:
    return text[: span[0]] + " " * (span[1] - span[0]) + text[span[1] :]


def _count(word: str) -> int:
    return 1 if word in ("a", "an") else min(int(value_of(word)), 1000)


def _step(fields: _Fields) -> relativedelta:
    return _STEPS[_UNITS.get(fields["unit"], fields["unit"])]


def _years(fields: _Fields, today: date) -> list[int]:
    if "year" not in fields:
        return [today.year - 1, today.year, today.year + 1]
    return [today.year + _SHIFTS[fields["year"]] if fields["year"] in _SHIFTS else int(fields["year"])]


def _calendar_unit(unit: str, day: date) -> Period:
    starts = {
        "week": day - timedelta(day.weekday()),
        "month": day.replace(day=1),
        "quarter": date(day.year, day.month - (day.month - 1) % 3, 1),
        "year": date(day.year, 1, 1),
    }
    first = starts.get(unit, day)
    return Period(first, first + _STEPS[unit] - timedelta(1))


def _dated(fields: _Fields, today: date) -> list[Period]:
    name = fields.get("month", "1")
    month = next((n for n, known in enumerate(_MONTHS, 1) if known.startswith(name)), 0) or _count(name)
    unit, periods = next(unit for unit in ("day", "month", "year") if unit in fields), []
    for year in _years(fields, today):
        with suppress(ValueError):  # 29 February
            period = _calendar_unit(unit, date(year, month, _count(fields.get("day", "1"))))
            periods.append(replace(period, any_year="year" not in fields))
    return periods


def _either_order(fields: _Fields, today: date) -> list[Period]:
    return _dated(fields, today) + _dated(fields | {"month": fields["day"], "day": fields["month"]}, today)


def _holiday(fields: _Fields, today: date) -> list[Period]:
    month, day = _HOLIDAYS[fields["holiday"]]
    return _dated(fields | {"month": str(month), "day": str(day)}, today)


def _day_of_a_month(fields: _Fields, today: date) -> list[Period]:
    shifts = [_SHIFTS[fields["shift"]]] if "shift" in fields else [-1, 0, 1]
    day = _count(fields.get("day", "31"))
    days = [today + relativedelta(months=shift, day=day) for shift in shifts if 0 < day <= 31]
    return [Period(day, day) for day in days]


def _part_of_a_year(fields: _Fields, today: date) -> list[Period]:
    month, length = _PARTS_OF_A_YEAR[fields["season"]]
    firsts = [date(year, month, 1) for year in _years(fields, today)]
    periods = [Period(first, first + relativedelta(months=length, days=-1)) for first in firsts]
    if fields.get("shift") == "last":
        return [period for period in periods if period.last < today][-1:]
    return [period for period in periods if period.first > today][:1] if fields.get("shift") == "next" else periods


def _away(direction: int) -> _Reader:
    def read(fields: _Fields, today: date) -> list[Period]:
        """People round: "two months ago" is any day within half a month of that."""
        step = _step(fields)
        day, slack = today + step * (direction * _count(fields["count"])), (today - (today - step)).days // 2
        return [Period(day - timedelta(slack), day + timedelta(slack))]

    return read


def _trailing(fields: _Fields, today: date) -> list[Period]:
    return [Period(today - _step(fields) * _count(fields.get("count", "4" if "few" in fields else "1")), today)]


def _weekday(fields: _Fields, today: date) -> list[Period]:
    name, shift = fields["weekday"], fields.get("shift", "")
    english = next((number for number, known in enumerate(_WEEKDAYS) if known.startswith(name)), None)
    weekday = english if english is not None else 6 if name in "日天" else _count(name) - 1
    this_week = today + timedelta(weekday - today.weekday())
    last, coming = this_week - timedelta(7 * (this_week >= today)), this_week + timedelta(7 * (this_week <= today))
    if "week" in fields or not shift.isascii():
        days = {this_week + timedelta(7 * _SHIFTS[shift])}
    else:
        readings = {"next": {coming, this_week + timedelta(7)}, "this": {this_week, coming}, "": {last, coming}}
        days = readings.get(shift, {last})
    return [Period(day, day) for day in days]


def _weekend(fields: _Fields, today: date) -> list[Period]:
    saturday = today + timedelta(5 - today.weekday() + 7 * _SHIFTS[fields.get("shift", "this")])
    return [Period(saturday, saturday + timedelta(1))]


def _shifted(fields: _Fields, today: date) -> list[Period]:
    shift = -2 if "before_last" in fields else _SHIFTS[fields["shift"]]
    return [_calendar_unit(_UNITS.get(fields["unit"], fields["unit"]), today + _step(fields) * shift)]


def _near_day(fields: _Fields, today: date) -> list[Period]:
    return [_calendar_unit("day", today + timedelta((_DAYS_AWAY | _SHIFTS)[fields["away"]]))]


@cache
def _compile(pattern: str) -> re.Pattern[str]:
    return re.compile(re.sub("|".join(sorted(_PARTS, key=len)[::-1]), lambda part: _PARTS[part[0]], pattern))


@cache
def _rules() -> list[tuple[re.Pattern[str], _Reader]]:
    rules: list[tuple[str, _Reader]] = [
        (r"(?<!\d)YEAR[-/.](?P<month>\d\d?)(?:[-/.](?P<day>\d\d?))?(?!\d)", _dated),
        (r"(?<![\d/.])(?P<month>\d\d?)[/.-](?P<day>\d\d?)[/.-]YEAR", _either_order),
        (r"DAY ?(?:of )?MONTH(?:,? ?YEAR)?", _dated),
        (r"MONTH ?(?:the )?DAY(?:,? ?YEAR)?", _dated),
        (r"MONTH,? (?:of )?YEAR", _dated),
        (
            r"\b(?:in|during|last|this|next|of|early|late|mid|by|until|since)[ -]MONTH(?: NEAR)?",
            _dated,
        ),
        (r"年份?月份 ?(?P<day>\d\d?|[一二三四五六七八九十]{1,3}(?=[日号]))[日号]?", _dated),
        (r"年份月份", _dated),
        (r"SHIFT月(?:日子|[底末])", _day_of_a_month),
        (r"月份DATELIKE", _dated),
        (r"(?<![\d/.])(?P<month>\d\d?)(?:/|\.(?=\d\d?[号日]))(?P<day>\d\d?)(?![\d/])", _either_order),
        (rf"(?P<holiday>{'|'.join(_HOLIDAYS)})", _holiday),
        (r"SEASON (?:of )?(?:YEAR|NEAR)", _part_of_a_year),
        (r"\b(?P<shift>last|this|next) SEASON", _part_of_a_year),
        (r"年份季节", _part_of_a_year),
        (r"(?P<season>[上下]半年|年[初底])", _part_of_a_year),
        (r"\b(?:in|during|of|since|by) YEAR", _dated),
        (r"(?<!\d)YEAR ?年", _dated),
        (
            r"(?P<few>the other|(?<!next )(?<!in a )\b(?:few|couple of)|[前这][两几]|最近几|几(?=.{1,3}前)) ?UNIT",
            _trailing,
        ),
        (r"COUNT ?UNIT(?: ago|[之以]?前)", _away(-1)),
        (r"\bin COUNT UNIT", _away(1)),
        (r"COUNT ?UNIT(?: from (?:now|today)|[之以]?后)", _away(1)),
        (r"(?:\bpast|\blast|最近|过去|[近前]) ?COUNT ?UNIT", _trailing),
        (r"\b(?:past|the last) UNIT", _trailing),
        (r"WEEKDAY (?P<shift>last|this|next) (?P<week>week)", _weekday),
        (r"\b(?P<shift>last|this|next) (?P<week>week) (?:on )?WEEKDAY", _weekday),
        (r"(?:\b(?P<shift>last|this|next) )?(?<!every )WEEKDAY", _weekday),
        (r"(?:SHIFT)?周几", _weekday),
        (r"(?:SHIFT|\b(?:on|at|over) the )(?:weekend\b|周末)", _weekend),
        (r"(?:\b(?:on|by|to|until|till|for) the (?=\d\d?[a-z])DAY|end of (?:the|this) month)", _day_of_a_month),
        (r"(?<!月)(?:日子|月[底末])", _day_of_a_month),
        (r"\bUNIT (?P<before_last>before last)", _shifted),
        (r"SHIFT(?!day|天)UNIT", _shifted),
        (r"(?<![之以提目然])(?P<shift>[前去今明后])(?P<unit>年)", _shifted),
        (rf"\b(?P<away>{'|'.join(_DAYS_AWAY)})\b", _near_day),
        (r"(?<![之以提目然])(?P<away>大?[前后](?=天)|[昨今明](?=[天晚早日])).", _near_day),
    ]
    return [(_compile(pattern), read) for pattern, read in rules]
