"""Short codes that guard something: one-time codes, PINs, door codes and the digits on the back of a card."""

import re
from collections.abc import Iterator

from memory_workers.masking.cues import REFERENCE, any_of, names_a_reference
from memory_workers.masking.scan import MASKED, Category, PrivateSpan, Scan
from memory_workers.masking.shapes import COUNTED

_NUMBER = re.compile(
    r"""(?=[\d\#g]) (?<![a-z\d$£€¥\#/_+-]) (?<!\d[.,:\ ]) (?:g-)? \#?
        (?: \d{3,4}[ -]\d{3,4} | \d\d(?:[ -]\d\d){2} | \d(?:\ \d){2,7} | \d{3,8} ) [\#*]?
        (?![a-z\d/%]|[.,:\ -]\d)""",
    re.VERBOSE,
)
_LETTERED_CODE = re.compile(
    r"""code (?<![a-z]code) (?<!use\ code) (?<!with\ code)   # "use code SPRING25" is a coupon
        (?: (?:\ (?:to|for)(?:\ [a-z]+){1,3})? \ (?:is|was) | : )?
        \ ((?=[a-z]*\d)[a-z\d]{4,10})\b""",
    re.VERBOSE,
)
_PRICE_TIME_OR_YEAR = re.compile(r".*00|20[123]\d")
_COUNTS_OR_DATES = re.compile(
    any_of("in, since, at, by, from, until, about, over, flat, unit, room, apt, ending, cost, costs, paid") + " $"
)

_CARD_CODE = re.compile(
    any_of("""
        cvv, cvc, cvv2, cvc2, cvn, cvn2, cv2, csc, security code, sec code, security number, signature strip,
        signature panel, back of my card, back of the card, 安全码
    """)
    + r"|(?:digits|numbers?|code) (?:on|from) (?:the )?back|(?:three|3)[ -]digit (?:number|code)"
    + "|背[面后].{0,6}(?:[三3][位个]|数字|码)|卡.{0,2}[后末][三3][位码]"
)
_GUARDING_CODE = re.compile(
    any_of("""
        otp, 2fa, mfa, two factor, two step, authenticator, authy, verification code, one time code, passcode, keypad,
        验证码, 验证器, 动态码, 令牌
    """)
    + r"|(?<!you )(?<!to )(?<!please )\bpin\b"
)
_ANY_CODE = re.compile(
    any_of(
        "code, codes, combo, combination, digits, digit number, verification number, opens with, 码, 四位, 六位, 6位"
    )
)
_BARE_CODE = re.compile(r"(?:^|\b(?:the|my|our|your) |[,。 ])(?:code|码)(?: is| was|'s|是|:) ?$")
_GUARDS_OR_WAS_SENT = re.compile(
    any_of("""
        guard, door, gate, garage, alarm, lock, locker, safe, building, entry, buzzer, shed, voicemail, bank, log in,
        sign in, verify, text, texted, sms, sent, send, emailed, messaged, message, got, received, came, expired,
        expires, 门, 锁, 登录, 短信, 收到, 发来, 发的, 发我, 发给
    """)
)
_ANOTHER_CODE = re.compile(
    any_of("""
        error, status, exit, fault, response, zip, post, postal, area, country, dialling, promo, discount, coupon,
        voucher, referral, tax, sort, bar, qr, source, lines of, course, stock, pickup, collection, branch,
        错误, 报错, 状态, 代, 号, 编, 条形, 二维, 优惠, 兑换, 邀请, 取件, 取餐, 取货, 尺, 页
    """)
    + " ?$"
)
_FROM_A_PROGRAM = re.compile(any_of("api, server, http, returns, returned, crash, exception, 接口, 返回, 报错"))
_HANDS_OVER = re.compile(
    "(?:^|'s|[^\\w ]|"
    + any_of("""
        is, was, are, be, to, its, show, shows, says, said, give, gives, reads, got, like, now,
        是, 为, 示, 了, 的, 个, 来, 成, 到
    """)
    + ") ?$"
)
_NAMED_AFTER = re.compile(
    r"""[\ ,-]{0,3} (?:is|was|that'?s|that\ is|[这就]?是|为) \ ?
        (?: (?:your|my|the|您|你|我) [^.,。\d]{0,24} )? (?:code|otp|pin|验证码)""",
    re.VERBOSE,
)
_OPENS_A_LOCK = re.compile(
    any_of("alarm, lock, padlock, lock box, key safe, key box, safe, gate, door, garage")
    + r"(?:(?: [a-z]+){0,4},|'s| is|:)? $|\b(?:in|door|gate)\b.{0,16} (?:dial|press|punch) $"
    + "|(?:(?:锁|门禁|保险[箱柜])[就还]?[是:]|密码锁|门禁|[门锁卡款].{0,4}[按输]入?) ?$"
)
_SENT = re.compile(r"\b(?:sent|texted|texts?|sms|verif|authenticat)|短信|验证")
_KEYED_IN = re.compile(r"(?:\b(?:typed?|typing|enter(?:ed|ing)?|keyed)(?: in)?|(?<![运传])输[入的]?了?是?) ?$")
_REJECTED = re.compile(any_of("code, invalid, incorrect, wrong, expired, 码, 错, 不对, 失败, 无效"))
_BREAK = re.compile(rf"[.!?] (?!$)|。|[!?](?! ?$)|{MASKED}|\d{{3}}")
_REACH = 48
_LONGEST_BARE_ANSWER = 32


