"""Every statistic, once: for tables, MLflow, reports and verdicts."""
