"""Users' files to sessions."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np
import pyarrow as pa

from recloop_schemas.arrays import Ragged, offsets_of
from recloop_schemas.dataset import CATALOGUE_LAYOUT, Catalogue, Dataset, RealSessions
from recloop_schemas.errors import InputError
from recloop_schemas.reading import DataSettings, Lengths, Reading, Size

if TYPE_CHECKING:
    import pandas as pd

Source: TypeAlias = "str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | pd.DataFrame"


def load(
    data: Source,
    test: "Source | None" = None,
    settings: DataSettings | None = None,
    *,
    items: "Source | None" = None,
) -> tuple[Dataset, Reading]:
    import pandas as pd

    settings = settings or DataSettings()
    names = []

    def read(source):
        if isinstance(source, pd.DataFrame):
            names.append("DataFrame")
            return source
        if not isinstance(source, str | os.PathLike):
            return pd.concat([read(path) for path in source])
        if not Path(source).is_file():
            raise InputError(f"{source}: no such file")
        names.append(Path(source).name)
        return (
            pd.read_parquet(source)
            if str(source).endswith(".parquet")
            else pd.read_csv(source, sep="\t", dtype=str)
        )

    def ordered(rows):
        rows = rows.astype({"SessionId": str, "ItemId": str, "Time": float})
        rows["end"] = rows.groupby("SessionId")["Time"].transform("max")
        return rows.sort_values(["end", "SessionId", "Time"], kind="stable")

    rows = train = ordered(read(data))
    if test is None:
        ids = rows["SessionId"].unique()
        count = (
            min(int(len(ids) * 0.05), 5000)
            if settings.test_share is None
            else int(len(ids) * settings.test_share)
        )
        late = rows["SessionId"].isin(ids[len(ids) - count :])
        train, held = rows[~late], rows[late]
    else:
        held = ordered(read(test))
    first = train.drop_duplicates("ItemId").sort_values("ItemId")
    index = pd.Index(first["ItemId"])
    held = held[index.get_indexer(held["ItemId"]) >= 0]
    held = held[held.groupby("SessionId")["Time"].transform("size") > 1]
    columns = {field.name: pa.nulls(len(first), field.type) for field in CATALOGUE_LAYOUT}
    columns["item_id"] = pa.array(first["ItemId"].tolist())
    if "ArtistId" in first:
        columns["artist_id"] = pa.array(first["ArtistId"].astype(str).tolist())

    def sessions(part):
        sizes = part.groupby("SessionId", sort=False).size()
        plays = Ragged(offsets_of(sizes.to_numpy()), index.get_indexer(part["ItemId"]).astype(np.int32))
        return RealSessions(
            pa.array(sizes.index.tolist(), pa.string()), plays, part["Time"].to_numpy(copy=True)
        )

    def size(part):
        return Size(events=len(part), sessions=part["SessionId"].nunique(), items=part["ItemId"].nunique())

    lengths, plays = rows["SessionId"].value_counts(), np.sort(rows["ItemId"].value_counts())
    n = len(plays)
    return Dataset(Catalogue(pa.table(columns, CATALOGUE_LAYOUT)), sessions(train), sessions(held)), Reading(
        source=names,
        synthetic="Synthetic" in rows,
        layout="session-rec",
        columns={"session": "SessionId", "item": "ItemId", "time": "Time"},
        cut="from the column SessionId",
        **size(rows).model_dump(),
        artists=rows["ArtistId"].nunique() if "ArtistId" in rows else 0,
        dated=bool(rows["Time"].min() > 1e8),
        first_time=rows["Time"].min(),
        last_time=rows["Time"].max(),
        session_lengths=Lengths(
            min=lengths.min(), median=lengths.median(), mean=lengths.mean(), max=lengths.max()
        ),
        gini=(2 * np.arange(1, n + 1) - n - 1) @ plays / (n * plays.sum()),
        train=size(train),
        test=size(held),
        drops=[],
    )
