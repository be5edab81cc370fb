"""E-mail addresses, also when spelled out to get past a filter."""

import re
from collections.abc import Iterator

from memory_workers.common.text import HAN
from memory_workers.masking.cues import any_of
from memory_workers.masking.scan import PrivateSpan, Scan

_DOT = r"(?:\.|。(?=com|cn|net)| dot | ?[(\[]dot[)\]] ?|点)"
_DOMAIN = re.compile(
    rf"""(?:@|\ @\ |\ ?[(\[]at[)\]]\ ?|艾特)\ ?
         (?:(?:[a-z\d-]{{1,63}}|[{HAN}]{{1,12}}(?=\.c)){_DOT}){{1,5}}[a-z]{{2,24}}(?![a-z])
       | \ at\ (?:[a-z\d-]{{1,63}}\ dot\ ){{1,3}}(?:com|org|net|edu|uk|cn|io)\b
       | (?:\ at\ |\#)(?:gmail|outlook|hotmail|yahoo|icloud|qq|163|126)\.com
       | @(?:gmail|outlook|hotmail|yahoo|icloud|qq|163|126)\b""".replace(_DOT, _DOT.replace(" ", r"\ ")),
    re.VERBOSE,
)
_AT = re.compile(r"@|#|艾特|at[ )\]]")
"""Every domain follows one, and most texts hold none."""
_MAILBOX = re.compile(r"[a-z\dà-ÿ_](?:[a-z\dà-ÿ_.%+'-]| dot )*$")
_A_LOGIN_FOLLOWS = re.compile(r"://(?:[^\s/@]*:[^\s/]*)?$|\b(?:ssh|sftp|mosh)(?: -\w+(?: \S+)?)* $")
# As in icon@2x.png, react@18.2.x and getty@tty1.service. No top-level domain is spelled like these endings.
_NOT_A_DOMAIN = re.compile(
    r"@(?:\d(?:\.\d+)?x[._-]|v?\d+\.\d)|\."
    + any_of("""
        png, jpg, jpeg, gif, svg, webp, avif, heic, ico, pdf, txt, csv, json, yaml, yml, xml, html, css, js, mjs, ts,
        min, log, conf, tgz, gz, wav, woff, ttf, otf, docx, xlsx, pptx, service, socket, timer
    """)
    + "$"
)


def find_emails(scan: Scan) -> Iterator[PrivateSpan]:
    for domain in _DOMAIN.finditer(scan.text) if _AT.search(scan.text) else ():
        mailbox = _MAILBOX.search(scan.text, max(domain.start() - 64, 0), domain.start())
        if not mailbox or mailbox[0] == "git" or _NOT_A_DOMAIN.search(domain[0]):
            continue
        if not _A_LOGIN_FOLLOWS.search(scan.before(mailbox.start(), 80)):
            yield PrivateSpan(mailbox.start(), domain.end(), "email")
