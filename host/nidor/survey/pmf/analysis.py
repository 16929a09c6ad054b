"""A whole source apportionment: classify the species, fit, choose, test and rotate."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from nidor import progress
from nidor.core.errors import NidorError
from nidor.core.wording import some
from nidor.data.roles import is_gas_sensor
from nidor.pages.labels import short_names
from nidor.survey.cycles import cycles_of
from nidor.survey.origins import SiteOrigins, find_origins, origin_findings
from nidor.survey.pmf import checks, rotation, scan
from nidor.survey.pmf.bootstrap import MIN_CORRELATION, STABLE_PCT, Bootstrap, bootstrap, shares_pct
from nidor.survey.pmf.displacement import (
    BootstrapDisplacement,
    Displacement,
    bootstrap_displace,
    displace,
)
from nidor.survey.pmf.estimator import PMF
from nidor.survey.pmf.samples import Samples, find_species
from nidor.survey.pmf.solver import Array
from nidor.survey.pmf.uncertainty import Category

_NOT_MASSES = (
    "PMF assumes that sources add up, as masses do. The responses of metal-oxide sensors do not: "
    "on such data the factors are recurring patterns, and their shares are not shares of pollution."
)
_RAW_UNIT = re.compile(r"[kM]?ohms?|[muµ]?V|volts|[muµn]S|counts|[GR]/[GR]0|× baseline")
MOST_FACTORS_SCANNED = 8
_POOR_FIT = 3.0  # Q(robust) / Q(expected)
_MAX_RISE_PCT = 5.0


@dataclass(frozen=True)
class Plan:
    factors: Sequence[int] = ()  # Several are scanned. None at all: every plausible number.
    starts: int = 100
    robust: bool = True
    seed: int = 0
    categories: Mapping[str, Category] = field(default_factory=dict)
    classify: bool = True  # By signal to noise. Otherwise every species is strong unless named.
    total: str | None = None  # A species that is the sum of the rest, such as PM2.5.
    extra_pct: float = 0.0
    bootstrap_runs: int = 100
    block_rows: int | None = None
    min_correlation: float = MIN_CORRELATION
    disp: bool = False
    bs_disp: Sequence[str] = ()  # The species to displace in every bootstrap run.
    fpeaks: Sequence[float] = ()
    constraints: Sequence[str] = ()
    constraint_dq_pct: float = rotation.DEFAULT_DQ_PCT


@dataclass(frozen=True)
class Apportionment:
    plan: Plan
    samples: Samples  # As fitted: no bad species, and the weak ones made less certain.
    classes: pd.DataFrame  # Of every species, the bad ones too.
    model: PMF
    scan: pd.DataFrame | None
    bootstrap: Bootstrap | None
    disp: Displacement | None
    bs_disp: BootstrapDisplacement | None
    rotations: Mapping[str, PMF]
    constraints: pd.DataFrame | None
    cautions: Sequence[str] = ()  # From the caller, who knows what the data is.

    @property
    def factor_names(self) -> list[str]:
        return [f"Factor {index + 1}" for index in range(self.model.n_factors)]

    @property
    def profiles(self) -> pd.DataFrame:
        return pd.DataFrame(self.model.components_, self.factor_names, self.samples.values.columns)

    @property
    def shares(self) -> pd.DataFrame:
        """The percentage of each species that each factor brings."""
        return 0 * self.profiles + shares_pct(self.model.components_)

    @property
    def total(self) -> str | None:
        """The species that is the sum of the rest, as the table spells it."""
        return self.plan.total and find_species(self.plan.total, self.samples.values.columns)

    @property
    def total_label(self) -> str:
        unit = self.samples.units.get(self.total or "")
        return f"{self.total} ({unit})" if unit else str(self.total)

    @property
    def amounts(self) -> Array:
        """Samples x factors: in the total's unit if there is one, and else with a mean of 1."""
        return self.model.contributions_ * (
            self.profiles[self.total].to_numpy() if self.total else 1
        )

    def mass_balance(self) -> dict[str, Any] | None:
        """Means over the samples in which the total was measured."""
        if not self.total:
            return None
        measured = self.samples.values[self.total]
        means = self.amounts[measured.notna()].mean(axis=0)
        return {
            "species": self.total,
            "unit": self.samples.units.get(self.total),
            "measured": float(measured.mean()),
            "factors": means.tolist(),
            "unexplained": float(measured.mean() - means.sum()),
        }

    @cached_property
    def timed_amounts(self) -> dict[str, Array]:
        """Each factor's amounts, at the rows of the samples' timeline."""
        assert self.samples.timeline
        amounts = self.amounts[self.samples.timeline.samples]
        return dict(zip(self.factor_names, amounts.T, strict=True))

    @cached_property
    def cycles(self) -> pd.DataFrame:
        if not (timeline := self.samples.timeline):
            return pd.DataFrame()
        return cycles_of(
            timeline.observations, np.arange(len(timeline.samples)), self.timed_amounts
        )

    @cached_property
    def origins(self) -> list[SiteOrigins]:
        if not (timeline := self.samples.timeline):
            return []
        rows = np.arange(len(timeline.samples))
        return find_origins(timeline.observations, rows, list(self.timed_amounts.items()))

    @property
    def scan_warning(self) -> str | None:
        if self.scan is None:
            return None
        rows, species = self.samples.values.shape
        most = max(_unique_counts(rows, species, checks.MAX_FACTORS), default=0)
        return scan.edge_warning(self.scan, self.model.n_factors, most)

    @property
    def scan_verdicts(self) -> list[str]:
        return [] if self.scan is None else list(scan.verdicts(self.scan, self.model.n_factors))

    def factor_rows(self) -> list[dict[str, str]]:
        """What a reader first wants to know of each factor, under its headings."""
        rows, balance = [], self.mass_balance()
        for k in range(self.model.n_factors):
            row = {"factor": str(k + 1)}
            row["found again"] = f"{self.bootstrap.mapped_pct[k]:.0f}%" if self.bootstrap else "-"
            if balance:
                row[f"mean {self.total_label}"] = f"{balance['factors'][k]:,.4g}"
                row["of the measured"] = f"{balance['factors'][k] / balance['measured']:.1%}"
            rows.append(row | {"species that owe most to it": self.main_species(k)})
        return rows

    def findings(self) -> Iterator[str]:
        if balance := self.mass_balance():
            modelled = sum(balance["factors"])
            yield (
                f"The factors add up to {modelled:,.4g} of a measured mean "
                f"{self.total_label} of {balance['measured']:,.4g} "
                f"({modelled / balance['measured']:.1%})."
            )
        yield from origin_findings(self.origins)

    def checks_made(self) -> Iterator[str]:
        """A sentence on each displacement, rotation and constraint."""
        if disp := self.disp:
            swaps = ", ".join(map(str, disp.swaps.sum(axis=1)))
            levels = ", ".join(f"{level:g}" for level in disp.levels)
            yield f"DISP: {swaps} swaps at dQ {levels}, and Q fell by {disp.q_drop_pct:.2f}%."
        if both := self.bs_disp:
            yield f"BS-DISP: {both.accepted} of {both.runs} runs were accepted."
        for name, rotated in self.rotations.items():
            moved = np.abs(shares_pct(rotated.components_) - self.shares.to_numpy()).max()
            yield (
                f"{name}: Q changes by {self.rise_pct(rotated):+.2f}%, and no share by more than "
                f"{np.ceil(moved):.0f} points."
            )
        for rule in () if self.constraints is None else self.constraints.itertuples():
            yield f"Constraint {rule.constraint}: from {rule.before:.3g} to {rule.after:.3g}."

    @property
    def q_expected(self) -> int:
        """As EPA PMF counts it: only the values of strong species."""
        values = self.samples.values
        strong = values.count()[self.classes["category"][values.columns] == "strong"].sum()
        free = checks.free_parameters(len(values), values.shape[1], self.model.n_factors)
        return max(int(strong) - free, 0)

    @property
    def modelled(self) -> Array:
        return self.model.inverse_transform(self.model.contributions_)

    def species(self) -> pd.DataFrame:
        """Each species' class, and how well it is modelled."""
        measured, residuals = self.samples.values, self.model.solution_.residuals
        fits = {
            name: _species_fit(measured[name].to_numpy(), modelled, scaled)
            for name, modelled, scaled in zip(measured, self.modelled.T, residuals, strict=True)
        }
        return self.classes.join(pd.DataFrame.from_dict(fits, orient="index"))

    def rise_pct(self, rotated: PMF) -> float:
        """By how much a rotation raised the loss that was minimised."""
        base = self.model.solution_.loss
        return 100 * (rotated.solution_.loss - base) / max(base, 1.0)

    @property
    def warnings(self) -> list[str]:
        return [*self.model.warnings_, *self._diagnostics(), *self.cautions]

    def summary(self) -> dict[str, Any]:
        """What `nidor pmf --json` prints."""
        model, resampled, disp, both = self.model, self.bootstrap, self.disp, self.bs_disp
        return {
            "rows": len(self.samples.values),
            "species": list(self.samples.values.columns),
            "categories": self.classes["category"].to_dict(),
            "factors": model.n_factors,
            "robust": model.robust,
            "q_true": model.q_true_,
            "q_robust": model.q_robust_,
            "q_expected": self.q_expected,
            "unique": model.q_expected_ > 0,
            "profiles": model.components_.tolist(),
            "scan": _records(self.scan),
            "scan_at_edge": None if self.scan is None else bool(self.scan_warning),
            "total": self.mass_balance(),
            "origins": [record for site in self.origins for record in site.records()],
            "bootstrap": resampled
            and {"block_rows": resampled.block_rows, "mapped_pct": resampled.mapped_pct.tolist()},
            "disp": disp and {"swaps": disp.swaps.tolist(), "q_drop_pct": disp.q_drop_pct},
            "bs_disp": both and {"runs": both.runs, "accepted": both.accepted},
            "rotations": [
                {"name": name, "q_true": m.q_true_, "q_rise_pct": self.rise_pct(m)}
                for name, m in self.rotations.items()
            ],
            "constraints": _records(self.constraints),
            "warnings": [*self.samples.notes, *self.warnings],
        }

    def main_species(self, factor: int) -> str:
        """The species that owe most to a factor, which are what a reader names it by."""
        shares = self.shares.iloc[factor]
        shares = shares.set_axis(short_names(shares.index, 32)).nlargest(4)
        return ", ".join(f"{name} {share:.0f}%" for name, share in shares.items() if share >= 5)

    def _diagnostics(self) -> Iterator[str]:
        if bad := list(self.classes.index[self.classes["category"] == "bad"]):
            yield f"Left out as bad, for too little signal or by request: {some(bad, 10)}."
        yield from filter(None, [self.scan_warning])
        if scan.is_one_per_species(self.model.components_):
            yield (
                "Most factors carry a single species, so they restate the table rather than find "
                "its sources. Use fewer factors or more species."
            )
        if self.q_expected and self.model.q_robust_ > _POOR_FIT * self.q_expected:
            yield (
                f"Q(robust) is {self.model.q_robust_ / self.q_expected:.1f} times its expected "
                "value: a source is missing, a profile changes, or the uncertainties are too small."
            )
        if self.bootstrap and (unstable := self.bootstrap.mapped_pct < STABLE_PCT).any():
            names = some(np.array(self.factor_names)[unstable].tolist())
            yield f"{names} came back in under {STABLE_PCT}% of bootstrap runs. Try fewer factors."
        if self.disp and not self.disp.trusted:
            yield (
                f"DISP discredits this solution: factors swapped {self.disp.swaps[0].sum()} times "
                f"at the smallest displacement, and Q fell by {self.disp.q_drop_pct:.2g}%. "
                "Try fewer factors, or more starts if Q fell."
            )
        for name, rotated in self.rotations.items():
            if self.rise_pct(rotated) > _MAX_RISE_PCT:
                yield f"{name} raises Q by {self.rise_pct(rotated):.3g}%, too much for a rotation."
        species, units = self.samples.values.columns, self.samples.units
        raw = [
            is_gas_sensor(name) or bool(_RAW_UNIT.fullmatch(units.get(name, "")))
            for name in species
        ]
        if np.mean(raw) >= 0.5:
            yield _NOT_MASSES


