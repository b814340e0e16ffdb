"""Prediction, evaluation and training on Spark. Executors need tcc-compiler installed too."""

try:
    from tcc.spark.prediction import evaluate, predict, predict_classes
    from tcc.spark.training import fit
except ImportError as error:
    raise ImportError(
        "tcc.spark needs PySpark 4.1 or later, and Arrow: pip install 'tcc-compiler[spark]'"
    ) from error

__all__ = ["evaluate", "fit", "predict", "predict_classes"]
