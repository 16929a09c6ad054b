"""Which field records are most worth a person's time to label."""

import numpy as np
import pandas as pd

from nidor.core.errors import Option
from nidor.field.labelling.likeness import Likeness


def grouped(records: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The unlabelled cycles, and the unnamed smells among them by their typical record."""
    cycles = records.assign(place=np.arange(len(records)))
    cycles = cycles[cycles["trainable"] & cycles["label"].isna() & ~cycles["excluded"]]
    novel = (cycles["novelty"] >= 1) | cycles["verdict"].eq("unknown")
    unnamed = cycles[novel | cycles["verdict"].isna()]
    typical = unnamed["name"].iloc[Likeness(unnamed).typical()].set_axis(unnamed.index)
    # Not by novelty, which is highest for faint noise and for sensors that are still recovering.
    strength = cycles.filter(regex="^response_").abs().mean(axis=1)
    cycles = cycles.assign(novel=novel, like=typical, strength=strength)
    return cycles, cycles.groupby("like").agg(alike=("name", list), weight=("strength", "sum"))


def suggest(records: pd.DataFrame, among: pd.Index, most: int) -> pd.DataFrame:
    """Unlabelled cycles as episodes: unnamed smells first, then what the model was least sure of.

    `records` is the whole log. An episode is alike cycles with no other record between them, so a
    span of time chooses exactly its own. Alike episodes share a `smell`, and every smell is shown
    once before any is shown again.
    """
    cycles, smells = grouped(records)
    cycles = cycles[cycles.index.isin(among)]
    before = cycles[["like", "trip", "place"]].shift()
    goes_on = (
        cycles["like"].eq(before["like"])
        & cycles["trip"].eq(before["trip"])
        & cycles["place"].eq(before["place"] + 1)
    )
    episodes = cycles.groupby((~goes_on).cumsum()).agg(
        novel=("novel", "first"),
        records=("name", list),
        trip=("trip", "first"),
        start=("time", "min"),
        until=("time", "max"),
        start_uptime_s=("uptime_s", "min"),
        until_uptime_s=("uptime_s", "max"),
        novelty=("novelty", "max"),
        verdict=("verdict", "first"),
        nearest=("best", "first"),
        confidence=("confidence", "min"),
        latitude=("latitude", "first"),
        longitude=("longitude", "first"),
        like=("like", "first"),
        strength=("strength", "sum"),
    )
    episodes = episodes.join(smells, on="like")
    strange = episodes[episodes["like"].notna()].sort_values(
        ["weight", "like", "strength"], ascending=False, kind="stable"
    )
    strange = strange.assign(smell=pd.factorize(strange["like"])[0] + 1)
    strange = strange.iloc[np.argsort(strange.groupby("like").cumcount(), kind="stable")]
    unsure = episodes[episodes["like"].isna()].sort_values("confidence", kind="stable")
    best = pd.concat([strange, unsure]).head(most).reset_index(drop=True)
    return best.drop(columns=["weight", "strength"]).assign(
        smell=best["smell"].astype("Int64"),
        choose=[_choice(episode) for _, episode in best.iterrows()],
    )


def _choice(episode: pd.Series) -> str:
    """The options of `nidor label` that choose an episode's records."""
    if len(episode["records"]) == 1:
        return str(episode["records"][0])
    start, until = int(episode["start_uptime_s"]), int(episode["until_uptime_s"])
    return f"{Option('trip', episode['trip'])} {Option('from_', start)} {Option('until', until)}"