def find_codes(scan: Scan) -> Iterator[PrivateSpan]:
    for number in _NUMBER.finditer(scan.text):
        if not scan.in_link(number.start()) and (category := _category_of(scan, number)):
            yield PrivateSpan(*number.span(), category)
    for code in _LETTERED_CODE.finditer(scan.text):
        clause = scan.before(code.start(1), _REACH)
        if not code[1].isdigit() and _is_guarding(clause, scan.around(*code.span(1), _REACH)):
            yield PrivateSpan(*code.span(1), "password")


def _category_of(scan: Scan, number: re.Match[str]) -> Category | None:
    digits = sum(map(str.isdigit, number[0]))
    clause = _BREAK.split(scan.before(number.start(), _REACH))[-1]
    if COUNTED.match(scan.text, number.end()) or _COUNTS_OR_DATES.search(clause):
        return None
    is_bare_answer = len(scan.text) < _LONGEST_BARE_ANSWER and scan.asked != REFERENCE and not _renames(clause)
    if digits == 3 and is_bare_answer and scan.asked in ("password", "bank_card"):
        return "bank_card"
    if digits <= 4 and (cue := _last(_CARD_CODE, clause)) and not _renames(clause[cue.end() :]):
        return "bank_card"
    if digits == 3:
        return None
    answers = is_bare_answer and _is_guarding(scan.earlier[-_REACH:], scan.earlier)
    return "password" if answers or _is_a_code(scan, number, digits, clause) else None


def _is_a_code(scan: Scan, number: re.Match[str], digits: int, clause: str) -> bool:
    after, around = scan.text[number.end() : number.end() + _REACH], scan.around(*number.span(), 2 * _REACH)
    if _NAMED_AFTER.match(after) and _is_guarding(after, after):
        return True
    if cue := _last(_GUARDING_CODE, clause) or _last(_ANY_CODE, clause):
        gap = clause[cue.end() :]
        return bool(_HANDS_OVER.search(gap)) and not _renames(gap) and _is_guarding(clause, around)
    if _PRICE_TIME_OR_YEAR.fullmatch(number[0]) or scan.asked == REFERENCE:
        return False
    was_sent = digits == 6 and _SENT.search(scan.around(*number.span(), _REACH // 2)) and not _renames(clause)
    was_keyed_in = digits in (4, 6) and _KEYED_IN.search(clause) and _REJECTED.search(around)
    return bool(was_sent or was_keyed_in or _OPENS_A_LOCK.search(clause))


def _is_guarding(clause: str, around: str) -> bool:
    """Whether the clause speaks of a code that guards something, not of an error's or a coupon's."""
    if _GUARDING_CODE.search(clause):
        return True
    code = _last(_ANY_CODE, clause)
    if not code or _ANOTHER_CODE.search(lead := clause[: code.start()]) or _renames(lead[-14:]):
        return False
    return bool(_BARE_CODE.search(clause) or _GUARDS_OR_WAS_SENT.search(around)) and not _FROM_A_PROGRAM.search(around)


def _renames(words: str) -> bool:
    return names_a_reference(words) or bool(re.search("call|电话|报错|提示", words))


def _last(pattern: re.Pattern[str], text: str) -> re.Match[str] | None:
    return next(reversed(list(pattern.finditer(text))), None)
