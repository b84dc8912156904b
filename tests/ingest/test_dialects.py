import bz2
import gzip
import lzma
import zipfile

import pytest

from tests.ingest.reading import Log, T, refusal, table

PLAIN = f"session,artist,title,time\n1,Björk,Jóga,{T}.5\n1,Café,Don\u2019t,{T + 1}\n2,Björk,Jóga,{T + 2}\n"
SAVED_OTHERWISE = {
    "semicolons and decimal commas": PLAIN.replace(",", ";").replace(".", ","),
    "tabs": PLAIN.replace(",", "\t"),
    "byte-order mark": PLAIN.encode("utf-8-sig"),
    "UTF-16": PLAIN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16 with no mark": PLAIN.encode("utf-16-le"),
    "Windows-1252": PLAIN.encode("cp1252"),
    "separate accents": PLAIN.replace("ö", "o\u0308", 1),
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "mixed line ends": PLAIN.replace("\n", "\r\n", 2).rstrip(),
    "empty rows": "\n" + PLAIN.replace("\n", "\n\n,,,\n  \n"),
    "bare separators": PLAIN + ",,,\n",
    "a title": "Listening report\n\n" + PLAIN,
    "a padded title": "Time,,,\nUser,ann,,\n" + PLAIN,
    "Excel's hint": "sep=;\n" + PLAIN.replace(",", ";"),
    "padded cells": PLAIN.replace(",", " , ").replace("\n", " \n"),
    "quoted cells": '"' + PLAIN.replace(",", '","').replace("\n", '"\n"')[:-1],
    "quoted and padded": '"' + PLAIN.replace(",", '", "').replace("\n", '"\n"')[:-1],
    "trailing separators": PLAIN.replace("\n", ",\n"),
    "capitals": PLAIN.replace("session,artist", "Session ID,ARTIST"),
    "gzip": gzip.compress(PLAIN.encode()),
    "bzip2": bz2.compress(PLAIN.encode()),
    "xz": lzma.compress(PLAIN.encode()),
}


@pytest.mark.parametrize("way", SAVED_OTHERWISE)
def test_the_same_log_saved_another_way(write, way):
    plain = Log(write(PLAIN))
    assert plain.sessions == [["Björk - Jóga", "Café - Don\u2019t"], ["Björk - Jóga"]]
    assert Log(write(SAVED_OTHERWISE[way])).everything == plain.everything


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_lone_accent_among_numbers(write, encoding):
    assert Log(write(table((7, "é", T)).replace(",", "\t").encode(encoding))).sessions == [["é"]]


def test_a_first_accent_may_come_late(write):
    log = Log(write(table(*[(1, "a", T)] * 30_000, (1, "Motörhead", T)).encode("cp1252")))
    assert (list(log.items), log.reading.encodings) == (["Motörhead", "a"], ["cp1252"])


def test_a_flag_overrides_the_encoding(write):
    assert list(Log(write(table((1, "Кино", T)).encode("cp1251")), encoding="cp1251").items) == ["Кино"]


def test_one_row_in_another_encoding_is_a_bad_row(write):
    path = write(table((1, "é", T)).encode() + f"1,ö,{T}\n".encode("cp1252"))
    assert "line 3" in refusal(path)
    assert list(Log(path, skip_bad_rows=True).items) == ["é"]


def test_ids_stay_text(write):
    odd = ["007", "7", "7.6", "1e5", "100000", "NA", "T", "12345678901234567890", "12345678901234567891", "x"]
    rows = [(1, 7, n) for n in range(30_000)] + [(own, own, 0) for own in odd]
    log = Log(write(table(*rows)), test_share=0)
    assert (list(log.items), set(log.train)) == (sorted(odd), {"1", *odd})


@pytest.mark.parametrize("delimiter", "\t,")
def test_stray_quotes_swallow_no_rows(write, delimiter):
    titles = ['"Heroes', "plain", 'Mix 12"', '"Live" at home', "#1"]
    text = table(*((title, 1, n) for n, title in enumerate(titles)), header="item,session,time")
    assert Log(write(text.replace(",", delimiter))).sessions == [titles]


