"""Tables that give age and diagnosis as they were on entry to the study."""

import pandas as pd

from adstage.study.tables.dates import YEAR


def from_entry(rows: pd.DataFrame) -> pd.DataFrame:
    """The rows with their `entry_` columns turned into what holds at each visit."""
    if "entry_age" in rows:
        if "entry_years" in rows:
            rows["age"] = (rows["entry_age"] + rows["entry_years"]).round(2)
        # Without a date of entry, days count from it, as in OASIS-3.
        rows["birth"] = rows.get("entry_date", 0) - YEAR * rows["entry_age"]
    if "entry_diagnosis" in rows and "diagnosis" in rows and "session" in rows:
        # Only the label on entry tells early MCI from late, and it holds only for that visit.
        finer = (rows["diagnosis"] == "MCI") & rows["entry_diagnosis"].isin(["EMCI", "LMCI"])
        taken = (rows["session"] == "bl") & (finer | rows["diagnosis"].isna())
        rows["diagnosis"] = rows["diagnosis"].mask(taken, rows["entry_diagnosis"])
    return rows.drop(columns=[name for name in rows if str(name).startswith("entry_")])
