"""API keys, tokens and private keys: by their issuer's prefix, or by their label."""

from collections.abc import Iterator

from galpi.privacy.masking.detectors.passage import Finding, Passage, pattern
from galpi.privacy.masking.detectors.prefilter import Prefilter
from galpi.privacy.masking.detectors.stand_ins import is_stand_in

_ISSUED = (
    r"sk-[\w-]{20,}",  # OpenAI, Anthropic, OpenRouter, DeepSeek
    r"(?:[sr]k_(?:live|test)|whsec|(?:live|test)_g?sk)_\w{16,}",  # Stripe, Toss Payments
    r"(?:AKIA|ASIA|ABIA|ACCA)[A-Z\d]{16}\b",  # AWS
    r"AIza[\w-]{30,}|ya29\.[\w.-]{20,}|GOCSPX-[\w-]{20,}",  # Google
    r"gh[pousr]_[A-Za-z\d]{20,}|github_pat_\w{22,}",
    r"gl(?:pat|dt|rt|ptt)-[\w-]{20,}",  # GitLab
    r"(?:xox[abeprs]|xapp)-[A-Za-z\d-]{10,}",  # Slack
    r"(?:hf|gsk|r8|npm|ntn|secret|sk|pcsk|sbp|lin_api|dop_v1|doo_v1"
    r"|shp(?:at|ss|ca|pa)|rubygems|up)_[A-Za-z\d]{28,}\w*",
    r"(?:xai|pplx|tvly|nvapi|xkeysib|sq0atp|sq0csp|PMAK)-[\w-]{22,}",
    r"(?:lsv2_(?:pt|sk)|sb_secret|dckr_pat|sntry[su]|glsa|figd|ncp_iam)_[\w-]{20,}",
    r"pypi-AgE[\w-]{20,}|ATATT3[\w=-]{20,}|hv[sb]\.[\w-]{24,}|dapi[a-f\d]{32}\b",
    r"SG\.[\w-]{16,32}\.[\w-]{16,}|SK[a-f\d]{32}\b|key-[a-f\d]{32}\b",  # mail and SMS
    r"pat[A-Za-z\d]{14}\.[a-f\d]{64}\b|LTAI[A-Za-z\d]{20}\b",  # Airtable, Alibaba
    r"ops_eyJ[\w+/=]{40,}",  # 1Password
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*",  # JSON Web Token
)
_KEY_START = r"(?:\b|\\n|/bot)"
# Counting the characters of any word that could start one of these slows the prefilter, so each has a sign.
_UNPREFIXED = {
    r"[a-f\d]{32}-us\d\d?\b": r"[a-f\d]-us\d",  # Mailchimp
    r"\d{8,10}:AA[\w-]{30,}": r"\d:AA[\w-]{30}",  # Telegram
    r"[MNO][\w-]{23,27}\.[\w-]{6}\.[\w-]{27,}": (  # Discord
        _KEY_START + r"(?-i:[MNO])[\w-]+\.[\w-]{6}\.[\w-]{27}"
    ),
}
_KEY = pattern(rf"(?:(?<![\w-])|(?<=\\n)|(?<=/bot))(?:{'|'.join([*_ISSUED, *_UNPREFIXED])})")
_WEBHOOK = pattern(r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{20,})")
_LABELLED = pattern(
    r"(?:(?:api|access|secret|private|auth|account|app|client|service|subscription|encryption|signing|master)"
    r"[ _-]?key|[?&](?:key|sig|x-amz-signature)(?==)"
    r"|(?P<weak>\bkey|_key|키(?<![가-힣]키))|token|secret|bearer|session(?:_?id)?(?==)"
    r"|authorization\W{1,4}(?:basic|kakaoak)|토큰|시크릿|(?:인증|비밀|서비스|액세스|개인)키)"
    r"(?:[\s:='\"`*>]|\b(?:is|was|id|value)\b|[은는이가를을값키]){1,8}+"
    r"(?P<value>[\w+/][\w+/.~%-]{11,}+={0,2})(?![(\[])"
)
_HARMLESS = pattern(
    r"(?:page|next|cursor|continuation|sync|public|publishable|primary|foreign|partition|sort|cache"
    r"|idempotency|object|s3|row|공개|기본|캐시)[ _-]?\Z"
)
_WORDS = pattern(
    r"(?:(?:[A-Z]?[a-z]{2,}+|[A-Z]{2,}+|v(?=\d))\d{0,4}+(?:[-_./]++|\Z|(?<=[a-z])(?=[A-Z]))"
    r"|\d{1,4}+(?:[-_./]|\Z))++"
)
# A key that was cut short has no end line, so the body is matched, not the end.
_PRIVATE_KEY = pattern(
    r"-----BEGIN [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----"
    r"(?:(?:\s|\\[nr]|[\"'>])*+"
    r"(?:(?:Proc-Type|DEK-Info|Version|Comment): [^\n\\]{1,80}|[A-Za-z\d+/=]{16,}+\.{0,3}"
    r"|[A-Za-z\d+/=.]++(?=(?:\s|\\[nr])*+(?:-----END|=\w{4}\s))))++"
    r"(?:(?:\s|\\[nr]|[\"'>])*+-----END [A-Z\d ]{0,20}PRIVATE KEY(?: BLOCK)?-----)?"
    r"|AGE-SECRET-KEY-1[A-Z\d]{58}"
)
_SEED_WORDS = ("phrase", "mnemonic", "구문", "니모닉")
_SEED_WORD = r"(?!(?:the|and|for|your|are|with|not)\b)[a-z]{3,8}\b"  # a wallet's word list has none of these
_SEED_PHRASE = pattern(
    r"(?:(?:seed|recovery|secret) phrase|mnemonic(?: phrase)?|(?:시드|복구) ?구문|니모닉)"
    rf"(?:[\s:='\"`]|\bis\b|[은는이가]){{1,8}}+({_SEED_WORD}(?:,?\s{_SEED_WORD}){{11,23}})"
)
_PEM_HEADER = r"-----begin [a-z\d ]*private key"
_PRIVATE_WORDS = r"age-secret|(?:seed|recovery|secret) phrase|mnemonic|구문|니모닉"
PRIVATE_PREFILTER = Prefilter(_PEM_HEADER + "(?s:.*)", _PRIVATE_WORDS, in_json=[_PEM_HEADER, _PRIVATE_WORDS])
ISSUED_PREFILTER = Prefilter(
    rf"{_KEY_START}(?-i:{'|'.join(_ISSUED)})", *_UNPREFIXED.values(), r"hooks\.slack\.com|/api/webhooks"
)
LABELLED_PREFILTER = Prefilter(
    r"(?:key|sig|signature|token|secret|bearer|session(?:_?id)?|basic|kakaoak|키|토큰|시크릿)"
    r"(?:[\s:='\"`*>은는이가를을값키]|is|was|id|value){1,8}[\w+/.~%=\x{80}-\x{10ffff}-]{16}",
)


