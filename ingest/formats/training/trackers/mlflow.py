"""A local MLflow store."""

from perfdb.ingest.format import Format
from perfdb.ingest.formats.training.trackers.history import is_transcript, tracked_runs

FORMAT = Format(
    "mlflow",
    "MLflow's mlruns folder or SQLite database: every run's metrics, params and commit (needs the mlflow extra)",
    lambda document: is_transcript(document, "mlflow"),
    tracked_runs,
)
