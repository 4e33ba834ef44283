# This machine, or the Ray cluster that RAY_ADDRESS names.
name: local
