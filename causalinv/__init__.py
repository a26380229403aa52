"""Causal discovery by invariance."""

from typing import TYPE_CHECKING

from causalinv.lazy import lazy_names

__version__ = "0.1.0.dev0"

if TYPE_CHECKING:
    from causalinv.errors import InputError as InputError
    from causalinv.icp.active import suggest_intervention as suggest_intervention
    from causalinv.icp.discovery import invariance_pvalue as invariance_pvalue
    from causalinv.icp.estimator import ICP as ICP
    from causalinv.icp.graph import invariance_graph as invariance_graph
    from causalinv.icp.minimal_sets import minimal_invariant_sets as minimal_invariant_sets
    from causalinv.icp.stabilised import StabilisedRegression as StabilisedRegression
    from causalinv.learners.adaptation import DomainAdaptation as DomainAdaptation
    from causalinv.learners.adaptation import DomainAdaptationClassifier as DomainAdaptationClassifier
    from causalinv.learners.anchor import AnchorRegression as AnchorRegression
    from causalinv.learners.comparing import coefficient_path as coefficient_path
    from causalinv.learners.comparing import compare as compare
    from causalinv.learners.comparing import compare_on_model as compare_on_model
    from causalinv.learners.dantzig import CausalDantzig as CausalDantzig
    from causalinv.learners.erm import ERM as ERM
    from causalinv.learners.erm import ERMClassifier as ERMClassifier
    from causalinv.learners.irm import IRM as IRM
    from causalinv.learners.irm import IRMClassifier as IRMClassifier
    from causalinv.learners.irm import NoInvarianceWarning as NoInvarianceWarning
    from causalinv.learners.irmv1 import IRMv1 as IRMv1
    from causalinv.learners.irmv1 import IRMv1Classifier as IRMv1Classifier
    from causalinv.learners.kl import KLRegression as KLRegression
    from causalinv.learners.robust import RobustClassifier as RobustClassifier
    from causalinv.learners.robust import RobustRegression as RobustRegression
    from causalinv.learners.vrex import VREx as VREx
    from causalinv.learners.vrex import VRExClassifier as VRExClassifier
    from causalinv.learners.wasserstein import WassersteinRegression as WassersteinRegression
    from causalinv.learners.within_id import WithinIDRegression as WithinIDRegression
    from causalinv.moments import Moments as Moments
    from causalinv.report.diagnosis_plots import residual_figure as residual_figure
    from causalinv.report.learner_plots import plot_coefficient_path as plot_coefficient_path
    from causalinv.report.learner_plots import plot_comparison as plot_comparison
    from causalinv.report.learner_plots import plot_risk_against_strength as plot_risk_against_strength
    from causalinv.sem import SEM as SEM
    from causalinv.sem import Model as Model
    from causalinv.sem import example as example
    from causalinv.sem import load_model as load_model
    from causalinv.sem import population as population
    from causalinv.sem import random_environments as random_environments
    from causalinv.sem import random_sem as random_sem
    from causalinv.sem import sample as sample
    from causalinv.tables.bins import bin_environments as bin_environments
    from causalinv.tables.files.reader import read_table as read_table

__getattr__, __all__ = lazy_names(
    __name__,
    {
        "errors": ["InputError"],
        "icp.discovery": ["invariance_pvalue"],
        "icp.estimator": ["ICP"],
        "icp.active": ["suggest_intervention"],
        "icp.graph": ["invariance_graph"],
        "icp.minimal_sets": ["minimal_invariant_sets"],
        "icp.stabilised": ["StabilisedRegression"],
        "report.diagnosis_plots": ["residual_figure"],
        "learners.erm": ["ERM", "ERMClassifier"],
        "learners.adaptation": ["DomainAdaptation", "DomainAdaptationClassifier"],
        "learners.anchor": ["AnchorRegression"],
        "learners.comparing": ["coefficient_path", "compare", "compare_on_model"],
        "learners.dantzig": ["CausalDantzig"],
        "learners.irm": ["IRM", "IRMClassifier", "NoInvarianceWarning"],
        "learners.irmv1": ["IRMv1", "IRMv1Classifier"],
        "learners.kl": ["KLRegression"],
        "learners.robust": ["RobustClassifier", "RobustRegression"],
        "learners.vrex": ["VREx", "VRExClassifier"],
        "learners.wasserstein": ["WassersteinRegression"],
        "learners.within_id": ["WithinIDRegression"],
        "report.learner_plots": ["plot_coefficient_path", "plot_comparison", "plot_risk_against_strength"],
        "moments": ["Moments"],
        "sem": [
            "SEM",
            "Model",
            "example",
            "load_model",
            "population",
            "random_environments",
            "random_sem",
            "sample",
        ],
        "tables.bins": ["bin_environments"],
        "tables.files.reader": ["read_table"],
    },
)
