"""The words of a text that are worth searching for: English stems, and Chinese characters alone and in pairs."""

import re
import threading
from functools import lru_cache
from operator import add

import Stemmer

from memory_workers.common.text import HAN

LETTER = rf"[^\W_{HAN}]"
"""Matches one character of a word that is written with spaces around it."""

_TOKEN = re.compile(rf"([{HAN}]+)|({LETTER}+)(?:'(?:s|t|m|d|re|ve|ll)\b)?")
_PAIR_WEIGHT, _CHARACTER_WEIGHT = 0.6, 0.3


def words(table: str) -> list[str]:
    """The entries of a table that is written as running text; an underscore stands for a space."""
    return [word.replace("_", " ") for word in table.split()]


_COMMON_ENGLISH = frozenset(
    words("""
    a about after again all also am an and any anything are aren as at be because been before being both but by can
    could couldn did didn do does doesn doing don during each else ever for from had hadn has hasn have haven having he
    her here hers herself him himself his how i if im in into is isn it its just let many me might more most much must
    my myself no nor not now of off on once only or other our ours out over own same shall she should so some something
    such than that the their theirs them then there these they this those through to too under until up us very was
    wasn we were weren what whats when where which while who whom whose why will with would wouldn you your yours
    hello hey hi please thank thanks ok okay yes kind kinds type types sort thing things really
    remember remind mention mentioned tell told say said talk talked discuss discussed chat chatted
    """)
)
_COMMON_CHINESE = re.compile(
    "|".join(
        words("""
        为什么 怎么样 是不是 有没有 什么样 还记得 什么 怎么 如何 哪些 哪个 哪里 哪儿 多少 一个 一些 一下 一部 一本 这个
        那个 这些 那些 这天 那天 我们 你们 他们 她们 咱们 曾经 已经 以前 之前 现在 可以 关于 还是 还有 或者 但是 因为
        所以 如果 就是 时候 记得 告诉 提到 提过 说过 聊过 聊了 你好 您好 请问 谢谢 帮我 对吗 来着
        [我你您他她它这那哪谁啥] [的了吗呢吧啊呀呗嘛] [是在和与给也都就很把被有请]
        """)
    )
)
_IRREGULAR = [
    forms.split("/")
    for forms in words("""
    begin/began/begun break/broke/broken bring/brought build/built buy/bought catch/caught child/children
    choose/chose/chosen come/came draw/drew/drawn drink/drank/drunk drive/drove/driven eat/ate/eaten fall/fell/fallen
    feel/felt find/found fly/flew/flown forget/forgot/forgotten get/got/gotten give/gave/given go/went/gone/goes
    grow/grew/grown hear/heard hold/held keep/kept know/knew/known leave/left lose/lost make/made meet/met pay/paid
    ride/rode/ridden run/ran see/saw/seen sell/sold send/sent sing/sang/sung sleep/slept speak/spoke/spoken spend/spent
    steal/stole/stolen swim/swam take/took/taken teach/taught think/thought throw/threw/thrown wear/wore/worn win/won
    write/wrote/written die/dying allergy/allergic
    """)
]
_BASE_FORM = {form: forms[0] for forms in _IRREGULAR for form in forms}
_stemmers = threading.local()  # a stemmer may not be shared between threads


def weighted_terms(normalised: str) -> dict[str, float]:
    """A Chinese word yields several terms, so each weighs less than an English word."""
    terms: dict[str, float] = {}
    for chinese, word in _TOKEN.findall(normalised):
        if word and word not in _COMMON_ENGLISH:
            terms[stem(word)] = 1
        for run in _COMMON_CHINESE.split(chinese) if chinese else ():
            for character in run:
                terms[character] = _CHARACTER_WEIGHT
            for pair in map(add, run, run[1:]):
                terms[pair] = _PAIR_WEIGHT
    return terms


def single_terms(normalised: str) -> tuple[str, ...]:
    """Without the pairs: each term once, in order."""
    terms: list[str] = []
    for chinese, word in _TOKEN.findall(normalised):
        if chinese:
            terms += _COMMON_CHINESE.sub("", chinese)
        elif word not in _COMMON_ENGLISH:
            terms.append(stem(word))
    return tuple(dict.fromkeys(terms))


@lru_cache(maxsize=20_000)
def stem(word: str) -> str:
    if not hasattr(_stemmers, "english"):
        _stemmers.english = Stemmer.Stemmer("english", 0)
    return str(_stemmers.english.stemWord(_BASE_FORM.get(word, word)))


def beginnings(term: str) -> list[str]:
    """Every word with this stem starts with one of these. Stemming may add a last letter: hoping, hope."""
    regular = term[:-1] if len(term) > 2 and term[-1] in "eil" else term
    return [regular, *(form for form in _FORMS.get(term, ()) if not form.startswith(regular))]


_FORMS = {stem(forms[0]): forms for forms in _IRREGULAR}
