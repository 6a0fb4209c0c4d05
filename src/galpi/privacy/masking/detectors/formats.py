"""Check digits and number ranges, as their issuers define them."""

from datetime import date

from galpi.privacy.masking.detectors.passage import pattern

_CARD_NETWORKS = pattern(
    r"4\d{15}(?:\d{3})?|4\d{12}"  # Visa
    r"|(?:5[0-8]|2[2-7])\d{14}"  # Mastercard, Maestro, Mir
    r"|3[47]\d{13}"  # American Express
    r"|3[0689]\d{12}(?:\d\d)?"  # Diners Club
    r"|(?:35|6\d|81)\d{14}(?:\d{3})?"  # JCB, Discover, UnionPay
    r"|94\d{14}"  # Korean domestic cards
)
_COMMON_CARDS = pattern(r"4|5[1-5]|22[2-9]|2[3-6]|27[01]|2720|3[0467]|35[2-8]|6011|6[25]|64[4-9]|94[0-4]")
_OPENS_WITH_DAY = pattern(r"2\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])")


def passes_luhn(digits: str) -> bool:
    doubled = digits[-2::-2].translate(str.maketrans("0123456789", "0246813579"))
    return sum(map(int, digits[::-2] + doubled)) % 10 == 0


def is_card(digits: str) -> bool:
    return bool(_CARD_NETWORKS.fullmatch(digits)) and passes_luhn(digits)


def is_common_card(digits: str) -> bool:
    """Whether it starts as most cards do, and not with a date such as 250318, as many order numbers do."""
    return bool(_COMMON_CARDS.match(digits)) and not _OPENS_WITH_DAY.match(digits)


def is_korean_barcode(digits: str) -> bool:
    weighted = sum(map(int, digits[::2])) + 3 * sum(map(int, digits[1::2]))
    return len(digits) == 13 and digits.startswith("880") and weighted % 10 == 0


def is_iban(characters: str) -> bool:
    turned = characters[4:] + characters[:4]
    return 15 <= len(turned) <= 34 and int("".join(str(int(c, 36)) for c in turned)) % 97 == 1


def is_ssn(digits: str) -> bool:
    return digits[:3] not in ("000", "666") and digits[3:5] != "00" and digits[5:] != "0000"


def birth_year(digits: str) -> int:
    """The year in a Korean resident or foreigner number, or 0. These have had no check digit since 2020."""
    if digits[6] in "09":
        return 0
    century = 1900 if digits[6] in "1256" else 2000
    try:
        return date(century + int(digits[:2]), int(digits[2:4]), int(digits[4:6])).year
    except ValueError:
        return 0


def is_international_phone(digits: str) -> bool:
    import phonenumbers

    try:
        number = phonenumbers.parse("+" + digits)
    except phonenumbers.NumberParseException:
        return False
    return phonenumbers.is_possible_number_with_reason(number) == phonenumbers.ValidationResult.IS_POSSIBLE