def apportion(samples: Samples, plan: Plan, cautions: Sequence[str] = ()) -> Apportionment:
    """All that `nidor pmf` does, short of writing the report."""
    # A total counts every other species again, so it must not steer the fit.
    total: dict[str, Category] = {plan.total: "weak"} if plan.total else {}
    classes = samples.classified({**total, **plan.categories}, plan.classify)
    for name in filter(None, [plan.total, *plan.bs_disp]):
        if classes["category"][find_species(name, classes.index)] == "bad":
            raise NidorError(f"{name} is classed as bad, so it is not fitted.", "Class it as weak.")
    samples = samples.weighed(classes["category"], plan.extra_pct)
    species = list(samples.values.columns)
    counts = list(plan.factors[: checks.MAX_FACTORS + 1]) or _plausible_counts(
        *samples.values.shape
    )

    # Mistaken names and counts are refused before the long work.
    for count in counts:
        checks.check_size(len(samples.values), len(species), count)
    checks.check_runs(plan.bootstrap_runs, int(bool(plan.bs_disp)), "bootstrap runs")
    key_species = [species.index(find_species(name, species)) for name in plan.bs_disp]
    constraints = [rotation.Constraint.parse(c, species, min(counts)) for c in plan.constraints]

    model, scanned = _choose(samples, counts, plan)
    base = model.solution_
    rotations = {f"Fpeak {s:+g}": copy(model).adopt(rotation.fpeak(base, s)) for s in plan.fpeaks}
    met = None
    if constraints:
        moved = rotation.constrain(base, constraints, plan.constraint_dq_pct)
        rotations["Constrained"] = copy(model).adopt(moved)
        rows = [(c.text, c.value(base), c.value(moved)) for c in constraints]
        met = pd.DataFrame(rows, columns=["constraint", "before", "after"])

    resampled = displaced = both = None
    if plan.bootstrap_runs:
        resampled = bootstrap(
            base, plan.bootstrap_runs, plan.block_rows, plan.seed, plan.min_correlation
        )
        both = bootstrap_displace(base, resampled, key_species) if key_species else None
    if plan.disp:
        strong = np.flatnonzero(classes["category"][species] == "strong").tolist()
        displaced = displace(base, strong or range(len(species)))
    return Apportionment(
        plan, samples, classes, model, scanned, resampled, displaced, both, rotations, met, cautions
    )


