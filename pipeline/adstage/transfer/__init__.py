"""Transfer classifiers with scikit-learn's interface.

The estimators are imported on first use, so that a saved model predicts with numpy alone.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from adstage.transfer.predictors import Predictor

if TYPE_CHECKING:
    from adstage.transfer.anchored.classifier import AnchoredLogisticClassifier
    from adstage.transfer.baselines import BaselineClassifier
    from adstage.transfer.itl.classifier import ITLClassifier
    from adstage.transfer.tradaboost import TrAdaBoostClassifier
    from adstage.transfer.trgb import TrGBClassifier

__all__ = [
    "AnchoredLogisticClassifier",
    "BaselineClassifier",
    "ITLClassifier",
    "Predictor",
    "TrAdaBoostClassifier",
    "TrGBClassifier",
]

_MODULES = {
    "AnchoredLogisticClassifier": "anchored.classifier",
    "BaselineClassifier": "baselines",
    "ITLClassifier": "itl.classifier",
    "TrAdaBoostClassifier": "tradaboost",
    "TrGBClassifier": "trgb",
}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
