"""Passwords and keys that a sentence names: "my password is ...", or an answer to a question for one."""

import re
from collections.abc import Iterator
from itertools import islice, takewhile

from memory_workers.common.text import HAN
from memory_workers.masking.cues import CUE, CUES, NAMED_AN_ACCOUNT, any_of, kind_of
from memory_workers.masking.scan import MASKED, Category, PrivateSpan, Scan
from memory_workers.masking.shapes import COUNTED, looks_secret, trimmed
from memory_workers.masking.words import FUNCTION_WORDS, SAID_OF_SECRETS

_PASSWORD_CUE = re.compile(f"{any_of(CUES['password'])}|pass(?<![a-z]pass)(?= is |:| [a-z]+[0-9]+[a-z])")
_SECRET_CUE = re.compile(f"{_PASSWORD_CUE.pattern}|{any_of(CUES['key'])}")
_WORD = re.compile(r"""["“「『`]([^"”」』`\n]{1,200})["”」』`]|(?<![a-z])'([^'\n]{1,80})'|([!#-+\--9;->@-~][!#-~]*+)""")
_HANDS_OVER = re.compile(
    any_of("is, was, to, as, be, it's, its, 's, now, :, =, -, 是, 为, 成, 改, 叫, 用") + r"""[\s:="“「『`']*$"""
)
_SENTENCE_END = re.compile(rf"[.!?;] |[。{MASKED}]|\n *[a-z_]+ ?[=:]|, ?(?:账号|用户名|user)")
_ANOTHER_NAME = re.compile(r"""\n[a-z_]+ ?[=:]|["'][a-z_]+["']:|[ &][a-z_]{3,}=[^=\s]| (?:secret|key|id):""")
_NOT_A_CUE_BEFORE = re.compile(
    any_of("primary, foreign, sort, cache, public, partition, boarding, bus, strong, good, weak, can you") + " $"
)
_NOT_A_CUE_AFTER = re.compile(r"""[_-][a-z]|[a-z\d]* ?= ?[a-z_.]+[(\[]|[a-z\d]*=|["'][\])]""")
_SPACED_DIGITS = re.compile(
    r"(?: is| was|是|为)?[ :]{0,3}(\d{1,4}(?:[ -]\d{1,4}){1,7}(?![\d:a-z位个-])|\d{3}(?=$|[,。]|\.(?!\d)))"
)
_GIVEN_WITH = re.compile(
    r"(?:\b(?:with|using|used|tried|actual|real)(?: the)?|\buser(?:name)?:? \S+(?: and)?) password $"
)
_A_NOUN_OR_ADVERB = ("tion", "tions", "ment", "ments", "ity", "ery", "icy", "ly", "day")
_CHINESE_VALUE = re.compile(rf"(?:是|为|改成|设成|:) ?([{HAN}]{{2,12}}[!-+\--~]*)(?=$|[\s,。!])")
_CHINESE_TALK = re.compile(
    "[什啥多哪谁怎不没错对的了吗呢吧个太很]|生日|手机|一样|默认|初始|正确|空|位|数字|字母|必|加密|明文|随机"
)
_NAMED_AFTER = re.compile(
    r"(?<![!-<>-~])([!-<>-~]{4,64}=*) ?(?:is|was|as|for|是|就是) ?"
    r"(?:my|the|our|your|我的|我)? ?(?:new |wifi |新|登录)?$"
)
_LOGIN_PAIR = re.compile(
    any_of("login, log in with, logged in with, credentials, creds, login details, 账号密码, 账号和密码")
    + r"(?: is| are|是|为)?[ :]{0,3}[a-z\d_.@+\ue000-]{2,64}(?: ?[/|] ?|:| and |, ?|和| (?=\S+$))([!-~]{4,64})"
)
_CHINESE_LINK = r"[^a-z,]{0,5}[是为成的叫用係系]了?"
_REACH = 48


def find_secrets(scan: Scan) -> Iterator[PrivateSpan]:
    for login in _LOGIN_PAIR.finditer(scan.text):
        if looks_secret(scan.typed[slice(*login.span(1))], "password"):
            yield PrivateSpan(*trimmed(scan.text, *login.span(1)), "password")
    for cue in _SECRET_CUE.finditer(scan.text):
        category: Category = "password" if _PASSWORD_CUE.match(scan.text, cue.start()) else "key"
        if scan.in_link(cue.start()):
            continue
        if _NOT_A_CUE_AFTER.match(scan.text, cue.end()) or _NOT_A_CUE_BEFORE.search(scan.before(cue.start(), 16)):
            continue
        yield from islice(_after_cue(scan, cue.end(), category), 3)
        named = _NAMED_AFTER.search(scan.text, max(cue.start() - 80, 0), cue.start())
        if named and looks_secret(scan.typed[slice(*named.span(1))], category):
            yield PrivateSpan(*named.span(1), category)
    if scan.asked in ("password", "key"):
        yield from _answer(scan, "password" if scan.asked == "password" else "key")


