"""Validation and normalization of language tags."""

import re
from collections.abc import Iterable
from functools import lru_cache
from importlib.util import find_spec

from checkthat.core.errors import UsageError, quote_value

UNKNOWN_LANGUAGE = "und"

LANGUAGE_NAMES = {
    "ar": "Arabic",
    "bg": "Bulgarian",
    "de": "German",
    "el": "Greek",
    "en": "English",
    "es": "Spanish",
    "fr": "French",
    "hr": "Croatian",
    "it": "Italian",
    "ka": "Georgian",
    "mk": "Macedonian",
    "pl": "Polish",
    "pt": "Portuguese",
    "ru": "Russian",
    "sl": "Slovene",
}
SEMEVAL_LANGUAGE_CODES = {"de": "ge", "pl": "po", "el": "gr"}

TASK_LANGUAGE_CODES = {
    **{code: code for code in LANGUAGE_NAMES},
    **{name.lower(): code for code, name in LANGUAGE_NAMES.items()},
    **{alias: code for code, alias in SEMEVAL_LANGUAGE_CODES.items()},
    "slovenian": "sl",
    "md": "mk",
}
# Each ISO 639-1 code with its ISO 639-2 equivalents, then major languages that have none.
_COMMON_LANGUAGES = """
    aa:aar ab:abk ae:ave af:afr ak:aka am:amh an:arg ar:ara as:asm av:ava ay:aym az:aze ba:bak
    be:bel bg:bul bi:bis bm:bam bn:ben bo:bod:tib br:bre bs:bos ca:cat ce:che ch:cha co:cos cr:cre
    cs:ces:cze cu:chu cv:chv cy:cym:wel da:dan de:deu:ger dv:div dz:dzo ee:ewe el:ell:gre en:eng
    eo:epo es:spa et:est eu:eus:baq fa:fas:per ff:ful fi:fin fj:fij fo:fao fr:fra:fre fy:fry
    ga:gle gd:gla gl:glg gn:grn gu:guj gv:glv ha:hau he:heb hi:hin ho:hmo hr:hrv ht:hat hu:hun
    hy:hye:arm hz:her ia:ina id:ind ie:ile ig:ibo ii:iii ik:ipk io:ido is:isl:ice it:ita iu:iku
    ja:jpn jv:jav ka:kat:geo kg:kon ki:kik kj:kua kk:kaz kl:kal km:khm kn:kan ko:kor kr:kau ks:kas
    ku:kur kv:kom kw:cor ky:kir la:lat lb:ltz lg:lug li:lim ln:lin lo:lao lt:lit lu:lub lv:lav
    mg:mlg mh:mah mi:mri:mao mk:mkd:mac ml:mal mn:mon mr:mar ms:msa:may mt:mlt my:mya:bur na:nau
    nb:nob nd:nde ne:nep ng:ndo nl:nld:dut nn:nno no:nor nr:nbl nv:nav ny:nya oc:oci oj:oji om:orm
    or:ori os:oss pa:pan pi:pli pl:pol ps:pus pt:por qu:que rm:roh rn:run ro:ron:rum ru:rus rw:kin
    sa:san sc:srd sd:snd se:sme sg:sag si:sin sk:slk:slo sl:slv sm:smo sn:sna so:som sq:sqi:alb
    sr:srp ss:ssw st:sot su:sun sv:swe sw:swa ta:tam te:tel tg:tgk th:tha ti:tir tk:tuk tl:tgl
    tn:tsn to:ton tr:tur ts:tso tt:tat tw:twi ty:tah ug:uig uk:ukr ur:urd uz:uzb ve:ven vi:vie
    vo:vol wa:wln wo:wol xh:xho yi:yid yo:yor za:zha zh:zho:chi zu:zul
    ary arz azb bho ceb ckb crh fil gsw hmn ilo kab kmr kok mni nso pcm prs sah tpi yue und
"""
_CANONICAL_CODES = {
    code: entry.partition(":")[0]
    for entry in _COMMON_LANGUAGES.split()
    for code in entry.split(":")
}
# The codes that filenames may use. ISO 639-2 is excluded: `run`, `may` and `ben` are among it.
LANGUAGE_CODES = {code: code for code in _CANONICAL_CODES.values()} | TASK_LANGUAGE_CODES
_TAG_PATTERN = re.compile(
    r"([a-z]+)(?:[-_]([a-z]{4}))?(?:[-_]([a-z]{2}|[0-9]{3}))?((?:-(?:[a-z0-9]{5,8}|[0-9]\w{3}))*)",
    re.ASCII,
)


@lru_cache(maxsize=1024)
def normalize_language_tag(name: str) -> str | None:
    """Return the BCP 47 form of `name` (a tag, a SemEval code or an English name), or None."""
    match = _TAG_PATTERN.fullmatch(name.strip().lower())
    if not match:
        return None
    language, script, region, variants = match.groups("")
    code = LANGUAGE_CODES.get(language) or _CANONICAL_CODES.get(language)
    if code is None and len(language) == 3:
        code = _normalize_rare_code(language)
    return code and "-".join(filter(None, (code, script.title(), region.upper()))) + variants


def _normalize_rare_code(code: str) -> str | None:
    """Look up a three-letter `code`. The standalone scorers lack langcodes, and accept any."""
    if not find_spec("langcodes"):
        return code
    import langcodes

    return langcodes.standardize_tag(code) if langcodes.tag_is_valid(code) else None


def get_primary_subtag(tag: str) -> str:
    """Return `tag` without script or region: `pt` for `pt-BR`."""
    return tag.partition("-")[0]


def parse_languages(names: str | Iterable[str] | None) -> tuple[str, ...]:
    """Return the unique tags in `names`, which is like `"en,ge"` or `["en", "ge"]`."""
    if not isinstance(names, Iterable | None):
        raise UsageError(f"expected language tags such as en or pt-BR, got {quote_value(names)}")
    if isinstance(names, str):
        names = re.findall(r"[^,;\s]+", names)
    tags = []
    for name in names or ():
        tag = normalize_language_tag(str(name))
        if not tag:
            raise UsageError(
                f"unknown language {quote_value(name)}; expected tags such as en,pl,pt-BR"
            )
        tags.append(tag)
    return tuple(dict.fromkeys(tags))
