import pytest
from hypothesis import given
from hypothesis import strategies as st

from workbench.core.config.reading import read_config_text
from workbench.core.workspace import textfile

CODE = "total = 0\nfor item in items:\n    total += item.price\n"
SAMPLES = [
    ("café", "cp1252"),
    ("# é\n", "cp1252"),
    ("café déjà vu à la crème\n", "cp1252"),
    ("Où est l'œuvre ? Noël à Besançon\n", "cp1252"),
    ("Größe: 5 m², Straße\n", "cp1252"),
    ("it’s “quoted” – £5\n", "cp1252"),
    ("Não há ação, coração\n", "cp1252"),
    ("Zażółć gęślą jaźń\n", "cp1250"),
    ("imię;miasto\nŁukasz;Łódź\nMałgorzata;Kraków\n", "cp1250"),
    ("Příliš žluťoučký kůň úpěl ďábelské ódy\n", "cp1250"),
    ("x = 1  # привет мир\n", "cp1251"),
    ("Привет, мир! Это проверка.\n", "koi8_r"),
    ("Καλημέρα κόσμε, αυτό είναι δοκιμή\n", "cp1253"),
    ("# 規則\nタブを使ってください。\n", "shift_jis"),
    ("タブを使ってください。\n", "euc_jp"),
    ("请使用制表符，并且运行测试。\n", "gb18030"),
    ("탭을 사용하고 테스트를 실행하세요.\n", "cp949"),
]


@pytest.mark.parametrize("code", ["", CODE * 5000], ids=["alone", "after code"])
@pytest.mark.parametrize(("text", "encoding"), SAMPLES)
def test_a_legacy_encoding_reads_right_as_a_file_and_as_instructions(tmp_path, text, encoding, code):
    (path := tmp_path / "AGENTS.md").write_bytes((code + text).encode(encoding))
    assert textfile.load(path).text.removeprefix(code) == read_config_text(path).removeprefix(code) == text


def test_a_declared_encoding_beats_the_guess():
    text = "# coding: iso-8859-2\nname = 'ś'\n"
    assert textfile.decode(text.encode("iso-8859-2")).text == text


def test_one_damaged_byte_leaves_the_rest_of_a_file_utf8():
    assert textfile.decode("żółć ".encode() + b"\xff").text == "żółć \udcff"


@given(st.binary(max_size=60))
def test_whatever_is_taken_for_text_encodes_back_to_its_bytes(data):
    try:
        file = textfile.decode(data)
    except textfile.NotText:
        return
    assert file.encode(file.text) == data