def _after_cue(scan: Scan, cue_end: int, category: Category) -> Iterator[PrivateSpan]:
    text = scan.text
    if category == "password" and (said := _CHINESE_VALUE.match(text, cue_end)) and not _CHINESE_TALK.search(said[1]):
        yield PrivateSpan(*said.span(1), category)
    if category == "password" and (digits := _SPACED_DIGITS.match(text, cue_end)):
        on_a_card = len(digits[1]) == 3 and text.endswith(("security code", "安全码"), 0, cue_end)
        yield PrivateSpan(*digits.span(1), "bank_card" if on_a_card else category)
    since = cue_end = cue_end + bool(re.match(r"""["'](?!s )""", text[cue_end : cue_end + 3]))
    for word in _WORD.finditer(text, cue_end, cue_end + 300):
        start, end = trimmed(text, *word.span(word.lastindex or 0))
        if "，" in scan.typed[start:end]:  # it is a plain comma once normalised
            end = scan.typed.index("，", start)
        if start < since:
            continue
        gap = text[since:start]
        if _ends_the_subject(gap, category) or _ANOTHER_NAME.match(text, start - 1):
            return
        if category == "key" and re.match(
            r"[\w.-]+=[^=\s]", text[start : end + 1]
        ):  # a setting or a cookie, whose name stays
            return
        handed = bool(_HANDS_OVER.search(gap))
        if looks_secret(scan.typed[start:end], category) and not COUNTED.match(text, end):
            is_a_thing = gap.endswith((" the ", " a ", " an "))
            if handed or len(gap) < 4 or (_is_unmistakable(text[start:end], category) and not is_a_thing):
                yield PrivateSpan(start, end, category)
                since = end
        elif category == "password" and since == cue_end and _is_direct(gap):
            if not word[3] and MASKED not in word[0] and not _CHINESE_TALK.search(word[0]):
                yield PrivateSpan(start, end, category)
            elif (handed or _needs_no_verb(text, cue_end, start)) and (phrase := _plain_words(text, start)):
                yield phrase
                since = phrase.end


def _ends_the_subject(gap: str, category: Category) -> bool:
    """In "the password for my bank card is", the other cue only says which password."""
    if len(gap) > _REACH or _SENTENCE_END.search(gap) or _SECRET_CUE.search(gap):
        return True
    cues = CUE.findall(gap)
    qualifies = re.fullmatch(r""" (?:for|to|on|of)(?: [\w'-]+){1,5}:?[ "']*""", gap)
    return bool(NAMED_AN_ACCOUNT.search(gap) or (cues and kind_of(cues[-1]) != category)) and not qualifies


def _is_unmistakable(value: str, category: Category) -> bool:
    """Enough to be masked further on in the sentence, where a year or a product's name might stand too."""
    return len(value) >= 16 if category == "key" else len(value) >= 6 and not value.isdigit()


def _needs_no_verb(text: str, cue_end: int, start: int) -> bool:
    """As in 密码abcdef, or a note that ends in "wifi pw abcdef"."""
    last_word = re.match(r'([a-z]+)(?:[.,"\n]|$| but )', text[start : start + 40])
    given_with = _GIVEN_WITH.search(text, max(start - 60, 0), start)
    is_a_note = last_word and (
        text.endswith(("pw", "pwd"), 0, cue_end) or (given_with and not last_word[1].endswith(_A_NOUN_OR_ADVERB))
    )
    return bool(is_a_note or not text[cue_end - 1].isascii()) and not text[cue_end:start].strip()


def _is_direct(gap: str) -> bool:
    """An ordinary word counts as a password only right after "password is" or "password for the router is"."""
    which, verb = r"(?: (?:for|to|on|of|at|in)(?: [\w'-]+){1,3})?", "(?: is| was|'s| will be| should be)"
    link = f"{which}{verb}(?: now| just| still| set to| literally| simply)?| to| as|[^a-z,{HAN}]{{0,6}}|{_CHINESE_LINK}"
    return bool(re.fullmatch(rf"""(?:{link})[\s:="“「『`']*""", gap))


def _plain_words(text: str, start: int) -> PrivateSpan | None:
    """One word, or a passphrase of several, unless they are what people say about passwords."""
    phrase = re.match(r"[a-z][a-z'-]*(?: [a-z\d][a-z\d'!@#$%*-]*){0,23}(?![a-z\d])", text[start : start + 240])
    words = list(takewhile(lambda word: word not in FUNCTION_WORDS, phrase[0].split(" "))) if phrase else []
    if not words or len(words[0]) < 3 or len("".join(words)) < 4:
        return None
    describes = words[0] in SAID_OF_SECRETS or _is_grammar(words[0], text, start)
    if describes and (len(words) < 4 or words[1] in SAID_OF_SECRETS):
        return None
    return PrivateSpan(start, start + len(" ".join(words)), "password")


def _is_grammar(word: str, text: str, start: int) -> bool:
    """Words like "butterfly" and "spring" may be passwords, but not with a sentence running on from them."""
    runs_on = re.match(" (?!and|but|if|so|btw)[a-z]", text[start + len(word) : start + len(word) + 5])
    return word.endswith(("ed", "able")) or (word.endswith(("ing", "ly")) and bool(runs_on))


def _answer(scan: Scan, category: Category) -> Iterator[PrivateSpan]:
    for word in islice(_WORD.finditer(scan.text), 8):
        start, end = trimmed(scan.text, *word.span(word.lastindex or 0))
        if looks_secret(scan.typed[start:end], category) and not CUE.search(scan.before(start, _REACH)):
            yield PrivateSpan(start, end, category)
    bare = re.fullmatch(
        r"\s*(?:(?:sure|ok|yes), |(?:sure|ok|yes) (?=it))?(?:it'?s |it is |是)?([a-z -]{4,80})[.!。]?\s*",
        scan.text[:200],
    )
    if bare and category == "password" and (phrase := _plain_words(scan.text, bare.start(1))):
        yield from [phrase] if phrase.end == bare.end(1) else []
