"""From Hydra's files and overrides to validated cells."""
