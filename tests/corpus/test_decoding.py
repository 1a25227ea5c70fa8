import gzip
import subprocess
import sys

import pytest

from maxent_nlp.corpus import decoding
from maxent_nlp.corpus.decoding import read_text
from maxent_nlp.errors import CorpusError, MaxentWarning

SIMPLIFIED = "好评\t这家酒店的房间很干净\n差评\t服务态度太差了\n"
TRADITIONAL = "好評\t這間酒店的房間很乾淨\n差評\t服務態度太差了\n"
WESTERN = "pos\tA “très” good café\nneg\tnaïve and dull\n"


@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "encoding"),
    [(SIMPLIFIED, name) for name in ("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "gb18030")]
    + [(TRADITIONAL, "big5"), (WESTERN, "cp1252")],
)
def test_encodings_and_line_ends(write, text, encoding, newline):
    saved = text.replace("\n", newline).encode(encoding)
    assert read_text(write(saved)) == text
    assert read_text(write(gzip.compress(saved))) == text


def test_characters_and_line_ends_split_between_blocks(write, monkeypatch):
    path = write(SIMPLIFIED.replace("\n", "\r\n"))
    for size in range(1, 20):
        monkeypatch.setattr(decoding, "BLOCK_BYTES", size)
        assert read_text(path) == SIMPLIFIED


def test_encoding_shown_only_after_a_long_ascii_start(write):
    text = "pos\tplain\n" * 150_000 + SIMPLIFIED
    assert read_text(write(text.encode("gb18030"))) == text


def test_a_few_chinese_lines_among_english_ones(write):
    text = "pos\ta plain and rather long English review of a film\n" * 300 + SIMPLIFIED
    assert read_text(write(text.encode("gbk"))) == text


def test_gbk_whose_bytes_look_like_half_an_emoji(write):
    text = "味道不错！\n送餐很快，服务不错！\n分量足\n"
    assert b"\xed\xa3\xa1\n" in text.encode("gbk")
    with pytest.warns(MaxentWarning, match="is read as gb18030"):
        assert read_text(write(text.encode("gbk"))) == text


@pytest.mark.parametrize(
    ("text", "encoding", "euro"), [(SIMPLIFIED, "gbk", b"\x80"), (TRADITIONAL, "big5", b"\xa3\xe1")]
)
def test_the_euro_sign_as_windows_writes_it(write, text, encoding, euro):
    late = write((text * 100).encode(encoding) + b"5" + euro + b"\n", "late.txt")
    assert read_text(late) == text * 100 + "5€\n"
    early = write(text.encode(encoding) + b"5" + euro + b"\n" + text.encode(encoding), "early.txt")
    assert read_text(early, encoding) == f"{text}5€\n{text}"
    with pytest.raises(CorpusError, match=r"early\.txt:3: .*--encoding"):
        read_text(early)


@pytest.mark.parametrize("text", ["Zoë\n", "thanks to Ms Núñez\n", "£20\n", "“ok”\n", "café"])
def test_one_western_word_in_an_ascii_file(write, text):
    assert read_text(write(f"a,plain\nb,{text}".encode("cp1252"))) == f"a,plain\nb,{text}"


@pytest.mark.parametrize("first", ["差", "棒", "顶"])
def test_a_short_start_of_a_pipe_binds_no_later_line(monkeypatch, first):
    lines = [f"{first}\n", *SIMPLIFIED.splitlines(keepends=True)]
    monkeypatch.setattr(decoding, "_byte_blocks", lambda *_: ((line.encode("gbk"), False) for line in lines))
    assert [*decoding.text_blocks("-", is_live=True)][1:] == lines[1:]


def test_named_encoding_overrides_detection(write):
    assert read_text(write("привет".encode("koi8-r")), "koi8-r") == "привет"


@pytest.mark.parametrize(
    ("content", "encoding", "message"),
    [
        (SIMPLIFIED.encode() + b"\xff\n", None, ":3: not valid utf-8"),
        (bytes(range(256)), None, "not text"),
        (b"good\nb\0ad\nfine\n", None, ":2: holds a NUL"),
        (b"PK\x03\x04" + bytes(40), None, "type zip. Unpack"),
        (gzip.compress(b"a" * 100, mtime=0)[:-6], None, "cannot be read"),
        ((SIMPLIFIED * 2).encode("gbk") + b"\xff\n", None, ":5: not valid"),
        ((SIMPLIFIED * 200).encode("gbk") + b"\xff\n", None, ":401: not valid gb18030"),
        ((TRADITIONAL * 2).encode("big5") + b"\xa4\n", None, ":5: not valid"),
        (b"ok\n" + "很好".encode()[:-1] + b"\n", None, ":2: not valid"),
        (SIMPLIFIED.encode() + "\ud83d\n".encode(errors="surrogatepass"), None, ":3: not valid"),
        (WESTERN.encode() + b"caf\xe9 noir\n", None, ":3: not valid"),
        (b"a", "zip", "unknown encoding"),
    ],
)
def test_refusals(write, content, encoding, message):
    with pytest.raises(CorpusError, match=message):
        read_text(write(content), encoding)


def test_missing_file(tmp_path):
    with pytest.raises(CorpusError, match=r"absent\.tsv"):
        read_text(tmp_path / "absent.tsv")


def test_clean_utf8_from_standard_input_loads_no_heavy_module():
    script = (
        "import sys; from maxent_nlp.corpus import read_corpus; "
        "print(len(read_corpus('-')), {'chardet', 'numpy'} & set(sys.modules))"
    )
    done = subprocess.run([sys.executable, "-c", script], input=SIMPLIFIED.encode(), capture_output=True, check=True)
    assert done.stdout.split() == [b"2", b"set()"]
