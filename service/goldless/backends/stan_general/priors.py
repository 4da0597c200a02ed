"""The entries of stan/general/prior_data.stan."""

import numpy as np
from scipy.special import logit

from goldless.arrays import Floats, Ints
from goldless.backends.stan_data import StanData
from goldless.backends.stan_general.values import ONE, ZERO, ValueAllocator, compute_starts, join_indices
from goldless.geometry.target import Target
from goldless.models.dependence.covariance_prior import CovarianceGroup
from goldless.models.freedom import IndicatorPrior
from goldless.models.priors.beta import BetaGroup
from goldless.models.priors.hierarchical import LKJ_SHAPE, CorrelationGroup, HierarchicalGroup
from goldless.models.priors.link import MARGIN
from goldless.models.priors.location_scale import LocationScaleGroup
from goldless.models.priors.logit_normal import LogitNormalGroup
from goldless.models.priors.normal import HalfNormalGroup, NormalGroup
from goldless.models.priors.pooled import PooledGroup
from goldless.models.priors.thresholds import ThresholdGroup

_LINKED_FIELDS = (
    *("intercept", "logit_weight", "unit_weight", "softplus_weight"),
    *("unit_power", "complement_power", "logit_mean", "logit_precision", "softplus_precision"),
)
_HIERARCHY_FIELDS = (
    *("hierarchy_mean", "hierarchy_sd", "hierarchy_correlation", "mean_is_probability", "members_are_probabilities"),
    *("member_coordinate", "member_partner", "member_precision", "member_weighted_mean"),
)
_OPEN_UNIT_INTERVAL = {"intercept": MARGIN, "unit_weight": 1 - 2 * MARGIN}
# Stands for the log odds of a herd prevalence that is fixed at 0.
_MIN_LOG_ODDS = -1e6


def _describe_linked_group(group: object) -> dict[str, Floats | float]:
    """Return the group's entries among _LINKED_FIELDS that are not 0, as scalars or shaped (rows, 1)."""
    match group:
        case BetaGroup():
            a, b = group.unit_shapes
            return {"intercept": group.offset, "unit_weight": group.width, "unit_power": a, "complement_power": b}
        case CovarianceGroup():
            return {**_OPEN_UNIT_INTERVAL, "unit_power": group.a, "complement_power": group.b}
        case LogitNormalGroup():
            return {**_OPEN_UNIT_INTERVAL, "logit_mean": group.location, "logit_precision": group.scale**-2}
        case CorrelationGroup():
            powers = {"unit_power": LKJ_SHAPE, "complement_power": LKJ_SHAPE}
            return {"intercept": MARGIN - 1, "unit_weight": 2 * (1 - MARGIN), **powers}
        case NormalGroup():
            return {"logit_weight": 1, "logit_precision": group.scale**-2}
        case HalfNormalGroup():
            return {"softplus_weight": group.scale, "unit_power": 1, "softplus_precision": 1}
        case ThresholdGroup():
            is_step = np.ones((len(group.rows), 1))
            is_step[np.cumsum(group.sizes) - group.sizes + group.anchors] = 0
            return {"logit_weight": 1 - is_step, "softplus_weight": is_step, "unit_power": is_step}
        case LocationScaleGroup() | PooledGroup() | HierarchicalGroup():
            return {}
    raise NotImplementedError(f"stan/general/prior_model.stan has no transform for {type(group).__name__}.")


