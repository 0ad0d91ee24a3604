"""The reference data of the studies, from the folder that SKCALIB_DATA names."""

import os
from pathlib import Path

import numpy as np
import pandas as pd

# Known only after admission, or a ready-made prognosis.
_SUPPORT_LEAKS = [
    *("sno", "death", "d.time", "slos", "sfdm2", "charges", "totcst", "totmcst"),
    *("avtisst", "dnr", "dnrday", "surv2m", "surv6m", "prg2m", "prg6m", "sps", "aps"),
]
_DIED_OR_HOSPICE = [11, 13, 14, 19, 20]


def data_path(name):
    if "SKCALIB_DATA" not in os.environ:
        raise SystemExit(
            "This study needs the reference data. Set SKCALIB_DATA to its folder; "
            "examples/studies/README.md says where each file comes from."
        )
    return Path(os.environ["SKCALIB_DATA"], name)


def load_arrays(name):
    with np.load(data_path(name)) as archive:
        return dict(archive)


def load_table(name, missing=("",)):
    # "None" is a real answer in several tables, so pandas' defaults are off.
    return pd.read_csv(
        data_path(name), keep_default_na=False, na_values=missing, low_memory=False
    )


def load_support2():
    """Return what is known at admission, and whether the patient died in hospital."""
    table = load_table("clinical/support2.csv.gz").drop(columns=_SUPPORT_LEAKS)
    died = table.pop("hospdead").to_numpy()
    return _text_as_categories(table), died


def load_nhanes():
    return _text_as_categories(load_table("clinical/nhanes_2009_2012.csv.gz"))


def load_diabetes130():
    """Return each stay's features, readmission within 30 days, and the patient."""
    table = load_table("clinical/diabetes130.csv.gz", missing=("", "?"))
    table = table[~table["discharge_disposition_id"].isin(_DIED_OR_HOSPICE)]
    table = table.drop(columns="encounter_id").reset_index(drop=True)
    readmitted = (table.pop("readmitted") == "<30").to_numpy(dtype=int)
    patient = table.pop("patient_nbr").to_numpy()
    codes = [name for name in table if name.endswith("_id")]
    return (
        _text_as_categories(table.astype(dict.fromkeys(codes, str))),
        readmitted,
        patient,
    )


def _text_as_categories(table):
    text = table.select_dtypes(exclude=["number", "bool"])
    return table.astype(dict.fromkeys(text, "category"))