def find_private_keys(passage: Passage) -> Iterator[Finding]:
    if "-----BEGIN" in passage.text or "AGE-SECRET" in passage.text:
        for match in _PRIVATE_KEY.finditer(passage.text):
            yield Finding(*match.span(), "private_key")
    if passage.mentions(_SEED_WORDS):
        for match in _SEED_PHRASE.finditer(passage.lower):
            yield Finding(*match.span(1), "private_key")


def find_issued_keys(passage: Passage) -> Iterator[Finding]:
    for match in _KEY.finditer(passage.text):
        if looks_random(match[0]) or match[0].startswith(("AKIA", "ASIA")):
            yield Finding(*match.span(), "api_key")
    if "hooks" in passage.text:
        for match in _WEBHOOK.finditer(passage.text):
            yield Finding(*match.span(1), "api_key")


def looks_random(value: str) -> bool:
    """False for names such as `settings.OPENAI_API_KEY` and `sk-learn-compatible-estimators`."""
    return not (is_stand_in(value) or _WORDS.fullmatch(value))


def find_labelled_keys(passage: Passage) -> Iterator[Finding]:
    for match in _LABELLED.finditer(passage.lower):
        start, end = match.span("value")
        value = passage.text[start:end].rstrip(".")
        if _HARMLESS.search(passage.before(match.start(), 14)) or not looks_random(value):
            continue
        if value.startswith(("/", "pk_")) or (match["weak"] and (len(value) < 24 or not value.isalnum())):
            continue
        if len(value) >= 16 and (any(map(str.isdigit, value)) or (len(value) >= 32 and "." not in value)):
            is_private = match[0].startswith(("private", "개인"))
            yield Finding(start, start + len(value), "private_key" if is_private else "api_key")