class Parameters:
    """The parameters' elements of `values`, and the `data` that defines them."""

    def __init__(self, target: Target, allocator: ValueAllocator) -> None:
        self._model, self._transform, self._allocator = target.study.model, target.transform, allocator
        self.row_value = np.zeros(len(self._model.layout), dtype=np.int64)
        """The element of each row of `theta`. That of a log-normal parameter is its logarithm, that of a covariance
        its position, and that of a threshold its step."""
        self.infection_log_odds = np.zeros(len(self._model.prevalences), dtype=np.int64)
        """The element of each population's constant log odds of infection, if it has one and may be free; else 0."""
        self.has_herd_prior = np.zeros(len(self._model.prevalences), dtype=bool)
        """Whether a population's probability of infection is the herd prevalence, and that is not fixed."""
        self.data: StanData = {
            **self._encode_constants(),
            **self._encode_linked(),
            **self._encode_truncation(),
            **self._encode_normals(),
            **self._encode_hierarchies(),
            **self._encode_orientation(),
        }

    def _encode_constants(self) -> StanData:
        layout = self._model.layout
        fixed_values = layout.fixed_values.copy()
        fixed_values[layout["auc"]] = fixed_values[layout["auc"]].clip(MARGIN, 1 - MARGIN)
        is_fixed = ~np.isnan(fixed_values)
        zero_probabilities = IndicatorPrior.from_model(self._model).zero_probabilities.copy()
        for herd_prevalence in fixed_values[layout["herd_prevalence"]]:
            zero_probabilities[np.isnan(zero_probabilities)] = 1 - herd_prevalence
        self.has_herd_prior, is_constant = np.isnan(zero_probabilities), zero_probabilities > 0
        log_odds = np.maximum(-logit(zero_probabilities[is_constant]), _MIN_LOG_ODDS)
        self._allocator.allocate(len((ZERO, ONE)))
        self.row_value[is_fixed] = self._allocator.allocate(int(is_fixed.sum()))
        self.infection_log_odds[is_constant] = self._allocator.allocate(len(log_odds))
        constants = np.concatenate([[0.0, 1.0], fixed_values[is_fixed], log_odds])
        return {"n_constants": len(constants), "constants": constants}

    def _encode_linked(self) -> StanData:
        transform = self._transform
        rows = transform.rows[transform.linked]
        self.row_value[rows] = self._allocator.allocate(len(rows))
        fields = {name: np.zeros((len(self.row_value), 1)) for name in _LINKED_FIELDS}
        for group in transform.groups:
            for name, values in _describe_linked_group(group).items():
                fields[name][group.rows] = values
        return {
            "n_linked": len(rows),
            "linked_coordinate": transform.row_coordinates[rows] + 1,
            **{name: values[rows, 0] for name, values in fields.items()},
        }

    def _encode_truncation(self) -> StanData:
        groups = [group for group in self._transform.groups if isinstance(group, BetaGroup)]
        rows = join_indices(group.rows[group.truncated] for group in groups)
        return {
            "n_truncated": len(rows),
            "truncated_value": self.row_value[rows],
            "truncated_power": [a - 1 for group in groups for a in group.truncated_shapes[0][:, 0]],
            "truncated_complement_power": [b - 1 for group in groups for b in group.truncated_shapes[1][:, 0]],
        }

    def _encode_normals(self) -> StanData:
        groups = [group for group in self._transform.groups if isinstance(group, LocationScaleGroup)]
        rows = join_indices(group.rows for group in groups)
        self.row_value[rows] = self._allocator.allocate(len(rows))
        return {
            "n_normal": len(rows),
            "normal_coordinate": self._transform.row_coordinates[rows] + 1,
            "normal_location": [value for group in groups for value in group.location[:, 0]],
            "normal_unit": [value for group in groups for value in group.unit[:, 0]],
            "normal_scale": [value for group in groups for value in group.scale[:, 0]],
        }

    def _encode_hierarchies(self) -> StanData:
        data: StanData = {name: [] for name in _HIERARCHY_FIELDS}
        member_rows: list[Ints] = []
        for group in self._transform.groups:
            mean_rows: tuple[int, ...]
            sd_rows: tuple[int, ...]
            if isinstance(group, PooledGroup):
                mean_rows, sd_rows, correlation_row = (group.mean_row,), (group.sd_row,), None
            elif isinstance(group, HierarchicalGroup):
                mean_rows, sd_rows, correlation_row = group.base_rows, group.sd_rows, group.correlation_row
            else:
                continue
            data["member_precision"].extend(group.precision[:, 0])
            data["member_weighted_mean"].extend(group.weighted_mean[:, 0])
            partners = np.full(len(group.rows) // len(sd_rows), ZERO)
            for index, rows in enumerate(np.split(group.rows, len(sd_rows))):
                data["hierarchy_mean"].append(self.row_value[mean_rows[index]] if mean_rows else ZERO)
                data["hierarchy_sd"].append(self.row_value[sd_rows[index]])
                data["hierarchy_correlation"].append(self.row_value[correlation_row] if index else ZERO)
                data["mean_is_probability"].append(int(bool(mean_rows) and isinstance(group, HierarchicalGroup)))
                data["members_are_probabilities"].append(int(bool(mean_rows)))
                data["member_coordinate"].extend(self._transform.row_coordinates[rows] + 1)
                data["member_partner"].extend(partners)
                partners = self._allocator.allocate(len(rows))
                self.row_value[rows] = self._allocator.allocate(len(rows))
                member_rows.append(rows)
        return data | {
            "n_hierarchies": len(member_rows),
            "hierarchy_start": compute_starts(member_rows),
            "n_members": len(data["member_coordinate"]),
            "margin": MARGIN,
        }

    def _encode_orientation(self) -> StanData:
        weights = self._model.orientation_gradient[:, 0]
        rows = np.flatnonzero(weights)
        intercept = self._model.compute_orientation(np.zeros((len(weights), 1)))
        return {
            "n_oriented": len(rows) + 1,
            "orientation_value": np.append(self.row_value[rows], ONE),
            "orientation_weight": np.append(weights[rows], intercept),
        }
