"""Words: finding them, the lists of those that say little, and Korean particles."""

import re

from galpi.text.patterns import lazy_pattern


def word_set(words: str) -> frozenset[str]:
    """The words of a list that is written with white space between them."""
    return frozenset(words.split())


_FUNCTION_WORDS = word_set("""
    a about all also am an and any are as at be been being but by can could did do does done for from had
    has have he her here his how i if in into is it its just me might more much must my no not of on or our
    she should so some than that the their them then there these they this those to too us very was we were
    what when where which who whom why will with would you your
""")

# What the search index leaves out. It reads "didn't" as "didn" and "t". Stored indexes depend on this list.
COMMON_WORDS = _FUNCTION_WORDS | word_set("""
    aren both couldn d didn doesn doing don each hadn hasn haven having hers herself him himself isn itself
    ll m mine most myself nor ours ourselves re s shall shouldn such t theirs themselves ve wasn weren while
    whose wouldn yours yourself
""")

# What names no subject. A search still matches some of these, such as "tell" and "need".
_ENGLISH_STOP_WORDS = _FUNCTION_WORDS | word_set("""
    again doesn't don't else explain get give got hello hey hi i'd i'll i'm i've it's know let let's like
    many may need ok okay one ones please really same show tell thank thanks that's want what's yes you're
""")
_KOREAN_STOP_WORDS = word_set("""
    나 난 내 내가 나는 저 전 제 제가 저는 너 우리 그 이 그거 그건 그게 이거 이건 이게 저거 거기 여기
    그럼 그러면 그리고 근데 그런데 그래서 뭐 뭐야 뭔가요 뭐예요 무엇 무슨 어떤 어떻게 어때 어디 언제 누구
    왜 몇 얼마 얼마나 얼마야 좀 더 또 다 잘 안 못 수 것 거 건 게 때 등 및 대해 대한 알려 있어 있는
    없어 같아 돼 해 할 한 하는 있나 은 는 가 을 를 에 의 도 로 와 과 랑 에서 으로 이야 야 네 응
    안녕 고마워 며칠
""")
_STOP_WORDS = _ENGLISH_STOP_WORDS | _KOREAN_STOP_WORDS

# The commonest Korean particles, which are written joined to their noun.
PARTICLES = word_set("은 는 이 가 을 를 에 의 도 로 랑 과 와 에서 으로 이랑")
_OTHER_NOUN_ENDINGS = word_set("""
    만 에서는 에게 한테 으로는 부터 까지 처럼 보다 입니다 인데
    에요 예요 가요 야 이에요 이예요 이가요 이야 인에요 인예요 인가요 인야
""")
_ANY_NOUN_ENDING = "|".join(sorted(PARTICLES | _OTHER_NOUN_ENDINGS))
# Many nouns of two syllables end like a particle (회의, 휴가), so one syllable loses only 는 and 를.
_NOUN_ENDING = re.compile(rf"(?:(?<=..)(?:{_ANY_NOUN_ENDING})|(?<=.)[는를])$")
_VERB_ENDING = re.compile(
    r"(?:[어아해네나까세죠래게]요|니다|니까|[했었았겠]어|는데|[하되]는|[하되]면|해서|[하했]고|줘|할까|을까"
    r"|인가|는지)$"
)

# Pairs of syllables that are nearly always a particle or an ending.
COMMON_PAIRS = word_set("""
    니다 습니 합니 입니 됩니 니까 어요 아요 해요 세요 예요 에요 네요 나요 까요 게요 고요 데요 래요 돼요
    이에 에서 으로 에게 한테 는데 은데 인데 라고 다고 이고 하고 해서 하는 하면 하게 이랑 에는 에도 까지
    부터 처럼 면서 지만 했어 었어 았어 였어 했는 었는 했죠 었죠 았죠 였죠 이죠 했지 었지 였지 했었 했던
    었던 였던 더라 이야 해줘 주세 해주 있어 있는 있나 거예 거든 です ます した って ない から まし でし
    すか
""")

# What a stemmer cannot join: questions say "did you buy", statements say "bought".
_IRREGULAR_WORDS = word_set("""
    become:became begin:began:begun break:broke:broken bring:brought build:built buy:bought catch:caught
    child:children choose:chose:chosen come:came draw:drew:drawn drink:drank:drunk drive:drove:driven
    eat:ate:eaten fall:fell:fallen feed:fed feel:felt fight:fought find:found fly:flew:flown foot:feet
    forget:forgot:forgotten get:got:gotten give:gave:given go:went:gone:goes grow:grew:grown hear:heard
    hide:hid:hidden hold:held keep:kept know:knew:known lead:led learn:learnt leave:left lend:lent lose:lost
    make:made man:men mean:meant meet:met pay:paid ride:rode:ridden run:ran say:said see:saw:seen sell:sold
    send:sent shoot:shot sing:sang:sung sit:sat sleep:slept speak:spoke:spoken spend:spent stand:stood
    steal:stole:stolen swim:swam:swum take:took:taken teach:taught tell:told think:thought
    throw:threw:thrown tooth:teeth understand:understood wake:woke:woken wear:wore:worn wife:wives win:won
    woman:women write:wrote:written
""")
IRREGULAR_FORMS = {form: entry.split(":")[0] for entry in _IRREGULAR_WORDS for form in entry.split(":")[1:]}

# A run of Hangul, or a word of another script with its inner signs: "don't", "Node.js", "C++".
_WORD = re.compile(r"[가-힣]+|[^\W_가-힣]+(?:[.'+#-][^\W_가-힣]+|[+#]+)*")
HANGUL = lazy_pattern("[가-힣]")
_DIGITS = re.compile(b"([0-9][0-9]*)")
_BLANK_ALL_BUT_WORDS = bytes(c if c < 128 and chr(c).isalnum() else ord(" ") for c in range(256)).lower()


def is_hangul(word: str) -> bool:
    """Whether the word starts with a Korean syllable."""
    return "가" <= word[0] <= "힣"


def has_hangul(text: str) -> bool:
    return not text.isascii() and HANGUL.search(text) is not None


def ascii_words(text: str) -> list[str]:
    """The runs of ASCII letters, in lower case, and of digits. Several times faster than a pattern."""
    blanked = text.encode("ascii", "replace").translate(_BLANK_ALL_BUT_WORDS)
    has_digits = len(blanked.translate(None, b"0123456789")) < len(blanked)
    if has_digits:
        blanked = b" ".join(_DIGITS.split(blanked))
    return blanked.decode().split()


def content_words(text: str) -> list[str]:
    """The words that carry the text's subject: in order, each once, as written but for Korean particles."""
    words = (word if word.isascii() else _korean_noun(word) for word in _WORD.findall(text))
    telling = [word for word in words if word and word.lower() not in _STOP_WORDS]
    return list(dict.fromkeys(telling))


def _korean_noun(word: str) -> str:
    """The word without its particle, or "" if it is a verb or a stop word."""
    if word in _STOP_WORDS or _VERB_ENDING.search(word):
        return ""
    return _NOUN_ENDING.sub("", word)


def word_keys(text: str) -> frozenset[str]:
    """Content words cut short, so that "allergy" meets "allergic" and 이사했다 meets 이사."""
    return frozenset(
        word[:2] if is_hangul(word) else word.lower().removesuffix("s")[:5] for word in content_words(text)
    )


def mentions(text: str, phrase: str) -> bool:
    """Whether the phrase stands in the text as whole words, but for a plural or a Korean ending.

    Both must be in lower case already.
    """
    return phrase in text and bool(re.search(rf"(?<!\w){re.escape(phrase)}(?:e?s)?(?![a-z0-9])", text))
