import pytest

from tests.ingest.reading import Log, T, advised, refusal, spotify, table


@pytest.fixture
def times(write):
    """A log of one session with these times."""
    return lambda *cells: write(table(*((1, n, f'"{cell}"') for n, cell in enumerate(cells))))


@pytest.mark.parametrize(
    "cell",
    [
        *(T * unit for unit in (1, 10**3, 10**6, 10**9)),
        "1700000000,0",
        "1,700,000,000",
        "1.700000000e+09",
        "2023-11-14T22:13:20Z",
        "2023-11-14 22:13:20",
        "2023-11-14 22:13:20.000000000",
        "2023-11-14 22:13:20,000",
        "2023-11-14 22:13:20 UTC",
        "2023-11-15T03:43:20+05:30",
        "2023-11-14 17:13:20 -0500",
        "20231114T221320Z",
        "20231114221320",
        "2023/11/14 22:13:20",
        "14/11/2023 22:13:20",
        "14.11.2023, 22:13:20",
        "11/14/2023 10:13:20 PM",
        "11/14/23 22:13:20",
        "14 Nov 2023 22:13:20",
        "14-NOV-23 22:13:20",
        "November 14th, 2023 at 10:13:20\u202fpm",
        "Tue, 14 Nov 2023 22:13:20 GMT",
        "Tue Nov 14 22:13:20 +0000 2023",
    ],
)
def test_spellings_of_one_moment(times, cell):
    log = Log(times(cell))
    assert (log.times, log.reading.time_span) == ([T], "2023-11-14 22:13 to 2023-11-14 22:13 UTC")


@pytest.mark.parametrize(
    "cell",
    [
        "soon",
        "NaN",
        "inf",
        "1e300",
        "1.7E+09",
        "1,700",
        "22:13",
        "2023-02-30",
        "31/11/2023",
        "2023-11-14 25:00",
        "11/14/2023 13:00 PM",
        "2023-11-14 22:13 EST",
        "9999-01-01",
        "17000",
    ],
)
def test_what_is_no_time_stops_with_its_line(times, cell):
    path = times(T, T + 1, cell)
    assert "plays.csv, line 4" in refusal(path)
    assert Log(path, skip_bad_rows=True).times == [T, T + 1]


def test_seconds_apart_are_ordered_and_equal_times_keep_the_files_order(times):
    assert Log(times(T + 2, T + 1, T + 2, T + 1)).sessions == [["1", "3", "0", "2"]]


def test_midnight_and_noon(times):
    assert Log(times("1/13/1970 12:01 AM", "1/13/1970 12:01 PM")).times == [1_036_860, 1_080_060]


def test_it_asks_when_day_and_month_could_be_either_way_round(times):
    path = times("01/02/2014", "02/01/2014")
    assert "line 2: '01/02/2014'" in refusal(path)
    assert "--date-order dmy or --date-order mdy" in refusal(path)
    assert Log(path, date_order="dmy").sessions == [["1", "0"]]
    assert Log(path, date_order="mdy").sessions == [["0", "1"]]
    assert "ymd" in refusal(times("01-02-14"))
    assert Log(times("01/01/2014")).reading.time_span.startswith("2014-01-01")


def test_one_late_date_settles_the_order_of_all(times):
    log = Log(times(*["02/01/2014"] * 20_000, "13/01/2014"))
    assert log.reading.time_span == "2014-01-02 00:00 to 2014-01-13 00:00 UTC"


def test_dates_in_both_orders_are_refused(times):
    assert "--date-order" in refusal(times("13/01/2014", "01/13/2014"))
    assert "line 4" in refusal(times("13/01/2014", "14/01/2014", "01/13/2014"))


def test_a_date_and_a_time_of_day_in_two_columns(write):
    assert Log(write(table((1, "a", "14/11/2023", "22:13:20"), header="session,item,Date,Time"))).times == [T]


def test_small_numbers_are_an_order_unless_a_unit_is_given(times):
    assert Log(times(2, 1)).reading.time_span == "order only"
    assert Log(times(2000, 1000), time_unit="ms").times == [1, 2]
    assert Log(times(45244.92592592593), time_unit="days").times == [T]


@pytest.mark.parametrize("undated", [["0"] * 3, ["1", "2", "3"], ["01 Jan 1970 00:00"] * 3, [""] * 3])
def test_undated_scrobbles_have_no_time_even_if_they_are_most(write, undated):
    rows = [("Ada", f"t{n}", time) for n, time in enumerate([T + 200, T, *undated])]
    log = Log(write(table(*rows, header="artist,title,timestamp")))
    assert (log.sessions, log.drops["rows with no time"][0]) == ([["Ada - t1", "Ada - t0"]], 3)


def test_the_advice_on_mostly_small_numbers_keeps_the_dated_plays(write):
    path = write(table(*((1, n, time) for n, time in enumerate([T, 500, 600, 700]))))
    assert Log(path, where=advised(refusal(path), "--where")).sessions == [["0"]]


def test_a_long_track_is_no_pause(write):
    assert len(Log(write(spotify((0, "a", 200), (45, "b", 2690), (50, "c", 200)))).sessions) == 1
    assert len(Log(write(spotify((0, "a", 2690), (45, "b", 200)))).sessions) == 2


def test_in_a_file_that_runs_newest_first_so_do_its_ties(write):
    rows = [(1, "a", T), (1, "b", T + 60), (1, "c", T + 60), (1, "d", T + 120)]
    assert Log(write(table(*rows[::-1]))).sessions == Log(write(table(*rows))).sessions == [list("abcd")]


def test_a_tracks_length_is_not_its_time(write):
    rows = [(1, "b", 100, "2024-05-02 09:05"), (1, "a", 300, "2024-05-02 09:00")]
    assert Log(write(table(*rows, header="session,item,time,played_at"))).sessions == [["a", "b"]]
    message = refusal(write(table(*rows, header="session,item,time,heard")))
    assert "'time' holds no dates ('100', '300'), and 'heard' does" in message


def test_a_column_called_order_gives_an_order_and_one_called_seconds_a_time(write):
    rows = [(1, "a", 0), (1, "b", 100), (1, "c", 9000)]
    assert Log(write(table(*rows[::-1], header="user,item,order"))).sessions == [["a", "b", "c"]]
    assert Log(write(table(*rows, header="user,item,seconds"))).sessions == [["a", "b"], ["c"]]
    assert "no time column" in refusal(write(table(rows[1], rows[0], rows[2], header="user,item,seconds")))


def test_a_file_in_the_order_of_its_items_does_not_run_newest_first(write):
    rows = [(1, item, T + time) for item in "ab" for time in (2, 1)]
    rows = [row for pair in (rows[:2], rows[2:]) for row in (*pair, (2, "z", T))]
    assert Log(write(table(*rows))).train["1"] == list("abab")
