import pandas as pd
import pytest

import recloop
from recloop_schemas.errors import InputError
from tests.ingest.reading import Log, T, lines, refusal

FRAME = pd.DataFrame(
    {
        "user": "u",
        "item": ["007", "7", "c", "d"],
        "time": [T, T + 1, T + 2, T + 3],
        "Country Code": ["PL", "NA", None, "PL"],
        "score": [9, 10, 2.5, None],
        "day": ["2023-12-30", "2023-12-31", "2024-01-13", "2024-02-01"],
        "paid": [True, False, True, False],
    }
)
KEPT = {
    "score > 9": ["7"],  # as text, "9" would be the greatest
    "score is null": ["d"],
    "score between 2 and 9 and paid": ["007", "c"],
    "item = '007'": ["007"],
    "not paid": ["7", "d"],
    "\"Country Code\" = 'NA'": ["7"],
    "country_code is not null": ["007", "7", "d"],
    "day >= '2024-01-01'": ["c", "d"],
    "year(day) = 2023": ["007", "7"],
    "day like '%-12-%' -- December": ["007", "7"],
    f"time < {T + 1} or upper(item) in ('D')": ["007", "d"],
    "true": ["007", "7", "c", "d"],
}


@pytest.fixture(params=["frame", "csv", "european csv", "parquet", "json"])
def source(request, tmp_path):
    path = tmp_path / "log"
    match request.param:
        case "csv":
            FRAME.to_csv(path, index=False)
        case "european csv":
            FRAME.to_csv(path, index=False, sep=";", decimal=",", header=[name.upper() for name in FRAME])
        case "parquet":
            FRAME.to_parquet(path)
        case "json":
            FRAME.to_json(path, orient="records")
    return FRAME if request.param == "frame" else path


def test_an_expression_means_the_same_however_the_log_is_saved(source):
    assert {where: Log(source, where=where).sessions[0] for where in KEPT} == KEPT


def test_nested_json_values_and_the_test_file(write):
    def plays(session):
        return lines(
            *({"session": session, "item": n, "time": T + n, "app": {"os": n % 2}} for n in range(5))
        )

    log = Log(write(plays(1)), write(plays(2), "test.json"), where="app.os = 0")
    assert (log.train, log.test) == ({"1": ["0", "2", "4"]}, {"2": ["0", "2", "4"]})
    assert (log.reading.where, log.drops["rows that --where leaves out"][0]) == ("app.os = 0", 4)


@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("score >", "not a DuckDB expression"),
        ("points > 1", "Its columns are 'user', 'item', 'time', 'Country Code'"),
        ("item > 5", "Cannot compare"),
        ("score > 99", "no plays left after dropping rows that --where leaves out: 4"),
        ("count(*) > 1", "for each row"),
        ("score > avg(score) over ()", "for each row"),
        ("true); select (true", "for each row"),
        ("true) from range(4) where (true", "for each row"),
    ],
)
def test_a_fault_in_the_expression_is_named(where, message):
    assert message in refusal(FRAME, where=where)


def test_a_study_files_where_reads_and_writes_no_other_file(write, tmp_path):
    other, copy = write("item\nc\n", "other.csv"), tmp_path / "copy.csv"
    FRAME.to_csv(tmp_path / "plays.csv", index=False)
    for where in (
        f"item in (select * from read_csv('{other}'))",
        f"item in (from '{other}')",
        f"true); copy (select 1) to '{copy}'; select (true",
    ):
        study = write(f'data = "plays.csv"\n[settings.data]\nwhere = "{where}"\n', "study.toml")
        with pytest.raises(InputError, match="--where"):
            recloop.study(study, out=tmp_path / "out")
    assert not copy.exists()


def test_through_python(tmp_path):
    assert recloop.inspect(FRAME, where="paid").loc[0, "events"] == 2
