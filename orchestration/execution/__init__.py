"""Running trials: the driver, its schedule, the actors and the cluster."""
