"""A play that stands in several files counts once."""

from collections import Counter

from hypothesis import given
from hypothesis import strategies as st

from tests.ingest.reading import Log, T, refusal, spotify, table

ACROSS = "plays that stand in an earlier file too"


def test_two_exports_of_one_history(write, tmp_path):
    plays = [(4 * n, title, 200) for n, title in enumerate("abcde")]
    write(spotify(*plays[2:]), "exports/later/StreamingHistory0.json")
    write(spotify(*plays[:4]), "exports/sooner/StreamingHistory0.json")
    log = Log(tmp_path / "exports")
    assert log.everything == Log(write(spotify(*plays))).everything
    assert log.drops == {ACROSS: (2, "sooner/StreamingHistory0.json, record 3")}


def test_equal_records_of_a_personal_export_count_once(write):
    log = Log(write(spotify((1, "a", 40), (1, "a", 40), (1, "a", 35), (2, "a", 40))))
    assert (log.reading.events, log.drops["rows that repeat a play"][0], log.reading.repeats) == (3, 1, 0)


def test_a_plain_table_keeps_its_repeats_and_counts_them(write):
    log = Log(write(table((1, "a", T), (1, "b", T), (1, "a", T), (2, "a", T))))
    assert (log.sessions, log.drops, log.reading.repeats) == ([["a", "b", "a"], ["a"]], {}, 1)


def test_a_copy_of_a_file_with_no_times_is_refused(write):
    text = table((1, "a"), (1, "b"), header="session,item")
    assert "repeats the plays of" in refusal([write(text), write(text, "copy.csv")], time_column="none")


def test_a_test_file_that_repeats_the_log_is_kept_with_a_warning(write):
    text = table((1, "a", T), (1, "b", T + 1))
    log = Log(write(text), write(text, "test.csv"))
    assert log.test == log.train
    assert "shares 2 plays with the log" in log.reading.warnings[0]


PLAYS = st.lists(st.tuples(st.sampled_from("12"), st.sampled_from("ab"), st.integers(T, T + 2)), min_size=1)


@given(st.lists(PLAYS, min_size=1, max_size=3))
def test_a_play_counts_as_often_as_the_file_that_has_it_most_often(write, files):
    expected = Counter()
    for rows in files:
        expected |= Counter(rows)
    log = Log([write(table(*rows), f"{n}.csv") for n, rows in enumerate(files)])
    times = iter(log.times)
    assert Counter((own, item, next(times)) for own, items in log.train.items() for item in items) == expected
