import pandas as pd
import pytest

from ldavi.corpus.dates import as_dates


@pytest.mark.parametrize(
    "cells",
    [
        ["2020-03-31", "2021-02-01"],
        ["2020/3/31", "2021/2/1"],
        ["3/31/2020", "2/1/2021"],
        ["31/03/2020 14:05", "01/02/2021 9:00 AM"],
        ["31.03.2020", "1.2.2021"],
    ],
)
def test_the_whole_column_says_which_part_is_the_day(cells):
    assert as_dates(pd.Series(cells)).tolist() == [
        pd.Timestamp(2020, 3, 31),
        pd.Timestamp(2021, 2, 1),
    ]


@pytest.mark.parametrize(
    ("cells", "named"),
    [
        (["1/1/2020", "3/4/2020"], "'3/4/2020' is not a date that can be read one way"),
        (["31/3/2020", "3/31/2020"], "'3/31/2020' is not a date"),
        (["2020-03-31", "soon"], "'soon' is not a date"),
    ],
)
def test_dates_are_never_guessed(cells, named):
    with pytest.raises(ValueError, match=named):
        as_dates(pd.Series(cells, name="day"))