def _unique_counts(rows: int, species: int, most: int) -> list[int]:
    counts = range(2, most + 1)
    return [n for n in counts if checks.free_parameters(rows, species, n) < rows * species]


def _plausible_counts(rows: int, species: int) -> list[int]:
    if not (unique := _unique_counts(rows, species, MOST_FACTORS_SCANNED)):
        raise NidorError(
            f"{rows} rows of {species} usable species are too few to tell even two sources apart.",
            "Give at least 3 species and 7 rows, or state the number of factors.",
        )
    return unique


def _choose(samples: Samples, counts: Sequence[int], plan: Plan) -> tuple[PMF, pd.DataFrame | None]:
    def fitted(count: int, starts: int) -> PMF:
        model = PMF(count, starts, plan.robust, plan.seed)
        return model.fit(samples.values, uncertainty=samples.uncertainty)

    if len(counts) == 1:
        return fitted(counts[0], plan.starts), None
    rows = []
    for count in progress.track(counts, "Scanning the number of factors"):
        with progress.shown_by(None):
            model = fitted(count, min(plan.starts, scan.STARTS))
            rows.append(scan.diagnostics(model, plan.block_rows, plan.seed))
    table = pd.DataFrame(rows)
    return fitted(scan.suggested_factors(table), plan.starts), table


def _species_fit(measured: Array, modelled: Array, residuals: Array) -> dict[str, float]:
    known = ~np.isnan(measured)
    measured, modelled, residuals = measured[known], modelled[known], residuals[known]
    fit = {
        "missing_pct": 100 * float(np.mean(~known)),
        "mean": measured.mean(),
        "q_per_value": np.mean(residuals**2),
        "beyond_3_pct": 100 * np.mean(np.abs(residuals) > 3),
    }
    if min(np.ptp(measured), np.ptp(modelled), np.ptp(residuals)) > 0:
        line = stats.linregress(measured, modelled)
        fit |= {"r2": line.rvalue**2, "slope": line.slope, "intercept": line.intercept}
        fit["residuals_normal_p"] = stats.kstest(stats.zscore(residuals), "norm").pvalue
    return fit


def _records(table: pd.DataFrame | None) -> list[dict[str, Any]] | None:
    return None if table is None else json.loads(table.to_json(orient="records"))
