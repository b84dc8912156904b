import random

import pytest

from tests.ingest.reading import Log, T, advised, refusal, table

BY_USER = "user,item,time"


@pytest.fixture
def sessions(write):
    """A log with a session a day, each given as a word whose letters are its items."""

    def save(*words, name="plays.csv"):
        rows = (
            (day, item, T + day * 86_400 + n) for day, word in enumerate(words) for n, item in enumerate(word)
        )
        return write(table(*rows), name)

    return save


def test_a_users_plays_are_cut_where_30_minutes_pass(write):
    path = write(
        table(("u", "a", T), ("v", "x", T + 1), ("u", "b", T + 1799), ("u", "c", T + 3599), header=BY_USER)
    )
    assert list(Log(path).train.items()) == [("v#1", ["x"]), ("u#1", ["a", "b"]), ("u#2", ["c"])]
    assert Log(path, gap_minutes=31).train["u#1"] == ["a", "b", "c"]


def test_an_order_alone_is_cut_by_length(write):
    path = write(table(*(("u", item, n) for n, item in enumerate("abcde")), header=BY_USER))
    assert "--fixed-length" in refusal(path)
    assert Log(path, fixed_length=2).sessions == [["a", "b"], ["c", "d"], ["e"]]
    assert Log(write("item\na\nb\nc\n"), fixed_length=2).sessions == [["a", "b"], ["c"]]


def test_rows_give_the_order_only_if_the_user_says_so(write):
    path = write("session,item,when\n1,b,9\n1,a,8\n")
    assert "--time-column" in refusal(path)
    assert Log(path, time_column="none").sessions == [["b", "a"]]


def test_a_session_column_is_kept_unless_it_is_set_aside(write):
    path = write(
        table(
            ("u", 1, "a", T),
            ("u", 1, "b", T + 9000),
            ("u", 2, "c", T + 9001),
            header="user,session,item,time",
        )
    )
    assert Log(path).sessions == [["a", "b"], ["c"]]
    assert Log(path, session_column="none").sessions == [["a"], ["b", "c"]]


def test_users_who_share_session_ids_do_not_share_sessions(write):
    header = "user,session,item,time"
    assert Log(write(table((0, 1, "a", 1), (1, 1, "b", 2), header=header))).train == {
        "0#1": ["a"],
        "1#1": ["b"],
    }
    assert Log(write(table(("NA", 1, "a", 1), (5, 1, "b", 2), header=header))).train == {"1": ["a", "b"]}


def test_sessions_are_ordered_by_last_play_then_by_id_as_text(write):
    assert list(Log(write(table((1, "a", 1), (1, "a", 9), (9, "a", 5), (10, "a", 5)))).train) == [
        "10",
        "9",
        "1",
    ]


def test_the_order_of_rows_does_not_matter(write):
    chance = random.Random(0)
    rows = [(chance.randrange(9), chance.randrange(30), T + n * 300) for n in range(400)]
    before = Log(write(table(*rows, header=BY_USER)))
    chance.shuffle(rows)
    assert before.test
    assert Log(write(table(*rows, header=BY_USER))).everything == before.everything


def test_nothing_usable_is_dropped_by_default(sessions):
    log = Log(sessions("a", "b", "aaac"))
    assert (log.sessions, log.drops) == ([["a"], ["b"], ["a", "a", "a", "c"]], {})
    assert log.reading.session_lengths.model_dump() == {"min": 1, "median": 1, "mean": 2, "max": 4}
    assert log.reading.gini == pytest.approx(1 / 3)  # of 1, 1 and 4 plays


def test_filters_count_what_they_drop(sessions):
    log = Log(
        sessions("z", "abz", "ax", "abab"), min_item_plays=2, min_session_length=2, max_session_length=3
    )
    assert (log.sessions, list(log.items)) == ([["a", "b"]], ["a", "b"])
    assert log.drops == {
        "plays in sessions shorter than 2": (2, "session 0"),
        "plays of items played fewer than 2 times": (2, "item z"),
        "plays in sessions longer than 3": (4, "session 3"),
    }
    assert "no plays left" in refusal(sessions("ab"), min_session_length=3)


@pytest.mark.parametrize(("total", "held_out"), [(19, 0), (20, 1), (60, 3), (100_100, 5000)])
def test_the_latest_twentieth_is_held_out(write, total, held_out):
    log = Log(write(table(*((n // 2, "a", n) for n in range(2 * total)))))
    assert list(log.test) == [str(n) for n in range(total - held_out, total)]
    assert (log.reading.sessions, len(log.train)) == (total, total - held_out)


def test_a_split_by_share_or_by_days(sessions, write):
    path = sessions(*["ab"] * 20)
    assert not Log(path, test_share=0).test
    assert not Log(path, test_days=0).test
    assert list(Log(path, test_share=0.1).test) == list(Log(path, test_days=1.5).test) == ["18", "19"]
    assert "every session" in refusal(path, test_days=100)
    assert "leave out --test-share" in refusal(path, path, test_share=0.1)
    assert "only an order" in refusal(write(table((1, "a", 1))), test_days=1)


def test_held_out_sessions_keep_to_the_training_catalogue(sessions):
    log = Log(sessions("ab", "bc"), sessions("ax", "cya", "zz", name="test.csv"))
    assert (list(log.items), log.sessions, log.test) == (
        ["a", "b", "c"],
        [["a", "b"], ["b", "c"]],
        {"1": ["c", "a"]},
    )
    assert log.drops == {
        "held-out plays of items unseen in training": (4, "item x"),
        "held-out sessions left with one play": (1, "session 0"),
    }


def test_a_bot_is_kept_and_named_with_the_flag_that_leaves_it_out(write):
    people = [(n, item, T + n) for n in range(20) for item in "abc"]
    path = write(table(*people, *(("crawler", n, T + n) for n in range(40))))
    log = Log(path, test_share=0)
    [warning] = log.reading.warnings
    assert (log.reading.events, warning.partition(";")[0]) == (100, "session crawler holds 40% of the plays")
    without = Log(path, max_session_length=advised(warning, "--max-session-length"))
    assert (without.reading.events, without.reading.warnings) == (60, [])


def test_a_user_with_a_large_share_is_named_by_a_session(write):
    rows = [(n, "heavy" if n < 10 else n, "a", T + n) for n in range(20)]
    [warning] = Log(write(table(*rows, header="session,user,item,time"))).reading.warnings
    assert warning.startswith("the user of session 0 has 50% of the plays")