@pytest.mark.parametrize("delimiter", "\t,")
def test_line_numbers_count_titles_blank_lines_and_breaks_within_cells(write, delimiter):
    text = 'Report\n\nsession,item,time\n1,"two\nlines",1\n\n1,b,soon\n'.replace(",", delimiter)
    assert refusal(write(text)).startswith("plays.csv, line 7: 'soon' in time is not a time")
    assert Log(write(text), skip_bad_rows=True).sessions == [["two\nlines"]]


def test_a_remark_of_several_lines_with_commas_is_one_cell(write):
    text = table((1, "a", 1, '"so\n1,2,3,4\nand, so, on, and, on"'), header="session,item,time,remark")
    assert Log(write(text)).sessions == [["a"]]


def test_a_first_row_that_starts_with_a_hash_is_a_play(write):
    assert Log(write(table(("#1", "a", 1), ("#1", "b", 2)))).train == {"#1": ["a", "b"]}


@pytest.mark.parametrize("folder", ["a b", "r[1]", "item=9", 'it\'s "x"', "*"])
def test_odd_paths(write, folder):
    write(table((1, "decoy", 1)), "r1/plays.csv")
    path = write(table((1, "a", 1)), f"{folder}/{folder}.csv")
    assert Log(path).sessions == Log(path.parent).sessions == [["a"]]


def test_files_of_a_folder_a_list_and_a_zip_are_one_log(write, tmp_path):
    paths = [
        write(table((1, "a", 1)), "log/part-2.csv"),
        write(gzip.compress(table((1, "b", 1), header="time,item,session").encode()), "log/part-10.csv.gz"),
    ]
    write("junk", "log/.DS_Store")
    with zipfile.ZipFile(tmp_path / "log.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in paths:
            archive.write(path, f"log/{path.name}")
        archive.writestr("__MACOSX/log/._part-2.csv", "junk")
    for source in (paths, tmp_path / "log", tmp_path / "log.zip"):
        log = Log(source)
        assert (log.sessions, log.drops) == ([["a", "b"]], {})
    both = Log(tmp_path)
    assert (both.sessions, both.drops["plays that stand in an earlier file too"][0]) == ([["a", "b"]], 2)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("cp1251", ["Северный ветер", "Белая ночь"]),
        ("cp1250", ["Źródło światła", "Późna jesień"]),
        ("cp1252", ["Déjà perdu", "Château d'été"]),
        ("cp932", ["夜明けの歌", "さくらの道"]),
    ],
)
def test_what_excel_saves_in_other_countries_is_read_with_a_sample_to_check(write, encoding, names):
    path = write(table(*((1, name, T + n) for n, name in enumerate(names))).encode(encoding))
    log = Log(path)
    assert log.sessions == [names]
    assert log.reading.warnings == [
        f"the text is read as {encoding}; if {min(names)!r} is garbled, give --encoding"
    ]
    assert Log(path, encoding=encoding).reading.warnings == []


def test_json_arrays_one_after_another_with_a_comma_at_the_end(write):
    first, second = (f'{{"session": 1, "item": "{item}", "time": 1}}' for item in "ab")
    assert Log(write(f"[{first}]\n[\n{second},\n]\n")).sessions == [["a", "b"]]


def test_a_quoted_separator_between_two_cells_with_line_breaks(write):
    log = Log(write('session;item;artist;time;remark\n1;"a\nb";"c;d";1;"e\nf"\n'))
    assert log.items["a\nb"]["artist_name"] == "c;d"


def test_quoted_separators_on_both_sides_of_a_cell_with_a_line_break(write):
    log = Log(write('session;item;artist;time;remark\n1;"a;b;c";"d\ne";1;"f;g;h"\n'))
    assert log.items["a;b;c"]["artist_name"] == "d\ne"
